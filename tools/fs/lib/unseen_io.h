/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Notes on file I/O that the tools cannot see. The tool's BPF includes bpf/fs/unseen_io.h. */
#pragma once

#include "common/run/tool.h"

struct unseen_io {
	bool of_data; /* from the tool's defaults: it is about reads and writes */
	bool has_said_mapped;
	u64 nfsd_calls, loop_requests; /* at the start */
};

DECLARE_PART(unseen_io, struct unseen_io);
