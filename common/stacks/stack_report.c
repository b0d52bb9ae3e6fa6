// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Names a generation's stacks, and says how many were complete. */
#include "common/stacks/stack_tracer.h"

#include <stdio.h>

#include "common/loader/generation.h"
#include "common/sys/softirq.h"

static const struct {
	const char *key, *explanation;
} endings[STACK_ENDS] = {
	[END_COMPLETE] = { "complete" },
	[END_DEPTH] = { "depth", "were truncated at --max-depth" },
	[END_NO_TABLE] = { "no_unwind_info",
			   "stopped in code with no usable unwind table or frame pointer" },
	[END_UNSUPPORTED] = { "unsupported_rule",
			      "stopped at an unwind rule that we cannot follow" },
	[END_UNREADABLE] = { "unreadable",
			     "had stack memory that was paged out, locked or not ours to read" },
	[END_BAD_ADDRESS] = { "bad_address", "led to an address that is not code" },
	[END_NOT_COPIED] = { "not_copied",
			     "went beyond the copied stack (a larger --max-depth copies more)" },
	[END_COMPAT] = { "32_bit", "were of 32-bit code, which has only its leaf" },
	[END_WOKE] = { "woke", "changed while they were read" },
	[END_NO_ROOM] = { "no_room", "came after 512 MiB of others" },
	[END_TABLE_PENDING] = { "table_not_loaded",
				"came in a burst before their file's table was loaded (a larger --buffer-size holds more)" },
	[END_MAY_SKIP] = { "no_frame_pointer",
			   "may lack frames, having passed through generated code that need keep no frame pointer" },
	[END_UNREAD_RUNTIME] = { "runtime_not_read",
				 "lack the frames of a language's runtime that could not be read" },
	[END_IN_EXEC] = { "exec", "in exec" },
	[END_IN_EXIT] = { "exit", "in exit" },
};

/* The frames of one side of a record. */
struct side {
	struct task_stack task;
	char name[COMM_SIZE + 16], interrupt[COMM_SIZE + 16];
	frame_vec user, kernel;
};

