// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/object_usage.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/sys/counters.h"

static void add_program(struct object_usage *usage, const char *info)
{
	u64 id = counter_named(info, "prog_id:"), now = counter_named(info, "run_time_ns:");
	u64 *before = dict_put(&usage->programs, &id, sizeof(id), sizeof(*before));

	usage->program_ns += now - MIN(*before, now);
	*before = MAX(*before, now);
}

static void add_map(struct object_usage *usage, const char *info, struct dict *seen)
{
	u64 id = counter_named(info, "map_id:"), bytes = counter_named(info, "memlock:");

	/* Before Linux 6.4 the figure is an estimate, which leaves out a ring buffer's pages. */
	if (counter_named(info, "map_type:") == BPF_MAP_TYPE_RINGBUF)
		bytes = MAX(bytes, counter_named(info, "max_entries:"));
	if (!dict_get(seen, &id, sizeof(id)))
		usage->map_bytes += bytes;
	dict_put(seen, &id, sizeof(id), 0);
}

bool object_usage_update(struct object_usage *usage)
{
	DIR *directory = opendir("/proc/self/fd");
	struct dict maps = {};

	if (!directory)
		return false;
	usage->map_bytes = 0;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		char target[32] = {}, *info;

		if (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) < 0 ||
		    !after_prefix(target, "anon_inode:bpf-"))
			continue;
		info = file_read_text("/proc/self/fdinfo/%s", entry->d_name);
		if (has_suffix(target, "prog"))
			add_program(usage, info);
		else if (has_suffix(target, "map"))
			add_map(usage, info, &maps);
		free(info);
	}
	dict_free(&maps);
	closedir(directory);
	return true;
}

void object_usage_free(struct object_usage *usage)
{
	dict_free(&usage->programs);
}

int object_usage_start_timing(int *fd)
{
	int result = bpf_enable_stats(BPF_STATS_RUN_TIME);
	u64 enabled;

	*fd = MAX(result, -1);
	if (result >= 0 ||
	    (file_read_number("/proc/sys/kernel/bpf_stats_enabled", &enabled) && enabled))
		return 0;
	return with_fix(fail(-result,
			     "the kernel will not time BPF programs for --max-overhead: %s",
			     strerror(-result)),
			"that needs CAP_SYS_ADMIN, or sysctl kernel.bpf_stats_enabled=1");
}
