// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Bounds the memory of a long run, by forgetting the stacks, places and files that have gone. */
#include "common/trace/stack_tracer.h"

#include <bpf/bpf.h>

/* Past either, the store is retired at the next report. */
#define RETIRE_AFTER_BYTES (32 << 20)
#define RETIRE_AFTER_FILES 512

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

static bool is_due(const struct stack_tracer *tracer)
{
	return kernel_avoids("large-store") || tracer->store.bytes >= RETIRE_AFTER_BYTES ||
	       dict_len(&tracer->symbolizer.modules.by_identity) >=
		       tracer->files_at_trim + RETIRE_AFTER_FILES;
}

static void forget_unused(struct stack_tracer *tracer)
{
	const struct known_stack *stack;
	struct dict used = {};

	dict_for_each(stack, &tracer->retired.stacks)
		for (size_t i = 0; i < stack->len; i++)
			dict_add_address(&used, stack->sites[i]);
	stack_files_add_modules(&tracer->files, &used);
	stack_copies_add_modules(tracer, &used);
	symbolizer_keep_only(&tracer->symbolizer, &used);
	dict_free(&used);
	tracer->files_at_trim = dict_len(&tracer->symbolizer.modules.by_identity);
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
