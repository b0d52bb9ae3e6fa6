// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/counters.h"

#include <strings.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/record/schema.h"
#include "common/sys/file.h"
#include "common/sys/host.h"

#define SECTOR_SIZE 512
#define PRESSURE_TOTAL 3
#define HOTPLUG_CHECK_NS (500 * NS_PER_MS)

/* The columns of /proc/diskstats. */
enum {
	READS,
	READ_SECTORS = 2,
	READ_MS,
	WRITES,
	WRITE_SECTORS = 6,
	WRITE_MS,
	BUSY_MS = 9
};

void counters_advance(struct counters *counters, enum counter_file file)
{
	static const char *const names[COUNTER_FILES] = {
		"stat",	      "meminfo",      "vmstat",		 "diskstats",
		"net/dev",    "net/snmp",     "net/netstat",	 "softirqs",
		"interrupts", "pressure/cpu", "pressure/memory", "pressure/io"
	};
	char *text =
		counters->skipped & 1U << file ? NULL : file_read_text("/proc/%s", names[file]);

	counter_table_free(&counters->before[file]);
	counters->before[file] = counters->after[file];
	counters->after[file] = (struct dict){};
	counter_table_parse(&counters->after[file], text);
	free(text);
}

void counters_read(struct counters *counters)
{
	u64 now = monotonic_ns();

	counters->span_ns = now - counters->read_at;
	counters->read_at = now;
	for (int file = 0; file < COUNTER_FILES; file++)
		counters_advance(counters, file);
}

/* Copies a row that the table lacks. */
static void adopt_row(struct dict *table, const struct dict *from, const char *name)
{
	const struct counter_row *row = counter_row(from, name);
	struct counter_row *copy;

	if (!row)
		return;
	copy = dict_put(table, name, strlen(name), sizeof(*copy));
	vec_for_each(value, &row->values)
		vec_push(&copy->values, *value);
}

void counters_follow_hotplug(struct counters *counters)
{
	struct counters now = {};
	u32_vec online = {};

	if (monotonic_ns() - counters->hotplug_checked_at < HOTPLUG_CHECK_NS)
		return;
	counters->hotplug_checked_at = monotonic_ns();
	host_online_cpus(&online);
	vec_for_each(cpu, &online) {
		char *name = str_format("cpu%u", *cpu);

		if (!counter_row(&counters->after[PROC_STAT], name)) {
			if (!dict_len(&now.after[PROC_STAT]))
				counters_advance(&now, PROC_STAT);
			adopt_row(&counters->after[PROC_STAT], &now.after[PROC_STAT], name);
		}
		free(name);
	}
	vec_free(&online);
	counters_free(&now);
}

void counters_free(struct counters *counters)
{
	for (int file = 0; file < COUNTER_FILES; file++) {
		counter_table_free(&counters->before[file]);
		counter_table_free(&counters->after[file]);
	}
}

u64 counter_change(const struct counters *counters, enum counter_file file, const char *name,
		   size_t column)
{
	u64 before = counter_at(&counters->before[file], name, column);
	u64 after = counter_at(&counters->after[file], name, column);

	/* A device that has appeared brings its whole past with it. */
	return after > before && counter_row(&counters->before[file], name) ? after - before : 0;
}

static bool is_core(const struct counter_row *row)
{
	const char *number = after_prefix(dict_key(row), "cpu");

	return number && *number;
}

/* Returns how many it added. */
static u64 add_ticks(const struct counters *counters, const char *name, u64 ticks[CPU_MODES])
{
	u64 added = 0;

	for (int mode = 0; mode < CPU_MODES; mode++) {
		u64 change = counter_change(counters, PROC_STAT, name, mode);

		ticks[mode] += change;
		added += change;
	}
	return added;
}

static struct cpu_use cpu_use_of(const char *name, const u64 ticks[CPU_MODES], u64 all)
{
	struct cpu_use use = { name };

	for (int mode = 0; mode < CPU_MODES; mode++)
		use.of[mode] = counters_percent(ticks[mode], all);
	use.busy = counters_percent(all - ticks[MODE_IDLE] - ticks[MODE_IOWAIT], all);
	use.interrupts = use.of[MODE_IRQ] + use.of[MODE_SOFTIRQ];
	return use;
}

/*
 * The kernel's own total jumps at a hotplug, as it takes an offline CPU's idle time from
 * elsewhere.
 */
struct cpu_use cpu_use_in_all(const struct counters *counters)
{
	const struct counter_row *row;
	u64 ticks[CPU_MODES] = {}, all = 0;

	dict_for_each(row, &counters->after[PROC_STAT])
		if (is_core(row))
			all += add_ticks(counters, dict_key(row), ticks);
	return cpu_use_of("cpu", ticks, all);
}

