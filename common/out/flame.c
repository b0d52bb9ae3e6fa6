// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/flame.h"

#include <sys/utsname.h>

#include "common/out/cell.h"

const struct flame_colour flame_colours[FRAME_KINDS] = {
	[FRAME_NATIVE] = { "user", 8, 80 },
	[FRAME_KERNEL] = { "kernel", 38, 90 },
	[FRAME_JIT] = { "JIT", 120, 50 },
	[FRAME_PYTHON] = { "Python", 208, 75 },
	[FRAME_LABEL] = { "process or mark", 220, 6 },
};

void flame_start(struct output *output, const struct view *const *views)
{
	struct flame *flame = output->state;

	flame->view = views[0];
}

void flame_record(struct output *output, const struct view *view, const struct record *record)
{
	struct flame *flame = output->state;
	struct stack_style style = view->style;

	style.with_state = true;
	profile_add(&flame->profile, record->stack, &style);
}

void flame_release(struct output *output)
{
	struct flame *flame = output->state;

	profile_free(&flame->profile);
}

char *flame_title(const struct output *output)
{
	const struct flame *flame = output->state;
	struct utsname host = {};

	if (!output->traced || uname(&host))
		return str_format("bpflight %s", flame->view->tool);
	return str_format("bpflight %s on %s", flame->view->tool, host.nodename);
}

void flame_caption(const struct output *output, const struct summary *summary, string_vec *lines)
{
	const struct flame *flame = output->state;
	struct buf totals = {};

	write_amount(&totals, flame->profile.totals[SIDE_NOW], flame->view->unit);
	if (flame->profile.compared) {
		buf_puts(&totals, ", against ");
		write_amount(&totals, flame->profile.totals[SIDE_BASELINE], flame->view->unit);
		buf_puts(&totals, " before. Red has a larger share now, blue a smaller one");
	}
	if (output->traced) {
		buf_puts(&totals, " in ");
		write_amount(&totals, summary->duration_ns, UNIT_NS);
		buf_puts(&totals, " from ");
		write_time(&totals, output->started + output->realtime_offset);
		buf_printf(&totals, "; %llu lost", summary_lost(summary));
	}
	vec_push(lines, buf_str(&totals));
	vec_for_each(note, &summary->notes)
		vec_push(lines, str_dup(*note));
}
