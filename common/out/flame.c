// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/flame.h"

#include <sys/utsname.h>

#include "common/record/cell.h"

void flame_start(struct output *output, const struct view *const *views)
{
	struct flame *flame = output->state;

	flame->view = views[0];
}

struct path *flame_add(struct flame *flame, const struct view *view, const struct stack *stack)
{
	struct stack_style style = view->style;

	/* Showing the state here must not also split the roots by thread. */
	style.by_thread &= style.with_state;
	style.with_state = true;
	return profile_add(&flame->profile, stack, &style);
}

void flame_release(struct output *output)
{
	struct flame *flame = output->state;

	profile_free(&flame->profile);
	flame_samples_free(&flame->samples);
}

char *flame_title(const struct output *output)
{
	const struct flame *flame = output->state;
	struct utsname host = {};

	if (!output->traced || uname(&host))
		return str_format("bpflight %s", flame->view->tool);
	return str_format("bpflight %s on %s", flame->view->tool, host.nodename);
}

static void write_side(struct buf *out, const struct flame *flame, const char *label,
		       enum side side)
{
	const char *file = flame->view->compared[side == SIDE_NOW];

	buf_printf(out, "%s: %s%s", label, file ?: "", file ? ", " : "");
	cell_write_amount(out, flame->profile.totals[side], flame->view->unit);
}

void flame_caption(const struct output *output, const struct summary *summary, string_vec *lines)
{
	const struct flame *flame = output->state;
	struct buf totals = {};

	if (flame->profile.compared) {
		write_side(&totals, flame, "Before", SIDE_BASELINE);
		write_side(&totals, flame, ". After", SIDE_NOW);
		buf_puts(&totals, ". Red has a larger share now, blue a smaller one");
	} else {
		cell_write_amount(&totals, flame->profile.totals[SIDE_NOW], flame->view->unit);
	}
	if (flame->view->sample_type &&
	    !streq(flame->view->sample_type, unit_name(flame->view->unit)))
		buf_printf(&totals, " (%s)", flame->view->sample_type);
	if (output->traced) {
		buf_puts(&totals, " in ");
		cell_write_amount(&totals, summary->duration_ns, UNIT_NS);
		buf_puts(&totals, " from ");
		cell_write_time(&totals, output->started + output->realtime_offset);
		buf_printf(&totals, "; %llu lost", summary_lost(summary));
	}
	vec_push(lines, buf_str(&totals));
	vec_for_each(note, &summary->notes)
		vec_push(lines, str_dup(*note));
}
