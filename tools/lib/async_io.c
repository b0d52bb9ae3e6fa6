// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Chooses the programs for this kernel's io_uring, turns what they flag into notes, and accounts
 * for the requests that never complete: each is either lost or in flight.
 */
#include "tools/lib/async_io.h"

#include "common/loader/generation.h"
#include "common/sys/host.h"
#include "common/sys/proc.h"

#define SWEEP_NS (10 * NS_PER_SEC)

static const char *const notes[ASYNC_NOTES] = {
	[NOTE_SKIPPED] =
		"io_uring requests with IOSQE_CQE_SKIP_SUCCESS have no completion unless they fail, so they count as lost",
	[NOTE_SAME_USER_DATA] =
		"io_uring requests that were in flight with the same user_data count as lost: before Linux 5.18, nothing else tells their completions apart",
	[NOTE_IOPOLL] =
		"io_uring requests with IORING_SETUP_IOPOLL count as lost: before Linux 5.18, their completions have no tracepoint",
	[NOTE_OLD_IO_URING] =
		"the scope uses io_uring, whose operations are left out: this kernel's tracepoints do not give its requests, as those of 5.14 and later do",
	[NOTE_REAPED_UNSEEN] =
		"AIO requests whose results were taken with no system call count as lost where their end was not seen",
	[NOTE_UPPER_BOUND] =
		"some AIO latencies are upper bounds, which last until the result was reaped or the whole batch submitted: only reads and writes are exact, with kprobes",
};

const char *io_via_name(u32 via)
{
	static const char *const names[] = { "syscall", "io_uring", "aio" };

	return names[via];
}

static enum completion_form completion_form(const struct kernel *kernel, const char *submission)
{
	u32 args = kernel_tracepoint_args(kernel, "io_uring_complete");

	/* Before 5.14, a submission has five arguments, and the request is not among them. */
	if (!kernel_has_tracepoint(kernel, "io_uring_complete") ||
	    kernel_tracepoint_args(kernel, submission) == 5)
		return COMPLETION_UNUSABLE;
	if (args == 3)
		return COMPLETION_CQE;
	return args == 4 ? COMPLETION_USER_DATA : COMPLETION_REQUEST;
}

/* It comes first, unless the ring and several of its own fields are arguments too. */
static u32 request_position(const struct kernel *kernel, const char *tracepoint)
{
	return kernel_tracepoint_args(kernel, tracepoint) > 2;
}

static void choose_io_uring(struct job *job, struct async_io *async)
{
	const struct kernel *kernel = job_kernel(job);
	bool is_renamed = kernel_has_tracepoint(kernel, "io_uring_submit_req");
	const char *submission = is_renamed ? "io_uring_submit_req" : "io_uring_submit_sqe";
	struct async_config *config = &async->config;
	struct object *object = &job->object;

	if (!kernel_has_tracepoint(kernel, submission))
		return;
	config->completion_form = completion_form(kernel, submission);
	if (config->completion_form == COMPLETION_UNUSABLE) {
		object_enable(object, is_renamed ? PROG_uring_unseen : PROG_uring_unseen_sqe, true);
		return;
	}
	config->submitted_at = request_position(kernel, submission);
	config->woken_at = request_position(kernel, "io_uring_task_add");
	object_enable(object, is_renamed ? PROG_uring_submitted : PROG_uring_submitted_sqe, true);
	object_enable(object, PROG_uring_completed, true);
	object_enable(object, PROG_uring_woken,
		      async->takes_older && kernel_has_tracepoint(kernel, "io_uring_task_add"));
	if (config->completion_form == COMPLETION_USER_DATA)
		return;
	object_enable(object, PROG_uring_overflowed,
		      kernel_has_tracepoint(kernel, "io_uring_cqe_overflow"));
	object_enable(object, PROG_uring_link_failed,
		      kernel_tracepoint_args(kernel, "io_uring_fail_link") == 2);
}

static int configure(struct job *job)
{
	struct async_io *async = PART_STATE(job, async_io);

	choose_io_uring(job, async);
	/* A request that the kprobe misses is found, or counted as lost, when it is reaped. */
	job->object.miss_exempt = "aio_completed";
	if (async->config.timed)
		object_enable_kprobe(&job->object, PROG_aio_completed,
				     (const char *const[]){ "aio_complete_rw", NULL });
	return object_set_constants(&job->object, RODATA_async, &async->config,
				    sizeof(async->config));
}

struct sweep {
	struct job *job;
	const struct async_io *async;
	bool flagged[ASYNC_NOTES];
	u64 now;
	u32 pid; /* the last that was looked for */
	bool has_exited;
};

static struct sweep begin_sweep(struct job *job)
{
	struct sweep sweep = { job, PART_STATE(job, async_io), .now = host_bpf_time() };

