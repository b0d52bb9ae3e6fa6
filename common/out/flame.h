/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the two flame graph formats share: both collect the whole profile, and draw it last. */
#pragma once

#include "common/out/profile.h"
#include "common/out/sink.h"

struct flame {
	struct profile profile;
	const struct view *view;
};

void flame_start(struct output *output, const struct view *const *views);
void flame_record(struct output *output, const struct view *view, const struct record *record);
void flame_release(struct output *output);

#define FLAME_SINK(draw)                                                                          \
	{                                                                                         \
		.kinds = KIND(RECORD_STACK), .one_view = true, .one_report = true,                \
		.state_size = sizeof(struct flame), .start = flame_start, .record = flame_record, \
		.finish = (draw), .release = flame_release,                                       \
	}

/* The heading, and the lines under it: totals, losses and notes. Neither is escaped. */
char *flame_title(const struct output *output);
void flame_caption(const struct output *output, const struct summary *summary, string_vec *lines);

struct flame_colour {
	const char *name;
	int hue, saturation; /* the lightness varies with the function's name */
};

extern const struct flame_colour flame_colours[FRAME_KINDS];
