// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Who holds a futex, from the waiter's memory. A thread id there is of the process's own pid
 * namespace, and is believed only if it is a live thread's that shares the memory.
 */
#include "tools/lock/lib/look.h"

#include <fcntl.h>
#include <stdio.h>

#include "bpf/abi/futex.h"
#include "bpf/abi/syscall.h"
#include "common/sys/file.h"

#define PAGE_SIZE_MIN 4096
#define MAPS_LINE_MAX (2 * PATH_SIZE)
#define MAPS_SIZE_MAX (16 << 20)
/* On arm64 the thread pointer is just past a struct pthread; on x86-64 it is at its start. */
#define PTHREAD_SIZE_MAX 4096

struct thread_id {
	u64 value;
	u32 pid;
	enum {
		BY_INNER_TID,
		BY_EXIT_FUTEX,
		INDEXED
	} by;
};

static void index_thread(struct look *look, struct thread_id id, struct thread *thread)
{
	*(struct thread **)dict_put(&look->thread_ids, &id, sizeof(id), sizeof(void *)) = thread;
}

static struct thread *find_sibling(struct look *look, const struct thread *waiter, int by,
				   u64 value)
{
	struct thread_id mark = { 0, waiter->seen->pid, INDEXED }, id = { value, mark.pid, by };
	struct thread **found;

	if (!dict_get(&look->thread_ids, &mark, sizeof(mark))) {
		index_thread(look, mark, NULL);
		for (struct thread *each = waiter->process->first; each; each = each->next) {
			index_thread(look, (struct thread_id){ each->seen->inner_tid, id.pid },
				     each);
			index_thread(
				look,
				(struct thread_id){ each->seen->exit_futex, id.pid, BY_EXIT_FUTEX },
				each);
		}
	}
	found = dict_get(&look->thread_ids, &id, sizeof(id));
	return found ? *found : NULL;
}

/* A shared mapping: the one at `address`, or without that, any of this file. */
struct shared_mapping {
	u64 address;
	char file[64];
};

static int match_mapping(void *context, char *line, size_t size)
{
	struct shared_mapping *wanted = context;
	char range[40], access[8], device[24], inode[24], file[sizeof(wanted->file)], *end;
	u64 start;

	if (sscanf(line, "%39s %7s %*s %23s %23s", range, access, device, inode) != 4 ||
	    !strchr(access, 's'))
		return 0;
	snprintf(file, sizeof(file), "%s %s", device, inode);
	if (!wanted->address)
		return streq(file, wanted->file);
	start = strtoull(range, &end, 16);
	if (*end != '-' || wanted->address < start ||
	    wanted->address >= strtoull(end + 1, NULL, 16))
		return 0;
	memcpy(wanted->file, file, sizeof(file));
	return 1;
}

static bool has_mapping(const struct thread *thread, struct shared_mapping *wanted)
{
	char path[32];
	bool found;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/maps", thread->seen->tid);
	fd = thread->seen->memory_is_locked ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	found = fd >= 0 &&
		file_read_lines(fd, MAPS_LINE_MAX, MAPS_SIZE_MAX, match_mapping, wanted) == 1;
	file_close_if_open(&fd);
	return found;
}

/* Processes in several pid namespaces may share a lock, and each may have a thread of that id. */
static u32 find_sharers(struct look *look, struct thread *waiter, u32 tid)
{
	struct shared_mapping mapping = { waiter->address };
	u32 count = 0;

	if (!has_mapping(waiter, &mapping))
		return 0;
	mapping.address = 0;
	vec_for_each(thread, &look->threads) {
		if (thread->seen->inner_tid == tid && thread->process != waiter->process &&
		    has_mapping(thread, &mapping)) {
			waiter->holder = thread;
			count++;
		}
	}
	return count;
}

static void set_lock(struct look *look, struct thread *waiter, enum wait_kind kind, u32 tid)
{
	struct thread *sibling = find_sibling(look, waiter, BY_INNER_TID, tid);
	bool is_shared = !(waiter->seen->args[1] & FUTEX_PRIVATE_FLAG);
	u32 sharers =
		is_shared && (!sibling || sibling == waiter) ? find_sharers(look, waiter, tid) : 0;

	waiter->kind = kind;
	waiter->op = FOR_LOCK;
	if (sharers != 1)
		waiter->holder = sharers ? NULL : sibling;
	/* The holder of a shared one may be outside our own namespace. */
	if (!waiter->holder && !is_shared)
		waiter->gone_holder = tid;
}

