/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Inlined functions and source lines, from DWARF or Go's table: the files that have some, and their
 * readers. */
#pragma once

#include "common/base/dict.h"
#include "common/record/frame.h"
#include "common/sym/elf.h"

struct module;
struct modules;
struct debug_info; /* one module's; it holds the file open until debug_info_close() */

struct debug_infos {
	struct modules *modules;       /* whose they are; NULL until they are enabled */
	VEC(struct debug_info *) busy; /* those with questions or a reader */
	u32 nr_files, nr_readers;
	u64 credit_ns, credit_max_ns, credited_at; /* how long we may still wait for readers */
	struct dict faults;			   /* the files that lost inlines, and why */
};

/* The frames at an offset, from the outermost, with raw names, or none. They last only for the
 * call. */
typedef void debug_info_fn(void *context, struct module *module, u64 offset,
			   const struct frame *frames, u32 count);

/* How long a run can wait: only one that reports once has stopped tracing by then. */
enum reporting {
	REPORTS_ONCE,
	REPORTS_EVENTS,
	REPORTS_INTERVALS,
};

/* Until this, no file is opened. */
void debug_infos_enable(struct modules *modules, enum reporting reporting);
/* Sets module->debug_info if the file, or its debug file under `root` (or -1), has DWARF. */
void debug_info_open(struct debug_infos *all, struct module *module, const struct elf *elf,
		     int root);
/* The same from debuginfod, if it has none yet. */
void debug_info_open_debuginfod(struct debug_infos *all, struct module *module);
/* Drops the module's open questions too. */
void debug_info_close(struct debug_infos *all, struct module *module);

/* Queues a question. False if the module has nothing to answer it from. */
bool debug_info_ask(struct debug_infos *all, struct module *module, u64 offset);
/*
 * Sends the questions, and passes on the answers. The wait is bounded, and short unless it
 * is for the report of a run that is not live. What is not answered by then is noted, and a later
 * call may pass it on.
 */
void debug_infos_collect(struct debug_infos *all, bool is_report, debug_info_fn *found,
			 void *context);
/* Call this often: ends the readers that nothing has asked for a while. */
void debug_infos_end_idle(struct debug_infos *all);
/* Adds a line, to free, for each reason why inlines are missing. */
void debug_infos_advise(const struct debug_infos *all, string_vec *advice);
/* Close each module's first. */
void debug_infos_free(struct debug_infos *all);

/* For one who starts a reader itself. These give the reason why DWARF cannot be read, or NULL. */
const char *debug_info_prepare(int fd, int root, int *shared_fd);
const char *debug_info_reason(u32 reader_status);
