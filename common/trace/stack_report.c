// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Names a generation's stacks, and says how many were whole. */
#include "common/trace/stack_tracer.h"

#include <stdio.h>

#include "common/sys/softirq.h"
#include "common/trace/generation.h"

static const struct {
	const char *key, *explanation;
} endings[STACK_ENDS] = {
	[END_COMPLETE] = { "complete" },
	[END_DEPTH] = { "depth", "were cut at --max-depth" },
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
	[END_IN_EXEC] = { "exec", "in exec" },
	[END_IN_EXIT] = { "exit", "in exit" },
};

/* The frames of one side of a record. */
struct side {
	struct task_stack task;
	char name[COMM_SIZE + 16], interrupt[COMM_SIZE + 16];
	VEC(const struct frame *) kernel;
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && !after_prefix(name, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool is_our_hook(const char *name)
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

static bool enters_interrupt(const char *name)
{
	static const char *const prefixes[] = {
		"asm_sysvec_",	   "asm_common_interrupt", "el0t_64_irq", "el1h_64_irq",
		"handle_softirqs", "__do_softirq",	   NULL
	};

	return starts_with_any(name, prefixes);
}

/*
 * Leaves out the tracing hook at the leaf, and of an interrupt's stack,
 * the task that it cut into.
 */
static void name_kernel_stack(struct stack_tracer *tracer, const struct known_stack *stack,
			      bool sampled, struct side *side)
{
	size_t first = 0, end = stack->len;

	for (size_t i = 0; i < stack->len; i++)
		symbolizer_name(&tracer->symbolizer, stack->sites[i], 0);
	while (!sampled && end && is_our_hook(stack->sites[end - 1]->frame.name))
		end--;
	for (size_t i = 0; side->task.interrupt && i < end; i++)
		if (enters_interrupt(stack->sites[i]->frame.name))
			first = i;
	if (stack->end != END_COMPLETE && !first)
		vec_push(&side->kernel,
			 &symbolizer_label(&tracer->symbolizer, "[truncated]")->frame);
	for (size_t i = first; i < end; i++) {
		const struct site *site = stack->sites[i];

		/* With no names to tell them apart, one frame says as much as many. */
		if (!tracer->symbolizer.kernel.hidden || i == first)
			vec_push(&side->kernel, &site->frame);
	}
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

static void name_side(struct stack_tracer *tracer, const struct stack_key *key, bool is_waker,
		      u64 count, struct side *side)
{
	const struct stack_owner *owner = is_waker ? &key->waker : &key->task;
	const struct known_stack *user = (const void *)owner->user,
				 *kernel = (const void *)owner->kernel;

	side->kernel.len = 0;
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
	if (!user)
		return;
	for (size_t i = 0; i < user->len; i++)
		symbolizer_name(&tracer->symbolizer, user->sites[i], count);
	side->task.user = (struct frames){ (const struct frame *const *)user->sites, user->len };
	side->task.cut_by = user->end == END_COMPLETE ? NULL : endings[user->end].key;
	tracer->jobs[key->job].ends[user->end] += count;
}

void stack_tracer_name(struct stack_tracer *tracer, const struct probe *probe,
		       const struct stack_owner *owner, struct stack_total total,
		       void (*emit)(void *context, const struct stack *stack), void *context)
{
	struct stack_key key = { .job = probe->runtime.job,
				 .activity = TASK_AT_HOOK,
				 .task = *owner };
	struct side side = {};

	name_side(tracer, &key, false, total.count, &side);
	emit(context, &(struct stack){ .task = side.task, .value = total.value });
	vec_free(&side.kernel);
}

static void take_total(void *tracer, const void *key, const void *total)
{
	stack_totals_add(tracer, key, total);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct stack_total *a = *(void *const *)left, *b = *(void *const *)right;

	return a->value != b->value ? COMPARE(b->value, a->value)
				    : COMPARE(dict_index(a), dict_index(b));
}

int stack_tracer_report(struct stack_tracer *tracer, const struct probe *probe, u32 generation,
			bool with_wakers, void (*emit)(void *context, const struct stack *stack),
			void *context)
{
	static const char *const states[] = { NULL,	   "sleep",   "io", "preempted",
					      "throttled", "running", NULL };
	struct dict *totals = &tracer->jobs[probe->runtime.job].totals[generation];
	int err = generation_take(probe, "stack_totals", generation, take_total, tracer);
	void **sorted = dict_sorted(totals, heaviest_first);
	struct side task = {}, waker = {};

	symbolizer_next_round(&tracer->symbolizer);

	for (size_t i = 0; i < dict_len(totals); i++) {
		const struct stack_total *total = sorted[i];
		const struct stack_key *key = dict_key(total);

		name_side(tracer, key, false, total->count, &task);
		if (with_wakers)
			name_side(tracer, key, true, total->count, &waker);
		emit(context, &(struct stack){ .task = task.task,
					       .waker = with_wakers ? &waker.task : NULL,
					       .state = states[key->activity],
					       .ongoing = key->ongoing,
					       .value = total->value });
	}
	vec_free(&task.kernel);
	vec_free(&waker.kernel);
	free(sorted);
	dict_free(totals);
	return err;
}

static void add_tally(struct summary *summary, const char *name, u64 count)
{
	vec_for_each(tally, &summary->stacks) {
		if (tally->name == name) {
			tally->count += count;
			return;
		}
	}
	vec_push(&summary->stacks, (struct tally){ name, count });
}

char *stack_tracer_completeness(const struct stack_tracer *tracer, const struct probe *probe,
				struct summary *summary)
{
	const u64 *ends = tracer->jobs[probe->runtime.job].ends;
	u64 without = ends[END_IN_EXEC] + ends[END_IN_EXIT], all = 0;
	struct buf text = {};

	for (int end = 0; end < STACK_ENDS; end++) {
		all += ends[end];
		if (ends[end] || end == END_COMPLETE)
			add_tally(summary, endings[end].key, ends[end]);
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
