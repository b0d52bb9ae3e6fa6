// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Looks at every thread a few times a second, and attaches to nothing. A thread whose count of
 * context switches stands still is in the same wait. Reports are of the last look.
 */
#include "common/base/clock.h"
#include "common/loader/generation.h"
#include "common/run/loop.h"
#include "common/run/stacks.h"
#include "common/sys/host.h"
#include "tools/lib/syscalls.h"
#include "tools/lock/lib/wait_row.h"

#define DEFAULT_DURATION NS_PER_SEC
#define DEFAULT_MIN_NS (500 * NS_PER_MS)
/* Not a round number, so that it does not keep step with a program's timer. */
#define LOOK_PERIOD_NS (97 * NS_PER_MS)
/* It rests this many times as long as a look took; less while threads wait for locks. */
#define REST_FACTOR 100
#define CONTENDED_REST_FACTOR 25

struct state {
	u64 min_ns;
	bool all, contended, waiters, per_process, no_stacks;
	struct look look;
	u64 next_look, sampled_until;
	int err; /* of a look between reports */
	struct describer describer;
	struct contention contention;
	struct dict trees;  /* of struct wait_tree, by root */
	struct dict stacks; /* of struct stack_owner, by thread id */
};

BPF_IMAGE(waitchain);
BPF_IMAGE(waitchain_stacks);

static const struct syscall_kind calls[] = {
	{ CALL_READ, "read readv recv recvfrom recvmsg recvmmsg recvmmsg_time64" },
	{ CALL_WRITE, "write writev send sendto sendmsg sendmmsg sendfile sendfile64" },
	{ CALL_ACCEPT, "accept accept4" },
	{ CALL_CONNECT, "connect" },
	{ CALL_FLOCK, "flock" },
	{ CALL_FCNTL, "fcntl fcntl64" },
	{ CALL_ON_FD,
	  "pread64 preadv preadv2 pwrite64 pwritev pwritev2 fsync fdatasync syncfs sync_file_range fallocate ftruncate getdents64" },
	{ CALL_FUTEX, "futex futex_time64" },
	{ CALL_POLL, "poll ppoll ppoll_time64" },
	{ CALL_SELECT, "select _newselect pselect6 pselect6_time64" },
	{ CALL_EPOLL, "epoll_wait epoll_pwait epoll_pwait2" },
	{ CALL_WAIT4, "wait4 waitpid" },
	{ CALL_WAITID, "waitid" },
	{ CALL_SIGSUSPEND, "rt_sigsuspend" },
	{ CALL_FORK, "vfork clone clone3" },
	{ CALL_SLEEP, "nanosleep clock_nanosleep clock_nanosleep_time64 pause rt_sigtimedwait" },
	{},
};

static const struct opt opts[] = {
	OPT_THRESHOLD('m', "min", "TIME", struct state, min_ns, "ms",
		      "a shorter wait is progress; a bare number is milliseconds (500)"),
	OPT_FLAG('a', "all", struct state, all, "idle threads too"),
	OPT_FLAG(0, "contended", struct state, contended,
		 "also sample the waits for locks that change hands"),
	OPT_FLAG(0, "waiters", struct state, waiters,
		 "also threads outside the scope that are stuck behind one in it"),
	OPT_FLAG(0, "per-process", struct state, per_process,
		 "one record for the threads of a process that wait for the same thing"),
	OPT_FLAG(0, "no-stacks", struct state, no_stacks, "take no stacks"),
	{},
};

#define FIELD(member, type, key, ...) \
	COLUMN(struct wait_row, member, type, key, NULL, 0, __VA_ARGS__)
