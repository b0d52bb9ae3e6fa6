/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Headers in this directory compile for BPF and for the host, and include only each other. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/*
 * Code for both sides. BPF needs it inlined, and sometimes a value that
 * the compiler cannot see into.
 */
#define SHARED static inline __attribute__((always_inline))
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

#define COMM_SIZE 16
#define PATH_SIZE 4096

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SEC 1000000000ULL