static int busiest_cpu_first(const void *left, const void *right)
{
	return COMPARE(((const struct cpu_use *)right)->busy, ((const struct cpu_use *)left)->busy);
}

cpu_use_vec cpu_use_by_core(const struct counters *counters)
{
	const struct counter_row *row;
	cpu_use_vec cores = {};

	dict_for_each(row, &counters->after[PROC_STAT]) {
		u64 ticks[CPU_MODES] = {}, all;

		if (!is_core(row) || !counter_row(&counters->before[PROC_STAT], dict_key(row)))
			continue;
		all = add_ticks(counters, dict_key(row), ticks);
		vec_push(&cores, cpu_use_of(dict_key(row), ticks, all));
	}
	vec_sort(&cores, busiest_cpu_first);
	return cores;
}

static void list_cores_missing(const struct dict *table, const struct dict *from, struct buf *names)
{
	const struct counter_row *row;

	dict_for_each(row, table)
		if (is_core(row) && !counter_row(from, dict_key(row)))
			buf_join(names, ", ", dict_key(row));
}

void counters_cpus_not_measured(const struct counters *counters, struct buf *gone, struct buf *come)
{
	list_cores_missing(&counters->before[PROC_STAT], &counters->after[PROC_STAT], gone);
	list_cores_missing(&counters->after[PROC_STAT], &counters->before[PROC_STAT], come);
}

static int busiest_disk_first(const void *left, const void *right)
{
	return COMPARE(((const struct disk_use *)right)->total_ns,
		       ((const struct disk_use *)left)->total_ns);
}

disk_use_vec disk_use_by_disk(const struct counters *counters)
{
	const struct counter_row *row;
	disk_use_vec disks = {};

	dict_for_each(row, &counters->after[PROC_DISKSTATS]) {
		const char *name = dict_key(row);
		u64 change[BUSY_MS + 1];
		char *partition;

		for (size_t i = 0; i < ARRAY_SIZE(change); i++)
			change[i] = counter_change(counters, PROC_DISKSTATS, name, i);
		if (!change[READS] && !change[WRITES] && !change[BUSY_MS])
			continue;
		partition = file_read_text("/sys/class/block/%s/partition", name);
		if (!partition)
			vec_push(&disks, (struct disk_use){ name, change[READS] + change[WRITES],
							    change[READ_SECTORS] * SECTOR_SIZE,
							    change[WRITE_SECTORS] * SECTOR_SIZE,
							    (change[READ_MS] + change[WRITE_MS]) *
								    NS_PER_MS,
							    change[BUSY_MS] * NS_PER_MS });
		free(partition);
	}
	vec_sort(&disks, busiest_disk_first);
	return disks;
}

u64 counters_interface_errors(const struct counters *counters)
{
	const struct counter_row *row;
	u64 errors = 0;

	dict_for_each(row, &counters->after[PROC_NET_DEV])
		errors += counter_change(counters, PROC_NET_DEV, dict_key(row), RX_ERRORS) +
			  counter_change(counters, PROC_NET_DEV, dict_key(row), TX_ERRORS);
	return errors;
}

u64 counters_pressure_ns(const struct counters *counters, enum counter_file file)
{
	if (!counter_row(&counters->after[file], "some"))
		return UNKNOWN;
	return counter_change(counters, file, "some", PRESSURE_TOTAL) * NS_PER_US;
}

/* The first line names the columns: "CPU0 CPU1". */
static size_t cpu_column(const struct dict *table, const char *cpu)
{
	const struct counter_row *header = dict_len(table) ? table->values.at[0] : NULL;
	size_t column = 1, length = strlen(cpu);

	if (!header || !header->rest || !strcasecmp(dict_key(header), cpu))
		return 0;
	for (const char *word = header->rest; *word; column++) {
		if (strcspn(word, " ") == length && !strncasecmp(word, cpu, length))
			break;
		word += strcspn(word, " ");
		word += strspn(word, " ");
	}
	return column;
}

const char *counters_busiest_interrupt(const struct counters *counters, enum counter_file file,
				       const char *cpu, u64 *count)
{
	size_t column = cpu_column(&counters->after[file], cpu);
	const struct counter_row *row;
	const char *name = NULL;

	*count = 0;
	/* The columns of /proc/interrupts are those of the CPUs that are online. */
	if (column != cpu_column(&counters->before[file], cpu))
		return NULL;
	dict_for_each(row, &counters->after[file]) {
		u64 change = counter_change(counters, file, dict_key(row), column);
		const char *key = dict_key(row),
			   *device = row->rest ? strrchr(row->rest, ' ') : NULL;

		if (change <= *count)
			continue;
		*count = change;
		if (*key <= '9' && device)
			name = device + 1;
		else
			name = row->rest && *row->rest ? row->rest : key;
	}
	return name;
}
