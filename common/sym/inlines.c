// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Gives locations the frames that DWARF or Go's table has for them. */
#include "common/sym/symbolizer.h"

#include "common/sym/demangle.h"
#include "common/sym/namesakes.h"

#define FILES_LISTED 3
/* Of all user frames; fewer get no advice. */
#define BLIND_PERCENT_MIN 5

/* Go's names are unique as they are. */
static void qualify(struct module *module, struct frame *frame, const char *name,
		    struct namesake function)
{
	if (function.symbol && !module->is_go)
		frame->qualifier = namesakes_add(&module->namesakes, name, function,
						 &module->demangling_timeouts);
}

static void qualify_outermost(struct location *location, const char *name, const char *place)
{
	struct module *module = location->module;
	u64 offset = location->frame.offset;
	const char *symbol = module_symbol(module, offset);

	qualify(module, &location->frame, name,
		(struct namesake){ symbol, place, module_function(module, offset) });
}

void symbolizer_ask_inlines(struct symbolizer *symbolizer, struct location *location,
			    const char *name)
{
	if (!debug_info_ask(&symbolizer->modules.debug_infos, location->module,
			    location->frame.offset))
		qualify_outermost(location, name, "");
}

static void set_source(struct symbolizer *symbolizer, struct frame *frame, const struct frame *raw)
{
	frame->file = *raw->file ? dict_intern(&symbolizer->strings, raw->file) : NULL;
	frame->line = raw->line;
}

static void set_frames(void *context, struct module *module, u64 offset, const struct frame *raw,
		       u32 count)
{
	struct symbolizer *symbolizer = context;
	struct location *location = symbolizer_native(symbolizer, module, offset);
	struct buf name = {};

	/* It was forgotten while we waited, and will ask again if it is named again. */
	if (!location->frame.name)
		return;
	qualify_outermost(location, location->frame.name, count ? raw->qualifier : "");
	if (!count)
		return;
	set_source(symbolizer, &location->frame, &raw[0]);
	free(location->inlines);
	location->nr_inlines = count - 1;
	location->inlines = count > 1 ? mem_resize(NULL, count - 1, sizeof(struct frame)) : NULL;
	for (u32 i = 1; i < count; i++) {
		struct frame *frame = &location->inlines[i - 1];

		name.len = 0;
		demangle_symbol(&name, raw[i].name, &module->demangling_timeouts);
		*frame = location->frame;
		frame->name = dict_intern(&symbolizer->strings, buf_str(&name));
		frame->inlined = true;
		set_source(symbolizer, frame, &raw[i]);
		qualify(module, frame, frame->name,
			(struct namesake){ raw[i].name, raw[i].qualifier });
	}
	buf_free(&name);
}

void symbolizer_add_inlines(struct symbolizer *symbolizer, bool is_report)
{
	debug_infos_collect(&symbolizer->modules.debug_infos, is_report, set_frames, symbolizer);
}

/* C++ and Rust inline most calls. A runtime's own code is not what its user wrote. */
static bool is_blind(const struct location *location)
{
	const struct module *module = location->module;

	return location->frame.kind == FRAME_NATIVE && location->named && !location->frame.file &&
	       module && module->has_mangled_names && !module->runtime && !module->debug_info;
}

void symbolizer_advise_on_inlines(const struct symbolizer *symbolizer, string_vec *advice)
{
	const struct location *location;
	struct dict modules = {};
	struct buf files = {};
	u64 count = 0;

	debug_infos_advise(&symbolizer->modules.debug_infos, advice);
	dict_for_each(location, &symbolizer->locations) {
		if (!is_blind(location))
			continue;
		count += location->count;
		if (dict_len(&modules) < FILES_LISTED &&
		    !dict_has_address(&modules, location->module))
			buf_join(&files, ", ", frame_module(&location->frame));
		dict_add_address(&modules, location->module);
	}
	if (dict_len(&modules) > FILES_LISTED)
		buf_printf(&files, " and %zu more", dict_len(&modules) - FILES_LISTED);
	if (WITH_LIBDW && symbolizer->modules.debug_infos.modules && count &&
	    100 * count >= BLIND_PERCENT_MIN * symbolizer->user_frames)
		vec_push(
			advice,
			str_format(
				"C++ or Rust in %s has no DWARF, so an inlined function's share goes to its caller: install the debug symbols, or build with -g (in Cargo, debug = 1)",
				buf_str(&files)));
	dict_free(&modules);
	buf_free(&files);
}
