/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* System call numbers in each ABI, from tables that the build takes from the system's headers. */
#pragma once

#include "bpf/abi/syscall.h"

#define SYSCALL_NAME_SIZE 32

/* NULL if the ABI has no such syscall that we know. Numbers are without x32's bit. */
const char *syscall_name(enum syscall_abi abi, u32 number);
/* The name, or else "syscall_" and the number. */
void syscall_label(char label[SYSCALL_NAME_SIZE], enum syscall_abi abi, u32 number);
/* "x86_64", "i386" or "x32"; "aarch64" or "arm". */
const char *syscall_abi_name(enum syscall_abi abi);

/* Gives the syscall with this label this kind, in each ABI that has it. False if none has. */
bool syscall_filter_add(struct syscall_filter *filter, const char *label, u8 kind);

bool syscall_filter_has(const struct syscall_filter *filter, const char *name);
bool syscall_filter_any(const struct syscall_filter *filter);
