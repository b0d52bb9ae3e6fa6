// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Opens one perf event on each CPU, and attaches the program to it. The kernel tells nobody when a
 * CPU's going offline stops an event, so each one's enabled time is compared with the clock a few
 * times a second, and events are opened for the online CPUs that lack one.
 */
#include "common/loader/sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "bpf/abi/sample.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/sys/host.h"

#define CHECK_EVERY_NS (200 * NS_PER_MS)
/* Fewer than this, or than one in this many, are within the error of sampling. */
#define DOUBTS_MIN 10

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

int sampler_configure(struct sampler *sampler, struct object *object)
{
	struct sampler_config config = { SPACED_UNEVENLY };

	sampler->object = object;
	if (!sampler->event || perf_is_clock(sampler->event))
		config.spacing = SPACED_BY_CLOCK;
	else if (!perf_is_hardware(sampler->event) && sampler->period)
		config.spacing = SPACED_BY_COUNT;
	return object_set_constants(object, RODATA_sampler, &config, sizeof(config));
}

/* An event stops for good when its CPU goes offline, and its time then stands still. */
static bool has_stopped(struct sampled_cpu *cpu)
{
	u64 now = monotonic_ns(), expected = cpu->time_enabled + (now - cpu->read_at);

	cpu->read_at = now;
	cpu->time_enabled = perf_read(cpu->fd).time_enabled;
	return cpu->time_enabled + NS_PER_MS < expected &&
	       perf_read(cpu->fd).time_enabled == cpu->time_enabled;
}

/* Returns whether there were any. */
static bool drop_stopped(struct sampler *sampler)
{
	size_t before = dict_len(&sampler->cpus);

	for (size_t i = before; i--;) {
		struct sampled_cpu *cpu = sampler->cpus.values.at[i];

		if (has_stopped(cpu)) {
			object_detach_link(sampler->object, cpu->link);
			dict_remove(&sampler->cpus, cpu);
		}
	}
	return dict_len(&sampler->cpus) < before;
}

static int start_cpu(struct sampler *sampler, u32 number)
{
	struct sampled_cpu cpu = { .fd = open_event(sampler, number) };

	if (cpu.fd < 0)
		return cpu.fd == -ENODEV ? 0 : cpu.fd;
	cpu.link = object_attach_event(sampler->object, sampler->program, cpu.fd);
	if (!cpu.link)
		return -EIO;
	cpu.read_at = monotonic_ns();
	*(struct sampled_cpu *)dict_put(&sampler->cpus, &number, sizeof(number), sizeof(cpu)) = cpu;
	return 0;
}

static int cover_online_cpus(struct sampler *sampler)
{
	u32_vec online = {};
	int err = 0;

	sampler->checked_at = monotonic_ns();
	host_online_cpus(&online);
	vec_for_each(number, &online)
		if (wants_cpu(sampler, *number) &&
		    !dict_get(&sampler->cpus, number, sizeof(*number)))
			err = start_cpu(sampler, *number) ?: err;
	vec_free(&online);
	return err;
}

int sampler_start(struct sampler *sampler)
{
	int err = cover_online_cpus(sampler);

	if (!err && !dict_len(&sampler->cpus))
		return with_fix(fail(ENODEV, "none of the CPUs to sample is online"),
				"see /sys/devices/system/cpu/online");
	return err;
}

struct perf_reading sampler_read(const struct sampler *sampler)
{
	struct perf_reading sum = {};
	const struct sampled_cpu *cpu;

	dict_for_each(cpu, &sampler->cpus) {
		struct perf_reading one = perf_read(cpu->fd);

		sum.count += one.count;
		sum.time_enabled += one.time_enabled;
		sum.time_running += one.time_running;
	}
	return sum;
}

char *sampler_follow_hotplug(struct sampler *sampler, bool is_last)
{
	bool went_offline;
	size_t covered;

	if (!is_last && monotonic_ns() - sampler->checked_at < CHECK_EVERY_NS)
		return NULL;
	went_offline = drop_stopped(sampler);
	covered = dict_len(&sampler->cpus);
	if (cover_online_cpus(sampler))
		return str_format("a CPU came online, and is not sampled: %s", error_cause());
	if (dict_len(&sampler->cpus) > covered)
		return str_dup("a CPU came online, and went unsampled for up to a second");
	return went_offline
		       ? str_dup("a CPU went offline, and has no samples until it is seen back")
		       : NULL;
}

/* One for each possible CPU, to free. */
static struct last_sample *read_last_samples(const struct sampler *sampler)
{
	struct last_sample *cpus = mem_zalloc(libbpf_num_possible_cpus() * sizeof(*cpus));

	bpf_map_lookup_elem(object_map_fd(sampler->object, MAP_last_sample), &(u32){ 0 }, cpus);
	return cpus;
}

u64 sampler_still_throttled(const struct sampler *sampler, u64 end)
{
	u64 period = sampler->period ?: NS_PER_SEC / sampler->frequency, missed = 0;
	bool by_clock = !sampler->event || perf_is_clock(sampler->event);
	struct last_sample *cpus = read_last_samples(sampler);

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
		if (cpus[cpu].throttled && cpus[cpu].wanted)
			missed += by_clock ? (end - MIN(end, cpus[cpu].at)) / period : 1;
	free(cpus);
	return missed;
}

char *sampler_doubts(const struct sampler *sampler)
{
	struct last_sample *cpus = read_last_samples(sampler);
	u64 taken = 0, doubtful = 0;

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		taken += cpus[cpu].taken;
		doubtful += cpus[cpu].doubtful;
	}
	free(cpus);
	if (doubtful < MAX(DOUBTS_MIN, taken / DOUBTS_MIN))
		return NULL;
	return str_format(
		"the kernel skipped %llu samples while tasks in the scope shared a CPU with others; it does not say whose they were, so they are not counted as lost",
		doubtful);
}

void sampler_free(struct sampler *sampler)
{
	dict_free(&sampler->cpus);
	vec_free(&sampler->only_cpus);
}
