// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/timeline/threads.h"

#include "common/syscall/syscalls.h"

#define THREADS_MAX (1 << 20)
/* In place of a process, for ids in the initial pid namespace. */
#define ON_HOST 0

struct alias {
	u32 pid, id;
};

struct known_thread *threads_find(struct threads *threads, u32 tid)
{
	struct known_thread **recent = &threads->recent[tid % RECENT_THREADS];

	if (!*recent || (*recent)->tid != tid)
		*recent = dict_get(&threads->by_tid, &tid, sizeof(tid));
	return *recent;
}

struct known_thread *threads_get(struct threads *threads, u32 tid)
{
	struct known_thread *thread = threads_find(threads, tid);

	if (thread)
		return thread;
	if (dict_len(&threads->by_tid) < THREADS_MAX) {
		thread = dict_put(&threads->by_tid, &tid, sizeof(tid), sizeof(*thread));
	} else {
		thread = &threads->overflow;
		threads->overflowed = true;
	}
	*thread = (struct known_thread){ .tid = tid, .comm = "[unknown]" };
	return thread;
}

static void set_aliases(struct threads *threads, const struct known_thread *thread, bool present)
{
	const struct alias aliases[] = { { thread->pid, thread->inner_tid },
					 { ON_HOST, thread->host_tid } };

	for (const struct alias *alias = aliases; alias < aliases + ARRAY_SIZE(aliases); alias++) {
		u32 *tid;

		if (!alias->id || alias->id == thread->tid || thread == &threads->overflow)
			continue;
		tid = dict_put(&threads->aliases, alias, sizeof(*alias), sizeof(*tid));
		if (present)
			*tid = thread->tid;
		else if (!*tid || *tid == thread->tid)
			dict_remove(&threads->aliases, tid);
	}
}

static void set_name(struct known_thread *thread, const char *comm)
{
	char name[COMM_SIZE] = {};

	memcpy(name, comm, strnlen(comm, COMM_SIZE - 1));
	thread->described &= !memcmp(name, thread->comm, COMM_SIZE);
	memcpy(thread->comm, name, COMM_SIZE);
}

static struct known_thread *identify(struct threads *threads, const struct task_event *event)
{
	struct known_thread *thread = threads_get(threads, event->header.tid);

	set_aliases(threads, thread, false);
	/* To Perfetto, a process with another parent is another process. */
	if (thread->pid != event->header.pid || event->change == TASK_FORKED)
		thread->ppid = event->ppid;
	thread->pid = event->header.pid;
	thread->inner_tid = event->inner_tid;
	thread->host_tid = event->host_tid;
	thread->is_kthread = event->is_kthread;
	thread->exited_at = 0;
	set_aliases(threads, thread, true);
	return thread;
}

struct known_thread *threads_apply(struct threads *threads, const struct task_event *event)
{
	struct known_thread *thread = identify(threads, event);

	set_name(thread, event->change == TASK_RENAMED ? event->new_comm : event->header.comm);
	if (event->change == TASK_EXITED)
		thread->exited_at = event->header.time;
	if (event->change == TASK_FORKED) {
		thread->is_new = true;
		thread->described = false;
		thread->last_reason = 0;
	}
	return thread;
}

static void forget(struct threads *threads, struct known_thread *thread)
{
	set_aliases(threads, thread, false);
	threads->recent[thread->tid % RECENT_THREADS] = NULL;
	if (thread != &threads->overflow)
		dict_remove(&threads->by_tid, thread);
}

void threads_undo(struct threads *threads, const struct task_event *event)
{
	struct known_thread *thread = identify(threads, event);

	set_name(thread, event->header.comm);
	if (event->change == TASK_FORKED)
		forget(threads, thread);
}

void threads_forget_exited(struct threads *threads, u64 before)
{
	for (size_t i = dict_len(&threads->by_tid); i--;) {
		struct known_thread *thread = threads->by_tid.values.at[i];
		bool is_over = thread->status == STATUS_UNKNOWN || thread->status == STATUS_ASLEEP;

		if (is_over && thread->exited_at && thread->exited_at < before)
			forget(threads, thread);
	}
}

void threads_free(struct threads *threads)
{
	dict_free(&threads->by_tid);
	dict_free(&threads->aliases);
}

static const struct known_thread *find_holder(struct threads *threads,
					      const struct known_thread *waiter, u32 id)
{
	bool on_file = waiter->left.reason == WHY_FILE_LOCK;
	struct alias alias = { on_file ? ON_HOST : waiter->pid, id };
	const u32 *tid = dict_get(&threads->aliases, &alias, sizeof(alias));
	const struct known_thread *holder = threads_find(threads, tid ? *tid : id);

	if (!holder || holder->exited_at || (on_file ? holder->host_tid : holder->inner_tid) != id)
		return NULL;
	if (on_file || holder->pid == waiter->pid)
		return holder;
	return waiter->left.reason == WHY_SHARED_MUTEX && waiter->inner_tid == waiter->tid ? holder
											   : NULL;
}

void thread_set_wait(struct threads *threads, struct known_thread *thread, union sched_facts left,
		     u32 id)
{
	const struct known_thread *holder;

	thread->left = left;
	holder = id ? find_holder(threads, thread, id) : NULL;
	thread->holder = holder ? holder->tid : 0;
	if (left.reason == WHY_JOIN && (!holder || holder == thread)) {
		thread->left.reason = WHY_CALL;
		thread->holder = 0;
	}
}

void thread_write_reason(struct threads *threads, const struct known_thread *thread,
			 struct buf *out)
{
	static const char *const words[] = {
		[WHY_THROTTLED] = "throttled by a CPU quota",
		[WHY_FROZEN] = "frozen",
		[WHY_PAGE_FAULT] = "page fault",
		[WHY_MEMORY] = "memory reclaim or refault",
		[WHY_FILE_LOCK] = ": file lock",
		[WHY_MUTEX] = ": mutex",
		[WHY_SHARED_MUTEX] = ": mutex",
		[WHY_RWLOCK] = ": rwlock",
		[WHY_JOIN] = ": join",
	};
	const struct known_thread *holder = threads_find(threads, thread->holder);
	u32 reason = thread->left.reason, call = thread->left.call;
	char label[SYSCALL_NAME_SIZE];

	if (reason >= WHY_CALL) {
		syscall_label(label, call >> CALL_ABI_SHIFT, call % (1 << CALL_ABI_SHIFT));
		buf_puts(out, label);
	}
	if (reason < ARRAY_SIZE(words) && words[reason])
		buf_puts(out, words[reason]);
	if (thread->holder)
		buf_printf(out, " %s %s (%u)", reason == WHY_JOIN ? "of" : "held by",
			   holder ? holder->comm : "[unknown]", thread->holder);
}
