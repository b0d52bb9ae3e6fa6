// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What uptime, vmstat, mpstat, free, iostat, sar and dmesg would say. It is the whole host's. */
#include "tools/triage/triage.h"

#include <math.h>
#include <stdio.h>

#include "common/sys/file.h"
#include "common/sys/kernel_log.h"
#include "tools/triage/thresholds.h"

#define CORES_SHOWN 8
#define DEVICES_SHOWN 3
#define ERRORS_SHOWN 2
#define ERRORS_KEPT 20
#define ERRORS_AGE (600 * NS_PER_SEC)

static const struct table load_table = {
	"Load", .form = TABLE_LIST,
	TABLE_COLUMNS({ "1 minute", "#!" }, { "5 minutes", " #" }, { "15 minutes", " #" },
		      { "CPUs", " on # CPUs" }, { "Running", "; # running" },
		      { "In I/O", ", # in I/O" }, { "Switches/s", "; # switches/s" },
		      { "Forks/s", ", # forks/s" })
};

static const struct table cpu_table = {
	"CPU", .form = TABLE_LIST,
	TABLE_COLUMNS({ "User", "# user" }, { "System", ", # system" }, { "IRQ", ", # irq" },
		      { "Soft IRQ", ", # softirq!" }, { "Steal", ", # steal!" },
		      { "I/O wait", ", # iowait!" }, { "Idle", ", # idle!" })
};

static const struct table core_table = { "Cores, busiest first", .form = TABLE_TILES,
					 TABLE_COLUMNS({ "CPU", "#" }, { "Busy", " #!" }) };

static const struct table pressure_table = {
	"Pressure", "How much of the time some task was stalled.", .form = TABLE_LIST,
	TABLE_COLUMNS({ "CPU", "some task was stalled for CPU #!" }, { "Memory", ", memory #!" },
		      { "I/O", ", I/O #! of the time" })
};

static const struct table memory_table = {
	"Memory", .form = TABLE_LIST,
	TABLE_COLUMNS({ "Available", "#!" }, { "Total", " of # available" },
		      { "Major faults/s", "; # major faults/s!" }, { "Swap", "; # swap" },
		      { "Swap used", "; swap #" }, { "Pages/s in", ", # pages/s in!" },
		      { "Pages/s out", ", # out" })
};

static const struct table disk_table = {
	"Disks", TABLE_COLUMNS({ "Disk", "#:", .is_text = true }, { "Requests/s", " # requests/s" },
			       { "Mean latency", " of #!" }, { "Read", ", # read" },
			       { "Written", ", # written" }, { "Busy", ", # busy!" })
};

static const struct table interface_table = {
	"Network",
	TABLE_COLUMNS({ "Interface", "#:", .is_text = true }, { "In", " # in" },
		      { "Out", ", # out" }, { "Errors", ", # errors!" }, { "Drops", ", # drops!" })
};

static const struct table tcp_table = {
	"TCP", .form = TABLE_LIST,
	TABLE_COLUMNS({ "Opened", "# opened" }, { "Accepted", ", # accepted" },
		      { "Failed", "; # failed!" }, { "Reset", ", # reset" },
		      { "Resent", ", # resent!" }, { "Bad", ", # bad!" },
		      { "Overflowed", ", # overflowed!" })
};

static const struct table kernel_table = { "Kernel log",
					   TABLE_COLUMNS({ "", "#! logged in the last ten minutes",
							   .is_text = true },
							 { "", "; #:", .is_text = true }),
					   .form = TABLE_SENTENCE };

static const struct table kernel_error_table = { .truncated = true,
						 TABLE_COLUMNS({ "", "#", .is_text = true }) };

/* JSON has every line; people get those with a table or a text. */
static struct line *add_line(struct triage *triage, const char *name, bool first,
			     const struct table *table)
{
	struct line *line = incident_add_line(&triage->incident, SECTION_CHECKLIST, "counters");

	line->label = first ? name : "";
	line->table = table;
	fact_text(&line->facts, "name", name);
	return line;
}

static struct line *add_remark(struct triage *triage, const char *label, const char *text)
{
	struct line *line = incident_add_line(&triage->incident, SECTION_CHECKLIST, NULL);

	line->label = label;
	line->text = text;
	return line;
}

static void add_count(struct triage *triage, struct line *line, u64 count, bool alarming)
{
	line_add_value(line, triage_format(triage, "%llu", count), alarming);
}

static void add_percent(struct triage *triage, struct line *line, double percent, bool alarming)
{
	line_add_value(line, triage_format(triage, "%.0f%%", percent), alarming);
}

static u64 change(const struct triage *triage, enum counter_file file, const char *name)
{
	return counter_change(&triage->counters, file, name, 0);
}

static double rate(const struct triage *triage, u64 count)
{
	return counters_percent(count, triage->counters.span_ns) / 100 * NS_PER_SEC;
}

