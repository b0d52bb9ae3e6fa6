/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the running kernel has, by its BTF and never by its version. */
#pragma once

#include "common/base/dict.h"

struct kernel {
	struct btf *btf;
	bool btf_is_own; /* and not a file's, whose ids may differ */
	/* type ids by name, as each search of the BTF takes a millisecond */
	struct dict enums, tracepoints, iterators;
	/* it has no BTF of its own, and so no typed pointers and no iterators */
	bool raw_tracepoints;
	bool typed_tasks, task_storage;
	bool growing_maps; /* hashes can allocate in any context */
	u32 stack_padding; /* as in struct load_config */
};

/* `btf_path` may be NULL. Also routes libbpf's log: to stderr with `debug`, else nowhere. */
int kernel_open(struct kernel *kernel, const char *btf_path, bool debug);
bool kernel_has_own_btf(void);
/* Frees the BTF, which is large. The features stay; the questions below need the BTF. */
void kernel_close(struct kernel *kernel);

bool kernel_has_tracepoint(const struct kernel *kernel, const char *name);
/* The BTF id of what a tp_btf or iter section attaches to, or 0 if that is not known. */
u32 kernel_attach_id(const struct kernel *kernel, const char *section);
/* How many arguments a tracepoint has; 0 if there is none. */
u32 kernel_tracepoint_args(const struct kernel *kernel, const char *name);
/* The position of the tracepoint's argument that points to this struct, or 0. */
u32 kernel_tracepoint_arg(const struct kernel *kernel, const char *name, const char *struct_name);
/* Whether the struct has this member of its own. It searches the BTF, so ask sparingly. */
bool kernel_has_field(const struct kernel *kernel, const char *struct_name, const char *field);
/* The value of an enum's member, or -1. */
s64 kernel_enum_value(const struct kernel *kernel, const char *type, const char *member);
/* Puts a copy of each member's name, less `prefix`, under its u32 value. The first name wins. */
void kernel_enum_names(const struct kernel *kernel, const char *type, const char *prefix,
		       struct dict *names);

/* The test switch: BPFLIGHT_AVOID lists features to do without, which forces their fallbacks. */
bool kernel_avoids(const char *feature);
/* Refuses a name in that list that would change nothing. */
int kernel_check_avoided(const struct kernel *kernel);
