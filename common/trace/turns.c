// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/turns.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/sys/file.h"
#include "common/sys/host.h"

#define CHECK_EVERY_NS (500 * NS_PER_MS)

struct counted_cpu {
	int fds[COUNTERS_MAX];
	struct perf_reading readings[COUNTERS_MAX];
	int witness; /* one more event, which tells whether the CPU has been offline */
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

/* Some stable kernels, such as Debian's 6.12, lack this helper in tracepoint programs. */
static bool can_read_times(void)
{
	int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, sizeof(u32), sizeof(u32), 1,
				 NULL);
	const int size = sizeof(struct bpf_perf_event_value), set = BPF_ALU64 | BPF_MOV;
	const struct bpf_insn code[] = {
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, .imm = map },
		{},
		{ set, BPF_REG_2 },
		{ set | BPF_X, BPF_REG_3, BPF_REG_10 },
		{ BPF_ALU64 | BPF_SUB, BPF_REG_3, .imm = size },
		{ set, BPF_REG_4, .imm = size },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read_value },
		{ BPF_JMP | BPF_EXIT },
	};
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual BSD/GPL", code,
				    ARRAY_SIZE(code), NULL);
	bool loaded = program >= 0;

	close_if_open(&program);
	close_if_open(&map);
	return loaded;
}

int turns_configure(struct turns *turns, struct probe *probe)
{
	u32_vec online = {};
	int source = 0;

	turns->probe = probe;
	turns->config.untimed = kernel_avoids("counter-times") || !can_read_times();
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

static int open_counter(struct turns *turns, u32 cpu, u32 index, int *fd)
{
	u32 slot = cpu * COUNTERS_MAX + index;

	*fd = perf_open_counter(turns->kinds[index], cpu);
	if (*fd < 0)
		return *fd == -EOPNOTSUPP || *fd == -ENODEV ? 0 : *fd;
	if (bpf_map_update_elem(probe_map_fd(turns->probe, "counters"), &slot, fd, BPF_ANY))
		return fail_errno("cannot hand the counter of %s to BPF",
				  turns->kinds[index]->name);
	return 0;
}

static void close_cpu(struct turns *turns, struct counted_cpu *cpu)
{
	for (size_t i = 0; i < COUNTERS_MAX; i++)
		close_if_open(&cpu->fds[i]);
	close_if_open(&cpu->witness);
	dict_remove(&turns->cpus, cpu);
}

/* Returns 1 if it had to open the CPU's counters. */
static int keep_counting(struct turns *turns, u32 number)
{
	struct counted_cpu *cpu = dict_get(&turns->cpus, &number, sizeof(number));
	int witness, err = 0;

	if (cpu) {
		u64 before = cpu->time_enabled;

		cpu->time_enabled = perf_read(cpu->witness).time_enabled;
		if (cpu->time_enabled != before)
			return 0;
		close_cpu(turns, cpu);
	}
	witness = perf_open_counter(perf_cpu_clock, number);
	if (witness < 0)
		return witness == -ENODEV ? 0 : witness;
	cpu = dict_put(&turns->cpus, &number, sizeof(number), sizeof(*cpu));
	cpu->witness = witness;
	for (u32 i = 0; i < COUNTERS_MAX; i++) {
		cpu->fds[i] = -1;
		if (!err && turns->config.sources[i] == COUNTER_PERF)
			err = open_counter(turns, number, i, &cpu->fds[i]);
	}
	return err ? err : 1;
}

static void read_times(struct turns *turns, size_t index)
{
	struct perf_reading *sum = &turns->recent[index];
	struct counted_cpu *cpu;

	*sum = (struct perf_reading){};
	dict_for_each(cpu, &turns->cpus) {
		struct perf_reading now = perf_read(cpu->fds[index]), *last = &cpu->readings[index];

		sum->time_enabled += now.time_enabled - MIN(last->time_enabled, now.time_enabled);
		sum->time_running += now.time_running - MIN(last->time_running, now.time_running);
		*last = now;
	}
}

/* Without each turn's own times, the share for which the event had a counter is the machine's. */
struct counted turns_result(const struct turns *turns, size_t index, struct counted counted)
{
	const struct perf_reading *recent = &turns->recent[index];

	if (recent->time_running < recent->time_enabled)
		counted.counted_ns = (unsigned __int128)counted.counted_ns * recent->time_running /
				     recent->time_enabled;
	return counted;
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
	for (size_t i = 0; turns->config.untimed && i < turns->nr_kinds; i++)
		if (perf_is_hardware(turns->kinds[i]))
			read_times(turns, i);
	return on_each_cpu(turns, visit);
}

bool turns_follow_hotplug(struct turns *turns)
{
	if (monotonic_ns() - turns->checked_at < CHECK_EVERY_NS)
		return false;
	turns->checked_at = monotonic_ns();
	if (on_each_cpu(turns, keep_counting) <= 0)
		return false;
	on_each_cpu(turns, visit);
	return true;
}

void turns_free(struct turns *turns)
{
	while (dict_len(&turns->cpus))
		close_cpu(turns, turns->cpus.values.at[0]);
	dict_free(&turns->cpus);
}
