// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Folded stacks: "frame;frame;frame VALUE", or with two values for a comparison. */
#include "common/out/sink.h"

#include "common/base/escape.h"
#include "common/profile/profile.h"

static void record(struct output *output, const struct view *view, const struct record *record)
{
	profile_add(output->state, record->stack, &view->style);
}

static void write_path(struct buf *out, const struct view *view, const struct profile *profile,
		       const struct path *path)
{
	for (size_t level = 0; level < path_depth(path); level++) {
		const struct function *function = path_function(profile, path, level);
		const char *name = function->name;

		if (level)
			buf_putc(out, ';');
		/* Readers take a line that starts like this for a comment, or trim it. */
		if (!level && (*name == '#' || *name == ' '))
			buf_printf(out, "\\x%02x", *name++);
		escape_folded(out, name, strlen(name));
		if (view->style.annotated)
			buf_puts(out, frame_formats[function->kind].suffix);
	}
	if (profile->compared)
		buf_printf(out, " %llu", flat_value(path->values[SIDE_BASELINE], view->unit));
	buf_printf(out, " %llu\n", flat_value(path->values[SIDE_NOW], view->unit));
}

static void end(struct output *output, const struct view *view)
{
	struct profile *profile = output->state;
	struct path **paths = profile_sorted(profile);

	for (size_t i = 0; i < dict_len(&profile->paths); i++)
		write_path(sink_buf(output), view, profile, paths[i]);
	free(paths);
	profile_free(profile);
}

static void losses(struct output *output, const u64 lost_by[LOSS_REASONS], u64 total)
{
	buf_printf(sink_buf(output), "[lost events] %llu\n", total);
}

static void finish(struct output *output, const struct summary *summary)
{
	if (summary->lost_in_input)
		losses(output, summary->lost_by, summary_lost(summary));
	else
		output_losses(output, summary->lost_by);
}

static void release(struct output *output)
{
	profile_free(output->state);
}

const struct sink folded_sink = {
	.kinds = KIND(RECORD_STACK),
	.one_view = true,
	.state_size = sizeof(struct profile),
	.record = record,
	.end = end,
	.losses = losses,
	.finish = finish,
	.release = release,
};
