// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A queue of copied records. Frames would be most of a stack's size and are the same from one
 * sample to the next, so each is kept once, with a count of its users.
 */
#include "tools/timeline/store.h"

#include <malloc.h>

#include "common/record/copy.h"

#define FRAME_OVERHEAD 64 /* of its entry in the dict */
#define FRAME_STRINGS 5

struct shared_frame {
	struct frame frame; /* its strings lie in its key */
	size_t users;
};

static size_t frame_bytes(const struct shared_frame *shared)
{
	return sizeof(*shared) + dict_key_size(shared) + FRAME_OVERHEAD;
}

static const struct frame *share_frame(struct store *store, struct frame frame, struct buf *key)
{
	const char **strings[FRAME_STRINGS] = { &frame.name, &frame.qualifier, &frame.module,
						&frame.file, &frame.build_id };
	const u64 numbers[] = { frame.offset, frame.kind, frame.line, frame.inlined };
	size_t offsets[FRAME_STRINGS];
	struct shared_frame *shared;

	key->len = 0;
	buf_add(key, numbers, sizeof(numbers));
	for (int i = 0; i < FRAME_STRINGS; i++) {
		offsets[i] = key->len;
		buf_puts(key, *strings[i] ?: "");
		buf_putc(key, 0);
	}
	shared = dict_put(&store->frames, key->data, key->len, sizeof(*shared));
	if (shared->users++)
		return &shared->frame;
	for (int i = 0; i < FRAME_STRINGS; i++)
		if (*strings[i])
			*strings[i] = (const char *)dict_key(shared) + offsets[i];
	shared->frame = frame;
	store->bytes += frame_bytes(shared);
	return &shared->frame;
}

static size_t count_frames(const struct record *record)
{
	return record->stack ? record->stack->task.user.len + record->stack->task.kernel.len : 0;
}

static void copy_with_stack(struct store *store, struct kept_record *kept, const struct view *view,
			    struct record record)
{
	const struct task_stack *task = &record.stack->task;
	struct stack bare = *record.stack, *copy;
	struct buf key = {};
	size_t count = 0;

	for (size_t i = 0; i < task->user.len; i++)
		kept->frames[count++] = share_frame(store, *task->user.at[i], &key);
	for (size_t i = 0; i < task->kernel.len; i++)
		kept->frames[count++] = share_frame(store, *task->kernel.at[i], &key);
	buf_free(&key);
	bare.task.user.len = bare.task.kernel.len = 0;
	record.stack = &bare;
	kept->record = record_copy(view, &record);
	copy = (struct stack *)kept->record->stack;
	copy->task.user = (struct frames){ kept->frames, task->user.len };
	copy->task.kernel = (struct frames){ kept->frames + task->user.len, task->kernel.len };
}

static void drop_oldest(struct store *store)
{
	struct kept_record *kept = store->oldest;

	for (size_t i = 0; i < count_frames(kept->record); i++) {
		struct shared_frame *shared = (struct shared_frame *)kept->frames[i];

		if (--shared->users)
			continue;
		store->bytes -= frame_bytes(shared);
		dict_remove(&store->frames, shared);
	}
	store->dropped_until = MAX(store->dropped_until, kept->record->time);
	store->bytes -= kept->bytes;
	store->oldest = kept->next;
	free(kept->record);
	free(kept);
}

void store_add(struct store *store, const struct view *view, const struct record *record)
{
	struct kept_record *kept;

	if (store->held && store->bytes > store->limit + store->limit / 2) {
		if (!store->refused_since || store->gap_until)
			store->refused_since = record->time;
		store->gap_until = 0;
		return;
	}
	kept = mem_zalloc(sizeof(*kept) + count_frames(record) * sizeof(void *));
	if (record->stack)
		copy_with_stack(store, kept, view, *record);
	else
		kept->record = record_copy(view, record);
	kept->bytes = malloc_usable_size(kept) + malloc_usable_size(kept->record);
	store->bytes += kept->bytes;
	*(store->oldest ? &store->newest->next : &store->oldest) = kept;
	store->newest = kept;
	while (!store->held && store->oldest && store->bytes > store->limit)
		drop_oldest(store);
}

void store_drop_before(struct store *store, u64 time)
{
	while (!store->held && store->oldest && store->oldest->record->time < time)
		drop_oldest(store);
}

void store_hold(struct store *store)
{
	store->held = true;
}

void store_release(struct store *store, u64 now)
{
	store->held = false;
	if (store->refused_since && !store->gap_until)
		store->gap_until = now;
	while (store->oldest && store->bytes > store->limit)
		drop_oldest(store);
}

void store_free(struct store *store)
{
	while (store->oldest)
		drop_oldest(store);
	dict_free(&store->frames);
}
