// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The stack store. It learns what ids stand for from the ring buffer's records, and sums totals.
 *
 * BPF sends a stack once, and from then on only its id. Here the stack becomes a list of locations,
 * kept once however many ids lead to it, so that a copy and a stack that BPF unwound add up as one.
 * A total's ids are replaced by the addresses of those lists. Nothing is named until a report.
 * A copy's id is forgotten at its last use, and the others when the store is retired
 * (stack_trim.c).
 */
#include "common/stacks/stack_tracer.h"

#include "common/runtime/interpreter.h"

/* Past this, stacks lose their frames. */
#define STORE_BYTES_MAX (512 << 20)
#define STORE_BYTES_PER_ID 128
#define STORE_IDS_MAX (8 << 20)
#define RUNTIME_NAMES_MAX (512 << 10)
#define TOTALS_MAX (2 << 20)
#define TIMED_PER_REPORT_MAX (1 << 20)

/* tracer->locations has room for `end`, and then the locations. */
static void store_locations(struct stack_tracer *tracer, u64 id, enum stack_end end)
{
	struct stack_store *store = &tracer->store;
	location_vec *locations = &tracer->locations;
	struct known_stack *stack;

	locations->at[0] = (struct location *)(u64)end;
	stack = dict_get(&store->stacks, locations->at, locations->len * sizeof(void *));
	if (!stack && store->bytes > STORE_BYTES_MAX) {
		locations->at[0] = (struct location *)(u64)(end = END_NO_ROOM);
		locations->len = 1;
	}
	if (!stack) {
		stack = dict_put(&store->stacks, locations->at, locations->len * sizeof(void *),
				 sizeof(*stack));
		*stack = (struct known_stack){ (struct location *const *)dict_key(stack) + 1,
					       locations->len - 1, end };
		store->bytes += locations->len * sizeof(void *) + STORE_BYTES_PER_ID;
	}
	/* Past this, the stack's events count as lost. */
	if (dict_len(&store->by_id) < STORE_IDS_MAX)
		*(void **)dict_put(&store->by_id, &id, sizeof(id), sizeof(void *)) = stack;
}

static void begin_locations(struct stack_tracer *tracer)
{
	tracer->locations.len = 0;
	vec_push(&tracer->locations, NULL);
}

/*
 * Every chain of frame pointers ends somehow; only the root's own rule proves that it is complete.
 */
static enum stack_end judge_null_fp(const unwound_vec *native)
{
	const struct location *root = native->len ? vec_last(native)->location : NULL;

	if (root && root->frame.kind == FRAME_NATIVE) {
		enum rule_kind kind =
			unwind_table_rule(&root->module->table, root->frame.offset)->kind;

		if (kind == RULE_OUTERMOST || kind == RULE_NEW_STACK)
			return END_COMPLETE;
	}
	return END_NO_TABLE;
}

void stack_store_unwind(struct stack_tracer *tracer, u64 id, enum stack_end end)
{
	struct unwind *unwind = &tracer->unwind;

	if (end == END_NULL_FP)
		end = judge_null_fp(&unwind->native);
	if (unwind_is_full(unwind))
		end = END_DEPTH;
	end = interpreter_match_frames(unwind, end);
	if (unwind_met_unread_runtime(unwind) && end == END_COMPLETE)
		end = END_UNREAD_RUNTIME;
	if (end == END_COMPLETE && unwind_may_skip_frames(unwind))
		end = END_MAY_SKIP;
	begin_locations(tracer);
	unwind_interleave(&unwind->native, &unwind->interpreted, &tracer->locations);
	if (end == END_IN_EXEC || end == END_IN_EXIT)
		vec_push(&tracer->locations,
			 symbolizer_label(&tracer->symbolizer,
					  end == END_IN_EXEC ? "[exec]" : "[exit]"));
	store_locations(tracer, id, end);
}

static struct location *find_name(struct stack_tracer *tracer, u64 id)
{
	struct location **name = dict_get(&tracer->runtime_names, &id, sizeof(id));

	if (name)
		return *name;
	if (id && dict_len(&tracer->runtime_names) >= RUNTIME_NAMES_MAX)
		return symbolizer_label(&tracer->symbolizer, "[too many names]");
	return NULL;
}

void stack_begin_unwind(struct stack_tracer *tracer, const struct user_stack_record *record)
{
	const struct stack_config *config = &tracer->jobs[record_job(&record->head)].config;
	struct unwind *unwind = &tracer->unwind;

	unwind->process = (struct vm_key){ record->pid, record->started, record->execs };
	unwind->depth = config->depth;
	unwind->by_fp = config->mode == UNWIND_FP;
	unwind->native.len = unwind->interpreted.len = unwind->nr_kept = 0;
	unwind->has_other_code = unwind->in_doubt = false;
	unwind->has_list = record->nr_frames > record->nr_native;
	for (u32 i = record->nr_native; i < record->nr_frames; i++) {
		const struct raw_frame *frame = &record->frames[i];

		if (frame->offset == NAME_IN_DOUBT)
			unwind->in_doubt = true;
		else if (frame->offset != NAME_NO_FRAMES)
			vec_push(&unwind->interpreted,
				 (struct unwound_location){ find_name(tracer, frame->offset),
							    frame->sp });
	}
}

