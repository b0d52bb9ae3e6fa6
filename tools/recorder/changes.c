// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * What differed from the quiet time before. Both windows are measured in the same ways, as rates or
 * shares, and a measure is listed if it doubled or halved, by an amount that is worth a look.
 */
#include "tools/recorder/recorder.h"

#include "tools/triage/rule.h"

#define CHANGES_SHOWN 15
#define CHANGE_FACTOR 2

enum metric_unit {
	AS_PERCENT,
	AS_RATE,
	AS_TIME, /* a mean, so a window that had no such thing has none */
	AS_BYTES,
};

static const char *const unit_names[] = { "percent", "per_second", "ns", "bytes" };

struct metric {
	const char *key, *words;
	enum metric_unit unit;
	double floor; /* of a difference */
};

struct change {
	struct metric measure;
	const char *of; /* a service, a disk or a server; NULL for the host */
	double values[2];
	double size; /* of the difference, in floors */
};

struct comparison {
	struct dict changes;
	struct incident *out;
	int side;
};

static void add(struct comparison *comparison, struct metric measure, const char *of, double value)
{
	char *key = str_format("%s %s", measure.key, of ?: "");
	struct change *change = dict_put(&comparison->changes, key, strlen(key), sizeof(*change));

	if (!change->measure.key)
		*change = (struct change){ measure, of ? (const char *)dict_key(change) +
								    strlen(measure.key) + 1
						       : NULL };
	change->values[comparison->side] += value;
	free(key);
}

static void measure_host(struct comparison *comparison, const struct window_of_slices *window)
{
	static const struct {
		struct metric measure;
		enum counter_file file;
		const char *row;
	} rates[] = {
		{ { "switches", "context switches", AS_RATE, 2000 }, PROC_STAT, "ctxt" },
		{ { "forks", "forks", AS_RATE, 20 }, PROC_STAT, "processes" },
		{ { "major_faults", "major faults", AS_RATE, 50 }, PROC_VMSTAT, "pgmajfault" },
		{ { "segments", "TCP segments sent", AS_RATE, 200 }, PROC_SNMP, "Tcp.OutSegs" },
		{ { "retransmits", "TCP retransmits", AS_RATE, 2 }, PROC_SNMP, "Tcp.RetransSegs" },
		{ { "listen_overflows", "overflows of listen queues", AS_RATE, 0.5 },
		  PROC_NETSTAT,
		  "TcpExt.ListenOverflows" },
		{ { "udp_drops", "datagrams dropped", AS_RATE, 1 }, PROC_SNMP, "Udp.RcvbufErrors" },
	};
	static const struct metric pressures[] = {
		{ "cpu_pressure", "CPU pressure", AS_PERCENT, 15 },
		{ "memory_pressure", "memory pressure", AS_PERCENT, 5 },
		{ "io_pressure", "I/O pressure", AS_PERCENT, 10 },
	};
	const struct snapshot *snapshot = &window->snapshot;

	add(comparison, (struct metric){ "busy", "CPUs busy", AS_PERCENT, 15 }, NULL,
	    snapshot->host.cpus.busy);
	add(comparison, (struct metric){ "available", "memory available", AS_BYTES, 64 << 20 },
	    NULL, (double)snapshot->host.available_bytes);
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
		add(comparison, rates[i].measure, NULL,
		    per_second(snapshot,
			       counter_change(&window->counters, rates[i].file, rates[i].row, 0)));
	for (size_t i = 0; i < ARRAY_SIZE(pressures); i++) {
		u64 stalled = counters_pressure_ns(&window->counters, PRESSURE_CPU + i);

		if (stalled != UNKNOWN)
			add(comparison, pressures[i], NULL, window_percent(snapshot, stalled));
	}
}

static void measure_services(struct comparison *comparison, const struct snapshot *snapshot)
{
	static const struct metric shares[] = {
		{ "cpu", "on a CPU", AS_PERCENT, 10 },
		{ "runqueue", "waiting for a CPU", AS_PERCENT, 10 },
		{ "throttled", "held back by a quota", AS_PERCENT, 10 },
		{ "disk", "waiting for I/O", AS_PERCENT, 10 },
		{ "memory", "stalled for memory", AS_PERCENT, 10 },
		{ "lock", "waiting for locks", AS_PERCENT, 10 },
	};

	vec_for_each(row, &snapshot->threadtime) {
		const u64 times[] = { row->cpu_ns,  row->runqueue_ns, row->throttled_ns,
				      row->disk_ns, row->memory_ns,   row->lock_ns };

		for (size_t i = 0; i < ARRAY_SIZE(shares); i++)
			if (times[i])
				add(comparison, shares[i], row->comm,
				    window_percent(snapshot, times[i]));
	}
	vec_for_each(row, &snapshot->execsnoop)
		add(comparison, (struct metric){ "execs", "started", AS_RATE, 2 }, row->comm,
		    per_second(snapshot, row->records));
	vec_for_each(row, &snapshot->exitsnoop)
		add(comparison,
		    (struct metric){ "failed_exits", "failed or was killed", AS_RATE, 0.2 },
		    row->comm, per_second(snapshot, row->records));
}