#define PARTY_FIELD(party, member, type, ...) \
	FIELD(party.member, type, #party "_" #member, .group = #party, __VA_ARGS__)
#define PARTY_FIELDS(party)                                                                     \
	PARTY_FIELD(party, pid, COL_UINT), PARTY_FIELD(party, tid, COL_UINT),                   \
		PARTY_FIELD(party, comm, COL_STRING),                                           \
		PARTY_FIELD(party, process_comm, COL_STRING),                                   \
		PARTY_FIELD(party, cgroup, COL_STRING), PARTY_FIELD(party, kind, COL_STRING),   \
		PARTY_FIELD(party, op, COL_STRING), PARTY_FIELD(party, object, COL_STRING),     \
		PARTY_FIELD(party, wait_ns, COL_UINT), PARTY_FIELD(party, asleep_ns, COL_UINT), \
		PARTY_FIELD(party, description, COL_STRING),                                    \
		PARTY_FIELD(party, deadlock, COL_BOOL), PARTY_FIELD(party, in_scope, COL_BOOL)

static const struct column columns[] = {
	FIELD(waiter.pid, COL_UINT, "pid"),
	FIELD(waiter.tid, COL_UINT, "tid"),
	FIELD(waiter.comm, COL_STRING, "comm"),
	FIELD(waiter.process_comm, COL_STRING, "process_comm"),
	FIELD(waiter.cgroup, COL_STRING, "cgroup"),
	FIELD(waiter.kind, COL_STRING, "kind"),
	FIELD(waiter.op, COL_STRING, "op"),
	FIELD(waiter.object, COL_STRING, "object"),
	FIELD(waiter.description, COL_STRING, "description"),
	FIELD(waiter.wait_ns, COL_UINT, "wait_ns"),
	FIELD(waiter.asleep_ns, COL_UINT, "asleep_ns"),
	FIELD(threads, COL_UINT, "threads"),
	FIELD(stuck, COL_BOOL, "stuck"),
	FIELD(ongoing, COL_BOOL, "ongoing"),
	FIELD(waiter.in_scope, COL_BOOL, "in_scope"),
	FIELD(waiter.deadlock, COL_BOOL, "deadlock"),
	FIELD(listens, COL_BOOL, "listens"),
	FIELD(has_requests, COL_BOOL, "has_requests"),
	FIELD(shell_job, COL_BOOL, "shell_job"),
	FIELD(holders, COL_UINT, "holders"),
	PARTY_FIELDS(holder),
	PARTY_FIELDS(root),
	FIELD(root_via, COL_STRING, "root_via", .group = "root"),
	{},
};

static const struct example examples[] = {
	{ "", "every stuck thread of the host, under the one that it waits for" },
	{ "--unit app", "why one service hangs, wherever the holder is" },
	{ "-p 812 --contended 10", "who holds the locks that a process's threads queue for" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	if (!state->no_stacks)
		job->bpf = &waitchain_stacks_image;
	job_take_stacks(job, !state->no_stacks, !state->no_stacks);
	if (!job->parent)
		job_default_duration(job, DEFAULT_DURATION);
	job->view.type = "wait";
	job->view.text_is_remarks = true;
	state->describer.job = job;
	state->contention.with_waiters = state->waiters;
	return 0;
}

static int configure(struct job *job)
{
	struct waitchain_config config = {
		job_name_cgroups(job, scope_hierarchy(job_scope(job), "cpu")),
	};

	job_skip_self(job);
	return object_select_syscalls(&job->object, calls)
		       ?: object_configure(&job->object, &config);
}

/* So that later looks can tell that a lock has had one holder all along, or an idle one. */
static bool find_lock_holders(struct look *look)
{
	bool any = false;

	vec_for_each(thread, &look->threads) {
		if (may_wait_for_lock(thread->seen) && !thread_waits_its_turn(look, thread))
			any |= thread->op == FOR_LOCK && thread->seen->in_scope;
	}
	return any;
}

static int take_look(struct job *job)
{
	struct state *state = job->state;
	struct look last = state->look, *look = &state->look;
	u64 began = clock_ns(CLOCK_THREAD_CPUTIME_ID), factor = REST_FACTOR;
	int err = look_take(look, &job->object, state->min_ns, &last);

	/* The first look may delay the start, so it only counts switches. */
	if (last.time && find_lock_holders(look))
		factor = CONTENDED_REST_FACTOR;
	if (last.time && state->contended)
		contention_add(&state->contention, &state->describer, look,
			       look->time - state->sampled_until);
	if (last.time)
		state->sampled_until = look->time;
	state->next_look = monotonic_ns() + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) *
						    (last.time ? factor : CONTENDED_REST_FACTOR);
	look_free(&last);
	return err ?: look->err;
}

static int on_timer(void *self)
{
	struct job *job = self;
	struct state *state = job->state;

	if (!job->failure && !state->err && monotonic_ns() >= state->next_look)
		state->err = take_look(job);
	return 0;
}

static int begin(struct job *job)
{
	struct state *state = job->state;

	state->sampled_until = host_bpf_time();
	if (!job->on_demand)
		loop_add_timer(job_loop(job), LOOK_PERIOD_NS, on_timer, job);
	/* Other tools of the same run must not wait for a look at many threads. */
	return job->parent ? 0 : take_look(job);
}

/* Whoever asks about some processes wants to know this much even if nothing is stuck. */
static bool awaits_busy_peer(const struct thread *thread)
{
	const struct thread *root = thread->root;

	if (!thread->blocker || (root->kind != WAIT_RUNNING && root->kind != WAIT_SLEEP))
		return false;
	return thread->op == FOR_EXIT || (thread->kind == WAIT_UNIX && thread->file->peer_bound);
}

static bool is_wanted(struct job *job, struct thread *thread)
{
	struct state *state = job->state;
	struct look *look = &state->look;
	bool in_scope = thread->seen->in_scope;

	if (in_scope && state->all) {
		thread_chain(look, thread);
		return true;
	}
	if ((!in_scope && !state->waiters) || thread_wait_ns(look, thread) < look->min_ns)
		return false;
	thread_chain(look, thread);
	/* A stop is the whole process's. */
	if (kind_is_stop(thread->kind) && !job_scope(job)->config.by_tid &&
	    thread != process_telling_thread(look, thread->process, NULL))
		return false;
	/* Triage learns from the sockets whether an event loop of its scope waits for this one. */
	if (!in_scope && job->parent && kind_is_stop(thread->kind))
		return true;
	if (!in_scope)
		return thread->blocker && thread_is_stuck(look, thread) &&
		       (thread->blocker->seen->in_scope || thread->root->seen->in_scope);
	return thread_is_stuck(look, thread) || thread->leads_to_stuck ||
	       (scope_is_asked_for(job_scope(job)) && awaits_busy_peer(thread));
}

static int longest_first(const void *left, const void *right)
{
	const struct wait_tree *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->root->deadlocked, a->root->deadlocked) ?: COMPARE(b->waiters.len, a->waiters.len)
		       ?: COMPARE(b->longest_ns, a->longest_ns);
}

