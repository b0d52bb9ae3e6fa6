/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Until a file's unwind table is in the kernel, each stack through it is copied. A probe that fires
 * a million times a second would fill the ring in that time, so its files are read beforehand.
 */
#pragma once

#include "common/trace/stack_tracer.h"
#include "common/trace/target.h"

/* The probed files, and the first few of the scope's. The object includes bpf/lib/hit_stack.h. */
void stack_preload(struct stack_tracer *tracer, struct targets *targets);
