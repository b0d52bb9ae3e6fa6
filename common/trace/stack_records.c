// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Learns what ids stand for from the ring's records, and sums totals by stack. */
#include "common/trace/stack_tracer.h"

/* Past this, stacks lose their frames. */
#define STORE_BYTES_MAX (512 << 20)
#define STORE_BYTES_PER_ID 128
#define TOTALS_MAX (2 << 20)

/* tracer->sites holds a place for `end`, and then the sites. */
static void store_sites(struct stack_tracer *tracer, u64 id, enum stack_end end)
{
	struct stack_store *store = &tracer->store;
	site_vec *sites = &tracer->sites;
	struct known_stack *stack;

	sites->at[0] = (struct site *)(u64)end;
	stack = dict_get(&store->stacks, sites->at, sites->len * sizeof(void *));
	if (!stack && store->bytes > STORE_BYTES_MAX) {
		sites->at[0] = (struct site *)(u64)(end = END_NO_ROOM);
		sites->len = 1;
	}
	if (!stack) {
		stack = dict_put(&store->stacks, sites->at, sites->len * sizeof(void *),
				 sizeof(*stack));
		*stack = (struct known_stack){ (struct site *const *)dict_key(stack) + 1,
					       sites->len - 1, end };
		store->bytes += sites->len * sizeof(void *) + STORE_BYTES_PER_ID;
	}
	*(void **)dict_put(&store->by_id, &id, sizeof(id), sizeof(void *)) = stack;
}

static void begin_sites(struct stack_tracer *tracer)
{
	tracer->sites.len = 0;
	vec_push(&tracer->sites, NULL);
}

/* Every chain of frame pointers ends somehow; only the root's own rule proves that it is whole. */
static enum stack_end judge_null_fp(const placed_vec *native)
{
	const struct site *root = native->len ? vec_last(native)->site : NULL;

	if (root && root->frame.kind == FRAME_NATIVE) {
		enum rule_kind kind =
			unwind_table_rule(&root->module->table, root->frame.offset)->kind;

		if (kind == RULE_OUTERMOST || kind == RULE_NEW_STACK)
			return END_COMPLETE;
	}
	return END_NO_TABLE;
}

void stack_store_walk(struct stack_tracer *tracer, u64 id, enum stack_end end)
{
	struct walk *walk = &tracer->walk;

	begin_sites(tracer);
	interleave(&walk->native, &walk->python, &tracer->sites);
	if (end == END_NULL_FP)
		end = judge_null_fp(&walk->native);
	if (walk->native.len + walk->python.len >= (size_t)FRAMES_PER_DEPTH * walk->depth)
		end = END_DEPTH;
	if (end == END_IN_EXEC || end == END_IN_EXIT)
		vec_push(&tracer->sites,
			 symbolizer_label(&tracer->symbolizer,
					  end == END_IN_EXEC ? "[exec]" : "[exit]"));
	store_sites(tracer, id, end);
}

void stack_begin_walk(struct stack_tracer *tracer, const struct user_stack_record *record)
{
	const struct stack_config *config = &tracer->jobs[record_job(&record->head)].config;
	struct walk *walk = &tracer->walk;

	walk->pid = record->pid;
	walk->depth = config->depth;
	walk->by_fp = config->mode == UNWIND_FP;
	walk->native.len = walk->python.len = 0;
	for (u32 i = record->nr_native; i < record->nr_frames; i++) {
		const struct raw_frame *frame = &record->frames[i];
		struct site **name =
			dict_get(&tracer->python_names, &frame->offset, sizeof(frame->offset));

		vec_push(&walk->python, (struct placed_site){ name ? *name : NULL, frame->sp });
	}
}

static void add_user_stack(struct stack_tracer *tracer, const struct user_stack_record *record)
{
	struct symbolizer *symbolizer = &tracer->symbolizer;

	stack_begin_walk(tracer, record);
	for (u32 i = 0; i < record->nr_native; i++) {
		const struct raw_frame *frame = &record->frames[i];
		struct module *module;

		/* By frame pointer, BPF waits for no file, so this may be the first use of one. */
		if (tracer->walk.by_fp)
			stack_files_publish(&tracer->files, frame->file);
		module = stack_files_module(&tracer->files, frame->file);
		vec_push(&tracer->walk.native,
			 (struct placed_site){
				 module ? symbolizer_native(symbolizer, module, frame->offset)
					: symbolizer_jit(symbolizer, record->pid, frame->offset),
				 frame->sp });
	}
	stack_store_walk(tracer, record->head.id, record->end);
}