	map_get(&job->object, DATA_async_notes, &(u32){ 0 }, sweep.flagged);
	return sweep;
}

static bool owner_has_exited(struct sweep *sweep, const struct async_request *request)
{
	if (request->pid != sweep->pid) {
		sweep->pid = request->pid;
		sweep->has_exited = request->pid && !proc_check() && proc_has_exited(request->pid);
	}
	return sweep->has_exited;
}

/* Whether it could have made a record. */
static bool is_wanted(const struct sweep *sweep, const struct async_request *request)
{
	const struct opt_regex *names = sweep->job->name_filter;

	return !request->is_older && request->since + sweep->async->config.min_ns <= sweep->now &&
	       (!names || opt_regex_matches(names, request->comm));
}

static void lose_request(struct sweep *sweep, const struct async_request *request)
{
	if (!is_wanted(sweep, request) || request->is_reported ||
	    (request->skips_success && sweep->async->config.only_failures))
		return;
	job_lose(sweep->job, LOSS_UNMATCHED, 1);
	if (request->skips_success)
		job_note(sweep->job, "%s", notes[NOTE_SKIPPED]);
}

/* Nothing else would take these out of the tables. */
static void drop_if_orphaned(void *context, const void *key, const void *value)
{
	const struct async_request *request = value;
	struct sweep *sweep = context;
	const struct object *object = &sweep->job->object;

	if (!owner_has_exited(sweep, request) || !map_delete(object, MAP_async_requests, key))
		return;
	lose_request(sweep, request);
	map_delete(object, MAP_uring_user_data_uses,
		   &(struct user_data_key){ request->ring, request->user_data });
	for (u64 part = 0; part * PARKED_PART_SIZE < request->parked_size; part++)
		map_delete(object, MAP_parked_events,
			   &(struct parked_key){ request->key.address, part });
}

static void say_notes(const struct sweep *sweep)
{
	for (int note = 0; note < ASYNC_NOTES; note++)
		if (sweep->flagged[note] && notes[note])
			job_note(sweep->job, "%s", notes[note]);
}

/* Its requests count as those of the process's first thread. */
static int note_sqpoll(struct job *job)
{
	const u32_vec *tids = &job_scope(job)->options.tids;
	struct dict seen = {};
	struct proc_status status;

	vec_for_each(tid, tids)
		dict_put(&seen, tid, sizeof(*tid), 0);
	vec_for_each(tid, tids) {
		if (!proc_status(*tid, &status) || dict_get(&seen, &status.pid, sizeof(status.pid)))
			continue;
		dict_put(&seen, &status.pid, sizeof(status.pid), 0);
		if (proc_has_sqpoll_thread(status.pid))
			job_note(
				job,
				"io_uring requests with IORING_SETUP_SQPOLL are left out, as the kernel does not know which thread made them: use --pid %u",
				status.pid);
	}
	dict_free(&seen);
	return 0;
}

static int tick(struct job *job)
{
	struct async_io *async = PART_STATE(job, async_io);
	struct sweep sweep = begin_sweep(job);

	say_notes(&sweep);
	if (!async->swept_at)
		async->swept_at = sweep.now;
	if (sweep.now - async->swept_at < SWEEP_NS)
		return 0;
	async->swept_at = sweep.now;
	note_sqpoll(job);
	return map_visit(&job->object, MAP_async_requests, drop_if_orphaned, &sweep);
}

static bool may_have_ended(struct sweep *sweep, const struct async_request *request)
{
	struct aio_context_key key = { request->ring, request->pid };
	struct aio_context context;

	if (request->skips_success || request->ended)
		return true;
	if (request->via == VIA_IO_URING)
		return request->shares_user_data && sweep->flagged[NOTE_CQ_OVERFLOW];
	if (owner_has_exited(sweep, request) ||
	    !map_get(&sweep->job->object, MAP_recent_aio_contexts, &key, &context))
		return true;
	return context.reaps_itself;
}

static void account_for(void *context, const void *key, const void *value)
{
	const struct async_request *request = value;
	struct sweep *sweep = context;

	if (may_have_ended(sweep, request))
		lose_request(sweep, request);
	else if (is_wanted(sweep, request) && !sweep->async->waits_are_idle &&
		 !owner_has_exited(sweep, request))
		job_in_flight_if_stalled(sweep->job, request->since);
}

static int emit_unfinished(struct job *job)
{
	struct sweep sweep = begin_sweep(job);

	say_notes(&sweep);
	note_sqpoll(job);
	return map_visit(&job->object, MAP_async_requests, account_for, &sweep);
}

const struct part async_io_part = {
	.after = { .configure = configure,
		   .begin = note_sqpoll,
		   .tick = tick,
		   .emit_unfinished = emit_unfinished },
};
