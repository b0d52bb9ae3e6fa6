// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/timeline/gauges.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/host.h"

/* Every number that we want is near the start of its file. */
#define TEXT_SIZE 256
#define MIB (1 << 20)

static const struct gauge {
	const char *name;
	const char *path;  /* a relative one is in the scope's cgroup */
	const char *label; /* that the number follows */
	u64 per_mib;	   /* 0 for microseconds of stall, which become a share of the time */
} table[GAUGES] = {
	{ "pressure: CPU, %", "/proc/pressure/cpu", "total=" },
	{ "pressure: memory, %", "/proc/pressure/memory", "total=" },
	{ "pressure: I/O, %", "/proc/pressure/io", "total=" },
	{ "memory: available, MiB", "/proc/meminfo", "MemAvailable:", 1024 },
	{ "cgroup pressure: CPU, %", "cpu.pressure", "total=" },
	{ "cgroup pressure: memory, %", "memory.pressure", "total=" },
	{ "cgroup pressure: I/O, %", "io.pressure", "total=" },
	{ "cgroup memory: used, MiB", "memory.current", "", MIB },
	{ "cgroup memory: used, MiB", "memory.usage_in_bytes", "", MIB },
};

void gauges_open(struct gauges *gauges, const struct scope *scope)
{
	int cgroup = scope->config.nr_cgroups
			     ? open(scope->cgroups[0].path, O_PATH | O_DIRECTORY | O_CLOEXEC)
			     : -1;

	for (int i = 0; i < GAUGES; i++)
		gauges->fds[i] = openat(cgroup, table[i].path, O_RDONLY | O_CLOEXEC);
	file_close_if_open(&cgroup);
	gauges->is_open = true;
}

static u64 read_gauge(int fd, const char *label)
{
	char text[TEXT_SIZE] = {};
	const char *at =
		fd >= 0 && pread(fd, text, sizeof(text) - 1, 0) > 0 ? strstr(text, label) : NULL;
	u64 value;

	if (!at)
		return UNKNOWN;
	at += strlen(label);
	at += strspn(at, " ");
	return scan_u64(&at, &value) ? value : UNKNOWN;
}

struct gauge_sample gauges_read(const struct gauges *gauges)
{
	struct gauge_sample sample = { host_bpf_time() };

	for (int i = 0; i < GAUGES; i++)
		sample.values[i] = read_gauge(gauges->fds[i], table[i].label);
	return sample;
}

void gauges_write(struct perfetto *trace, const struct gauge_sample *before,
		  const struct gauge_sample *after)
{
	for (int i = 0; i < GAUGES && after->time > before->time; i++) {
		u64 first = before->values[i], last = after->values[i];
		u64 permille = (last - first) * NS_PER_US * 1000 / (after->time - before->time);

		if (first == UNKNOWN || last == UNKNOWN)
			continue;
		perfetto_counter(trace, before->time, table[i].name,
				 table[i].per_mib ? (double)first / (double)table[i].per_mib
						  : (double)MIN(permille, 1000) / 10);
	}
}

void gauges_close(struct gauges *gauges)
{
	for (int i = 0; gauges->is_open && i < GAUGES; i++)
		file_close_if_open(&gauges->fds[i]);
}
