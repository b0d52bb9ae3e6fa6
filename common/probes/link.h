/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The kernel's ways of attaching a program to an attach point. Each gives a file descriptor, or a
 * negative errno. Closing it detaches the program; the arguments stay the caller's.
 */
#pragma once

#include "common/base/vec.h"

/* From 5.18 and 6.6, so older headers lack them. */
#define ATTACH_KPROBE_MULTI 42
#define ATTACH_UPROBE_MULTI 48

/* One location in the kernel, or in a file. */
struct link_location {
	u64 address; /* an address, or an offset */
	u64 cookie, semaphore;
	const char *name; /* of a kernel function whose address is hidden */
};

typedef VEC(struct link_location) link_location_vec;

bool links_have_multi_kprobes(void);
/* With `by_pid`, only if they follow every thread of a process, which the first ones did not. */
bool links_have_multi_uprobes(bool by_pid);

/* Without `with_cookie` these two work before 5.15. A pid of 0 is every process. */
int link_kprobe(int program, const struct link_location *location, bool on_return,
		bool with_cookie);
int link_uprobe(int program, int file, const struct link_location *location, u32 pid,
		bool with_cookie);
int link_kprobes(int program, const struct link_location *locations, size_t count, bool on_return);
int link_uprobes(int program, int file, const struct link_location *locations, size_t count,
		 u32 pid);
/* A tracepoint by the id of its record. */
int link_record(int program, u32 id);
/*
 * A raw tracepoint; or with no name, the function that an fentry or fexit
 * program was loaded for.
 */
int link_raw(int program, const char *name);