static void side_free(struct side *side)
{
	vec_free(&side->user);
	vec_free(&side->kernel);
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && !after_prefix(name, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool is_our_program(const char *name)
{
	static const char *const prefixes[] = {
		"bpf_prog_",
		"bpf_trace_run",
		"__bpf_trace_",
		"__traceiter_",
		"bpf_get_stack",
		"__bpf_get_stack",
		"trace_call_bpf",
		"kprobe_",
		"opt_pre_handler",
		"optimized_callback",
		"bpf_trampoline_",
		"ftrace_trampoline",
		"ftrace_regs_call",
		"ftrace_call",
		"arch_ftrace_ops_list_func",
		"fprobe_",
		"perf_trace_",
		"perf_call_bpf_",
		"perf_syscall_",
		"call_break_hook",
		"brk_handler",
		NULL,
	};

	return starts_with_any(name, prefixes);
}

/* Our trampoline loses its name soon after it is detached, which may be before the report. */
static bool is_tracing(const struct stack_tracer *tracer, const struct location *leaf)
{
	return leaf->named ? is_our_program(leaf->frame.name) : !tracer->symbolizer.kernel.hidden;
}

static bool enters_interrupt(const char *name)
{
	static const char *const prefixes[] = {
		"asm_sysvec_",	   "asm_common_interrupt", "el0t_64_irq", "el1h_64_irq",
		"handle_softirqs", "__do_softirq",	   NULL
	};

	return starts_with_any(name, prefixes);
}

/* The kernel's entry code, whose caller is wherever the interrupt or exception arrived. */
static bool enters_kernel(const char *name)
{
	static const char *const prefixes[] = { "asm_sysvec_",
						"asm_common_interrupt",
						"asm_spurious_interrupt",
						"asm_exc_",
						"asm_fred_entrypoint_kernel",
						"end_repeat_nmi",
						"nmi_restore",
						"el1h_64_",
						NULL };

	return starts_with_any(name, prefixes) || streq(name, "el1_irq") || streq(name, "el1_sync");
}

static const struct frame *kernel_frame(struct symbolizer *symbolizer,
					const struct known_stack *stack, size_t index)
{
	struct location *location = stack->locations[index];

	/* No call returns to a function's first byte, before which is its padding. */
	if (index + 1 < stack->len && (enters_kernel(stack->locations[index + 1]->frame.name) ||
				       after_prefix(location->frame.name, "__pfx_"))) {
		location = symbolizer_kernel(symbolizer, location->frame.offset + 1);
		symbolizer_name(symbolizer, location, 0);
	}
	return &location->frame;
}

/*
 * Leaves out the frames of the tracing itself at the leaf, and of an interrupt's stack, the task
 * that it interrupted.
 */
static void name_kernel_stack(struct stack_tracer *tracer, const struct known_stack *stack,
			      bool sampled, struct side *side)
{
	size_t first = 0, end = stack->len;

	for (size_t i = 0; i < stack->len; i++)
		symbolizer_name(&tracer->symbolizer, stack->locations[i], 0);
	while (!sampled && end && is_tracing(tracer, stack->locations[end - 1]))
		end--;
	for (size_t i = 0; side->task.interrupt && i < end; i++)
		if (enters_interrupt(stack->locations[i]->frame.name))
			first = i;
	if (stack->end != END_COMPLETE && !first)
		vec_push(&side->kernel,
			 &symbolizer_label(&tracer->symbolizer, "[truncated]")->frame);
	/* With no names to tell them apart, one frame says as much as many. */
	for (size_t i = first; i < end && (!tracer->symbolizer.kernel.hidden || i == first); i++)
		vec_push(&side->kernel, kernel_frame(&tracer->symbolizer, stack, i));
	side->task.kernel = (struct frames){ side->kernel.at, side->kernel.len };
}

static void name_interrupt(const struct stack_owner *owner, enum interrupt_kind kind,
			   struct side *side)
{
	if (kind == BY_DEVICE)
		snprintf(side->interrupt, sizeof(side->interrupt), "irq:%.*s", COMM_SIZE,
			 owner->comm);
	else if (kind == BY_SOFTIRQ)
		snprintf(side->interrupt, sizeof(side->interrupt), "softirq:%s",
			 softirq_name(owner->tid));
	else
		snprintf(side->interrupt, sizeof(side->interrupt),
			 kind == BY_TIMER ? "irq:timer" : "irq:ipi");
	snprintf(side->name, sizeof(side->name), "[%.24s]", side->interrupt);
	side->task = (struct task_stack){ .comm = side->name, .interrupt = side->interrupt };
}

/* Naming all of a report's stacks before any is written asks about their inlines in one batch. */
static void name_user_stack(struct stack_tracer *tracer, const struct stack_owner *owner, u64 count)
{
	const struct known_stack *user = (const void *)owner->user;
	struct symbolizer *symbolizer = &tracer->symbolizer;
	bool is_unread;

	if (!user)
		return;
	is_unread = user->end == END_UNREAD_RUNTIME;
	for (size_t i = 0; i < user->len; i++) {
		struct location *location = user->locations[i];

		symbolizer_name(symbolizer, location, count);
		is_unread |= location->frame.kind == FRAME_JIT && !location->named &&
			     location->generated->runtime_remedy;
	}
	symbolizer->user_stacks += count;
	symbolizer->unread_stacks += is_unread ? count : 0;
}

/* A thread of Go's that has no goroutine to run. */
static bool is_in_go_scheduler(const struct known_stack *stack)
{
	for (size_t i = 0; i < stack->len; i++)
		if (streq(stack->locations[i]->frame.name, "runtime.schedule"))
			return true;
	return false;
}

/* Only its names tell that a runtime which needs a perf map has written none. */
static enum stack_end named_end(const struct known_stack *stack)
{
	bool lacks_names = false;

	for (size_t i = 0;
	     i < stack->len && (stack->end == END_COMPLETE || stack->end == END_MAY_SKIP); i++) {
		const struct location *location = stack->locations[i];

		if (location->frame.kind != FRAME_JIT)
			continue;
		if (location->named)
			return stack->end;
		lacks_names |= location->generated->is_unread;
	}
	return lacks_names ? END_UNREAD_RUNTIME : stack->end;
}

/* Its user stack has been named. */
static void name_side(struct stack_tracer *tracer, const struct stack_key *key, bool is_waker,
		      u64 count, struct side *side)
{
	const struct stack_owner *owner = is_waker ? &key->waker : &key->task;
	const struct known_stack *user = (const void *)owner->user,
				 *kernel = (const void *)owner->kernel;
	enum stack_end end;

	side->user.len = side->kernel.len = 0;
	side->task = (struct task_stack){ owner->pid, owner->tid, side->name };
	if (is_waker && key->woken_by == BY_UNKNOWN)
		side->task.comm = "[no waker]";
	else if (is_waker && key->woken_by != BY_TASK)
		name_interrupt(owner, key->woken_by, side);
	else
		snprintf(side->name, sizeof(side->name), "%.*s", COMM_SIZE, owner->comm);
	if (kernel)
		name_kernel_stack(tracer, kernel,
				  key->activity == TASK_UNTOLD || key->activity == TASK_ON_CPU,
				  side);
	tracer->jobs[key->job].lacked_kernel_stack |= !side->kernel.len;
	/* The sleep was too short to be sampled, but the wait for a CPU after it was not. */
	if (is_waker && key->woken_by != BY_UNKNOWN && !kernel &&
	    tracer->jobs[key->job].config.kernel)
		side->task.cut_by = "not_sampled";
	if (!user)
		return;
	for (size_t i = 0; i < user->len; i++) {
		/* What is inlined into an interpreter would pass for the caller of what it runs. */
		if (i + 1 < user->len && !user->locations[i]->is_of_vm &&
		    frame_formats[user->locations[i + 1]->frame.kind].is_interpreted)
			vec_push(&side->user, &user->locations[i]->frame);
		else
			location_add_frames(user->locations[i], &side->user);
	}
	if (!is_waker && key->activity == TASK_SLEEP && is_in_go_scheduler(user))
		tracer->symbolizer.saw_idle_go = true;
	side->task.user = (struct frames){ side->user.at, side->user.len };
	end = named_end(user);
	side->task.cut_by = end == END_COMPLETE ? NULL : endings[end].key;
	tracer->jobs[key->job].ends[end] += count;
}

void stack_tracer_name(struct stack_tracer *tracer, const struct object *object,
		       const struct stack_owner *owner, struct stack_total total,
		       void (*emit)(void *context, const struct stack *stack), void *context)
{
	struct stack_key key = { .job = object->load_config.job,
				 .activity = TASK_AT_PROBE,
				 .task = *owner };
	struct side side = {};

	name_user_stack(tracer, owner, total.count);
	symbolizer_add_inlines(&tracer->symbolizer, true);
	name_side(tracer, &key, false, total.count, &side);
	emit(context, &(struct stack){ .task = side.task, .value = total.value });
	side_free(&side);
}

static void take_total(void *tracer, const void *key, const void *total)
{
	stack_totals_add(tracer, key, total);
}

static int largest_first(const void *left, const void *right)
{
	const struct stack_total *a = *(void *const *)left, *b = *(void *const *)right;

	return a->value != b->value ? COMPARE(b->value, a->value)
				    : COMPARE(dict_index(a), dict_index(b));
}

struct report {
	struct stack_tracer *tracer;
	bool with_wakers;
	void (*emit)(void *context, const struct record *record);
	void *context;
	struct side task, waker;
};

static void emit_stack(struct report *report, const struct stack_key *key, struct stack_total total,
		       u64 time, u32 cpu)
{
	static const char *const states[] = { NULL,	   "sleep",   "io", "preempted",
					      "throttled", "running", NULL };
	struct stack stack = { .state = states[key->activity],
			       .ongoing = key->ongoing,
			       .cpu = cpu,
			       .value = total.value,
			       .events = total.count };

	name_side(report->tracer, key, false, total.count, &report->task);
	stack.task = report->task.task;
	if (report->with_wakers) {
		name_side(report->tracer, key, true, total.count, &report->waker);
		stack.waker = &report->waker.task;
	}
	report->emit(report->context, &(struct record){ .stack = &stack, .time = time });
}

int stack_tracer_report(struct stack_tracer *tracer, const struct object *object, u32 generation,
			bool with_wakers, void (*emit)(void *context, const struct record *record),
			void *context)
{
	struct stack_job *job = &tracer->jobs[object->load_config.job];
	struct dict *totals = &job->totals[generation];
	int err =
		job->config.timing == TIMING_STREAM
			? 0
			: generation_take(object, MAP_stack_totals, generation, take_total, tracer);
	void **sorted = dict_sorted(totals, largest_first);
	struct report report = { tracer, with_wakers, emit, context };

	symbolizer_next_round(&tracer->symbolizer);
	for (size_t i = 0; i < dict_len(totals); i++) {
		const struct stack_total *total = sorted[i];
		const struct stack_key *key = dict_key(total);

		name_user_stack(tracer, &key->task, total->count);
		if (with_wakers)
			name_user_stack(tracer, &key->waker, total->count);
	}
	symbolizer_add_inlines(&tracer->symbolizer, true);
	vec_for_each(timed, &job->timed[generation]) {
		emit_stack(&report, dict_key(timed->total), (struct stack_total){ timed->value, 1 },
			   timed->time, timed->cpu);
		timed->total->value -= timed->value;
		timed->total->count--;
	}
	for (size_t i = 0; i < dict_len(totals); i++) {
		const struct stack_total *total = sorted[i];

		if (!total->value)
			continue;
		emit_stack(&report, dict_key(total), *total, 0, 0);
		job->untimed += job->config.timing ? total->count : 0;
	}
	side_free(&report.task);
	side_free(&report.waker);
	free(sorted);
	dict_free(totals);
	vec_free(&job->timed[generation]);
	return err;
}

static void add_named_count(struct summary *summary, const char *name, u64 count)
{
	vec_for_each(entry, &summary->stacks) {
		if (entry->name == name) {
			entry->count += count;
			return;
		}
	}
	vec_push(&summary->stacks, (struct named_count){ name, count });
}

char *stack_tracer_completeness(const struct stack_tracer *tracer, const struct object *object,
				struct summary *summary)
{
	const u64 *ends = tracer->jobs[object->load_config.job].ends;
	u64 without = ends[END_IN_EXEC] + ends[END_IN_EXIT], all = 0;
	struct buf text = {};

	for (int end = 0; end < STACK_ENDS; end++) {
		all += ends[end];
		if (ends[end] || end == END_COMPLETE)
			add_named_count(summary, endings[end].key, ends[end]);
	}
	all -= without;
	if (!all)
		return NULL;
	/* Rounded down, so that 100% means all. */
	buf_printf(&text, "%.1f%% of %llu user stack%s complete",
		   (double)(u64)(1000 * ends[END_COMPLETE] / all) / 10, all,
		   all == 1 ? " is" : "s are");
	for (int end = END_COMPLETE + 1; end < END_IN_EXEC; end++)
		if (ends[end])
			buf_printf(&text, "; %llu %s", ends[end], endings[end].explanation);
	if (without)
		buf_printf(&text, "; %llu more were taken in exec or exit, where there is none",
			   without);
	return buf_str(&text);
}
