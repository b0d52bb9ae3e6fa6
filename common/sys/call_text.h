/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A system call as text. The record and the bytes fetched for it are both untrusted. */
#pragma once

#include "bpf/lib/shared/call.h"
#include "common/base/buf.h"
#include "common/sys/syscalls.h"

/* A zeroed one is ready, and each call_decode() replaces what it holds. */
struct call_text {
	char name[SYSCALL_NAME_SIZE];
	struct buf args; /* each as text, with a NUL */
	struct buf line; /* name(args) = result */
	/* By position: a string argument without quotes, or a descriptor's file; else NULL. */
	const char *values[CALL_ARGS];
	const char *path; /* the first path that was given, or else the first descriptor's file */
	int error;
	bool truncated;
	struct buf storage[CALL_ARGS], scratch;
};

void call_decode(struct call_text *text, const struct call_record *call, const char *fetched,
		 size_t size);
void call_text_free(struct call_text *text);
