/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Locations in code, recorded while tracing and named at each report. A location is unique for its
 * file and offset, so stacks outlive their process and merge across processes and ASLR.
 */
#pragma once

#include "common/record/frame.h"
#include "common/sym/generated_code.h"
#include "common/sym/kallsyms.h"
#include "common/sym/modules.h"

/*
 * One address, which stands for several frames where functions were inlined. The symbolizer owns a
 * location, its frames and their strings, until symbolizer_keep_only() finds it unused.
 */
struct location {
	struct frame frame; /* the function that has the code; only kind and offset until named */
	struct frame *inlines; /* those inlined into it here, from the outermost */
	u32 nr_inlines;
	union {
		struct module *module;
		struct generated_code *generated; /* NULL if a VM has named it */
	};
	u64 count; /* of the reported stacks that have it */
	bool named, is_of_vm;
	bool is_evaluator, knows_evaluator; /* see unwind_is_evaluator() */
	u32 round;			    /* in which it was last looked up */
};

struct symbolizer {
	struct modules modules;
	struct kallsyms kernel;
	/* If set, it names single kernel addresses, and `kernel` stays unread. */
	bool (*ask_kernel)(const void *context, u64 address, struct kernel_name *name);
	const void *ask_context;
	struct dict locations, strings;
	struct dict unnamed; /* how many frames lacked a name, by their module or process */
	u64 user_frames;
	/* Those reported, and those of them that lack the names of a language's runtime. */
	u64 user_stacks, unread_stacks;
	u32 round;
	u64 kernel_read_at;
	bool debuginfod, saw_idle_go;
};

struct location *symbolizer_native(struct symbolizer *symbolizer, struct module *module,
				   u64 offset);
struct location *symbolizer_generated(struct symbolizer *symbolizer, struct generated_code *code,
				      u64 address);
/* Generated code that comes with its frames, from the outermost. Their strings are in `strings`. */
struct location *symbolizer_vm(struct symbolizer *symbolizer, u64 address,
			       const struct frame *frames, u32 count);
struct location *symbolizer_kernel(struct symbolizer *symbolizer, u64 address);
/* One that comes with its name, and a source file or NULL. It is kept for the whole run. */
struct location *symbolizer_named(struct symbolizer *symbolizer, enum frame_kind kind,
				  const char *name, const char *file);
struct location *symbolizer_label(struct symbolizer *symbolizer, const char *text);

/* Starts a report: generated code may have changed since the last. */
void symbolizer_next_round(struct symbolizer *symbolizer);
/* Names the location, which stands in `count` stacks. */
void symbolizer_name(struct symbolizer *symbolizer, struct location *location, u64 count);
/* Queues a native location, which is about to get this name, for the next function. */
void symbolizer_ask_inlines(struct symbolizer *symbolizer, struct location *location,
			    const char *name);
/*
 * Finds the inlines and lines of all locations named since the last call, so name many first. It
 * may wait a little; see debug_infos_collect().
 */
void symbolizer_add_inlines(struct symbolizer *symbolizer, bool is_report);
/* Appends the frames of a named location, from the outermost. */
void location_add_frames(const struct location *location, frame_vec *frames);
/* Names, for the last time, the locations in generated code that is finished but not closed. */
void symbolizer_name_finished(struct symbolizer *symbolizer);
/*
 * Names every location in these modules, whose addresses are the keys, so that they can be
 * unloaded.
 */
void symbolizer_name_all_in(struct symbolizer *symbolizer, const struct dict *modules);
/* Forgets the user locations and modules whose addresses are not in `used`, to which it adds. */
void symbolizer_keep_only(struct symbolizer *symbolizer, struct dict *used);
/* Adds a line, to free, for each main cause of missing names, with what would supply them. */
void symbolizer_advise(struct symbolizer *symbolizer, string_vec *advice);
/* Its part for inlined functions. */
void symbolizer_advise_on_inlines(const struct symbolizer *symbolizer, string_vec *advice);
void symbolizer_free(struct symbolizer *symbolizer);

struct unnamed {
	const struct location *example;
	u64 count;
};
