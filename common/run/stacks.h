/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a tool with the stack shape may ask of it. */
#pragma once

#include "common/run/tool.h"

/* Call these when preparing. */
void job_show_wakers(struct job *job, bool only_wakers);
/* A table of the hottest functions, redrawn each second. */
void job_show_live(struct job *job);

/* Runs an iterator that takes stacks. */
int job_iterate_stacks(struct job *job, const char *program);
