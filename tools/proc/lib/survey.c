// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The order of a survey's work, its list of processes, and what its rows share. */
#include "tools/proc/lib/survey.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/record/cell.h"
#include "common/scope/container_title.h"
#include "common/scope/scope_list.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

/* Past this, the first reading would hold up the start, so it leaves the processes out. */
#define PROCESSES_AT_START_MAX 2000
#define ANCESTORS_MAX 1024
#define UNKNOWN_PROCESS ((struct named_process){ UNKNOWN })

const char *survey_text(struct survey *survey, const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return dict_intern(&survey->texts, text);
}

u64 survey_read_limit(struct survey *survey, bool *missed, const char *directory, const char *file)
{
	char *text = file_read_text("%s/%s", directory, file);
	u64 limit = UNLIMITED;

	/* A cgroup that is being removed gives ENODEV. */
	if (text ? !parse_limit(text, &limit) : errno != ENOENT && errno != ENODEV) {
		job_note(survey->job, "cannot read %s/%s: %s", directory, file,
			 text ? "it holds no number" : errno_text(errno));
		*missed = true;
		limit = UNLIMITED;
	}
	free(text);
	return limit;
}

struct limit_use limit_use_of(const char *resource, const char *unit, u64 used, u64 limit)
{
	struct limit_use use = { resource, unit, .used = used, .limit = limit };

	use.reclaimable = use.hits = use.total_hits = use.stalled_ns = use.io_stalled_ns = UNKNOWN;
	use.growth = use.left_ns = use.refaults = use.swap_ins = use.evictions = UNKNOWN;
	use.users = use.uid = use.netns = use.port = use.file_bytes = use.deleted_bytes = UNKNOWN;
	use.kills = use.file_growth = use.time_wait = use.mount_pid = UNKNOWN;
	use.process = use.dependent = UNKNOWN_PROCESS;
	return use;
}

struct named_process survey_name(const struct surveyed_process *process)
{
	if (!process)
		return UNKNOWN_PROCESS;
	return (struct named_process){ process->pid, process->stat.comm, process->cgroup };
}

void survey_blame(struct limit_use *use, const struct surveyed_process *process)
{
	use->process = survey_name(process);
	use->in_scope = process && process->in_scope;
}

u64 survey_per_second(const struct survey *survey, u64 change)
{
	if (change == UNKNOWN)
		return UNKNOWN;
	return (u64)((double)change * NS_PER_SEC / (double)MAX(survey->span_ns, 1) + 0.5);
}

static const char *amount_text(struct survey *survey, u64 amount, const char *unit)
{
	struct buf text = {};
	const char *kept;

	if (amount == UNKNOWN)
		return NULL;
	if (after_prefix(unit, "bytes"))
		cell_write_amount(&text, amount, UNIT_BYTES);
	else if (streq(unit, "millicpus"))
		cell_write_scaled(&text, amount, 1000, 2);
	else if (amount > 9999999999)
		buf_printf(&text, "%.1e", (double)amount);
	else
		buf_u64(&text, amount);
	kept = survey_text(survey, "%s%s", buf_str(&text), has_suffix(unit, "_second") ? "/s" : "");
	buf_free(&text);
	return kept;
}

static const char *cgroup_text(struct survey *survey, const char *cgroup)
{
	char *title;

	/* Triage shows no row's text, and the recorder should read no more files than it must. */
	if (!cgroup || survey->job->parent)
		return cgroup;
	title = container_title(&job_scope(survey->job)->containers, cgroup);
	if (title)
		cgroup = survey_text(survey, "%s", title);
	free(title);
	return cgroup;
}

