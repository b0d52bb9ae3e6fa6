/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Values of options that filter system calls, for OPT(). */
#pragma once

#include "common/cli/opt.h"

#define KIND_LISTED 1

/* Gives KIND_LISTED to a list of syscalls, in a struct syscall_filter. */
int opt_parse_syscalls(const struct opt *opt, const char *text, void *field);
/* A name or a number, in an s32. */
int opt_parse_error(const struct opt *opt, const char *text, void *field);

#define OPT_SYSCALLS(letter, name, type, member, help) \
	OPT(letter, name, "LIST", syscalls, type, member, help, .adds_up = true)
#define OPT_ERRNO(type, member)                         \
	OPT('e', "errno", "ERRNO", error, type, member, \
	    "only syscalls that fail with this, by name or number")
