/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Code that no file has, as the symbolizer sees it. A runtime supplies the names. */
#pragma once

#include "common/base/base.h"

/* That of one process. Its maker owns it, and keeps it while any location points to it. */
struct generated_code {
	/* NULL, or a name that is good until the next call. `round` changes with each report. */
	const char *(*find)(struct generated_code *code, u64 address, u32 round);
	/* What would supply the missing names: NULL, or a constant, whose address groups advice. */
	const char *(*remedy)(const struct generated_code *code);
	/* If its runtime is known, what would make that write names; empty if another note says. */
	const char *runtime_remedy;
	u32 pid;
	bool is_unread; /* its runtime is known, and only a perf map can name its functions */
	bool has_new_locations; /* set by the symbolizer, for the runtime to clear */
	bool is_finished; /* the process has exited, and its locations are due their last names */
	bool is_closed;	  /* they have them, and `find` knows none any more */
};

extern const char remedy_for_fds[];
