/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Loads the tables of the programs that are about to be traced. Until a file's is loaded, each
 * stack through it is a copy, and a burst of those fills the ring buffer.
 */
#pragma once

#include "common/probes/attach_point.h"
#include "common/stacks/stack_tracer.h"

struct preload {
	const struct scope *scope;
	const char *command;		    /* its path, or NULL */
	const struct attach_points *points; /* NULL unless the tool has probes */
	bool is_brief;			    /* start-up time matters more */
};

/* Before the object is loaded. */
void stack_preload_configure(struct stack_tracer *tracer, struct object *object);
/* Does nothing unless that object was the first to be configured. */
void stack_preload(struct stack_tracer *tracer, const struct object *object,
		   const struct preload *preload);