static void measure_disks(struct comparison *comparison, const struct snapshot *snapshot)
{
	for_each_ranked(row, &snapshot->biotop, GROUP_BY(disk), count, NULL) {
		add(comparison, (struct metric){ "requests", "requests", AS_RATE, 10 }, row->disk,
		    per_second(snapshot, row->count));
		add(comparison,
		    (struct metric){ "request_time", "time for a request", AS_TIME, 5 * NS_PER_MS },
		    row->disk,
		    (double)(row->total_ns + row->queue_ns) / (double)MAX(row->count, 1));
	}
}

static void measure_servers(struct comparison *comparison, const struct snapshot *snapshot)
{
	struct dict servers = {};
	const struct tally *tally;

	vec_for_each(total, &snapshot->requests.totals) {
		const struct request_end *end = &total->end;
		const char *name;

		if (!end->serves || !total->tally.count || (snapshot->narrowed && !end->in_scope))
			continue;
		name = end->path ?: incident_text(comparison->out, "port %llu", end->port);
		tally_add(dict_put(&servers, name, strlen(name), sizeof(*tally)), &total->tally);
	}
	dict_for_each(tally, &servers) {
		add(comparison, (struct metric){ "answers", "answers", AS_RATE, 5 },
		    dict_key(tally), per_second(snapshot, tally->count));
		add(comparison,
		    (struct metric){ "answer_time", "time to answer", AS_TIME, 20 * NS_PER_MS },
		    dict_key(tally), (double)tally->latency_ns / (double)tally->count);
	}
	dict_free(&servers);
}

static const char *value_text(struct incident *out, enum metric_unit unit, double value)
{
	if (unit == AS_TIME)
		return format_duration(out, (u64)value);
	if (unit == AS_BYTES)
		return format_size(out, (u64)value);
	return incident_text(out, "%.*f%s", value && value < 10, value,
			     unit == AS_PERCENT ? "%" : "/s");
}

static void write_change(struct incident *out, const struct change *change)
{
	const struct metric *measure = &change->measure;
	struct line *line = incident_add_change(
		out,
		change->of ? incident_text(out, "%s: %s", change->of, measure->words)
			   : measure->words,
		value_text(out, measure->unit, change->values[0]),
		value_text(out, measure->unit, change->values[1]),
		change->size >= 2 * CHANGE_FACTOR &&
			(change->values[1] > change->values[0]) != (measure->unit == AS_BYTES));

	line->type = "change";
	fact_text(&line->facts, "measure", measure->key);
	fact_text(&line->facts, "of", change->of ? incident_text(out, "%s", change->of) : NULL);
	fact_text(&line->facts, "unit", unit_names[measure->unit]);
	fact_real(&line->facts, "before", change->values[0]);
	fact_real(&line->facts, "during", change->values[1]);
}

static int largest_first(const void *left, const void *right)
{
	return COMPARE((*(struct change *const *)right)->size,
		       (*(struct change *const *)left)->size);
}

/* Returns how many have changed. */
static size_t weigh(struct dict *changes)
{
	struct change *change;
	size_t count = 0;

	dict_for_each(change, changes) {
		double low = MIN(change->values[0], change->values[1]),
		       high = MAX(change->values[0], change->values[1]);

		if (high >= CHANGE_FACTOR * low && high - low >= change->measure.floor &&
		    (low || change->measure.unit != AS_TIME))
			change->size = (high - low) / change->measure.floor;
		count += change->size > 0;
	}
	return count;
}

static void add_words(struct incident *out, const char *text)
{
	incident_add_line(out, SECTION_CHANGES, NULL)->text = text;
}

void changes_write(struct incident *out, const struct window_of_slices *before,
		   const struct window_of_slices *during)
{
	struct comparison comparison = { .out = out };
	const char *earlier;
	void **sorted;
	size_t count;

	if (!before)
		return add_words(out, "Not known: the recording has no time before these seconds.");
	for (; comparison.side < 2; comparison.side++) {
		const struct window_of_slices *window = comparison.side ? during : before;

		measure_host(&comparison, window);
		measure_services(&comparison, &window->snapshot);
		measure_disks(&comparison, &window->snapshot);
		/* Requests that were not followed are no fewer. */
		if (!before->paused_ns && !during->paused_ns)
			measure_servers(&comparison, &window->snapshot);
	}
	count = weigh(&comparison.changes);
	sorted = dict_sorted(&comparison.changes, largest_first);
	earlier = format_duration(out, before->end - before->start);
	add_words(
		out,
		incident_text(
			out,
			count ? "Against %s before. A service's shares are of one thread's time, so they can pass 100%%."
			      : "Nothing that was measured doubled or halved, against %s before.",
			earlier));
	for (size_t i = 0; i < MIN(count, CHANGES_SHOWN); i++)
		write_change(out, sorted[i]);
	if (count > CHANGES_SHOWN)
		add_words(out, incident_text(out, "and %zu smaller change%s", count - CHANGES_SHOWN,
					     plural(count - CHANGES_SHOWN)));
	free(sorted);
	dict_free(&comparison.changes);
}
