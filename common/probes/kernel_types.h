/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The types of the kernel and its modules, for common/expr/. They last as
 * long as the kernel's BTF.
 */
#pragma once

#include "common/expr/btf.h"
#include "common/loader/kernel.h"

struct kernel_types {
	struct expr_btf_source source;
	struct btf *btf;
	struct dict found;     /* ids by kind and name, as each search takes a millisecond */
	struct dict functions; /* the same for all functions at once */
	struct dict modules;   /* of struct kernel_types */
	struct btf *own_btf;   /* if it is a copy */
};

void kernel_types_init(struct kernel_types *types, struct btf *btf);
/* A module's types, which include the kernel's; the kernel's own if it has none. */
struct kernel_types *kernel_types_of_module(struct kernel_types *types, const char *module);
/* The ids of functions, by name. */
const struct dict *kernel_types_functions(struct kernel_types *types);
/* That of a function, by its id. */
u32 kernel_types_prototype(const struct kernel_types *types, u32 function);
/* A raw tracepoint's, with its parameters' names if the kernel has them. */
u32 kernel_types_of_tracepoint(struct kernel_types *types, const struct kernel *kernel,
			       const char *name);
/* Before its first use: makes it outlast the BTF that it was given. */
void kernel_types_keep(struct kernel_types *types);
void kernel_types_free(struct kernel_types *types);