static void add_rate(struct triage *triage, struct line *line, u64 count, double alarming_from)
{
	line_add_value(line, triage_format(triage, "%.0f", rate(triage, count)),
		       rate(triage, count) >= alarming_from);
}

static void add_byte_rate(struct triage *triage, struct line *line, u64 bytes)
{
	const char *size = format_size(&triage->incident, (u64)rate(triage, bytes));

	line_add_value(line, triage_format(triage, "%s/s", size), false);
}

static void write_load(struct triage *triage, size_t cpus)
{
	static const char *const keys[] = { "load_1", "load_5", "load_15" };
	const struct dict *now = &triage->counters.after[PROC_STAT];
	u64 running = counter_at(now, "procs_running", 0),
	    blocked = counter_at(now, "procs_blocked", 0);
	u64 switches = change(triage, PROC_STAT, "ctxt"),
	    forks = change(triage, PROC_STAT, "processes");
	double loads[3] = { NAN, NAN, NAN };
	struct line *line = add_line(triage, "load", true, &load_table);
	fact_vec *facts = &line->facts;

	getloadavg(loads, ARRAY_SIZE(loads));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		line_add_value(line, triage_format(triage, "%.2f", loads[i]),
			       !i && loads[i] > ALARMING_LOAD * (double)cpus);
		fact_real(facts, keys[i], loads[i]);
	}
	add_count(triage, line, cpus, false);
	add_count(triage, line, running, false);
	add_count(triage, line, blocked, false);
	add_rate(triage, line, switches, INFINITY);
	add_rate(triage, line, forks, INFINITY);
	fact_number(facts, "cpus", cpus);
	fact_number(facts, "running", running);
	fact_number(facts, "blocked", blocked);
	fact_number(facts, "switches", switches);
	fact_number(facts, "forks", forks);
}

static void add_modes(fact_vec *facts, const struct cpu_use *use)
{
	static const char *const keys[CPU_MODES] = { "user_percent",	"nice_percent",
						     "system_percent",	"idle_percent",
						     "iowait_percent",	"irq_percent",
						     "softirq_percent", "steal_percent" };

	for (int mode = 0; mode < CPU_MODES; mode++)
		fact_real(facts, keys[mode], use->of[mode]);
}

static void write_hotplug(struct triage *triage)
{
	struct buf gone = {}, come = {};

	counters_cpus_not_measured(&triage->counters, &gone, &come);
	if (gone.len)
		job_note(triage->job, "the CPU figures leave out %s, which went offline",
			 buf_str(&gone));
	if (come.len)
		job_note(triage->job,
			 "the CPU figures leave out %s, which came online at the very end",
			 buf_str(&come));
	buf_free(&gone);
	buf_free(&come);
}

/* The page has every core, and text the busiest and the idlest, on one line. */
static void write_cores(struct triage *triage, const cpu_use_vec *cores)
{
	struct buf text = {};

	for (size_t i = 0; i < cores->len; i++) {
		const struct cpu_use *core = &cores->at[i];
		struct line *line = add_line(triage, "core", false, &core_table);
		bool alarming = core->busy >= SATURATED_CORE;

		line->page_only = true;
		line_add_value(line, triage_format(triage, "%s", core->name), false);
		add_percent(triage, line, core->busy, alarming);
		fact_text(&line->facts, "cpu", core->name + strlen("cpu"));
		add_modes(&line->facts, core);
		if (i < CORES_SHOWN - 1 || i == cores->len - 1)
			buf_join(&text, i >= CORES_SHOWN ? " ... " : ", ",
				 triage_format(triage, "%s %.0f%%%s", core->name, core->busy,
					       alarming ? " (!)" : ""));
	}
	add_remark(triage, "cores", triage_format(triage, "%s", buf_str(&text)))->text_only = true;
	buf_free(&text);
}

static void write_cpus(struct triage *triage)
{
	struct line *line = add_line(triage, "cpu", true, &cpu_table);
	struct cpu_use all = cpu_use_in_all(&triage->counters);
	const double *of = all.of;

	add_percent(triage, line, of[MODE_USER] + of[MODE_NICE], false);
	add_percent(triage, line, of[MODE_SYSTEM], false);
	add_percent(triage, line, of[MODE_IRQ], false);
	add_percent(triage, line, of[MODE_SOFTIRQ], all.interrupts >= IN_INTERRUPTS.warning);
	add_percent(triage, line, of[MODE_STEAL], of[MODE_STEAL] >= STOLEN.warning);
	add_percent(triage, line, of[MODE_IOWAIT], of[MODE_IOWAIT] >= WAITING_FOR_DISK.warning);
	add_percent(triage, line, of[MODE_IDLE], all.busy >= SATURATED_CORE);
	add_modes(&line->facts, &all);
}

