// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Fills the snapshot, and is the only file that knows where its parts come from. Columns are bound
 * by key before anything loads. /proc and /sys are read here, so that no rule has to.
 */
#include "tools/triage/triage.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/sys/file.h"
#include "common/sys/proc.h"
#include "tools/disk/lib/requests.h"
#include "tools/proc/lib/survey.h"
#include "tools/triage/rule.h"

#define ARGS_SIZE_MAX 4096

/* clang-format off */
#define AS_FIELD(key) ROW_FIELD(row_type, key),
#define AS_BINDING(id, tool, keys, sums)                                                          \
	case id: {                                                                                \
		typedef struct tool##_row row_type;                                               \
		static const struct row_field fields[] = { keys sums {} };                        \
                                                                                                  \
		return aggregate_bind(aggregate, view, ROW_LAYOUT(row_type), fields);             \
	}
#define AS_BORROWING(id, tool, keys, sums)                                                        \
	case id:                                                                                  \
		snapshot->tool.at = aggregate->rows;                                              \
		snapshot->tool.len = dict_len(&aggregate->index);                                 \
		break;

int snapshot_bind(enum source_id id, struct record_aggregate *aggregate, const struct view *view)
{
	switch (id) {
	SOURCE_TABLES(AS_BINDING, AS_FIELD, AS_FIELD)
	default:
		return 0;
	}
}

void snapshot_borrow(struct snapshot *snapshot, enum source_id id,
		     const struct record_aggregate *aggregate)
{
	switch (id) {
	SOURCE_TABLES(AS_BORROWING, AS_NOTHING, AS_NOTHING)
	AS_BORROWING(FROM_HOST_THREADTIME, host_threadtime, , )
	AS_BORROWING(FROM_HOST_BIOTOP, host_biotop, , )
	default:
		break;
	}
}
/* clang-format on */

/* A skipped tracepoint hides only the time until the next, and the rows say how long that was. */
static bool lost_only_moments(const struct snapshot *snapshot, struct job_losses losses)
{
	u64 hidden = 0;

	vec_for_each(row, &snapshot->threadtime)
		hidden += row->unmatched_ns;
	return losses.lost == losses.unmatched &&
	       window_percent(snapshot, hidden) < UNMATCHED_PERCENT;
}

static void read_statuses(struct snapshot *snapshot, const struct triage *triage)
{
	bool scope_is_whole = losses_are_negligible(triage->own_losses);

	for (int id = 0; id < SOURCES; id++) {
		const struct job *job = triage->sources[id].job;

		if (job)
			snapshot->sources[id] = (struct source_status){
				job->tool->name, job->failure,
				!job->failure &&
					!(scope_is_whole &&
					  losses_are_negligible(triage->sources[id].losses))
			};
		else if (triage->sources[id].left_out)
			snapshot->sources[id].failure = triage->sources[id].left_out;
	}
	if (scope_is_whole && lost_only_moments(snapshot, triage->sources[FROM_THREADTIME].losses))
		snapshot->sources[FROM_THREADTIME].lossy = false;
}

static void read_limits_missed(struct snapshot *snapshot, const struct triage *triage)
{
	const struct survey *survey = PART_STATE(triage->sources[FROM_LIMITS].job, survey);

	snapshot->limits_missed.resources = survey->missed_resources;
	snapshot->limits_missed.memory = survey->missed_memory;
	snapshot->limits_missed.io = survey->missed_io;
}

void snapshot_read_host(struct host_use *host, const struct counters *counters)
{
	cpu_use_vec cores = cpu_use_by_core(counters);
	u64 stolen = counter_change(counters, PROC_STAT, "cpu", MODE_STEAL);

	*host = (struct host_use){
		.span_ns = counters->span_ns,
		.cpus = cpu_use_in_all(counters),
		.disks = disk_use_by_disk(counters),
		.stolen_ns =
			kernel_avoids("steal") ? 0 : stolen * (NS_PER_SEC / sysconf(_SC_CLK_TCK)),
		.cpu_pressure_ns = counters_pressure_ns(counters, PRESSURE_CPU),
		.memory_pressure_ns = counters_pressure_ns(counters, PRESSURE_MEMORY),
		.io_pressure_ns = counters_pressure_ns(counters, PRESSURE_IO),
		.udp_buffer_errors = counter_change(counters, PROC_SNMP, "Udp.RcvbufErrors", 0),
		.interface_errors = counters_interface_errors(counters),
		.available_bytes = counter_at(&counters->after[PROC_MEMINFO], "MemAvailable", 0)
				   << 10,
		.oom_kills = counter_change(counters, PROC_VMSTAT, "oom_kill", 0),
		.segments_sent = counter_change(counters, PROC_SNMP, "Tcp.OutSegs", 0),
		.segments_retransmitted = counter_change(counters, PROC_SNMP, "Tcp.RetransSegs", 0),
		.listen_overflows =
			counter_change(counters, PROC_NETSTAT, "TcpExt.ListenOverflows", 0),
	};
	vec_for_each(use, &cores) {
		struct core core = { *use };

		core.soft.name = counters_busiest_interrupt(counters, PROC_SOFTIRQS, use->name,
							    &core.soft.count);
		core.hard.name = counters_busiest_interrupt(counters, PROC_INTERRUPTS, use->name,
							    &core.hard.count);
		vec_push(&host->cores, core);
	}
	vec_free(&cores);
}

