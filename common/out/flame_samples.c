// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/flame_samples.h"

static struct flame_task *task_of(struct flame_samples *samples, const struct task_stack *given)
{
	const u32 ids[] = { given->pid, given->tid };
	struct buf *key = &samples->key;
	struct flame_task *task;

	key->len = 0;
	buf_add(key, ids, sizeof(ids));
	buf_puts(key, given->comm ?: "");
	task = dict_put(&samples->tasks, key->data, key->len, sizeof(*task));
	task->pid = given->pid;
	task->tid = given->tid;
	task->name = (const char *)dict_key(task) + sizeof(ids);
	return task;
}

static int earliest_first(const void *left, const void *right)
{
	const struct flame_sample *a = left, *b = right;

	return COMPARE(a->cell, b->cell) ?: COMPARE(a->stack, b->stack);
}

/* Doubles the cells so many times, and sums the samples of one stack in one cell. */
static void merge(struct flame_samples *samples, u32 doublings)
{
	struct flame_sample *at = samples->timed.at;
	size_t kept = 0;

	samples->doubled += doublings;
	vec_for_each(sample, &samples->timed)
		sample->cell >>= doublings;
	vec_sort(&samples->timed, earliest_first);
	vec_for_each(sample, &samples->timed) {
		if (kept && !earliest_first(&at[kept - 1], sample))
			at[kept - 1].value += sample->value;
		else
			at[kept++] = *sample;
	}
	samples->timed.len = kept;
}

void flame_samples_add(struct flame_samples *samples, const struct stack *stack,
		       const struct path *path, const u64 *time)
{
	struct flame_task *task = task_of(samples, &stack->task);
	const u32 key[] = { dict_index(path), dict_index(task) };
	struct flame_stack *sum = dict_put(&samples->stacks, key, sizeof(key), sizeof(*sum));
	/* Stacks that differ never merge, so the limit must leave room for them. */
	size_t limit = MAX(TIMED_SAMPLES_MAX, 2 * dict_len(&samples->stacks));

	sum->path = key[0];
	sum->task = key[1];
	sum->values[stack->baseline ? SIDE_BASELINE : SIDE_NOW] += stack->value;
	task->value += stack->value;
	task->asleep += stack->state && streq(stack->state, "sleep") ? stack->value : 0;
	if (!time)
		return;
	vec_push(&samples->timed, (struct flame_sample){ *time / flame_cell_ns(samples),
							 stack->value, dict_index(sum) });
	if (samples->timed.len < limit)
		return;
	merge(samples, 0);
	while (samples->timed.len > limit / 4 * 3)
		merge(samples, 1);
}

void flame_samples_finish(struct flame_samples *samples)
{
	u64 first, last;
	u32 doublings = 0;

	if (!samples->timed.len)
		return;
	merge(samples, 0);
	first = samples->timed.at->cell;
	last = vec_last(&samples->timed)->cell;
	while ((last >> doublings) - (first >> doublings) >= CELL_COLUMNS_MAX * CELLS_PER_COLUMN)
		doublings++;
	if (doublings)
		merge(samples, doublings);
	first >>= doublings;
	samples->origin = first * flame_cell_ns(samples);
	vec_for_each(sample, &samples->timed)
		sample->cell -= first;
}

void flame_samples_free(struct flame_samples *samples)
{
	dict_free(&samples->tasks);
	dict_free(&samples->stacks);
	vec_free(&samples->timed);
	buf_free(&samples->key);
}
