/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* File I/O that no tool can follow, and that calls for a note if the scope is doing it. */
#pragma once

#include "bpf/abi/types.h"

/* Every program maps its libraries, locales and the like from below these. */
#define SYSTEM_DIRECTORIES(each) \
	each("usr") each("etc") each("lib") each("lib64") each("share") each("nix")

/* The first data file that the scope has mapped during the trace. */
struct mapped_file {
	char comm[COMM_SIZE];
	char name[64];
	u32 pid, is_set;
};

/* What the iterator list_file_users writes: for each process, and for each thread of nfsd. */
struct file_user {
	char comm[COMM_SIZE];
	u32 pid, is_nfsd;
};
