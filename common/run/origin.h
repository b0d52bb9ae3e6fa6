/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* --origin: the runner labels any tool's records with their container and unit. */
#pragma once

#include "common/run/tool.h"

/* These come between a tool's stages and its shape's. */
extern const struct stages origin_stages;

/* Both are NULL without --origin. `row` starts with a struct event_header. */
const struct origin *job_event_origin(struct job *job, const void *row);
const struct origin *job_record_origin(struct job *job, const struct record *record);
