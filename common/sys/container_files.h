/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Where runtimes and the kubelet keep names. `root` is a directory that no path can leave, and
 * `user` is the owner of a rootless runtime, or 0. What cannot be read is passed over.
 */
#pragma once

#include "common/sys/container_formats.h"

/* The files that list many containers or pods. */
void container_files_read_lists(int root, u32 user, struct dict *list);
/* Those that are of one container. */
bool container_files_read_one(int root, u32 user, const char *id, struct container_names *names);
