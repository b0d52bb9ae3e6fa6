// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/sampler.h"

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/sys/host.h"
#include "common/sys/perf_event.h"

#define CHECK_EVERY_NS (500 * NS_PER_MS)

static bool has_cpu(const u32_vec *cpus, u32 cpu)
{
	vec_for_each(each, cpus)
		if (*each == cpu)
			return true;
	return false;
}

/* Returns 1 if it had to start the CPU's clock. */
static int keep_running(struct sampler *sampler, u32 number)
{
	struct sampled_cpu *cpu = dict_put(&sampler->cpus, &number, sizeof(number), sizeof(*cpu));

	if (cpu->link) {
		u64 before = cpu->time_enabled;

		cpu->time_enabled = perf_time_enabled(cpu->fd);
		if (cpu->time_enabled != before)
			return 0;
		probe_detach_link(sampler->probe, cpu->link);
	}
	*cpu = (struct sampled_cpu){ .fd = perf_open_cpu_clock(number, sampler->frequency,
							       sampler->period) };
	if (cpu->fd < 0)
		return cpu->fd == -ENODEV ? 0 : cpu->fd;
	cpu->link = probe_attach_event(sampler->probe, sampler->program, cpu->fd);
	return cpu->link ? 1 : -EIO;
}

/* Returns how many clocks it started. */
static int cover_online_cpus(struct sampler *sampler)
{
	u32_vec online = {};
	int started = 0;

	sampler->checked_at = monotonic_ns();
	host_online_cpus(&online);
	for (size_t i = 0; started >= 0 && i < online.len; i++) {
		int result;

		if (sampler->only_cpus.len && !has_cpu(&sampler->only_cpus, online.at[i]))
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
