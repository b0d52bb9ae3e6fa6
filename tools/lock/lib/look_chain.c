// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* From a wait to its holder and on to the chain's end, and whether the waiter is stuck or idle. */
#include "tools/lock/lib/look.h"

#include <sys/wait.h>

/* Under load, the holder of an accept lock is often caught on its way to or from accept(). */
#define TURN_MEMORY_NS (3 * NS_PER_SEC)

void candidates_add(struct candidates *found, struct process *process, int rank)
{
	const struct process *best = found->best;

	/* A process's files are listed together. */
	found->count += process != found->last;
	found->last = process;
	if (!best || rank > found->rank ||
	    (rank == found->rank && process->first->seen->started < best->first->seen->started)) {
		found->best = process;
		found->rank = rank;
	}
}

static bool has_lasted(const struct look *look, const struct thread *thread)
{
	return thread->seen->state != THREAD_RUNNING &&
	       thread_wait_ns(look, thread) >= look->min_ns;
}

static bool waits_for_requests(const struct thread *thread)
{
	u8 call = thread->seen->call;

	/* On a busy host it may have been woken, and not yet run. */
	return call == CALL_ACCEPT || call == CALL_EPOLL || thread->kind == WAIT_ACCEPT ||
	       thread->kind == WAIT_POLL;
}

enum {
	RANK_ANY,
	RANK_MAIN,
	RANK_RUNNING,
	RANK_ACCEPTING,
	RANK_STUCK,
	RANK_STOPPED,
};

static int rank_thread(struct look *look, struct thread *thread)
{
	thread_classify(look, thread);
	if (kind_is_stop(thread->kind))
		return RANK_STOPPED;
	/* A long poll in some thread says nothing of the rest. */
	if (thread_has_work(thread) && thread->op != FOR_ANSWER && has_lasted(look, thread))
		return RANK_STUCK;
	if (thread->kind == WAIT_ACCEPT)
		return RANK_ACCEPTING;
	if (thread->kind == WAIT_RUNNING)
		return RANK_RUNNING;
	return thread == thread->process->first ? RANK_MAIN : RANK_ANY;
}

struct thread *process_telling_thread(struct look *look, struct process *process,
				      const struct thread *waiter)
{
	struct thread **best = process->telling;
	int ranks[2] = { -1, -1 };

	for (struct thread *each = *best ? NULL : process->first; each; each = each->next) {
		int rank = rank_thread(look, each);

		if (rank > ranks[0] ||
		    (rank == RANK_STUCK && rank == ranks[0] && each->since < best[0]->since)) {
			best[1] = best[0];
			ranks[1] = ranks[0];
			best[0] = each;
			ranks[0] = rank;
		} else if (rank > ranks[1]) {
			best[1] = each;
			ranks[1] = rank;
		}
	}
	return best[0] == waiter && best[1] ? best[1] : best[0];
}

/* In the parent's namespace; 0 for any. */
static u32 awaited_pid(const struct seen_thread *seen)
{
	if (seen->call == CALL_WAIT4)
		return MAX((s32)seen->args[0], 0);
	return seen->call == CALL_WAITID && seen->args[0] == P_PID ? seen->args[1] : 0;
}

static struct candidates awaited_children(struct look *look, const struct thread *parent)
{
	u32 pid = awaited_pid(parent->seen);
	struct candidates found = {};

	for (struct process *child = parent->process->first_child; child; child = child->sibling) {
		const struct seen_thread *seen = child->first->seen;
		/* Of a child in a namespace of its own, we know our id but not its parent's. */
		bool is_named =
			seen->pidns == parent->seen->pidns
				? seen->inner_tid == pid
				: seen->pid == pid || parent->seen->pid != parent->seen->inner_tid;

		if (parent->seen->call == CALL_FORK ? seen->in_vfork : !pid || is_named) {
			int rank = rank_thread(look, process_telling_thread(look, child, NULL));

			candidates_add(&found, child, rank >= RANK_STUCK ? rank : 0);
		}
	}
	return found;
}

struct thread *thread_holder(struct look *look, struct thread *thread)
{
	struct candidates found = {};

	thread_classify(look, thread);
	if (thread->linked)
		return thread->holder;
	thread->linked = true;
	if (thread->holder) {
		thread->holders = 1;
		thread->is_sole = true;
		return thread->holder;
	}
	if (thread->kind == WAIT_CHILD)
		found = awaited_children(look, thread);
	else if (thread->kind == WAIT_TRACED && look_process(look, thread->seen->tracer))
		candidates_add(&found, look_process(look, thread->seen->tracer), 0);
	else if (thread->file)
		found = file_holders(look, thread);
	thread->holders = found.count;
	if (!found.best)
		return NULL;
	/* Anyone may yet open a FIFO. */
	thread->is_sole =
		found.count == 1 && found.best->nr_threads == 1 &&
		!(thread->file && thread->file->class == FILE_FIFO && thread->op == FOR_READ);
	thread->holder = process_telling_thread(look, found.best, thread);
	return thread->holder;
}

