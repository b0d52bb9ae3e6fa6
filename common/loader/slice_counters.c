// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/slice_counters.h"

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

static int choose(struct slice_counters *counters, const char *name)
{
	const struct perf_kind *kind = perf_kind_named(name);

	if (!kind)
		return -EUSAGE;
	for (size_t i = 0; i < counters->nr_kinds; i++)
		if (counters->kinds[i] == kind)
			return fail(EUSAGE, "%s is named twice", kind->name);
	if (counters->nr_kinds == COUNTERS_MAX)
		return fail(EUSAGE, "at most %d events can be counted at once", COUNTERS_MAX);
	counters->kinds[counters->nr_kinds++] = kind;
	return 0;
}

int slice_counters_choose(struct slice_counters *counters, const char *names)
{
	char *copy = str_dup(names), *rest = copy;
	int err = 0;

	while (!err && rest)
		err = choose(counters, strsep(&rest, ","));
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

	file_close_if_open(&program);
	file_close_if_open(&map);
	return loaded;
}

int slice_counters_configure(struct slice_counters *counters, struct object *object)
{
	u32_vec online = {};
	int source = 0;

	counters->object = object;
	counters->config.untimed = kernel_avoids("counter-times") || !can_read_times();
	host_online_cpus(&online);
	for (size_t i = 0; source >= 0 && i < counters->nr_kinds; i++) {
		source = find_source(counters->kinds[i], &online);
		counters->config.sources[i] = source;
	}
	vec_free(&online);
	object_resize(object, MAP_counters, COUNTERS_MAX * libbpf_num_possible_cpus());
	return source < 0 ? source
			  : object_set_constants(object, RODATA_slices, &counters->config,
						 sizeof(counters->config));
}

static int open_counter(struct slice_counters *counters, u32 cpu, u32 index, int *fd)
{
	u32 slot = cpu * COUNTERS_MAX + index;

	*fd = perf_open_counter(counters->kinds[index], cpu);
	if (*fd < 0)
		return *fd == -EOPNOTSUPP || *fd == -ENODEV ? 0 : *fd;
	if (bpf_map_update_elem(object_map_fd(counters->object, MAP_counters), &slot, fd, BPF_ANY))
		return fail_errno("cannot hand the counter of %s to BPF",
				  counters->kinds[index]->name);
	return 0;
}

static void close_cpu(struct slice_counters *counters, struct counted_cpu *cpu)
{
	for (size_t i = 0; i < COUNTERS_MAX; i++)
		file_close_if_open(&cpu->fds[i]);
	file_close_if_open(&cpu->witness);
	dict_remove(&counters->cpus, cpu);
}

/* Returns 1 if it had to open the CPU's counters. */
static int keep_counting(struct slice_counters *counters, u32 number)
{
	struct counted_cpu *cpu = dict_get(&counters->cpus, &number, sizeof(number));
	int witness, err = 0;

	if (cpu) {
		u64 before = cpu->time_enabled;

		cpu->time_enabled = perf_read(cpu->witness).time_enabled;
		if (cpu->time_enabled != before)
			return 0;
		close_cpu(counters, cpu);
	}
	witness = perf_open_counter(perf_cpu_clock, number);
	if (witness < 0)
		return witness == -ENODEV ? 0 : witness;
	cpu = dict_put(&counters->cpus, &number, sizeof(number), sizeof(*cpu));
	cpu->witness = witness;
	for (u32 i = 0; i < COUNTERS_MAX; i++) {
		cpu->fds[i] = -1;
		if (!err && counters->config.sources[i] == COUNTER_PERF)
			err = open_counter(counters, number, i, &cpu->fds[i]);
	}
	return err ? err : 1;
}

static void read_times(struct slice_counters *counters, size_t index)
{
	struct perf_reading *sum = &counters->recent[index];
	struct counted_cpu *cpu;

	*sum = (struct perf_reading){};
	dict_for_each(cpu, &counters->cpus) {
		struct perf_reading now = perf_read(cpu->fds[index]), *last = &cpu->readings[index];

		sum->time_enabled += now.time_enabled - MIN(last->time_enabled, now.time_enabled);
		sum->time_running += now.time_running - MIN(last->time_running, now.time_running);
		*last = now;
	}
}

/* Without each slice's own times, the share for which the event had a counter is the machine's. */
struct counted slice_counters_result(const struct slice_counters *counters, size_t index,
				     struct counted counted)
{
	const struct perf_reading *recent = &counters->recent[index];

	if (recent->time_running < recent->time_enabled)
		counted.counted_ns = (unsigned __int128)counted.counted_ns * recent->time_running /
				     recent->time_enabled;
	return counted;
}

static int visit(struct slice_counters *counters, u32 cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	if (bpf_prog_test_run_opts(object_program_fd(counters->object, PROG_visit_cpu), &options) &&
	    errno != ENXIO)
		return fail_errno("cannot read the counters of CPU %u", cpu);
	return 0;
}

/* Returns the sum of the results, or the first failure. */
static int on_each_cpu(struct slice_counters *counters,
		       int (*step)(struct slice_counters *counters, u32 cpu))
{
	u32_vec online = {};
	int sum = 0;

	host_online_cpus(&online);
	for (size_t i = 0; sum >= 0 && i < online.len; i++) {
		int result = step(counters, online.at[i]);

		sum = result < 0 ? result : sum + result;
	}
	vec_free(&online);
	return sum;
}

int slice_counters_start(struct slice_counters *counters)
{
	int opened = on_each_cpu(counters, keep_counting);

	counters->checked_at = monotonic_ns();
	return MIN(opened, 0);
}

int slice_counters_visit(struct slice_counters *counters)
{
	for (size_t i = 0; counters->config.untimed && i < counters->nr_kinds; i++)
		if (perf_is_hardware(counters->kinds[i]))
			read_times(counters, i);
	return on_each_cpu(counters, visit);
}

bool slice_counters_follow_hotplug(struct slice_counters *counters)
{
	if (monotonic_ns() - counters->checked_at < CHECK_EVERY_NS)
		return false;
	counters->checked_at = monotonic_ns();
	if (on_each_cpu(counters, keep_counting) <= 0)
		return false;
	on_each_cpu(counters, visit);
	return true;
}

void slice_counters_free(struct slice_counters *counters)
{
	while (dict_len(&counters->cpus))
		close_cpu(counters, counters->cpus.values.at[0]);
	dict_free(&counters->cpus);
}
