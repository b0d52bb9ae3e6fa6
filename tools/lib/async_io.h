/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/lib/async_io.h and io_uring.h. */
#pragma once

#include "bpf/abi/async_io.h"
#include "common/run/tool.h"

struct async_io {
	/* The tool sets `ops`, `min_ns`, `timed` and `only_failures`, at the latest when
	 * configuring. */
	struct async_config config;
	/* It needs nothing from a submission, so it can have requests that waited since before. */
	bool takes_older;
	bool waits_are_idle; /* a request that has not completed is not in flight */
	u64 swept_at;
};

DECLARE_PART(async_io, struct async_io);

/* The `if_full` of a tool with `takes_older`. */
#define ASYNC_IO_IF_FULL "some io_uring requests from before the trace are missed: raise --map-size"

/* `member` is a string from io_via_name(). */
#define COLUMN_VIA(row, member) COLUMN(row, member, COL_STRING, "via", NULL, 0)

const char *io_via_name(u32 via);