static const char *whose_text(struct survey *survey, const struct limit_use *use)
{
	const char *place = use->mount ?: cgroup_text(survey, use->cgroup) ?: "host";

	if (use->mount_pid != UNKNOWN)
		place = survey_text(survey, "%s of pid %llu", place, use->mount_pid);
	if (use->mount && use->value)
		return survey_text(survey, "%s (%s)", place, use->value);
	if (use->path)
		return survey_text(survey, "%s: %s in %s%s", place,
				   amount_text(survey, use->file_bytes, "bytes"), use->path,
				   use->deleted ? " (deleted)" : "");
	if (use->address)
		return survey_text(survey, "to %s port %llu", use->address, use->port);
	if (use->disk)
		return survey_text(survey, "%s on %s", place, use->disk);
	return use->uid == UNKNOWN ? place : survey_text(survey, "uid %llu", use->uid);
}

/* Limits that were hit come first, and then those that are nearest. */
void survey_add(struct survey *survey, struct limit_use *use)
{
	bool was_hit = use->hits && use->hits != UNKNOWN;
	u64 weight = 0;

	use->percent = NAN;
	if (use->used != UNKNOWN && use->limit != UNKNOWN) {
		use->percent = use->limit ? 100 * (double)use->used / (double)use->limit : 100;
		weight = (u64)(1000 * MIN(use->percent, 100.0));
	}
	use->used_text = amount_text(survey, use->used, use->unit);
	use->limit_text = amount_text(survey, use->limit, use->unit);
	use->whose = whose_text(survey, use);
	job_add_row(survey->job, use, weight + (was_hit ? 1000000 : 0));
}

const struct surveyed_process *survey_largest(const struct survey *survey,
					      const struct surveyed_cgroup *cgroup,
					      process_measure *measure)
{
	const struct surveyed_process *process, *largest = NULL;
	u64 most = 0;

	dict_for_each(process, &survey->processes) {
		if (measure(process) <= most || (cgroup && !cgroup_holds(cgroup, process)))
			continue;
		most = measure(process);
		largest = process;
	}
	return largest;
}

u64 survey_total(const struct survey *survey, const struct surveyed_cgroup *cgroup,
		 process_measure *measure)
{
	const struct surveyed_process *process;
	u64 total = 0;

	dict_for_each(process, &survey->processes)
		if (!cgroup || cgroup_holds(cgroup, process))
			total += measure(process);
	return total;
}

u64 process_tasks(const struct surveyed_process *process)
{
	return (u64)process->stat.threads + process->children;
}

static struct surveyed_process *process_of(const struct dict *processes, u32 pid)
{
	return dict_get(processes, &pid, sizeof(pid));
}

static void read_io(struct surveyed_process *process)
{
	char *text = file_read_text("/proc/%u/io", process->pid);

	process->read_bytes = number_after_key(text, "read_bytes:");
	process->written_bytes = number_after_key(text, "write_bytes:");
	free(text);
}

/* With no earlier reading of it, all that it has done counts. */
static void compare_process(struct surveyed_process *now, const struct surveyed_process *then)
{
	static const struct surveyed_process nothing;

	if (!then || then->stat.start_ticks != now->stat.start_ticks)
		then = &nothing;
	now->more.cpu_ticks = counter_rise(then->stat.cpu_ticks, now->stat.cpu_ticks);
	now->more.major_faults = counter_rise(then->stat.major_faults, now->stat.major_faults);
	now->more.resident_pages =
		counter_rise(then->stat.resident_pages, now->stat.resident_pages);
	if (now->read_bytes == UNKNOWN || then->read_bytes == UNKNOWN)
		return;
	now->more.read_bytes = counter_rise(then->read_bytes, now->read_bytes);
	now->more.written_bytes = counter_rise(then->written_bytes, now->written_bytes);
}

static void add_process(struct survey *survey, u32 pid, const struct dict *earlier)
{
	char *text = file_read_text("/proc/%u/stat", pid);
	struct surveyed_process *process;
	struct process_stat stat;

	if (parse_process_stat(text, &stat) && !stat.is_kernel_thread) {
		process = dict_put(&survey->processes, &pid, sizeof(pid), sizeof(*process));
		*process = (struct surveyed_process){ pid, stat };
		read_io(process);
		compare_process(process, process_of(earlier, pid));
	}
	free(text);
}

