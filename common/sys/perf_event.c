// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/perf_event.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/sys/file.h"

#define KPROBE_TYPE_FILE "/sys/bus/event_source/devices/kprobe/type"

static int open_event(struct perf_event_attr *attr, u32 cpu)
{
	int fd;

	attr->size = PERF_ATTR_SIZE_VER1;
	attr->disabled = true;
	fd = (int)syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int perf_open_cpu_clock(u32 cpu, u64 frequency, u64 period)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.freq = frequency != 0,
		.sample_period = frequency ? frequency : period,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
	};
	u64 rate = frequency ? frequency : NS_PER_SEC / period, rate_max;
	int fd;

	/* The kernel would take a short period, and then drop samples to keep to its limit. */
	if (read_number("/proc/sys/kernel/perf_event_max_sample_rate", &rate_max) &&
	    rate > rate_max)
		return with_fix(fail(EINVAL,
				     "%llu samples a second is above this kernel's limit of %llu",
				     rate, rate_max),
				"sample less often, or raise kernel.perf_event_max_sample_rate");
	fd = open_event(&attr, cpu);
	if (fd == -EACCES || fd == -EPERM)
		return with_fix(fail(-fd, "the kernel refuses perf events to this process"),
				"run it with sudo, or set kernel.perf_event_paranoid to 2 or less");
	if (fd < 0)
		return fail(-fd, "cannot sample CPU %u: %s", cpu, strerror(-fd));
	return fd;
}

u64 perf_time_enabled(int fd)
{
	struct {
		u64 count, time_enabled;
	} reading;

	return read(fd, &reading, sizeof(reading)) == sizeof(reading) ? reading.time_enabled : 0;
}

bool perf_has_kprobes(void)
{
	return !access(KPROBE_TYPE_FILE, R_OK);
}

int perf_open_kprobe(const char *function, bool on_return)
{
	struct perf_event_attr attr = { .config = on_return,
					.kprobe_func = (unsigned long)function };
	u64 type;

	if (!read_number(KPROBE_TYPE_FILE, &type))
		return -EOPNOTSUPP;
	attr.type = type;
	return open_event(&attr, 0);
}
