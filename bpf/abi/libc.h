/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which files are C libraries. */
#pragma once

#include "bpf/abi/types.h"

#define LIBC_PREFIX_SIZE 8

/* libc.so.6, libc-2.31.so, libc.musl-x86_64.so.1 or ld-musl-x86_64.so.1, by the name's start. */
SHARED bool is_libc_name(const char name[LIBC_PREFIX_SIZE])
{
	if (name[0] == 'l' && name[1] == 'i' && name[2] == 'b' && name[3] == 'c')
		return name[4] == '.' || (name[4] == '-' && name[5] == '2');
	return name[0] == 'l' && name[1] == 'd' && name[2] == '-' && name[3] == 'm' &&
	       name[4] == 'u' && name[5] == 's' && name[6] == 'l';
}