static int take_stacks(struct job *job)
{
	struct state *state = job->state;
	void **trees = dict_sorted(&state->trees, longest_first);
	int err = 0;

	for (size_t i = 0; !err && i < MIN(dict_len(&state->trees), STACKS_MAX); i++) {
		const struct wait_tree *tree = trees[i];

		err = map_put(&job->object, MAP_root_stacks, &tree->root->seen->tid,
			      &(struct stack_owner){});
	}
	free(trees);
	if (dict_len(&state->trees) > STACKS_MAX)
		job_note(job, "only the first %d chains have their root's stack", STACKS_MAX);
	return err ?: job_iterate_stacks(job, PROG_take_stacks_required);
}

/* The rest of its chain comes with it, but the root only if that is stuck itself. */
static void add_to_tree(struct state *state, struct thread *thread)
{
	struct look *look = &state->look;
	struct wait_tree *tree =
		dict_put(&state->trees, &thread->root, sizeof(void *), sizeof(*tree));

	tree->root = thread->root;
	tree->longest_ns = MAX(tree->longest_ns, thread_wait_ns(look, thread));
	while (thread && !thread->is_reported) {
		thread->is_reported = true;
		vec_push(&tree->waiters, thread);
		thread = thread->blocker;
		if (thread == tree->root && !thread_is_stuck(look, thread))
			break;
	}
}

/* Without one that waits for a lock, a reader or the kernel, the rest are at most waiting for
 * answers. */
static bool any_may_be_blocked(struct look *look)
{
	vec_for_each(thread, &look->threads) {
		const struct seen_thread *seen = thread->seen;

		if (thread_wait_ns(look, thread) < look->min_ns)
			continue;
		if (may_wait_for_lock(seen))
			thread_classify(look, thread);
		if (seen->state != THREAD_ASLEEP || thread->op == FOR_LOCK ||
		    seen->call == CALL_WRITE || seen->call == CALL_CONNECT)
			return true;
	}
	return false;
}

static int flush(struct job *job)
{
	struct state *state = job->state;
	struct look *look = &state->look;
	int err = take_look(job) ?: state->err;

	/* Following holders lists every open file, which is too dear for each second of a quiet
	 * host. */
	if (err || (job->on_demand && !any_may_be_blocked(look)))
		return err;
	look_find_neglected(look);
	vec_for_each(thread, &look->threads)
		if (is_wanted(job, thread))
			add_to_tree(state, thread);
	/* So that triage does not take what it could not see for health. */
	if (look->memory_refused && job->parent) {
		job_lose(job, LOSS_UNMATCHED, 1);
		job->loss_is_inexact = true;
	}
	if (look->memory_refused)
		job_note(
			job,
			"cannot read some processes' memory (%s), so their mutexes and polls are not seen; that takes CAP_SYS_PTRACE",
			errno_text(look->memory_refused));
	return look->err || state->no_stacks || !dict_len(&state->trees) ? look->err
									 : take_stacks(job);
}

