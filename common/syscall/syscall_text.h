/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A system call as text. The record and the bytes fetched for it are both untrusted. */
#pragma once

#include "bpf/abi/syscall_record.h"
#include "common/base/buf.h"
#include "common/syscall/syscalls.h"

/* A zeroed one is ready, and each syscall_decode() replaces what it holds. */
struct syscall_text {
	char name[SYSCALL_NAME_SIZE];
	struct buf args; /* each as text, with a NUL */
	struct buf line; /* name(args) = result */
	/* By position: a string argument without quotes, or a file descriptor's path; else NULL. */
	const char *values[SYSCALL_ARGS];
	/* the first path that was given, or else that of the first file descriptor */
	const char *path;
	struct buf socket; /* the addresses of its first socket, or empty */
	int error;
	bool truncated;
	struct buf storage[SYSCALL_ARGS], scratch;
};

void syscall_decode(struct syscall_text *text, const struct syscall_record *call,
		    const char *fetched, size_t size);
void syscall_text_free(struct syscall_text *text);
