// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Takes a look, and says what each thread is waiting in. */
#include "tools/lock/lib/look.h"

#include <sys/uio.h>

#include "common/sys/host.h"

static int by_tid(const void *left, const void *right)
{
	return COMPARE(((const struct thread *)left)->seen->tid,
		       ((const struct thread *)right)->seen->tid);
}

struct thread *look_thread(const struct look *look, u32 tid)
{
	size_t low = 0, high = look->threads.len;

	while (low < high) {
		size_t middle = (low + high) / 2;
		struct thread *thread = &look->threads.at[middle];

		if (thread->seen->tid == tid)
			return thread;
		if (thread->seen->tid < tid)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

struct process *look_process(const struct look *look, u32 pid)
{
	return dict_get(&look->processes, &pid, sizeof(pid));
}

bool look_read_memory(struct look *look, const struct thread *thread, u64 address, void *data,
		      size_t size)
{
	struct iovec local = { data, size }, remote = { (void *)address, size };
	ssize_t got;

	if (thread->seen->memory_is_locked)
		return false;
	got = process_vm_readv((pid_t)thread->seen->tid, &local, 1, &remote, 1, 0);
	if (got < 0 && errno != ESRCH && errno != EFAULT)
		look->memory_refused = errno;
	return got == (ssize_t)size;
}

static u64 waiting_since(const struct look *look, const struct seen_thread *now,
			 const struct look *last)
{
	const struct thread *before = look_thread(last, now->tid);
	u64 estimate = MAX(now->asleep_since ?: look->time, now->started);

	if (now->state == THREAD_RUNNING)
		return look->time;
	if (!before || before->seen->started != now->started)
		return estimate;
	if (before->seen->switches != now->switches)
		return MAX(estimate, last->time);
	/* A slow reader takes many bytes before it wakes the writer. */
	if (now->call == CALL_WRITE && before->seen->file.progress != now->file.progress)
		return look->time;
	return before->since;
}

static void group_by_process(struct look *look)
{
	struct process *process;

	vec_for_each(thread, &look->threads) {
		u32 pid = thread->seen->pid;

		process = thread->process =
			dict_put(&look->processes, &pid, sizeof(pid), sizeof(*process));
		process->pid = pid;
		process->nr_threads++;
		process->polls |=
			thread->seen->call == CALL_POLL || thread->seen->call == CALL_SELECT;
		process->ran_at = MAX(process->ran_at, thread->since);
		/* The main thread stays first. */
		if (process->first && thread->seen->tid != pid) {
			thread->next = process->first->next;
			process->first->next = thread;
		} else {
			thread->next = process->first;
			process->first = thread;
		}
	}
	dict_for_each(process, &look->processes) {
		struct process *parent = look_process(look, process->first->seen->ppid);

		if (parent) {
			process->sibling = parent->first_child;
			parent->first_child = process;
		}
	}
}

static void continue_lock_waits(struct look *look, const struct look *last)
{
	vec_for_each(before, &last->threads) {
		struct thread *thread, *holder;

		if (!before->turn_seen_at && (before->op != FOR_LOCK || !before->holder))
			continue;
		thread = look_thread(look, before->seen->tid);
		if (!thread)
			continue;
		thread->turn_seen_at = before->turn_seen_at;
		holder = before->holder ? thread_holder(look, thread) : NULL;
		/* A wait with a timeout starts again and again, for a lock that never came free. */
		if (holder && thread->kind == before->kind && thread->address == before->address &&
		    holder->seen->tid == before->holder->seen->tid && holder->since <= last->time &&
		    holder->seen->switches == before->holder->seen->switches)
			thread->since = MIN(thread->since, before->since);
	}
}

int look_take(struct look *look, struct object *object, u64 min_ns, const struct look *last)
{
	const struct seen_thread *seen;
	int err;

	*look = (struct look){ object, .min_ns = min_ns };
	err = object_read_iterator_if_present(object, PROG_list_threads_required,
					      &look->listed_threads);
	look->time = host_bpf_time();
	seen = (const void *)look->listed_threads.data;
	for (size_t i = 0; i < look->listed_threads.len / sizeof(*seen); i++)
		vec_push(&look->threads,
			 (struct thread){ &seen[i], .since = waiting_since(look, &seen[i], last) });
	vec_sort(&look->threads, by_tid);
	group_by_process(look);
	continue_lock_waits(look, last);
	return err;
}

void look_free(struct look *look)
{
	buf_free(&look->listed_threads);
	buf_free(&look->listed_files);
	vec_free(&look->threads);
	dict_free(&look->processes);
	dict_free(&look->thread_ids);
	dict_free(&look->files);
	dict_free(&look->texts);
}

static bool has_child_in_vfork(const struct thread *thread)
{
	for (struct process *child = thread->process->first_child; child; child = child->sibling)
		if (child->first->seen->in_vfork)
			return true;
	return false;
}

static enum wait_kind uninterruptible_kind(const struct thread *thread)
{
	if (thread->seen->in_iowait)
		return WAIT_DISK;
	if (thread->seen->frozen_device)
		return WAIT_FROZEN_FS;
	return thread->seen->call == CALL_FORK && has_child_in_vfork(thread) ? WAIT_CHILD
									     : WAIT_KERNEL;
}

static void classify_sleep(struct look *look, struct thread *thread)
{
	switch (thread->seen->call) {
	case CALL_FUTEX:
		futex_classify(look, thread);
		break;
	case CALL_WAIT4:
	case CALL_WAITID:
		thread->kind = WAIT_CHILD;
		break;
	case CALL_SIGSUSPEND:
		/* This is how dash and timeout(1) wait for a child. */
		thread->kind = thread->process->first_child ? WAIT_CHILD : WAIT_SLEEP;
		break;
	case CALL_SLEEP:
		thread->kind = WAIT_SLEEP;
		break;
	case CALL_EPOLL:
		thread->kind = WAIT_POLL;
		break;
	default:
		if (!file_classify(look, thread))
			thread->kind = WAIT_OTHER;
	}
}

void thread_classify(struct look *look, struct thread *thread)
{
	if (thread->classified)
		return;
	thread->classified = true;
	switch (thread->seen->state) {
	case THREAD_ASLEEP:
		classify_sleep(look, thread);
		break;
	case THREAD_UNINTERRUPTIBLE:
		thread->kind = uninterruptible_kind(thread);
		break;
	case THREAD_STOPPED:
		thread->kind = WAIT_STOPPED;
		break;
	case THREAD_TRACED:
		thread->kind = WAIT_TRACED;
		break;
	case THREAD_FROZEN:
		thread->kind = WAIT_FROZEN;
		break;
	}
	if (thread->kind == WAIT_CHILD)
		thread->op = FOR_EXIT;
}
