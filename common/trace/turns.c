// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/turns.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/sys/host.h"

#define CHECK_EVERY_NS (500 * NS_PER_MS)

/* The map keeps the counters open. One more event tells whether the CPU has been offline. */
struct counted_cpu {
	bool is_open;
	int witness;
	u64 time_enabled;
};

static int choose(struct turns *turns, const char *name)
{
	const struct perf_kind *kind = perf_kind_named(name);

	if (!kind)
		return -EUSAGE;
	for (size_t i = 0; i < turns->nr_kinds; i++)
		if (turns->kinds[i] == kind)
			return fail(EUSAGE, "%s is named twice", kind->name);
	if (turns->nr_kinds == COUNTERS_MAX)
		return fail(EUSAGE, "at most %d events can be counted at once", COUNTERS_MAX);
	turns->kinds[turns->nr_kinds++] = kind;
	return 0;
}

int turns_choose(struct turns *turns, const char *names)
{
	char *copy = str_dup(names), *rest = copy;
	int err = 0;

	while (!err && rest)
		err = choose(turns, strsep(&rest, ","));
	free(copy);
	return err;
}

/* A machine with two kinds of core may have an event on only one. */
static int find_source(const struct perf_kind *kind, const u32_vec *cpus)
{
	if (perf_is_clock(kind))
		return COUNTER_CLOCK;
	if (streq(kind->name, "context-switches"))
		return COUNTER_SWITCHES;
	vec_for_each(cpu, cpus) {
		int fd = perf_open_counter(kind, *cpu);

		if (fd >= 0) {
			close(fd);
			return COUNTER_PERF;
		}
		if (fd != -EOPNOTSUPP && fd != -ENODEV)
			return fd;
	}
	return COUNTER_ABSENT;
}

int turns_configure(struct turns *turns, struct probe *probe)
{
	u32_vec online = {};
	int source = 0;

	turns->probe = probe;
	host_online_cpus(&online);
	for (size_t i = 0; source >= 0 && i < turns->nr_kinds; i++) {
		source = find_source(turns->kinds[i], &online);
		turns->config.sources[i] = source;
	}
	vec_free(&online);
	probe_resize(probe, "counters", COUNTERS_MAX * libbpf_num_possible_cpus());
	return source < 0 ? source
			  : probe_set_constants(probe, ".rodata.turns", &turns->config,
						sizeof(turns->config));
}

static int open_counter(struct turns *turns, u32 cpu, u32 index)
{
	int fd = perf_open_counter(turns->kinds[index], cpu), err = 0;
	u32 slot = cpu * COUNTERS_MAX + index;

	if (fd < 0)
		return fd == -EOPNOTSUPP || fd == -ENODEV ? 0 : fd;
	if (bpf_map_update_elem(probe_map_fd(turns->probe, "counters"), &slot, &fd, BPF_ANY))
		err = fail_errno("cannot hand the counter of %s to BPF", turns->kinds[index]->name);
	close(fd);
	return err;
}

/* Returns 1 if it had to open the CPU's counters. */
static int keep_counting(struct turns *turns, u32 number)
{
	struct counted_cpu *cpu = dict_put(&turns->cpus, &number, sizeof(number), sizeof(*cpu));
	int err = 0;

	if (cpu->is_open) {
		u64 before = cpu->time_enabled;

		cpu->time_enabled = perf_read(cpu->witness).time_enabled;
		if (cpu->time_enabled != before)
			return 0;
		close(cpu->witness);
	}
	*cpu = (struct counted_cpu){ .witness = perf_open_counter(perf_cpu_clock, number) };
	if (cpu->witness < 0)
		return cpu->witness == -ENODEV ? 0 : cpu->witness;
	cpu->is_open = true;
	for (u32 i = 0; !err && i < turns->nr_kinds; i++)
		if (turns->config.sources[i] == COUNTER_PERF)
			err = open_counter(turns, number, i);
	return err ? err : 1;
}

static int visit(struct turns *turns, u32 cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	if (bpf_prog_test_run_opts(probe_program_fd(turns->probe, "visit_cpu"), &options) &&
	    errno != ENXIO)
		return fail_errno("cannot read the counters of CPU %u", cpu);
	return 0;
}

/* Returns the sum of the results, or the first failure. */
static int on_each_cpu(struct turns *turns, int (*step)(struct turns *turns, u32 cpu))
{
	u32_vec online = {};
	int sum = 0;

	host_online_cpus(&online);
	for (size_t i = 0; sum >= 0 && i < online.len; i++) {
		int result = step(turns, online.at[i]);

		sum = result < 0 ? result : sum + result;
	}
	vec_free(&online);
	return sum;
}

int turns_start(struct turns *turns)
{
	int opened = on_each_cpu(turns, keep_counting);

	turns->checked_at = monotonic_ns();
	return MIN(opened, 0);
}

int turns_visit(struct turns *turns)
{
	return on_each_cpu(turns, visit);
}

bool turns_follow_hotplug(struct turns *turns)
{
	if (monotonic_ns() - turns->checked_at < CHECK_EVERY_NS)
		return false;
	turns->checked_at = monotonic_ns();
	if (on_each_cpu(turns, keep_counting) <= 0)
		return false;
	turns_visit(turns);
	return true;
}

void turns_free(struct turns *turns)
{
	const struct counted_cpu *cpu;

	dict_for_each(cpu, &turns->cpus)
		if (cpu->is_open)
			close(cpu->witness);
	dict_free(&turns->cpus);
}
