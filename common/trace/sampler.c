// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/sampler.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/sys/host.h"

#define CHECK_EVERY_NS (500 * NS_PER_MS)

static bool wants_cpu(const struct sampler *sampler, u32 cpu)
{
	vec_for_each(each, &sampler->only_cpus)
		if (*each == cpu)
			return true;
	return !sampler->only_cpus.len;
}

static int open_event(const struct sampler *sampler, u32 cpu)
{
	return perf_open_sampler(sampler->event ? sampler->event : perf_cpu_clock, cpu,
				 sampler->frequency, sampler->period);
}

bool sampler_has_event(const struct sampler *sampler)
{
	u32_vec online = {};
	int fd = -EOPNOTSUPP;

	host_online_cpus(&online);
	for (size_t i = 0; fd == -EOPNOTSUPP && i < online.len; i++)
		if (wants_cpu(sampler, online.at[i]))
			fd = open_event(sampler, online.at[i]);
	vec_free(&online);
	if (fd >= 0)
		close(fd);
	return fd != -EOPNOTSUPP;
}

/* Returns 1 if it had to start the CPU's event. */
static int keep_running(struct sampler *sampler, u32 number)
{
	struct sampled_cpu *cpu = dict_put(&sampler->cpus, &number, sizeof(number), sizeof(*cpu));

	if (cpu->link) {
		u64 before = cpu->time_enabled;

		cpu->time_enabled = perf_read(cpu->fd).time_enabled;
		if (cpu->time_enabled != before)
			return 0;
		probe_detach_link(sampler->probe, cpu->link);
	}
	*cpu = (struct sampled_cpu){ .fd = open_event(sampler, number) };
	if (cpu->fd < 0)
		return cpu->fd == -ENODEV ? 0 : cpu->fd;
	cpu->link = probe_attach_event(sampler->probe, sampler->program, cpu->fd);
	return cpu->link ? 1 : -EIO;
}

/* Returns how many events it started. */
static int cover_online_cpus(struct sampler *sampler)
{
	u32_vec online = {};
	int started = 0;

	sampler->checked_at = monotonic_ns();
	host_online_cpus(&online);
	for (size_t i = 0; started >= 0 && i < online.len; i++) {
		int result;

		if (!wants_cpu(sampler, online.at[i]))
			continue;
		result = keep_running(sampler, online.at[i]);
		started = result < 0 ? result : started + result;
	}
	vec_free(&online);
	return started;
}

int sampler_start(struct sampler *sampler)
{
	int started = cover_online_cpus(sampler);

	if (!started)
		return with_fix(fail(ENODEV, "none of the CPUs to sample is online"),
				"see /sys/devices/system/cpu/online");
	return MIN(started, 0);
}

struct perf_reading sampler_read(const struct sampler *sampler)
{
	struct perf_reading sum = {};
	const struct sampled_cpu *cpu;

	dict_for_each(cpu, &sampler->cpus) {
		struct perf_reading one = cpu->link ? perf_read(cpu->fd) : (struct perf_reading){};

		sum.count += one.count;
		sum.time_enabled += one.time_enabled;
		sum.time_running += one.time_running;
	}
	return sum;
}

bool sampler_follow_hotplug(struct sampler *sampler)
{
	return monotonic_ns() - sampler->checked_at >= CHECK_EVERY_NS &&
	       cover_online_cpus(sampler) > 0;
}

void sampler_free(struct sampler *sampler)
{
	dict_free(&sampler->cpus);
	vec_free(&sampler->only_cpus);
}
