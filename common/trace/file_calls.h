/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/lib/file_call.h. */
#pragma once

#include "bpf/lib/shared/file_call.h"
#include "common/trace/probe.h"

enum file_calls {
	FILE_READS = 1,
	FILE_WRITES = 2,
	FILE_OPENS = 4,
	FILE_FSYNCS = 8,
	FILE_GETATTRS = 16,
	FILE_UNLINKS = 32,
	FILE_RENAMES = 64,
	FILE_FOLDERS = 128,
};

/* What the tools that watch file calls have to say in their help. */
#define FILE_CALLS_MISS "io_uring, AIO, mapped files and nfsd make no such system calls"

int probe_select_file_calls(struct probe *probe, u32 groups);
