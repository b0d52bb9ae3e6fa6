// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What uptime, vmstat, mpstat, free, iostat, sar and dmesg would say. It is the whole host's. */
#include "tools/triage/triage.h"

#include <math.h>
#include <stdio.h>

#include "common/sys/file.h"
#include "common/sys/kernel_log.h"

#define CORES_SHOWN 8
#define DEVICES_SHOWN 3
#define ERRORS_SHOWN 2
#define ERRORS_KEPT 20
#define ERRORS_AGE (600 * NS_PER_SEC)

/* The columns of /proc/net/dev. */
enum {
	RX_BYTES,
	RX_ERRORS = 2,
	RX_DROPS,
	TX_BYTES = 8,
	TX_ERRORS = 10,
	TX_DROPS
};

/* JSON has every line; people get those with a text. */
static fact_vec *add_line(struct triage *triage, const char *name, bool first, const char *text)
{
	struct line *line = incident_add_line(&triage->incident, SECTION_CHECKLIST, "counters");

	line->label = first ? name : "";
	line->text = text;
	fact_text(&line->facts, "name", name);
	return &line->facts;
}

static void add_remark(struct triage *triage, const char *label, const char *text)
{
	struct line *line = incident_add_line(&triage->incident, SECTION_CHECKLIST, NULL);

	line->label = label;
	line->text = text;
}

static u64 change(const struct triage *triage, enum counter_file file, const char *name)
{
	return counter_change(&triage->counters, file, name, 0);
}

static double rate(const struct triage *triage, u64 count)
{
	return percent(count, triage->counters.span_ns) / 100 * NS_PER_SEC;
}

