// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* When names are missing: which, and what would supply them. */
#include "common/sym/symbolizer.h"

#include "common/base/error.h"

#define MODULES_LISTED 3

enum cause {
	STRIPPED,
	UNOPENED,
	MALFORMED,
	TOO_LARGE,
	NO_MAP,
	FOREIGN_MAP,
	HUGE_MAP,
	UNLISTED,
	CAUSES
};

static const char *const remedies[CAUSES] = {
	[STRIPPED] =
		"install the debug symbols (a -dbgsym or -debuginfo package), or use --debuginfod",
	[UNOPENED] =
		"the file was gone, changed or out of reach; as root, a running process's can always be opened",
	[MALFORMED] = "it is not a well-formed ELF file",
	[TOO_LARGE] = "the symbols of this run passed 1 GiB; narrow the scope",
	[NO_MAP] =
		"have the runtime write /tmp/perf-PID.map: node --perf-basic-prof, jcmd PID Compiler.perfmap, DOTNET_PerfMapEnabled=1",
	[FOREIGN_MAP] =
		"its /tmp/perf-PID.map belongs to another user, or to another process of that pid, so it was not trusted",
	[HUGE_MAP] = "its /tmp/perf-PID.map is over 256 MiB or 2 million entries",
};

static enum cause cause_of(const struct site *site)
{
	if (site->frame.kind == FRAME_JIT) {
		static const enum cause causes[] = {
			[JIT_NO_MAP] = NO_MAP,
			[JIT_FOREIGN_MAP] = FOREIGN_MAP,
			[JIT_HUGE_MAP] = HUGE_MAP,
			[JIT_MAPPED] = UNLISTED,
		};

		return causes[site->jit->state];
	}
	if (site->module->state == MODULE_LOADED)
		return site->module->has_all_symbols ? UNLISTED : STRIPPED;
	return site->module->state == MODULE_MALFORMED	 ? MALFORMED
	       : site->module->state == MODULE_TOO_LARGE ? TOO_LARGE
							 : UNOPENED;
}

static int compare_counts(const void *left, const void *right)
{
	const struct unnamed *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->count, a->count);
}

static void advise_on(struct symbolizer *symbolizer, struct unnamed **sorted, enum cause cause,
		      string_vec *advice)
{
	struct buf where = {};
	u64 count = 0, places = 0;

	for (size_t i = 0; i < dict_len(&symbolizer->unnamed); i++) {
		const struct site *site = sorted[i]->example;

		if (cause_of(site) != cause)
			continue;
		count += sorted[i]->count;
		if (places++ >= MODULES_LISTED)
			continue;
		buf_join(&where, ", ",
			 site->frame.kind == FRAME_JIT ? "generated code of pid "
						       : frame_module(&site->frame));
		if (site->frame.kind == FRAME_JIT)
			buf_u64(&where, site->jit->pid);
	}
	if (places > MODULES_LISTED)
		buf_printf(&where, " and %llu more", places - MODULES_LISTED);
	if (count)
		vec_push(advice,
			 str_format("%.1f%% of user frames have no name, in %s: %s",
				    100 * (double)count / (double)symbolizer->user_frames,
				    buf_str(&where),
				    cause == STRIPPED && symbolizer->debuginfod
					    ? "the debuginfod servers had no symbols for them"
					    : remedies[cause]));
	buf_free(&where);
}

static void advise_on_python(const struct module *module, string_vec *advice)
{
	const struct python_binary *python = &module->python;

	if (!python->evaluator || python->layout.minor)
		return;
	if (python->minor)
		vec_push(
			advice,
			str_format(
				"%s is Python 3.%u, and only 3.8 to 3.13 are known: its stacks have native frames only",
				base_name(module->path), python->minor));
	else
		vec_push(
			advice,
			str_format(
				"%s is not one of Python 3.8 to 3.13: its stacks have native frames only",
				base_name(module->path)));
}

void symbolizer_advise(struct symbolizer *symbolizer, string_vec *advice)
{
	struct unnamed **sorted =
		(struct unnamed **)dict_sorted(&symbolizer->unnamed, compare_counts);
	const struct module *module;

	/* A PLT stub or a gap in a map has no remedy. */
	for (enum cause cause = 0; cause < UNLISTED; cause++)
		advise_on(symbolizer, sorted, cause, advice);
	free(sorted);
	dict_for_each(module, &symbolizer->modules.by_identity)
		advise_on_python(module, advice);
	if (symbolizer->saw_jvm && dict_len(&symbolizer->jits))
		vec_push(
			advice,
			str_dup("a JVM skips frames without a sign unless it runs with -XX:+PreserveFramePointer"));
	if (symbolizer->kernel.hidden && kallsyms_check())
		vec_push(advice, str_format("%s: %s", error_cause(), error_fix()));
}