static bool are_of_one_pool(struct look *look, const struct thread *a, const struct thread *b)
{
	if (a->process == b->process)
		return true;
	look_list_files(look);
	if (!strncmp(a->process->first->seen->comm, b->process->first->seen->comm, COMM_SIZE))
		return b->process->listens ||
		       (b->seen->ppid == a->seen->ppid && b->seen->cgroup == a->seen->cgroup);
	return a->process->listens && b->process->listens && a->seen->cgroup == b->seen->cgroup;
}

/* Jobs come through a terminal, a bound UDP port, or a pipe from the pool's own parent or itself.
 */
static bool reads_jobs(struct look *look, struct thread *thread)
{
	const struct thread *writer;

	if (thread->op != FOR_READ || thread->kind == WAIT_TCP)
		return false;
	if (thread->kind == WAIT_UDP)
		return !thread->file->flow.rport;
	writer = thread_holder(look, thread);
	return !writer || writer->process == thread->process ||
	       writer->seen->pid == thread->seen->ppid;
}

bool thread_waits_its_turn(struct look *look, struct thread *thread)
{
	struct thread *holder = thread_holder(look, thread);

	if (thread->op != FOR_LOCK || !holder)
		return false;
	thread_classify(look, holder);
	/* Its threads may take turns among themselves too. */
	if (holder->op == FOR_LOCK && holder->holder && holder->process != thread->process &&
	    holder->holder->process == holder->process) {
		holder = holder->holder;
		thread_classify(look, holder);
	}
	if (thread_has_work(holder) || !are_of_one_pool(look, thread, holder))
		return false;
	if (!waits_for_requests(holder) && !reads_jobs(look, holder))
		return false;
	thread->turn_seen_at = look->time;
	return true;
}

static bool is_held_up(struct look *look, struct thread *thread)
{
	thread_classify(look, thread);
	if (!thread_has_work(thread))
		return thread->process->neglected &&
		       thread == process_telling_thread(look, thread->process, NULL);
	if (thread->op != FOR_LOCK)
		return true;
	return !thread_waits_its_turn(look, thread) &&
	       (!thread->turn_seen_at || look->time - thread->turn_seen_at > TURN_MEMORY_NS);
}

bool thread_is_stuck(struct look *look, struct thread *thread)
{
	return has_lasted(look, thread) && (thread->deadlocked || is_held_up(look, thread));
}

/* A stopped thread is where to look, whatever its tracer does. */
static struct thread *next_in_chain(struct look *look, struct thread *thread)
{
	if (!has_lasted(look, thread) || thread->seen->state == THREAD_TRACED)
		return NULL;
	return thread_holder(look, thread);
}

/*
 * Threads that only read from each other, or wait for children, are idle: a signal or a timeout
 * starts the next round. Such a cycle, or one that a third party could break, is cut open.
 */
static void close_cycle(struct thread **members, size_t count)
{
	bool is_certain = true, has_need = false, all_join = true;
	struct thread *root = members[0];

	for (size_t i = 0; i < count; i++) {
		struct thread *member = members[i];
		bool needs = member->op == FOR_LOCK || member->op == FOR_WRITE;

		is_certain &= member->is_sole;
		has_need |= needs;
		all_join &= member->kind == WAIT_JOIN;
		if (thread_has_work(member) != thread_has_work(root)
			    ? !thread_has_work(member)
			    : member->seen->tid < root->seen->tid)
			root = member;
	}
	for (size_t i = 0; i < count; i++)
		members[i]->deadlocked = is_certain && (has_need || all_join);
	root->root = root;
	root->root_op = root->deadlocked ? root->op : FOR_NOTHING;
	root->leads_to_stuck = root->deadlocked;
	root->chain = CHAIN_KNOWN;
	if (!root->deadlocked)
		root->blocker = NULL;
}

/* Its blocker's chain is known. */
static void join_chain(struct look *look, struct thread *thread)
{
	struct thread *blocker = thread->blocker;

	thread->chain = CHAIN_KNOWN;
	thread->root = blocker ? blocker->root : thread;
	if (!blocker)
		return;
	thread->root_op = blocker == thread->root ? thread->op : blocker->root_op;
	thread->leads_to_stuck = blocker->leads_to_stuck || thread_is_stuck(look, blocker);
}

void thread_chain(struct look *look, struct thread *thread)
{
	while (thread->chain != CHAIN_KNOWN) {
		VEC(struct thread *) path = {};
		struct thread *at = thread;
		size_t first = 0;

		for (; at && at->chain == CHAIN_UNSEEN; at = at->blocker) {
			thread_classify(look, at);
			at->chain = CHAIN_ON_PATH;
			at->blocker = next_in_chain(look, at);
			vec_push(&path, at);
		}
		if (at && at->chain == CHAIN_ON_PATH) {
			/* Once the cycle has a root, the walk starts again. */
			while (first < path.len && path.at[first] != at)
				first++;
			vec_for_each(each, &path)
				(*each)->chain = CHAIN_UNSEEN;
			if (first < path.len)
				close_cycle(path.at + first, path.len - first);
		} else {
			while (path.len)
				join_chain(look, path.at[--path.len]);
		}
		vec_free(&path);
	}
}
