/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Block devices by name. */
#pragma once

#include "common/base/dict.h"

struct disk {
	char name[32]; /* the kernel's, of the whole disk */
	u32 partition; /* 0 for all of it */
};

/* Takes "sda", "sda1", or a path that leads to a device node, such as /dev/mapper/root. */
int disk_find(const char *name, struct disk *disk);
/* "sda1", "nvme0n1p1", or the disk's own name for partition 0. */
void disk_partition_name(char *out, size_t size, const char *disk, u32 partition);
/* Whether some device is built on another, so that one I/O passes through both. */
bool disks_are_stacked(void);
bool disk_is_under_md(const char *disk);

/* Fills a counter table from /proc/diskstats. */
void disk_stats_read(struct dict *stats);
/* How many requests a whole disk had in flight at both readings, if it completed none between. */
u64 disk_stuck_requests(const struct dict *before, const struct dict *after, const char *disk);
