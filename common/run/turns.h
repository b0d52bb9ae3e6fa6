/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The stages of a tool that counts perf events by task. Its state starts with a struct turns. */
#pragma once

#include "common/run/tool.h"
#include "common/sys/counted.h"
#include "common/trace/turns.h"

int turns_attach(struct job *job);
int turns_flush(struct job *job);
int turns_tick(struct job *job);
int turns_release(struct job *job);

#define TURNS_STAGES                                                                            \
	.attach = turns_attach, .begin = turns_flush, .tick = turns_tick, .flush = turns_flush, \
	.release = turns_release
