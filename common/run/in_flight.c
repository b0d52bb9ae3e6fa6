// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Operations that had not ended when the trace did. bpf/lib/in_flight.h finds those of tasks. */
#include "common/run/run.h"

#include "bpf/abi/in_flight.h"
#include "common/record/cell.h"
#include "common/sys/host.h"

/* A busy host always has operations under way. One that has lasted this long is worth a word. */
#define STALLED_NS (100 * NS_PER_MS)

static u64 age_of(const struct job *job, u64 since)
{
	u64 end = job->run->window_closed ?: host_bpf_time();

	return end > since ? end - since : 0;
}

static void add_in_flight(struct in_flight *in_flight, u64 age)
{
	in_flight->count++;
	in_flight->max_ns = MAX(in_flight->max_ns, age);
}

void job_in_flight(struct job *job, u64 since)
{
	u64 age = age_of(job, since);

	if (job->whole_host)
		return;
	add_in_flight(&job->in_flight, age);
	add_in_flight(&job->run->summary.in_flight, age);
}

void job_in_flight_if_stalled(struct job *job, u64 since)
{
	if (since == SINCE_UNKNOWN || age_of(job, since) >= STALLED_NS)
		job_in_flight(job, since);
}

void job_list_in_flight(struct job *job)
{
	struct task_in_flight task;
	struct buf tasks = {};

	/* The report is worth more than this part of it. */
	if (job_is_tracing(job) &&
	    object_read_iterator_if_present(&job->object, PROG_list_in_flight, &tasks))
		run_warn(job->run, str_format("what %s still had in flight is unknown: %s",
					      job->view.tool, error_cause()));
	for (size_t at = 0; at + sizeof(task) <= tasks.len; at += sizeof(task)) {
		memcpy(&task, tasks.data + at, sizeof(task));
		if (!job->name_filter || opt_regex_matches(job->name_filter, task.comm))
			job_in_flight_if_stalled(job, task.since);
	}
	buf_free(&tasks);
}

void run_note_in_flight(struct job *job)
{
	struct buf text = {};

	if (!job->in_flight.count)
		return;
	buf_printf(&text, "%llu operation%s of %s still in flight at the end", job->in_flight.count,
		   plural(job->in_flight.count), job->view.tool);
	if (job->in_flight.max_ns) {
		buf_puts(&text, ", the oldest for ");
		cell_write_amount(&text, job->in_flight.max_ns, UNIT_NS);
	}
	buf_puts(&text, "; the report has only what had ended");
	run_warn(job->run, buf_str(&text));
}