static void write_pressure(struct triage *triage)
{
	static const char *const keys[] = { "cpu_ns", "memory_ns", "io_ns" };
	const struct grades grades[] = { CPU_PRESSURE, MEMORY_PRESSURE, WAITING_FOR_DISK };
	struct line *line = add_line(triage, "pressure", true, &pressure_table);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		u64 stalled = counters_pressure_ns(&triage->counters, PRESSURE_CPU + i);
		double part = counters_percent(stalled, triage->counters.span_ns);

		fact_number(&line->facts, keys[i], stalled);
		if (stalled == UNKNOWN)
			line_add_value(line, "unknown", false);
		else
			line_add_value(line, triage_format(triage, "%.1f%%", MIN(part, 100)),
				       part >= grades[i].warning);
	}
	if (!fact_named(&line->facts, keys[0])) {
		line->table = NULL;
		line->text = "not kept by this kernel: boot with psi=1";
	}
}

static void write_memory(struct triage *triage)
{
	const struct dict *now = &triage->counters.after[PROC_MEMINFO];
	u64 total = counter_at(now, "MemTotal", 0) << 10,
	    available = counter_at(now, "MemAvailable", 0) << 10;
	u64 swap = counter_at(now, "SwapTotal", 0) << 10,
	    swap_used = swap - (counter_at(now, "SwapFree", 0) << 10);
	u64 in = change(triage, PROC_VMSTAT, "pswpin"),
	    out = change(triage, PROC_VMSTAT, "pswpout"),
	    faults = change(triage, PROC_VMSTAT, "pgmajfault");
	struct line *line = add_line(triage, "memory", true, &memory_table);
	fact_vec *facts = &line->facts;

	line_add_value(line, format_size(&triage->incident, available),
		       total && counters_percent(available, total) < ALARMING_AVAILABLE_PERCENT);
	line_add_value(line, format_size(&triage->incident, total), false);
	add_rate(triage, line, faults, ALARMING_PAGE_RATE);
	line_add_value(line, swap ? NULL : "no", false);
	if (swap) {
		line_add_value(line, format_size(&triage->incident, swap_used), false);
		add_rate(triage, line, in, ALARMING_PAGE_RATE);
		add_rate(triage, line, out, INFINITY);
	}
	fact_number(facts, "total_bytes", total);
	fact_number(facts, "available_bytes", available);
	fact_number(facts, "swap_bytes", swap);
	fact_number(facts, "swap_used_bytes", swap_used);
	fact_number(facts, "swapped_in", in);
	fact_number(facts, "swapped_out", out);
	fact_number(facts, "major_faults", faults);
}

static void mark_rest(struct triage *triage, const char *label, size_t count, size_t shown,
		      const char *if_none)
{
	if (!count)
		add_remark(triage, label, if_none);
	else if (count > shown)
		add_remark(triage, "", triage_format(triage, "and %zu more", count - shown));
}

static void add_disk_values(struct triage *triage, struct line *line, const struct disk_use *disk)
{
	u64 span = triage->counters.span_ns, mean = disk->total_ns / MAX(disk->requests, 1);
	double busy = MIN(counters_percent(disk->busy_ns, span), 100);

	line_add_value(line, disk->name, false);
	add_rate(triage, line, disk->requests, INFINITY);
	line_add_value(line, format_duration(&triage->incident, mean),
		       mean >= SLOW_SSD_NS &&
			       counters_percent(disk->total_ns, span) >= WAITING_FOR_DISK.warning);
	add_byte_rate(triage, line, disk->read_bytes);
	add_byte_rate(triage, line, disk->written_bytes);
	add_percent(triage, line, busy, busy >= SATURATED_CORE);
}

static void write_disks(struct triage *triage)
{
	disk_use_vec disks = disk_use_by_disk(&triage->counters);

	for (size_t i = 0; i < disks.len; i++) {
		const struct disk_use *disk = &disks.at[i];
		struct line *line =
			add_line(triage, "disk", !i, i < DEVICES_SHOWN ? &disk_table : NULL);
		fact_vec *facts = &line->facts;

		add_disk_values(triage, line, disk);
		fact_text(facts, "disk", disk->name);
		fact_number(facts, "requests", disk->requests);
		fact_number(facts, "read_bytes", disk->read_bytes);
		fact_number(facts, "write_bytes", disk->written_bytes);
		fact_number(facts, "total_ns", disk->total_ns);
		fact_number(facts, "busy_ns", disk->busy_ns);
	}
	mark_rest(triage, "disk", disks.len, DEVICES_SHOWN, "all idle");
	vec_free(&disks);
}

struct interface_use {
	const char *name;
	u64 received, sent, errors, drops;
};

