/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One look at every thread of the host, and the graph of who waits for whom. A thread has at most
 * one edge, to its holder. All is worked out on demand, as most threads are idle.
 */
#pragma once

#include "bpf/abi/waitchain.h"
#include "common/base/buf.h"
#include "common/base/dict.h"
#include "common/loader/object.h"

enum wait_kind {
	WAIT_RUNNING,
	WAIT_MUTEX,
	WAIT_PI_MUTEX,
	WAIT_RWLOCK,
	WAIT_FLOCK,
	WAIT_POSIX_LOCK,
	WAIT_OFD_LOCK,
	WAIT_FUTEX, /* a condition variable, a semaphore, or a lock that records no holder */
	WAIT_JOIN,
	WAIT_CHILD,
	WAIT_PIPE,
	WAIT_UNIX,
	WAIT_TCP,
	WAIT_UDP,
	WAIT_TERMINAL,
	WAIT_ACCEPT,
	WAIT_POLL,
	WAIT_SLEEP,
	WAIT_OTHER,
	WAIT_DISK,
	WAIT_KERNEL,
	WAIT_FROZEN_FS,
	WAIT_STOPPED,
	WAIT_TRACED,
	WAIT_FROZEN,
	WAIT_KINDS,
};

/* What a thread wants of its holder. */
enum wait_op {
	FOR_NOTHING,
	FOR_LOCK,
	FOR_WRITE,
	FOR_CONNECT,
	FOR_ANSWER,
	FOR_READ,
	FOR_EXIT,
};

struct thread {
	const struct seen_thread *seen;
	struct process *process;
	struct thread *next; /* of the same process */
	u64 since;	     /* by BPF's clock: it has made no progress from then on */
	u64 turn_seen_at;    /* when it last waited only for its turn; passed from look to look */
	const char *object;  /* its name, once it has been described */
	bool is_reported;

	/* Set by thread_classify(). */
	bool classified;
	enum wait_kind kind;
	enum wait_op op;
	const struct seen_file *file;
	int fd;
	u64 address;
	u32 gone_holder; /* the id in a mutex, of a thread that has exited */
	bool held_by_readers;
	bool may_be_lock;	 /* its futex has the value of a contended one */
	const char *socket_name; /* that it connects to */

	/* Set by thread_holder(). */
	bool linked;
	struct thread *holder;
	u32 holders;  /* how many processes could end the wait */
	bool is_sole; /* only that one thread can */

	/* Set by thread_chain(). */
	enum {
		CHAIN_UNSEEN,
		CHAIN_ON_PATH,
		CHAIN_KNOWN
	} chain;
	struct thread *blocker; /* the holder, if the chain goes on to it */
	struct thread *root;	/* itself at the chain's end */
	enum wait_op root_op;	/* of the chain's last wait */
	bool deadlocked, leads_to_stuck;
};

struct process {
	u32 pid, nr_threads;
	struct thread *first;
	struct process *first_child, *sibling;
	struct thread *telling[2]; /* the threads that best say what it is doing */
	u64 ran_at;		   /* the latest that any of them did */
	bool polls;
	/* Known once files are listed. */
	bool listens;
	u64 unread;
	const struct seen_file *neglected; /* a socket with work that no holder wakes for */
};

struct look {
	struct object *object;
	u64 time;   /* by BPF's clock */
	u64 min_ns; /* a shorter wait is progress */
	struct buf listed_threads, listed_files;
	VEC(struct thread) threads; /* by thread id */
	struct dict processes, thread_ids;
	bool has_files;
	struct dict files, texts;
	int err;	    /* of listing the files */
	int memory_refused; /* the errno, if some process's memory could not be read */
};

/* `last` may be empty. Call look_free() even if this fails. */
int look_take(struct look *look, struct object *object, u64 min_ns, const struct look *last);
void look_free(struct look *look);
struct thread *look_thread(const struct look *look, u32 tid);
struct process *look_process(const struct look *look, u32 pid);
bool look_read_memory(struct look *look, const struct thread *thread, u64 address, void *data,
		      size_t size);

void thread_classify(struct look *look, struct thread *thread);
/* NULL if there is none, or it is not known. */
struct thread *thread_holder(struct look *look, struct thread *thread);
/* Follows holders to a thread that makes progress or waits for no other, or around a cycle. */
void thread_chain(struct look *look, struct thread *thread);
/* It has work to do, and has made no progress for look->min_ns. */
bool thread_is_stuck(struct look *look, struct thread *thread);
/* It waits for a lock whose holder, another worker of the same pool, waits for work. */
bool thread_waits_its_turn(struct look *look, struct thread *thread);

static inline u64 thread_wait_ns(const struct look *look, const struct thread *thread)
{
	return look->time - MIN(thread->since, look->time);
}

/* By its kind of wait alone. */
static inline bool thread_has_work(const struct thread *thread)
{
	return thread->kind >= WAIT_DISK || (thread->op >= FOR_LOCK && thread->op <= FOR_ANSWER);
}

static inline bool kind_is_stop(enum wait_kind kind)
{
	return kind >= WAIT_STOPPED;
}

/* The rest is for the look's own files. */

/* The processes that could end a wait. */
struct candidates {
	struct process *best, *last;
	int rank;
	u32 count;
};

void candidates_add(struct candidates *candidates, struct process *process, int rank);
/* The thread, other than `waiter` if there is one, that best says what a process is doing. */
struct thread *process_telling_thread(struct look *look, struct process *process,
				      const struct thread *waiter);

void futex_classify(struct look *look, struct thread *thread);

void look_list_files(struct look *look);
/* Sets `neglected` of each process. */
void look_find_neglected(struct look *look);
/* For a call on a file descriptor, a poll or a select. False if it is none that says more. */
bool file_classify(struct look *look, struct thread *thread);
struct candidates file_holders(struct look *look, const struct thread *thread);
/* The name that a Unix socket or its peer is bound to, or NULL. */
const char *file_unix_name(struct look *look, const struct seen_file *file);
