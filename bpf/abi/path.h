/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A path travels as its names from the file up, each with a NUL. If the walk reached no root, one
 * more name follows that starts with '/', as no real one does: "/truncated", or for a file in no
 * directory its filesystem, such as "/pipefs".
 */
#pragma once

#include "bpf/abi/types.h"

#define PATH_MARK '/'

/* A path as a program gave it, and then perhaps the directory that it starts from. */
struct typed_path {
	u32 size; /* with its NUL; 0 if it could not be read, over PATH_SIZE if it was truncated */
	u32 directory_size;
};

/* As much of a path's end as fits a table's row. */
struct short_path {
	u32 size;
	char names[508];
};
