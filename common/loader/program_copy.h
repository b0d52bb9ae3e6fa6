/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Loads a program again after its object, with another type, target or constants. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "common/base/base.h"

/* As libbpf would have given it to the kernel. */
struct program_code {
	struct bpf_insn *insns;
	size_t length;
	struct bpf_prog_load_opts options;
};

struct program_target {
	u32 type, attach_type, attach_btf_id;
};

/* Before the load: asks that its code be kept, until program_forget(). */
void program_keep(const struct bpf_program *program);
/* For a section's handler, once libbpf has relocated the program. */
void program_relocated(const struct bpf_program *program, const struct bpf_prog_load_opts *options);
/* NULL if it was not kept, or not loaded. */
const struct program_code *program_code(const struct bpf_program *program);
void program_forget(const struct bpf_program *program);

/* A file descriptor, or a negative errno. */
int program_load_copy(const struct program_code *code, const char *name,
		      struct program_target target);
