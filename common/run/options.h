/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A tool's whole command line: its own options, its shape's, and those that every tool has. */
#pragma once

#include "common/run/tool.h"

/* Its groups have nowhere to store values: run_parse() adds that. */
struct usage tool_usage(const struct tool *tool, const char *name);
/* Parses any command line. Returns 1 if it printed the help instead. */
int usage_parse(const struct usage *usage, int argc, char *const *argv);
