/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * libbpf searches all of the kernel's types once for each type that an object reads, which is
 * most of a tool's start-up. This gives it a BTF of only the types in question.
 */
#pragma once

#include <bpf/btf.h>

/* Writes those types of `kernel` that `object` names. It keeps none of the three. */
int core_types_write(int fd, const struct btf *kernel, const struct btf *object);