static void add_kernel_stack(struct stack_tracer *tracer, const struct kernel_stack_record *record,
			     size_t size)
{
	size_t count = (size - sizeof(record->head)) / sizeof(u64);

	begin_sites(tracer);
	/* All but the leaf are return addresses, which can lie just past their function. */
	for (size_t i = count; i--;)
		vec_push(&tracer->sites,
			 symbolizer_kernel(&tracer->symbolizer, record->addresses[i] - (i > 0)));
	store_sites(tracer, record->head.id,
		    count >= tracer->kernel_depth ? END_DEPTH : END_COMPLETE);
}

/* So that it outlives the retired store. */
static void renew(struct stack_tracer *tracer, u64 id)
{
	struct known_stack **old = dict_get(&tracer->retired.by_id, &id, sizeof(id));

	if (!old)
		return;
	begin_sites(tracer);
	for (size_t i = 0; i < (*old)->len; i++)
		vec_push(&tracer->sites, (*old)->sites[i]);
	store_sites(tracer, id, (*old)->end);
	dict_remove(&tracer->retired.by_id, old);
}

/* Replaces an id by its stack's address. */
static bool resolve(struct stack_tracer *tracer, u64 *id, bool is_last_use)
{
	bool is_copy = *id & COPY_ID_BIT;
	void **stack;

	if (!*id)
		return true;
	renew(tracer, *id);
	stack = dict_get(&tracer->store.by_id, id, sizeof(*id));
	if (!stack)
		return false;
	*id = (u64)*stack;
	if (is_copy && is_last_use)
		dict_remove(&tracer->store.by_id, stack);
	return true;
}

bool stack_tracer_resolve(struct stack_tracer *tracer, struct stack_owner *owner, bool is_last_use)
{
	u64 *ids[] = { &owner->user, &owner->kernel };
	bool known = true;

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		if (resolve(tracer, ids[i], is_last_use))
			continue;
		/* A stack is sent before what refers to it, but through another ring. */
		stack_tracer_drain(tracer);
		known &= resolve(tracer, ids[i], is_last_use);
	}
	return known;
}

void stack_totals_add(struct stack_tracer *tracer, const struct stack_key *by_id,
		      const struct stack_total *total)
{
	struct dict *totals = &tracer->jobs[by_id->job].totals[by_id->generation];
	struct stack_key key = *by_id;
	u64 *ids[] = { &key.task.user, &key.task.kernel, &key.waker.user, &key.waker.kernel };
	struct stack_total *sum;
	bool known = true;

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		known &= resolve(tracer, ids[i], true);
	if (!total->value)
		return;
	if (!known || (dict_len(totals) >= TOTALS_MAX && !dict_get(totals, &key, sizeof(key)))) {
		tracer->lost_by[known ? LOSS_MAP_FULL : LOSS_UNMATCHED] += total->count;
		return;
	}
	sum = dict_put(totals, &key, sizeof(key), sizeof(*sum));
	sum->value += total->value;
	sum->count += total->count;
}

void stack_tracer_consume(void *context, const void *record, size_t size)
{
	struct stack_tracer *tracer = context;
	const struct record_head *head = record;
	const struct python_name_record *name = record;
	const struct total_record *total = record;

	switch (head->type) {
	case SENT_FILE:
		stack_files_add(&tracer->files, record);
		break;
	case SENT_PYTHON_NAME:
		*(void **)dict_put(&tracer->python_names, &head->id, sizeof(head->id),
				   sizeof(void *)) =
			symbolizer_python(&tracer->symbolizer, &name->name);
		break;
	case SENT_KERNEL_STACK:
		add_kernel_stack(tracer, record, size);
		break;
	case SENT_USER_STACK:
		add_user_stack(tracer, record);
		break;
	case SENT_TOTAL:
		stack_totals_add(tracer, &total->key, &total->total);
		break;
	default:
		stack_copy_consume(tracer, head);
	}
}
