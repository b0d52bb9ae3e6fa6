// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Bounds the memory of a long run, by forgetting the stacks, locations and files that have gone.
 *
 * BPF's maps hold ids that we cannot see, so nothing can count a stack's users. Instead there are
 * two stores. When the current one has grown it is retired, and the one retired before is freed;
 * a stack that is used in between moves to the new store. Then what the remaining stacks point to
 * is marked, and the other locations, modules and processes are freed.
 */
#include "common/stacks/stack_tracer.h"

#include <bpf/bpf.h>

#include "common/base/clock.h"

/* Past either, the store is retired at the next report. */
#define RETIRE_AFTER_BYTES (32 << 20)
#define RETIRE_SMALL_AFTER_BYTES (4 << 20)
#define RETIRE_AFTER_FILES 512
#define POLL_EXITS_NS (200 * NS_PER_MS)

/* BPF marks a process by its start, to wake us only for its first generated code. */
static void unmark(void *context, struct process_id process)
{
	const struct stack_tracer *tracer = context;

	bpf_map_delete_elem(tracer->sent_fd, &process.started);
}

void stack_tracer_follow_exits(struct stack_tracer *tracer)
{
	bool process_exited, vm_gone;

	if (monotonic_ns() - tracer->exits_polled_at < POLL_EXITS_NS)
		return;
	tracer->exits_polled_at = monotonic_ns();
	process_exited = processes_poll(&tracer->processes);
	vm_gone = vms_poll(&tracer->vms);
	if (process_exited || vm_gone)
		stack_tracer_drain(tracer);
	vms_close_gone(&tracer->vms);
	if (process_exited)
		processes_close_exited(&tracer->processes, &tracer->symbolizer, unmark, tracer);
}

void stack_store_free(struct stack_store *store)
{
	dict_free(&store->stacks);
	dict_free(&store->by_id);
	store->bytes = 0;
}

static bool store_holds(const struct stack_store *store, u64 address)
{
	const void *stack = (const void *)address;

	return stack && dict_get(&store->stacks, dict_key(stack), dict_key_size(stack)) == stack;
}

/* The next report's totals have begun to arrive, and point to their stacks. */
static bool has_totals_in(const struct stack_tracer *tracer, const struct stack_store *store)
{
	const void *total;

	for (size_t i = 0; i < 2 * STACK_JOBS_MAX; i++) {
		dict_for_each(total, &tracer->jobs[i / 2].totals[i % 2]) {
			const struct stack_key *key = dict_key(total);

			if (store_holds(store, key->task.user) ||
			    store_holds(store, key->task.kernel) ||
			    store_holds(store, key->waker.user) ||
			    store_holds(store, key->waker.kernel))
				return true;
		}
	}
	return false;
}

static size_t count_files(const struct stack_tracer *tracer)
{
	return dict_len(&tracer->symbolizer.modules.by_identity) +
	       dict_len(&tracer->processes.by_id);
}

static bool is_due(const struct stack_tracer *tracer)
{
	return kernel_avoids("large-store") ||
	       tracer->store.bytes >=
		       (tracer->is_small ? RETIRE_SMALL_AFTER_BYTES : RETIRE_AFTER_BYTES) ||
	       count_files(tracer) >= tracer->files_at_trim + RETIRE_AFTER_FILES;
}

static void forget_unused(struct stack_tracer *tracer)
{
	const struct known_stack *stack;
	struct dict used = {};

	dict_for_each(stack, &tracer->retired.stacks)
		for (size_t i = 0; i < stack->len; i++)
			dict_add_address(&used, stack->locations[i]);
	stack_files_add_modules(&tracer->files, &used);
	stack_copies_add_modules(tracer, &used);
	vms_forget_locations(&tracer->vms);
	symbolizer_keep_only(&tracer->symbolizer, &used);
	processes_keep_only(&tracer->processes, &used);
	dict_free(&used);
	tracer->files_at_trim = count_files(tracer);
}

/*
 * Once BPF forgets what it has sent, it sends each stack again. Totals and tasks that hold an
 * older id find it in the retired store, and that brings it into the new one. What nothing has
 * asked for since the last time goes, and is counted as lost if it is wanted after all.
 */
void stack_tracer_trim(struct stack_tracer *tracer)
{
	void *known;

	if (tracer->keeps_all || !is_due(tracer) || has_totals_in(tracer, &tracer->retired))
		return;
	dict_for_each(known, &tracer->store.by_id)
		bpf_map_delete_elem(tracer->sent_fd, dict_key(known));
	stack_store_free(&tracer->retired);
	tracer->retired = tracer->store;
	tracer->store = (struct stack_store){};
	forget_unused(tracer);
}