/* BPF, without a table, took the return to a signal trampoline for one that follows a call. */
static u64 offset_without_table(const struct module *module, const struct raw_frame *frame,
				bool is_leaf)
{
	return frame->offset +
	       (!is_leaf && unwind_table_rule(&module->table, frame->offset)->kind == RULE_SIGNAL);
}

static void add_user_stack(struct stack_tracer *tracer, const struct user_stack_record *record)
{
	stack_begin_unwind(tracer, record);
	for (u32 i = 0; i < record->nr_native; i++) {
		const struct raw_frame *frame = &record->frames[i];
		bool had_table = !tracer->unwind.by_fp &&
				 (record->end != END_TABLE_PENDING || i + 1 < record->nr_native);
		bool is_kept = i + 1 < record->nr_native && frame[1].file == FILE_VM_WORDS;
		struct module *module;
		u64 offset;

		/* This may be the first use of the file. */
		if (!had_table)
			stack_files_publish(&tracer->files, frame->file);
		module = stack_files_module(&tracer->files, frame->file);
		offset = module && !had_table ? offset_without_table(module, frame, !i)
					      : frame->offset;
		unwind_add_frame(&tracer->unwind, module, offset, frame->sp,
				 is_kept ? (const u64[]){ frame[1].offset, frame[1].sp } : NULL);
		i += is_kept;
	}
	stack_store_unwind(tracer, record->head.id, record->end);
}

static void add_kernel_stack(struct stack_tracer *tracer, const struct kernel_stack_record *record,
			     size_t size)
{
	size_t count = (size - sizeof(record->head)) / sizeof(u64);

	begin_locations(tracer);
	/*
	 * A return address can lie just past its function. The leaf is none, and nor is the frame
	 * that was interrupted, which is put right once names tell which that is.
	 */
	for (size_t i = count; i--;)
		vec_push(&tracer->locations,
			 symbolizer_kernel(&tracer->symbolizer, record->addresses[i] - (i > 0)));
	store_locations(tracer, record->head.id,
			count >= tracer->kernel_depth ? END_DEPTH : END_COMPLETE);
}

/* So that it outlives the retired store. */
static void renew(struct stack_tracer *tracer, u64 id)
{
	struct known_stack **old = dict_get(&tracer->retired.by_id, &id, sizeof(id));

	if (!old)
		return;
	begin_locations(tracer);
	for (size_t i = 0; i < (*old)->len; i++)
		vec_push(&tracer->locations, (*old)->locations[i]);
	store_locations(tracer, id, (*old)->end);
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
		/* A stack is sent before what refers to it, but through another ring buffer. */
		stack_tracer_drain(tracer);
		known &= resolve(tracer, ids[i], is_last_use);
	}
	return known;
}

struct stack_total *stack_totals_add(struct stack_tracer *tracer, const struct stack_key *by_id,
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
		return NULL;
	if (!known || (dict_len(totals) >= TOTALS_MAX && !dict_get(totals, &key, sizeof(key)))) {
		tracer->lost_by[known ? LOSS_MAP_FULL : LOSS_UNMATCHED] += total->count;
		return NULL;
	}
	sum = dict_put(totals, &key, sizeof(key), sizeof(*sum));
	sum->value += total->value;
	sum->count += total->count;
	return sum;
}

static void add_timed(struct stack_tracer *tracer, const struct total_record *record)
{
	struct stack_job *job = &tracer->jobs[record->key.job];
	typeof(*job->timed) *timed = &job->timed[record->key.generation];
	struct stack_total *sum = stack_totals_add(tracer, &record->key, &record->total);

	/* A stream is emptied several times a second. */
	if (sum && (job->config.timing == TIMING_STREAM || timed->len < TIMED_PER_REPORT_MAX))
		vec_push(timed, (struct timed_value){ sum, record->time, record->total.value,
						      record->cpu });
}

void stack_tracer_consume(void *context, const void *record, size_t size)
{
	struct stack_tracer *tracer = context;
	const struct record_head *head = record;
	const struct name_record *name = record;
	const struct total_record *total = record;

	switch (head->type) {
	case SENT_FILE:
		stack_files_add(&tracer->files, record);
		break;
	case SENT_NAME:
		if (dict_len(&tracer->runtime_names) >= RUNTIME_NAMES_MAX)
			break;
		*(void **)dict_put(&tracer->runtime_names, &head->id, sizeof(head->id),
				   sizeof(void *)) =
			runtimes[name->runtime]->locate(&tracer->symbolizer, &name->name);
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
	case SENT_TIMED:
		add_timed(tracer, total);
		break;
	default:
		stack_copy_consume(tracer, head);
	}
}
