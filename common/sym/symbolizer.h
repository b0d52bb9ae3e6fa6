/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Places in code, recorded while tracing and named at each report. A site is unique for its file
 * and offset, so stacks outlive their process and merge across processes and ASLR.
 */
#pragma once

#include "common/base/frame.h"
#include "common/sym/jit.h"
#include "common/sym/kallsyms.h"
#include "common/sym/modules.h"

struct site {
	struct frame frame; /* first, so that sites can pass for frames */
	union {
		struct module *module;
		struct jit *jit;
	};
	bool named;
	u32 round; /* in which it was last looked up */
};

struct symbolizer {
	struct modules modules;
	struct kallsyms kernel;
	/* If set, it names single kernel addresses, and `kernel` stays unread. */
	bool (*ask_kernel)(const void *context, u64 address, struct kernel_name *name);
	const void *ask_context;
	struct dict sites, jits, strings;
	struct dict unnamed; /* how many frames lacked a name, by their module or JIT */
	u64 user_frames;
	u32 round;
	u64 kernel_read_at;
	bool debuginfod, saw_jvm;
};

struct site *symbolizer_native(struct symbolizer *symbolizer, struct module *module, u64 offset);
struct site *symbolizer_jit(struct symbolizer *symbolizer, u32 pid, u64 address);
struct site *symbolizer_kernel(struct symbolizer *symbolizer, u64 address);
struct site *symbolizer_python(struct symbolizer *symbolizer, const struct python_name *name);
struct site *symbolizer_label(struct symbolizer *symbolizer, const char *text);

/* Starts a report: generated code may have changed since the last. */
void symbolizer_next_round(struct symbolizer *symbolizer);
/* Names the site, which stands in `count` stacks. */
void symbolizer_name(struct symbolizer *symbolizer, struct site *site, u64 count);
/* Names every site in these modules, whose addresses are the keys, so that they can be unloaded. */
void symbolizer_name_all_in(struct symbolizer *symbolizer, const struct dict *modules);
/* Forgets the native sites and the modules whose addresses are not in `used`, to which it adds. */
void symbolizer_keep_only(struct symbolizer *symbolizer, struct dict *used);
/* Adds a line, to free, for each main cause of missing names, with what would supply them. */
void symbolizer_advise(struct symbolizer *symbolizer, string_vec *advice);
void symbolizer_free(struct symbolizer *symbolizer);

struct unnamed {
	const struct site *example;
	u64 count;
};