static const char *byte_rate(struct triage *triage, u64 bytes)
{
	return words(triage, "%s/s", size(triage, (u64)rate(triage, bytes)));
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
	fact_vec *facts;

	getloadavg(loads, ARRAY_SIZE(loads));
	facts = add_line(
		triage, "load", true,
		words(triage,
		      "%.2f %.2f %.2f on %zu CPUs; %llu running, %llu in I/O; %.0f switches/s, %.0f forks/s",
		      loads[0], loads[1], loads[2], cpus, running, blocked, rate(triage, switches),
		      rate(triage, forks)));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		fact_real(facts, keys[i], loads[i]);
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

static void write_cpus(struct triage *triage, const cpu_use_vec *cores)
{
	struct cpu_use all = cpu_use_in_all(&triage->counters);
	const double *of = all.of;
	struct buf text = {};

	add_modes(
		add_line(
			triage, "cpu", true,
			words(triage,
			      "%.0f%% user, %.0f%% system, %.0f%% irq, %.0f%% softirq, %.0f%% steal, %.0f%% iowait, %.0f%% idle",
			      of[MODE_USER] + of[MODE_NICE], of[MODE_SYSTEM], of[MODE_IRQ],
			      of[MODE_SOFTIRQ], of[MODE_STEAL], of[MODE_IOWAIT], of[MODE_IDLE])),
		&all);
	for (size_t i = 0; i < cores->len; i++) {
		fact_vec *facts = add_line(triage, "core", false, NULL);

		fact_text(facts, "cpu", cores->at[i].name + strlen("cpu"));
		add_modes(facts, &cores->at[i]);
		if (i < CORES_SHOWN - 1 || i == cores->len - 1)
			buf_join(&text, i >= CORES_SHOWN ? " ... " : ", ",
				 words(triage, "%s %.0f%%", cores->at[i].name, cores->at[i].busy));
	}
	add_remark(triage, "cores", words(triage, "%s", buf_str(&text)));
	buf_free(&text);
}

static void write_pressure(struct triage *triage)
{
	static const char *const keys[] = { "cpu_ns", "memory_ns", "io_ns" };
	u64 stalled[3], span = triage->counters.span_ns;
	fact_vec *facts;

	for (size_t i = 0; i < ARRAY_SIZE(stalled); i++)
		stalled[i] = pressure_ns(&triage->counters, PRESSURE_CPU + i);
	facts = add_line(
		triage, "pressure", true,
		stalled[0] == UNKNOWN
			? "not kept by this kernel: boot with psi=1"
			: words(triage,
				"some task was stalled for CPU %.1f%%, memory %.1f%%, I/O %.1f%% of the time",
				percent(stalled[0], span), percent(stalled[1], span),
				percent(stalled[2], span)));
	for (size_t i = 0; i < ARRAY_SIZE(stalled); i++)
		fact_number(facts, keys[i], stalled[i]);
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
	fact_vec *facts = add_line(
		triage, "memory", true,
		words(triage, "%s of %s available; %.0f major faults/s; %s",
		      size(triage, available), size(triage, total), rate(triage, faults),
		      swap ? words(triage, "swap %s, %.0f pages/s in, %.0f out",
				   size(triage, swap_used), rate(triage, in), rate(triage, out))
			   : "no swap"));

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
		add_remark(triage, "", words(triage, "and %zu more", count - shown));
}

static void write_disks(struct triage *triage)
{
	disk_use_vec disks = disk_use_by_disk(&triage->counters);

	for (size_t i = 0; i < disks.len; i++) {
		const struct disk_use *disk = &disks.at[i];
		fact_vec *facts = add_line(
			triage, "disk", !i,
			i >= DEVICES_SHOWN
				? NULL
				: words(triage,
					"%s: %.0f requests/s of %s, %s read, %s written, %.0f%% busy",
					disk->name, rate(triage, disk->requests),
					duration(triage, disk->total_ns / MAX(disk->requests, 1)),
					byte_rate(triage, disk->read_bytes),
					byte_rate(triage, disk->written_bytes),
					MIN(percent(disk->busy_ns, triage->counters.span_ns),
					    100)));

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
		fact_vec *facts = add_line(
			triage, "network", !i,
			i >= DEVICES_SHOWN
				? NULL
				: words(triage, "%s: %s in, %s out, %llu errors, %llu drops",
					use->name, byte_rate(triage, use->received),
					byte_rate(triage, use->sent), use->errors, use->drops));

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
	fact_vec *facts = add_line(
		triage, "tcp", true,
		words(triage,
		      "%llu opened, %llu accepted; %llu failed, %llu reset, %llu resent, %llu bad, %llu overflowed",
		      by[0], by[1], by[2], by[3], by[4], by[5], by[6]));

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		fact_number(facts, keys[i], by[i]);
}

static void write_kernel_errors(struct triage *triage)
{
	string_vec messages = {};
	bool readable = kernel_log_errors(ERRORS_AGE, &messages);
	size_t count = messages.len;

	fact_number(
		add_line(triage, "kernel", true,
			 readable ? words(triage, "%zu error%s logged in the last ten minutes%s",
					  count, plural(count), count ? "; the latest:" : "")
				  : words(triage, "its log cannot be read: %s", strerror(errno))),
		"errors", readable ? count : UNKNOWN);
	for (size_t i = count - MIN(count, ERRORS_KEPT); i < count; i++)
		fact_text(add_line(triage, "kernel_error", false,
				   i + ERRORS_SHOWN < count
					   ? NULL
					   : cut(triage, messages.at[i],
						 INCIDENT_WIDTH - INCIDENT_INDENT)),
			  "message", words(triage, "%s", messages.at[i]));
	strings_free(&messages);
}

void write_checklist(struct triage *triage)
{
	cpu_use_vec cores = cpu_use_by_core(&triage->counters);

	write_load(triage, cores.len);
	write_cpus(triage, &cores);
	write_pressure(triage);
	write_memory(triage);
	write_disks(triage);
	write_interfaces(triage);
	write_tcp(triage);
	write_kernel_errors(triage);
	vec_free(&cores);
}
