// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A lock that changes hands leaves nobody stuck, yet its waiters may do little else. Each look is
 * a sample of who waits, who holds, and what that holder is doing.
 */
#include "tools/lock/lib/wait_row.h"

#include "common/record/cell.h"

#define SAMPLES_MAX 8192
#define LINKS_MAX 16
#define TEXT_LINES_MAX 20
/* Under load, the holder of an accept lock is also caught on its way to and from accept(). */
#define IDLE_ONE_IN 10

struct lock_key {
	u64 address;
	u64 pid; /* 0 for a file */
};

struct sampled_lock {
	u64 samples, idle_samples;
	bool has_had_holder;
	u64 looked_at, waiters; /* the latest look that had it, and how many waited then */
};

struct sample_key {
	struct lock_key lock;
	const char *root_description;
	u32 pid, holder_pid, root_pid, is_busy;
};

struct sample {
	struct wait_row row;
	const struct sampled_lock *lock;
	bool is_busy;
};

static struct lock_key lock_of(const struct thread *thread)
{
	return (struct lock_key){ thread->address, thread->file ? 0 : thread->seen->pid };
}

static bool waits_for_lock(const struct contention *contention, struct look *look,
			   struct thread *thread)
{
	const struct thread *holder;

	if (!may_wait_for_lock(thread->seen))
		return false;
	holder = thread_holder(look, thread);
	if (!thread->seen->in_scope)
		return contention->with_waiters && holder && holder->seen->in_scope;
	return thread->op == FOR_LOCK || thread->may_be_lock;
}

static struct sampled_lock *find_lock(struct contention *contention, const struct thread *thread)
{
	struct lock_key key = lock_of(thread);

	if (dict_len(&contention->locks) >= SAMPLES_MAX)
		return dict_get(&contention->locks, &key, sizeof(key));
	return dict_put(&contention->locks, &key, sizeof(key), sizeof(struct sampled_lock));
}

static struct thread *last_holder(struct look *look, struct thread *thread)
{
	struct thread *holder = thread_holder(look, thread), *next;

	for (int i = 0; holder && i < LINKS_MAX; i++, holder = next) {
		thread_classify(look, holder);
		next = holder->op == FOR_LOCK ? thread_holder(look, holder) : NULL;
		if (!next)
			break;
	}
	return holder;
}

/*
 * A futex with no holder may be a condition variable. It is taken for a lock if several threads
 * wait on it briefly while another runs.
 */
static bool is_busy(const struct look *look, const struct thread *thread,
		    const struct sampled_lock *lock)
{
	return thread->kind != WAIT_FUTEX ||
	       (lock->waiters > 1 && thread->process->ran_at >= look->time &&
		thread_wait_ns(look, thread) < look->min_ns);
}

static void add_sample(struct contention *contention, struct describer *describer,
		       struct look *look, struct thread *thread, u64 period_ns)
{
	struct sampled_lock *lock = find_lock(contention, thread);
	struct thread *root = last_holder(look, thread);
	struct sample_key key = { lock_of(thread), .pid = thread->seen->pid };
	struct sample *sample;

	if (!lock) {
		contention->left_out++;
		return;
	}
	if (root) {
		key.root_description = thread_description(describer, look, root);
		key.holder_pid = thread->holder->seen->pid;
		key.root_pid = root->seen->pid;
		lock->has_had_holder = true;
		lock->samples++;
		lock->idle_samples += thread_waits_its_turn(look, thread);
	}
	key.is_busy = is_busy(look, thread, lock);
	if (dict_len(&contention->samples) >= SAMPLES_MAX &&
	    !dict_get(&contention->samples, &key, sizeof(key))) {
		contention->left_out++;
		return;
	}
	sample = dict_put(&contention->samples, &key, sizeof(key), sizeof(*sample));
	if (!sample->lock) {
		*sample = (struct sample){ wait_row_of(describer, look, thread, root), lock,
					   key.is_busy };
		sample->row.waiter.tid = UNKNOWN;
		sample->row.threads = UNKNOWN;
		sample->row.waiter.wait_ns = 0;
		/* These are of one moment. */
		sample->row.waiter.asleep_ns = sample->row.holder.asleep_ns = UNKNOWN;
		sample->row.holder.wait_ns = sample->row.root.wait_ns = UNKNOWN;
		sample->row.root.asleep_ns = UNKNOWN;
		sample->row.root_via = root ? sample->row.waiter.op : NULL;
	}
	sample->row.waiter.wait_ns += period_ns;
}

void contention_add(struct contention *contention, struct describer *describer, struct look *look,
		    u64 period_ns)
{
	thread_vec waiters = {};

	vec_for_each(thread, &look->threads) {
		struct sampled_lock *lock;

		if (!waits_for_lock(contention, look, thread))
			continue;
		vec_push(&waiters, thread);
		lock = find_lock(contention, thread);
		if (lock) {
			lock->waiters = lock->looked_at == look->time ? lock->waiters + 1 : 1;
			lock->looked_at = look->time;
		}
	}
	vec_for_each(waiter, &waiters)
		add_sample(contention, describer, look, *waiter, period_ns);
	vec_free(&waiters);
}

static int longest_first(const void *left, const void *right)
{
	return COMPARE((*(struct sample *const *)right)->row.waiter.wait_ns,
		       (*(struct sample *const *)left)->row.waiter.wait_ns);
}

static void write_line(struct describer *describer, const struct wait_row *row)
{
	struct party root = row->root;
	struct buf line = {};

	root.tid = UNKNOWN;
	cell_write_amount(&line, row->waiter.wait_ns, UNIT_NS);
	buf_printf(&line, ": %s %s", party_name(describer, &row->waiter), row->waiter.description);
	if (root.description)
		buf_printf(&line, " while %s %s", party_name(describer, &root), root.description);
	job_remark(describer->job, buf_str(&line));
	buf_free(&line);
}

void contention_write(struct contention *contention, struct describer *describer)
{
	void **sorted = dict_sorted(&contention->samples, longest_first);
	size_t lines = 0;

	for (size_t i = 0; i < dict_len(&contention->samples); i++) {
		struct sample *sample = sorted[i];
		const struct sampled_lock *lock = sample->lock;

		sample->row.stuck = lock->has_had_holder
					    ? lock->idle_samples * IDLE_ONE_IN < lock->samples
					    : sample->is_busy;
		job_write(describer->job, &(struct record){ .row = &sample->row });
		if (sample->row.stuck && !lines)
			job_remark(describer->job, "Time spent waiting for locks, by sampling:");
		if (sample->row.stuck && lines++ < TEXT_LINES_MAX)
			write_line(describer, &sample->row);
	}
	if (lines > TEXT_LINES_MAX)
		job_remark(describer->job, "(and more, which --json has)");
	if (contention->left_out)
		job_lose(describer->job, LOSS_MAP_FULL, contention->left_out);
	free(sorted);
	contention_free(contention);
}

void contention_free(struct contention *contention)
{
	dict_free(&contention->samples);
	dict_free(&contention->locks);
	contention->left_out = 0;
}
