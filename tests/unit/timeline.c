// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <stdio.h>

#include "tools/timeline/store.h"
#include "tools/timeline/threads.h"

#define LIMIT (32 << 10)

/* Its frames' names follow from its time, and are gone when this returns. */
static void add_sample(struct store *store, u64 time)
{
	char name[32];
	struct frame root = { "main" }, leaf = { name, "/bin/app" };
	const struct frame *frames[] = { &root, &leaf };
	struct stack stack = { .task = { .comm = "app", .user = { frames, 2 } } };

	snprintf(name, sizeof(name), "f%llu", time / 3);
	store_add(store, &(struct view){ .kind = RECORD_STACK },
		  &(struct record){ .stack = &stack, .time = time });
}

TEST(a_store_stays_in_its_room_and_keeps_all_that_it_does_not_say_it_dropped)
{
	struct store store = { LIMIT };
	u64 held_oldest = 0;

	for (u64 time = 1; time < 20000; time++) {
		bool flips = random_u64() % 100 == 0;

		add_sample(&store, time);
		assert_in_range(store.bytes, 1, store.held ? LIMIT * 3 / 2 + 1024 : LIMIT);
		assert_true(store.oldest->record->time > store.dropped_until);
		assert_true(store.newest->record->time == time ||
			    (store.held && store.refused_since && !store.gap_until));
		assert_true(!store.held || store.oldest->record->time == held_oldest);
		if (flips && store.held)
			store_release(&store, time);
		else if (flips)
			store_hold(&store);
		held_oldest = store.oldest->record->time;
	}
	store_for_each(kept, &store)
	{
		const struct frames *user = &kept->record->stack->task.user;

		assert_string_equal(user->at[0]->name, "main");
		assert_int_equal(strtoull(user->at[1]->name + 1, NULL, 10), kept->record->time / 3);
	}
	store_release(&store, 20000);
	store_drop_before(&store, 20000);
	assert_int_equal(store.bytes, 0);
	assert_int_equal(dict_len(&store.frames), 0);
	store_free(&store);
}

static struct task_event task(enum task_change change, u32 pid, u32 tid, u32 inner,
			      const char *comm)
{
	struct task_event event = { { 1, pid, tid }, "renamed", 1, inner, tid, change };

	snprintf(event.header.comm, COMM_SIZE, "%s", comm);
	return event;
}

TEST(going_back_over_events_names_the_earlier_owner_of_a_tid)
{
	const struct task_event events[] = { task(TASK_RENAMED, 7, 7, 7, "first"),
					     task(TASK_EXITED, 7, 7, 7, "renamed"),
					     task(TASK_FORKED, 5, 7, 7, "second"),
					     task(TASK_FORKED, 8, 8, 8, "late") };
	struct threads threads = {};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		threads_apply(&threads, &events[i]);
	assert_string_equal(threads_find(&threads, 7)->comm, "second");
	for (size_t i = ARRAY_SIZE(events); i--;)
		threads_undo(&threads, &events[i]);
	assert_string_equal(threads_find(&threads, 7)->comm, "first");
	assert_int_equal(threads_find(&threads, 7)->pid, 7);
	assert_null(threads_find(&threads, 8));
	threads_free(&threads);
}

TEST(a_mutex_is_held_only_by_a_live_thread_of_the_same_process_and_namespace)
{
	const struct task_event tasks[] = { task(TASK_LISTED, 100, 100, 1, "waiter"),
					    task(TASK_LISTED, 100, 101, 2, "holder"),
					    task(TASK_LISTED, 3, 3, 3, "stranger"),
					    task(TASK_EXITED, 100, 102, 4, "gone") };
	const u32 holders[] = { [2] = 101, [3] = 0, [4] = 0, [5] = 0 };
	struct threads threads = {};

	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		threads_apply(&threads, &tasks[i]);
	for (u32 id = 2; id < ARRAY_SIZE(holders); id++) {
		thread_set_wait(&threads, threads_find(&threads, 100),
				(union sched_facts){ .reason = WHY_MUTEX }, id);
		assert_int_equal(threads_find(&threads, 100)->holder, holders[id]);
	}
	threads_forget_exited(&threads, 2);
	assert_int_equal(dict_len(&threads.by_tid), 3);
	assert_int_equal(dict_len(&threads.aliases), 2);
	threads_free(&threads);
}
