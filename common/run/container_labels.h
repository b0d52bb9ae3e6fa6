/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* --origin: the runner labels any tool's records with their container and unit. */
#pragma once

#include "common/run/tool.h"

DECLARE_PART(container_labels, struct column *);

/* Both are NULL without --origin. `row` starts with a struct event_header. */
const struct container_labels *job_event_labels(struct job *job, const void *row);
const struct container_labels *job_record_labels(struct job *job, const struct record *record);