struct pending {
	struct job *job;
	const struct wait_tree *tree;
};

/* Threads that share a record. */
struct alike {
	struct thread *longest;
	u64 count;
};

static void add_alike(struct state *state, struct dict *groups, struct thread *thread)
{
	u64 file = thread->file ? thread->file->inode : 0;
	u64 key[] = { state->per_process ? thread->seen->pid : thread->seen->tid,
		      thread->kind,
		      thread->op,
		      file ?: thread->address,
		      (u64)thread->blocker,
		      thread->deadlocked };
	struct alike *alike = dict_put(groups, key, sizeof(key), sizeof(*alike));

	if (!alike->count++ || thread->since < alike->longest->since)
		alike->longest = thread;
}

static void write_tree(void *context, const struct stack *stack)
{
	const struct pending *pending = context;
	const struct wait_tree *tree = pending->tree;
	struct state *state = pending->job->state;
	struct look *look = &state->look;
	const struct alike *alike;
	struct dict groups = {};

	vec_for_each(each, &tree->waiters)
		add_alike(state, &groups, *each);
	dict_for_each(alike, &groups) {
		struct thread *thread = alike->longest;
		struct wait_row row = wait_row_of(&state->describer, look, thread,
						  thread->blocker ? tree->root : NULL);

		row.threads = alike->count;
		row.stuck = thread_is_stuck(look, thread);
		row.ongoing = true;
		job_write(pending->job, &(struct record){ .row = &row, .stack = stack });
	}
	dict_free(&groups);
	if (!pending->job->parent)
		wait_tree_write(&state->describer, look, tree, stack ? &stack->task : NULL);
}

static void keep_stack(void *context, const void *tid, const void *owner)
{
	memcpy(dict_put(context, tid, sizeof(u32), sizeof(struct stack_owner)), owner,
	       sizeof(struct stack_owner));
}

static void forget_report(struct state *state)
{
	struct wait_tree *tree;

	dict_for_each(tree, &state->trees)
		vec_free(&tree->waiters);
	dict_free(&state->trees);
	dict_free(&state->stacks);
	dict_free(&state->describer.texts);
}

static int report(struct job *job)
{
	struct state *state = job->state;
	void **trees = dict_sorted(&state->trees, longest_first);
	int err = state->no_stacks
			  ? 0
			  : map_visit(&job->object, MAP_root_stacks, keep_stack, &state->stacks);

	for (size_t i = 0; i < dict_len(&state->trees); i++) {
		struct pending pending = { job, trees[i] };
		u32 tid = pending.tree->root->seen->tid;
		struct stack_owner *owner = dict_get(&state->stacks, &tid, sizeof(tid));

		if (owner)
			map_delete(&job->object, MAP_root_stacks, &tid);
		if (owner && owner->tid && job_find_stack(job, owner, true))
			job_name_stack(job, owner, write_tree, &pending);
		else
			write_tree(&pending, NULL);
	}
	free(trees);
	contention_write(&state->contention, &state->describer);
	forget_report(state);
	return err;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	forget_report(state);
	look_free(&state->look);
	contention_free(&state->contention);
	describer_free(&state->describer);
	return 0;
}

static const struct shape wait_shape = { .kind = RECORD_ROW, .positionals = duration_positionals };

const struct tool waitchain_tool = {
	.name = "waitchain",
	.summary = "what each stuck thread waits on, and who holds that, to the chain's end",
	.cost = "attaches to nothing; it lists all threads up to ten times a second, within 1% of a CPU, or 4% while some wait for locks.",
	.subject = "stuck threads",
	.if_empty =
		"--contended samples the locks that change hands, and --all shows what idle threads wait in",
	.examples = examples,
	.shape = &wait_shape,
	.takes_stacks = true,
	.bpf = &waitchain_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .min_ns = DEFAULT_MIN_NS },
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .begin = begin,
		    .flush = flush,
		    .report = report,
		    .release = release },
};