/* One with trouble comes before a busy one. */
static int worst_interface_first(const void *left, const void *right)
{
	const struct interface_use *a = left, *b = right;

	return COMPARE(b->errors + b->drops, a->errors + a->drops)
		       ?: COMPARE(b->received + b->sent, a->received + a->sent);
}

static void write_interfaces(struct triage *triage)
{
	VEC(struct interface_use) uses = {};
	const struct counter_row *row;

	dict_for_each(row, &triage->counters.after[PROC_NET_DEV]) {
		u64 by[TX_DROPS + 1], any = 0;

		for (size_t i = 0; i < ARRAY_SIZE(by); i++)
			any |= by[i] =
				counter_change(&triage->counters, PROC_NET_DEV, dict_key(row), i);
		if (any)
			vec_push(&uses,
				 (struct interface_use){ dict_key(row), by[RX_BYTES], by[TX_BYTES],
							 by[RX_ERRORS] + by[TX_ERRORS],
							 by[RX_DROPS] + by[TX_DROPS] });
	}
	vec_sort(&uses, worst_interface_first);
	for (size_t i = 0; i < uses.len; i++) {
		const struct interface_use *use = &uses.at[i];
		struct line *line = add_line(triage, "network", !i,
					     i < DEVICES_SHOWN ? &interface_table : NULL);
		fact_vec *facts = &line->facts;

		line_add_value(line, use->name, false);
		add_byte_rate(triage, line, use->received);
		add_byte_rate(triage, line, use->sent);
		add_count(triage, line, use->errors, use->errors);
		add_count(triage, line, use->drops, use->drops >= ALARMING_ERRORS);
		fact_text(facts, "interface", use->name);
		fact_number(facts, "rx_bytes", use->received);
		fact_number(facts, "tx_bytes", use->sent);
		fact_number(facts, "errors", use->errors);
		fact_number(facts, "drops", use->drops);
	}
	mark_rest(triage, "network", uses.len, DEVICES_SHOWN, "all idle");
	vec_free(&uses);
}

static void write_tcp(struct triage *triage)
{
	static const char *const keys[] = { "connects",		"accepts",     "failed_connects",
					    "resets",		"retransmits", "bad_segments",
					    "listen_overflows", "segments" };
	const u64 by[] = {
		change(triage, PROC_SNMP, "Tcp.ActiveOpens"),
		change(triage, PROC_SNMP, "Tcp.PassiveOpens"),
		change(triage, PROC_SNMP, "Tcp.AttemptFails"),
		change(triage, PROC_SNMP, "Tcp.EstabResets"),
		change(triage, PROC_SNMP, "Tcp.RetransSegs"),
		change(triage, PROC_SNMP, "Tcp.InErrs"),
		change(triage, PROC_NETSTAT, "TcpExt.ListenOverflows"),
		change(triage, PROC_SNMP, "Tcp.OutSegs"),
	};
	const bool alarming[] = {
		[2] = by[2] >= ALARMING_ERRORS,
		[4] = by[4] >= RETRANSMITS_MIN &&
		      counters_percent(by[4], by[7] + by[4]) >= RETRANSMITTED.warning,
		[5] = by[5],
		[6] = by[6],
	};
	struct line *line = add_line(triage, "tcp", true, &tcp_table);

	for (size_t i = 0; i < ARRAY_SIZE(alarming); i++)
		add_count(triage, line, by[i], alarming[i]);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		fact_number(&line->facts, keys[i], by[i]);
}

static void write_kernel_errors(struct triage *triage)
{
	string_vec messages = {};
	bool readable = kernel_log_errors(ERRORS_AGE, &messages);
	int error = errno;
	size_t count = messages.len;
	struct line *line = add_line(triage, "kernel", true, readable ? &kernel_table : NULL);

	if (!readable)
		line->text = triage_format(triage, "its log cannot be read: %s", strerror(error));
	line_add_value(line, triage_format(triage, "%zu error%s", count, plural(count)), count);
	line_add_value(line, count ? "the latest" : NULL, false);
	fact_number(&line->facts, "errors", readable ? count : UNKNOWN);
	for (size_t i = count - MIN(count, ERRORS_KEPT); i < count; i++) {
		const char *message = triage_format(triage, "%s", messages.at[i]);

		line = add_line(triage, "kernel_error", false, &kernel_error_table);
		line->page_only = i + ERRORS_SHOWN < count;
		line_add_value(line, message, false);
		fact_text(&line->facts, "message", message);
	}
	strings_free(&messages);
}

void triage_write_checklist(struct triage *triage)
{
	cpu_use_vec cores = cpu_use_by_core(&triage->counters);

	write_load(triage, cores.len);
	write_cpus(triage);
	write_cores(triage, &cores);
	write_hotplug(triage);
	write_pressure(triage);
	write_memory(triage);
	write_disks(triage);
	write_interfaces(triage);
	write_tcp(triage);
	write_kernel_errors(triage);
	vec_free(&cores);
}
