// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* When names are missing: which, and what would supply them. */
#include "common/sym/symbolizer.h"

#include "common/base/error.h"

#define MODULES_LISTED 3

const char remedy_for_fds[] =
	"bpflight ran out of file descriptors; raise ulimit -Hn, or narrow the scope";

/* NULL if there is none, as for a PLT stub or a gap in a perf map. */
static const char *remedy_for(const struct symbolizer *symbolizer, const struct location *location)
{
	const struct module *module = location->module;

	if (location->frame.kind == FRAME_JIT)
		return location->generated->remedy(location->generated);
	if (module->lacked_fds && !module->has_all_symbols)
		return remedy_for_fds;
	if (module->state == MODULE_MALFORMED || module->state == MODULE_NOT_ELF)
		return "it is not a well-formed ELF file";
	if (module->state == MODULE_TOO_LARGE)
		return "the symbols of this run passed 1 GiB; narrow the scope";
	if (module->state != MODULE_LOADED)
		return "the file was gone, changed or out of reach; as root, a running process's can always be opened";
	if (module->has_all_symbols)
		return NULL;
	/* Debug symbols would name only the runtime's own functions, which nobody is looking for.
	 */
	if (symbolizer->unread_stacks > symbolizer->user_stacks / 2 ||
	    (module->runtime && module->detector->is_unread(module->runtime)))
		return NULL;
	if (symbolizer->debuginfod)
		return "the debuginfod servers had no symbols for them";
	return "install the debug symbols (a -dbgsym or -debuginfo package), or use --debuginfod";
}

static int compare_counts(const void *left, const void *right)
{
	const struct unnamed *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->count, a->count);
}

static void advise_on(struct symbolizer *symbolizer, struct unnamed **sorted, const char *remedy,
		      string_vec *advice)
{
	struct buf where = {};
	u64 count = 0, places = 0;

	for (size_t i = 0; i < dict_len(&symbolizer->unnamed); i++) {
		const struct location *location = sorted[i]->example;

		if (remedy_for(symbolizer, location) != remedy)
			continue;
		count += sorted[i]->count;
		if (places++ >= MODULES_LISTED)
			continue;
		buf_join(&where, ", ",
			 location->frame.kind == FRAME_JIT ? "generated code of pid "
							   : frame_module(&location->frame));
		if (location->frame.kind == FRAME_JIT)
			buf_u64(&where, location->generated->pid);
	}
	if (places > MODULES_LISTED)
		buf_printf(&where, " and %llu more", places - MODULES_LISTED);
	if (count)
		vec_push(advice, str_format("%.1f%% of user frames have no name, in %s: %s",
					    100 * (double)count / (double)symbolizer->user_frames,
					    buf_str(&where), remedy));
	buf_free(&where);
}

static void advise_on_runtimes(const struct modules *modules, string_vec *advice)
{
	const struct module *module;

	dict_for_each(module, &modules->by_identity) {
		char *line = NULL;

		if (module->runtime)
			line = module->detector->advise(module->runtime, base_name(module->path));
		if (line)
			vec_push(advice, line);
	}
}

void symbolizer_advise(struct symbolizer *symbolizer, string_vec *advice)
{
	struct unnamed **sorted =
		(struct unnamed **)dict_sorted(&symbolizer->unnamed, compare_counts);
	struct dict given = {};

	for (size_t i = 0; i < dict_len(&symbolizer->unnamed); i++) {
		const char *remedy = remedy_for(symbolizer, sorted[i]->example);

		if (remedy && !dict_has_address(&given, remedy))
			advise_on(symbolizer, sorted, remedy, advice);
		dict_add_address(&given, remedy);
	}
	dict_free(&given);
	free(sorted);
	advise_on_runtimes(&symbolizer->modules, advice);
	if (symbolizer->saw_idle_go)
		vec_push(
			advice,
			str_dup("a goroutine that waits for a channel, lock, timer or socket is on no thread, so that time shows as runtime.schedule: Go's goroutine and block profiles (net/http/pprof) name such waits"));
	symbolizer_advise_on_inlines(symbolizer, advice);
	if (symbolizer->kernel.hidden && kallsyms_check())
		vec_push(advice, str_format("%s: %s", error_cause(), error_fix()));
}
