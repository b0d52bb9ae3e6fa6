/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A wait as waitchain reports it: in records, and as a tree for people. */
#pragma once

#include "common/run/tool.h"
#include "common/sys/mounts.h"
#include "tools/lock/lib/look.h"

struct party {
	u64 pid, tid; /* UNKNOWN for nobody */
	const char *comm, *process_comm, *cgroup;
	const char *kind, *op, *object;
	const char *description; /* as in "waits for a flock on /run/x.lock" */
	u64 wait_ns;
	u64 asleep_ns; /* since any thread of its process last made progress */
	bool deadlock, in_scope;
};

struct wait_row {
	struct party waiter, holder, root;
	const char *root_via;
	u32 holders;
	u64 threads; /* that it stands for */
	bool stuck, ongoing;
	bool listens, has_requests, shell_job;
};

/* Rows borrow its texts, so they outlast the look. */
struct describer {
	struct job *job;
	struct dict texts;
	struct mounts mounts;
};

/* "comm (pid)", with the thread if it is not the main one. */
const char *party_name(struct describer *describer, const struct party *party);
struct party party_of(struct describer *describer, struct look *look, struct thread *thread);
const char *thread_description(struct describer *describer, struct look *look,
			       struct thread *thread);
/* `root` is NULL, or the end of a chain that goes beyond the waiter. */
struct wait_row wait_row_of(struct describer *describer, struct look *look, struct thread *waiter,
			    struct thread *root);
void describer_free(struct describer *describer);

typedef VEC(struct thread *) thread_vec;

/* The threads of one root's chains that are reported. */
struct wait_tree {
	struct thread *root;
	thread_vec waiters; /* with those that link them to the root */
	u64 longest_ns;
};

/* `stack` is the root's, or NULL. */
void wait_tree_write(struct describer *describer, struct look *look, const struct wait_tree *tree,
		     const struct task_stack *stack);

/* Locks that change hands, as a series of looks saw them. A zeroed one is empty. */
struct contention {
	struct dict samples, locks;
	u64 left_out;
	bool with_waiters; /* outside the scope, for locks that are held inside it */
};

/* Each wait in the look stands for `period_ns`. */
void contention_add(struct contention *contention, struct describer *describer, struct look *look,
		    u64 period_ns);
/* Writes its rows, and empties it. */
void contention_write(struct contention *contention, struct describer *describer);
void contention_free(struct contention *contention);

static inline bool may_wait_for_lock(const struct seen_thread *seen)
{
	bool is_on_file = seen->call == CALL_FLOCK || seen->call == CALL_FCNTL;

	/* Outside the scope, it may be a file lock that the scope holds. */
	return seen->state == THREAD_ASLEEP &&
	       (is_on_file || (seen->call == CALL_FUTEX && seen->in_scope));
}
