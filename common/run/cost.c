// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/cost.h"

#include <sys/resource.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/record/cell.h"
#include "common/run/run.h"
#include "common/sys/counters.h"
#include "common/sys/host.h"

/* Long enough that reading one program's symbols does not end a trace. */
#define CHECK_EVERY_NS NS_PER_SEC

static int opt_parse_percent(const struct opt *opt, const char *text, void *field)
{
	char *end;
	double percent = strtod(text, &end);

	if (end != text + strspn(text, "0123456789.") || (*end && !streq(end, "%")) ||
	    percent <= 0 || percent > 100)
		return fail(EUSAGE, "a percentage above 0 and up to 100, such as 2 or 0.5");
	*(double *)field = percent;
	return 0;
}

const struct opt cost_opts[] = {
	OPT(0, "max-overhead", "PERCENT", percent, struct cost_meter, limit_percent,
	    "stop and report if, in any second, bpflight and its BPF programs take more than this share of all CPUs"),
	{},
};

/* getrusage() would include the peak of whatever process exec'ed us. */
static u64 peak_resident_bytes(void)
{
	char *status = file_read_text("/proc/self/status");
	struct rusage usage = { .ru_maxrss = (long)counter_named(status, "VmHWM:") };

	if (!status)
		getrusage(RUSAGE_SELF, &usage);
	free(status);
	return (u64)usage.ru_maxrss << 10;
}

static struct run_cost measure(struct cost_meter *meter)
{
	if (!object_usage_update(&meter->bpf))
		meter->bpf.map_bytes = UNKNOWN;
	return (struct run_cost){ clock_ns(CLOCK_PROCESS_CPUTIME_ID), peak_resident_bytes(),
				  meter->bpf.map_bytes };
}

struct run_cost job_run_cost(const struct job *job)
{
	struct run_cost cost = measure(&job->run->cost);

	cost.map_bytes = cost.map_bytes == UNKNOWN ? 0 : cost.map_bytes;
	return cost;
}

int cost_start(struct run *run)
{
	struct cost_meter *meter = &run->cost;
	int err;

	if (!meter->limit_percent)
		return 0;
	if (!object_usage_update(&meter->bpf))
		return with_fix(fail(ENOENT, "--max-overhead reads its figures from /proc/self"),
				"mount /proc");
	err = run_has_objects(run) ? object_usage_start_timing(&meter->timing_fd) : 0;
	meter->timing = !err && run_has_objects(run);
	meter->checked_at = monotonic_ns();
	meter->spent_at_check = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + meter->bpf.program_ns;
	return err;
}

static size_t count_cpus(void)
{
	u32_vec online = {};
	size_t count;

	host_online_cpus(&online);
	count = MAX(online.len, 1);
	vec_free(&online);
	return count;
}

bool cost_passes_limit(struct run *run)
{
	struct cost_meter *meter = &run->cost;
	u64 now, spent;
	size_t cpus;
	double percent;

	if (!meter->limit_percent || (now = monotonic_ns()) - meter->checked_at < CHECK_EVERY_NS)
		return false;
	object_usage_update(&meter->bpf);
	spent = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + meter->bpf.program_ns;
	cpus = count_cpus();
	percent = 100.0 * (double)(spent - meter->spent_at_check) /
		  (double)((now - meter->checked_at) * cpus);
	meter->checked_at = now;
	meter->spent_at_check = spent;
	if (percent <= meter->limit_percent)
		return false;
	run_warn(
		run,
		str_format(
			"the trace was stopped early: it took %.3g%% of %zu CPU%s, over --max-overhead %g; narrow the scope, or raise the limit",
			percent, cpus, plural(cpus), meter->limit_percent));
	return true;
}

static void add_cost(struct run *run, const char *key, u64 amount)
{
	if (amount != UNKNOWN)
		vec_push(&run->summary.costs, (struct named_count){ key, amount });
}

void cost_conclude(struct run *run)
{
	struct cost_meter *meter = &run->cost;
	u64 before_report = meter->bpf.map_bytes;
	struct run_cost cost = measure(meter);

	/* The report has emptied the maps that grow. */
	meter->bpf.map_bytes = MAX(cost.map_bytes, before_report);
	add_cost(run, "cpu_ns", cost.cpu_ns);
	add_cost(run, "bpf_ns", meter->timing ? meter->bpf.program_ns : UNKNOWN);
	add_cost(run, "resident_bytes", cost.resident_bytes);
	add_cost(run, "map_bytes", meter->bpf.map_bytes);
}

static void add_amount(struct buf *text, u64 amount, enum unit unit, const char *words)
{
	if (amount == UNKNOWN)
		return;
	buf_join(text, ", ", "");
	cell_write_amount(text, amount, unit);
	buf_puts(text, words);
}

void cost_tell(struct run *run)
{
	const struct cost_meter *meter = &run->cost;
	enum format format = run->output.format;
	struct buf text = {};

	/*
	 * Triage's report has such a line, and a script that takes data
	 * wants only warnings here.
	 */
	if (run->quiet || !run_has_objects(run) || run->main_job->tool->instant ||
	    format == FORMAT_JSON ||
	    (format != FORMAT_TEXT && !meter->timing && !isatty(STDERR_FILENO)))
		return;
	add_amount(&text, clock_ns(CLOCK_PROCESS_CPUTIME_ID), UNIT_NS,
		   meter->timing ? " of CPU" : " of CPU outside its BPF programs");
	add_amount(&text, meter->timing ? meter->bpf.program_ns : UNKNOWN, UNIT_NS,
		   " more in its BPF programs");
	add_amount(&text, peak_resident_bytes(), UNIT_BYTES, " resident");
	add_amount(&text, meter->bpf.map_bytes, UNIT_BYTES, " in maps");
	progress_clear(run);
	say("own cost: %s", buf_str(&text));
	buf_free(&text);
}

void cost_free(struct cost_meter *meter)
{
	if (meter->timing)
		file_close_if_open(&meter->timing_fd);
	object_usage_free(&meter->bpf);
}
