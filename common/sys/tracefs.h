/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What only tracefs knows: each tracepoint's category, and the fields of its record. Where it is
 * not mounted, we use a mount that is attached nowhere, and goes with its file descriptor.
 */
#pragma once

#include "common/base/buf.h"

/* A file descriptor of its root, or -1. */
int tracefs_open(void);
void tracefs_visit_events(int tracefs,
			  void (*visit)(void *context, const char *category, const char *event),
			  void *context);
/* The text that describes an event's record, to free; or NULL. */
char *tracefs_format(int tracefs, const char *category, const char *event);
