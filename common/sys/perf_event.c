// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/perf_event.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/sys/file.h"

#define KPROBE_TYPE_FILE "/sys/bus/event_source/devices/kprobe/type"

#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define LOADS(cache, result) \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct perf_kind kinds[] = {
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	/* For whichever task is running, the two clocks are the same. */
	{ "task-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "stalled-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "L1-dcache-loads", NULL, LOADS(L1D, ACCESS) },
	{ "L1-dcache-load-misses", NULL, LOADS(L1D, MISS) },
	{ "LLC-loads", NULL, LOADS(LL, ACCESS) },
	{ "LLC-load-misses", NULL, LOADS(LL, MISS) },
	{ "dTLB-loads", NULL, LOADS(DTLB, ACCESS) },
	{ "dTLB-load-misses", NULL, LOADS(DTLB, MISS) },
};

const struct perf_kind *const perf_cpu_clock = kinds;

const struct perf_kind *perf_kind_named(const char *name)
{
	struct buf names = {};

	for (const struct perf_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
		if (streq(kind->name, name) || (kind->alias && streq(kind->alias, name)))
			return kind;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		buf_join(&names, ", ", kinds[i].name);
	error_set("there is no event called '%s'", name);
	error_set_fix("choose from: %s", buf_str(&names));
	buf_free(&names);
	return NULL;
}

bool perf_is_hardware(const struct perf_kind *kind)
{
	return kind->type != PERF_TYPE_SOFTWARE;
}

bool perf_is_clock(const struct perf_kind *kind)
{
	return !perf_is_hardware(kind) && kind->config == PERF_COUNT_SW_CPU_CLOCK;
}

/* No kernel finds the first size of the attributes too big. */
static int open_event(struct perf_event_attr *attr, u32 cpu)
{
	int fd;

	attr->size = PERF_ATTR_SIZE_VER1;
	fd = (int)syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int open_kind(const struct perf_kind *kind, u32 cpu, struct perf_event_attr attr)
{
	int fd;

	attr.type = kind->type;
	attr.config = kind->config;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	fd = open_event(&attr, cpu);
	if (fd == -EACCES || fd == -EPERM)
		return with_fix(fail(-fd, "the kernel refuses perf events to this process"),
				"run it with sudo, or set kernel.perf_event_paranoid to 2 or less");
	/* Drivers differ in how they say so. */
	if (perf_is_hardware(kind) &&
	    (fd == -ENOENT || fd == -EOPNOTSUPP || fd == -EINVAL || fd == -ENOSPC))
		return fail(EOPNOTSUPP, "CPU %u has no hardware counter for %s", cpu, kind->name);
	if (fd == -EMFILE)
		return with_fix(fail(EMFILE, "each event takes a file descriptor for each CPU"),
				"raise ulimit -Hn, or ask for fewer events");
	if (fd < 0)
		return fail(-fd, "cannot open %s on CPU %u: %s", kind->name, cpu, strerror(-fd));
	return fd;
}

int perf_open_sampler(const struct perf_kind *kind, u32 cpu, u64 frequency, u64 period)
{
	u64 rate = frequency || !perf_is_clock(kind) ? frequency : NS_PER_SEC / period, rate_max;

	/* The kernel would take a short period, and then drop samples to keep to its limit. */
	if (file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &rate_max) &&
	    rate > rate_max)
		return with_fix(fail(EINVAL,
				     "%llu samples a second is above this kernel's limit of %llu",
				     rate, rate_max),
				"sample less often, or raise kernel.perf_event_max_sample_rate");
	return open_kind(
		kind, cpu,
		(struct perf_event_attr){ .disabled = true,
					  .freq = frequency != 0,
					  .sample_period = frequency ? frequency : period });
}

int perf_open_counter(const struct perf_kind *kind, u32 cpu)
{
	return open_kind(kind, cpu, (struct perf_event_attr){});
}

struct perf_reading perf_read(int fd)
{
	struct perf_reading reading;

	return read(fd, &reading, sizeof(reading)) == sizeof(reading) ? reading
								      : (struct perf_reading){};
}

bool perf_has_kprobes(void)
{
	return !access(KPROBE_TYPE_FILE, R_OK);
}

int perf_open_kprobe(const char *function, bool on_return)
{
	struct perf_event_attr attr = { .disabled = true,
					.config = on_return,
					.kprobe_func = (unsigned long)function };
	u64 type;

	if (!file_read_number(KPROBE_TYPE_FILE, &type))
		return -EOPNOTSUPP;
	attr.type = type;
	return open_event(&attr, 0);
}