static void read_rotation(struct snapshot *snapshot, const char *disk)
{
	char *path = str_format("/sys/block/%s/queue/rotational", disk);
	u64 rotational = 0;

	file_read_number(path, &rotational);
	if (rotational)
		vec_push(&snapshot->rotating_disks, disk);
	free(path);
}

static void read_disks(struct snapshot *snapshot, const struct triage *triage)
{
	const struct requests *requests = PART_STATE(triage->sources[FROM_BIOTOP].job, requests);
	const struct troubled_disk *disk;

	vec_for_each(use, &snapshot->host.disks)
		read_rotation(snapshot, use->name);
	if (!source_ran(triage, FROM_BIOTOP))
		return;
	/* A disk may keep no counters. */
	for_each_ranked(row, &snapshot->biotop, GROUP_BY(disk), records, NULL)
		read_rotation(snapshot, row->disk);
	dict_for_each(disk, &requests->troubled_disks)
		vec_push(&snapshot->disk_backlogs,
			 (struct disk_backlog){ disk->name, disk->retries, disk->in_flight,
						disk->oldest_ns, disk->stuck });
}

static void read_blocked_threads(struct snapshot *snapshot)
{
	vec_for_each(row, &snapshot->threadtime) {
		struct blocked_thread thread = { row->blocked_tid };
		char *function;

		if (!row->blocked_ns)
			continue;
		function = proc_wchan(thread.tid);
		if (function)
			thread.function = dict_intern(&snapshot->texts, function);
		free(function);
		thread.is_kernel_thread = proc_is_kernel_thread(row->pid);
		vec_push(&snapshot->blocked_threads, thread);
	}
}

static const char *read_command_line(struct snapshot *snapshot, u32 pid)
{
	char *path = str_format("/proc/%u/cmdline", proc_live_thread(pid));
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char args[ARGS_SIZE_MAX];
	ssize_t length = fd < 0 ? 0 : read(fd, args, sizeof(args));
	struct buf line = {};
	const char *text;

	file_close_if_open(&fd);
	free(path);
	if (length <= 0)
		return NULL;
	cell_write(&line, &(struct cell){ CELL_WORDS, .text = { args, length } });
	if (length == sizeof(args))
		buf_puts(&line, " ... [truncated]");
	text = dict_intern(&snapshot->texts, buf_str(&line));
	buf_free(&line);
	return text;
}

/* By now its pid may be another's. */
static void read_process(struct snapshot *snapshot, u32 pid, const char *comm)
{
	struct proc_status status;

	if (!proc_status(pid, &status) || status.state == 'Z' ||
	    (comm && !proc_has_comm(pid, comm)))
		return;
	vec_push(&snapshot->live_processes,
		 (struct live_process){ pid, comm ? dict_intern(&snapshot->texts, comm) : NULL,
					snapshot->with_args ? read_command_line(snapshot, pid)
							    : NULL });
}

/* The rules have no side effects, so a trial says whom they will blame. */
void snapshot_read_culprits(struct snapshot *snapshot)
{
	struct incident trial = {};

	rules_apply(snapshot, &trial);
	vec_for_each(finding, &trial.findings) {
		const struct cell *pid = fact_named(&(*finding)->subject, "pid");
		const struct cell *comm = fact_named(&(*finding)->subject, "comm");

		if (pid)
			read_process(snapshot, pid->uint, comm ? comm->text.data : NULL);
	}
	incident_free(&trial);
}

void snapshot_take(struct snapshot *snapshot, const struct triage *triage)
{
	*snapshot = (struct snapshot){
		.window_ns = MAX(triage->span_ns, SHORTEST_RUN_NS),
		.syscall_coverage = duty_cycle_coverage(triage),
		.narrowed = job_scope(triage->job)->config.narrowed,
		.scope_options = triage->scope_options,
		.with_args = triage->with_args,
		.requests = triage->requests,
		.own_netns = proc_namespace(getpid(), "net"),
	};
	for (int id = 0; id < SOURCES; id++)
		snapshot_borrow(snapshot, id, &triage->sources[id].aggregate);
	read_statuses(snapshot, triage);
	snapshot->sources[FROM_SYSCOUNT].lossy |= snapshot->syscall_coverage < 1;
	snapshot->sources[FROM_REQSLOWER].lossy |= triage->paused_ns > 0;
	read_limits_missed(snapshot, triage);
	snapshot_read_host(&snapshot->host, &triage->counters);
	placements_read(snapshot, job_scope(triage->job));
	read_disks(snapshot, triage);
	read_blocked_threads(snapshot);
}

void snapshot_free(struct snapshot *snapshot)
{
	vec_free(&snapshot->host.cores);
	vec_free(&snapshot->host.disks);
	vec_free(&snapshot->rotating_disks);
	vec_free(&snapshot->placements);
	vec_free(&snapshot->disk_backlogs);
	vec_free(&snapshot->blocked_threads);
	vec_free(&snapshot->live_processes);
	dict_free(&snapshot->texts);
}