/* stdio's lock has a count, and then its holder's struct pthread. */
static void set_stream_lock(struct thread *waiter, const struct futex_words *words)
{
	u64 owner = words->after[1] | (u64)words->after[2] << 32;

	if (!words->after[0] || !owner)
		return;
	for (struct thread *each = waiter->process->first; each; each = each->next) {
		if (each != waiter && each->seen->thread_pointer - owner < PTHREAD_SIZE_MAX) {
			waiter->kind = WAIT_MUTEX;
			waiter->op = FOR_LOCK;
			waiter->holder = each;
			return;
		}
	}
}

static void set_rwlock(struct look *look, struct thread *waiter, const struct futex_words *words,
		       const struct rwlock_words *lock)
{
	waiter->address -= (const char *)&words->word - (const char *)lock;
	if (lock->writer && lock->writer < TID_LIMIT) {
		set_lock(look, waiter, WAIT_RWLOCK, lock->writer);
	} else if (!(lock->readers & RWLOCK_WRITE_PHASE) && lock->readers >> RWLOCK_READER_SHIFT) {
		waiter->kind = WAIT_RWLOCK;
		waiter->op = FOR_LOCK;
		waiter->held_by_readers = true;
	}
}

/* The futex may be at either end of its mapping. */
static bool read_words(struct look *look, const struct thread *waiter, struct futex_words *words)
{
	u64 at = waiter->address, offset = at % PAGE_SIZE_MIN;
	size_t before = MIN(offset, sizeof(words->before));
	size_t rest = MIN(PAGE_SIZE_MIN - offset, sizeof(*words) - sizeof(words->before));

	return look_read_memory(look, waiter, at - sizeof(words->before), words, sizeof(*words)) ||
	       look_read_memory(look, waiter, at - before,
				(char *)words + sizeof(words->before) - before, before + rest);
}

static bool is_glibc_wait(const u64 *args)
{
	return (args[1] & FUTEX_COMMAND_MASK) == FUTEX_WAIT_BITSET && futex_wait_has_clock(args);
}

static void classify_by_memory(struct look *look, struct thread *waiter, u32 command, u32 value)
{
	const struct rwlock_words *rwlock;
	struct futex_words words = {};
	struct mutex_words mutex;

	if (!read_words(look, waiter, &words))
		return;
	/* If the word has changed, the wait is over. */
	waiter->may_be_lock = words.word == value && !is_glibc_wait(waiter->seen->args);
	memcpy(&mutex, (char *)&words + sizeof(words.before), sizeof(mutex));
	rwlock = command == FUTEX_WAIT_BITSET ? rwlock_around(&words) : NULL;
	if (rwlock)
		set_rwlock(look, waiter, &words, rwlock);
	else if (value != MUTEX_CONTENDED || words.word != MUTEX_CONTENDED)
		return;
	else if (is_mutex(&mutex, waiter->seen->abi == ABI_COMPAT))
		set_lock(look, waiter, WAIT_MUTEX, mutex.owner);
	else if (command == FUTEX_WAIT)
		set_stream_lock(waiter, &words);
}

/* A robust mutex holds its owner's id, as do musl's that check errors. Its plain ones hold EBUSY.
 */
static void classify_by_owner_bits(struct look *look, struct thread *waiter, u32 tid)
{
	if (tid && tid != EBUSY)
		set_lock(look, waiter, WAIT_MUTEX, tid);
	if (waiter->holder)
		return;
	waiter->kind = WAIT_FUTEX;
	waiter->op = FOR_NOTHING;
	waiter->gone_holder = 0;
}

void futex_classify(struct look *look, struct thread *waiter)
{
	const u64 *args = waiter->seen->args;
	u32 command = args[1] & FUTEX_COMMAND_MASK, value = args[2], word;
	struct thread *joined;

	waiter->kind = WAIT_FUTEX;
	waiter->address = args[0];
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) {
		waiter->kind = WAIT_PI_MUTEX;
		waiter->op = FOR_LOCK;
		if (look_read_memory(look, waiter, args[0], &word, sizeof(word)))
			set_lock(look, waiter, WAIT_PI_MUTEX, word & FUTEX_TID_MASK);
		return;
	}
	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return;
	joined = args[1] & FUTEX_PRIVATE_FLAG ? NULL
					      : find_sibling(look, waiter, BY_EXIT_FUTEX, args[0]);
	if (joined && joined != waiter) {
		waiter->kind = WAIT_JOIN;
		waiter->op = FOR_EXIT;
		waiter->holder = joined;
	} else if (value == MUTEX_CONTENDED || (value == 3 && command == FUTEX_WAIT_BITSET)) {
		classify_by_memory(look, waiter, command, value);
	} else if (value & FUTEX_WAITERS && (value & FUTEX_TID_MASK) < TID_LIMIT) {
		waiter->may_be_lock = true;
		classify_by_owner_bits(look, waiter, value & FUTEX_TID_MASK);
	}
}