static bool is_our_descendant(const struct survey *survey, const struct surveyed_process *process)
{
	for (int i = 0; process && i < ANCESTORS_MAX; i++) {
		if (process->stat.ppid == (u32)getpid())
			return true;
		process = process_of(&survey->processes, process->stat.ppid);
	}
	return false;
}

/* A command may have ended, so we stand in for it: it had our cgroups, namespaces and limits. */
static void mark_scope(struct survey *survey, const u32_vec *members)
{
	const struct scope *scope = job_scope(survey->job);
	struct surveyed_process *process;

	vec_for_each(pid, members)
		if ((process = process_of(&survey->processes, *pid)))
			process->in_scope = true;
	dict_for_each(process, &survey->processes) {
		struct surveyed_process *parent =
			process_of(&survey->processes, process->stat.ppid);

		if (scope->options.command)
			process->in_scope =
				process->pid == (u32)getpid() || is_our_descendant(survey, process);
		if (parent)
			parent->children++;
		if (survey->readings || (process->in_scope && scope->config.narrowed))
			survey_read_membership(survey, process);
	}
}

/* Those outside the scope too, as they may be what uses up a limit that it shares. */
static void read_processes(struct survey *survey)
{
	struct dict earlier = survey->processes;
	u32_vec all = {}, members = {};
	const u32_vec *wanted = &all;

	survey->processes = (struct dict){};
	proc_list(&all);
	scope_list(job_scope(survey->job), &members);
	if (!survey->readings && all.len > PROCESSES_AT_START_MAX) {
		members.len = MIN(members.len, PROCESSES_AT_START_MAX);
		wanted = &members;
	}
	vec_for_each(pid, wanted)
		add_process(survey, *pid, &earlier);
	mark_scope(survey, &members);
	dict_free(&earlier);
	vec_free(&all);
	vec_free(&members);
}

static void read_counters(struct survey *survey)
{
	u64 now = monotonic_ns();

	survey->span_ns = now - survey->read_at;
	survey->read_at = now;
	survey_read_cgroups(survey);
	survey_read_host_memory(survey);
}

static int begin(struct job *job)
{
	struct survey *survey = PART_STATE(job, survey);
	int err = proc_check();

	if (err)
		return err;
	survey->job = job;
	survey_find_hierarchies(survey);
	read_processes(survey);
	survey_read_filesystems(survey);
	if (survey_has_full_filesystem(survey))
		survey_scan_descriptors(survey);
	survey_read_networks(survey);
	read_counters(survey);
	survey->readings++;
	return 0;
}

static int tick(struct job *job)
{
	survey_sample_memory(PART_STATE(job, survey));
	return 0;
}

/* Counters are read as the interval ends. What is slow to read waits for the report. */
static int flush(struct job *job)
{
	struct survey *survey = PART_STATE(job, survey);

	dict_free(&survey->texts);
	read_processes(survey);
	read_counters(survey);
	return 0;
}

static int report(struct job *job)
{
	struct survey *survey = PART_STATE(job, survey);

	survey_read_filesystems(survey);
	survey_read_networks(survey);
	survey_scan_descriptors(survey);
	survey_report_cgroups(survey);
	survey_report_host_memory(survey);
	survey_report_processes(survey);
	survey_report_networks(survey);
	survey_report_filesystems(survey);
	survey->readings++;
	return 0;
}

static int release(struct job *job)
{
	struct survey *survey = PART_STATE(job, survey);

	survey_free_cgroups(survey);
	survey_free_networks(survey);
	survey_free_filesystems(survey);
	dict_free(&survey->processes);
	dict_free(&survey->texts);
	return 0;
}

const struct part survey_part = {
	.before = { .begin = begin, .tick = tick, .flush = flush, .report = report },
	.after = { .release = release },
};
