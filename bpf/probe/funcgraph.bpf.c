// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A root's entry opens a log for its thread, and each entry and return is added until the root
 * returns. Only then is it known whether the tree is wanted, so a small one that is not never
 * leaves the kernel; a large one goes out in chunks. The loader pairs the steps, as only hindsight
 * tells which returns were missed.
 */
#include "bpf/abi/funcgraph.h"
#include "bpf/lib/call_in_progress.h"
#include "bpf/probe/call_start.h"
#include "bpf/lib/event.h"
#include "bpf/lib/interrupt.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"
#include "bpf/lib/user_regs.h"

#define IN_INTERRUPT (1U << 31)

CONFIG(struct funcgraph_config);
MAP(logs, HASH, struct graph_key, struct graph_log, 4096);
MAP(root_results, ARRAY, u32, struct graph_result_type, 1);
TOTALS(struct funcgraph_totals)

static const struct graph_log empty_log;

/*
 * Interrupts have a stack of their own, except on x86-64 when they come in user mode. Unlike a
 * kprobe's context, our own frame is always on the stack.
 */
static __always_inline bool is_in_interrupt(const struct hit *hit)
{
	struct task_struct *task = current_task();
	u64 here = hit->form == FORM_WORDS ? hit->context : address_of(hit);

	return here < (u64)KREAD(task, stack) || here >= user_regs_address(task) ||
	       (config.enters_kernel && serving_interrupt());
}

static __always_inline void find_owner(struct graph_key *key, const struct hit *hit)
{
	u64 ids = bpf_get_current_pid_tgid();

	*key = (struct graph_key){ ids };
	if (hit->form == FORM_GO_REGISTERS)
		*key = (struct graph_key){ hit_word(hit, REGISTER_GOROUTINE), ids >> 32 << 32 };
	else if (hit->form < FORM_USER_REGISTERS && is_in_interrupt(hit))
		key->context = IN_INTERRUPT | bpf_get_smp_processor_id();
	else if (!ids) /* every CPU's idle task */
		key->context = 1 + bpf_get_smp_processor_id();
}

static __always_inline u64 frame_of(const struct hit *hit, bool on_return)
{
	struct call_key call;

	call_identify(&call, hit, on_return);
	/* That of Go is its distance from the top of the stack. */
	return hit->form == FORM_GO_REGISTERS ? -call.frame : call.frame;
}

static __always_inline bool send(struct graph_chunk *chunk)
{
	return ring_try_send(&events, chunk,
			     sizeof(*chunk) - sizeof(chunk->steps) +
				     at_most(chunk->nr_steps, GRAPH_CHUNK_STEPS) *
					     sizeof(*chunk->steps));
}

static __always_inline void add_step(struct graph_log *log, struct graph_step *step)
{
	struct graph_chunk *chunk = &log->chunk;

	if (chunk->nr_steps >= GRAPH_CHUNK_STEPS) {
		log->has_gap = log->has_gap || !send(chunk);
		chunk->sequence++;
		chunk->nr_steps = 0;
	}
	step->time = bpf_ktime_get_ns();
	step->off_cpu_ns = log->off_cpu_ns;
	chunk->steps[at_most(chunk->nr_steps, GRAPH_CHUNK_STEPS - 1)] = *step;
	chunk->nr_steps++;
}

/* A tree with a gap is lost whole. */
static __always_inline void close_log(struct graph_log *log, const struct graph_key *key,
				      bool is_wanted)
{
	struct graph_chunk *chunk = &log->chunk;

	chunk->ending = GRAPH_ENDED;
	/* The kernel skipped the tracepoint when the thread came back. */
	if (log->off_cpu_since)
		chunk->off_cpu_is_unknown = true;
	if (!is_wanted || log->has_gap || !send(chunk)) {
		if (is_wanted)
			lose_many(LOSS_RING_FULL, chunk->calls);
		chunk->ending = GRAPH_UNWANTED;
		chunk->nr_steps = 0;
		if (chunk->sequence)
			send(chunk);
	}
	bpf_map_delete_elem(&logs, key);
}

/* A root that was not seen to return has no time or result to filter by. */
static __always_inline void abandon(struct graph_log *log, const struct graph_key *key)
{
	bool filters = config.min_ns || config.only_failed;

	if (filters)
		lose(LOSS_UNMATCHED);
	close_log(log, key, !filters);
}

/* Tells a root's next call from its recursion, and from a jump to another root. */
static __always_inline bool root_has_left(const struct graph_step *root,
					  const struct graph_step *entry, const struct hit *hit)
{
	u64 word = 0;

	if (entry->frame == root->frame)
		return entry->id == root->id || entry->return_address != root->return_address;
	if (entry->frame > root->frame)
		return true;
	if (!RETURN_ADDRESS_SIZE || hit->form != FORM_USER_REGISTERS)
		return false;
	bpf_probe_read_user(&word, sizeof(word), (void *)root->frame);
	return word != root->return_address;
}

static __always_inline struct graph_log *open_log(const struct graph_key *key,
						  const struct graph_step *root)
{
	struct graph_log *log;

	if (!scope_has_task(current_task()) || !map_store(&logs, key, &empty_log))
		return NULL;
	log = bpf_map_lookup_elem(&logs, key);
	if (!log)
		return NULL;
	event_begin(&log->chunk.header, current_task());
	log->chunk.key = *key;
	/* A goroutine waits without its thread, and idle tasks share their id. */
	log->chunk.off_cpu_is_unknown = key->context && !(key->context & IN_INTERRUPT);
	log->root = *root;
	log->root.time = log->chunk.header.time;
	return log;
}

/* What an interrupt on the same stack calls meanwhile is left out whole. */
static __always_inline void set_free(struct graph_log *log, bool is_free)
{
	barrier();
	log->is_free = is_free;
	barrier();
}

SEC("template")
int on_entry(void *ctx)
{
	struct graph_step step = { .kind = STEP_ENTRY };
	struct graph_log *log;
	struct graph_key key;
	struct hit hit;
	bool is_root;

	if (!window.open || scope_never_had(current_task()))
		return 0;
	hit_read(&hit, ctx);
	find_owner(&key, &hit);
	log = bpf_map_lookup_elem(&logs, &key);
	is_root = hit.id < config.roots;
	if (log ? !log->is_free : !is_root || !scope_has_task(current_task()))
		return 0;
	if (!hit_starts_call(&hit))
		return 0;
	step.id = hit.id;
	step.frame = frame_of(&hit, false);
	if (hit.form >= FORM_USER_REGISTERS) {
		step.return_address = hit_return_address(&hit);
		step.value = hit_word(&hit, REGISTER_PC);
		/* It is outside the root, or on another stack. */
		if (log && !is_root && step.frame > log->root.frame)
			return 0;
	}
	if (log)
		set_free(log, false);
	if (log && is_root && root_has_left(&log->root, &step, &hit)) {
		abandon(log, &key);
		log = NULL;
	}
	log = log ?: open_log(&key, &step);
	if (!log)
		return 0;
	if (log->chunk.calls < config.max_calls) {
		log->chunk.calls++;
		add_step(log, &step);
	} else {
		log->chunk.omitted++;
		log->omitted_open++;
	}
	set_free(log, true);
	return 0;
}

/* Where the call that is ending here would return to; 0 if none is. */
static __always_inline u64 returns_to(const struct hit *hit, u64 frame)
{
	struct call_in_progress call = {};

	if (hit->form < FORM_USER_REGISTERS)
		return 0;
	if (!(hit->tag & (HIT_AFTER_CALL | HIT_BEFORE_CALL)))
		return hit_return_address(hit);
	call.return_address = hit_word(hit, REGISTER_PC);
	return hit_ends(hit, &call, frame) ? call.return_address : 0;
}

static __always_inline bool is_wanted(const struct graph_log *log, const struct graph_step *step)
{
	const struct graph_result_type *type = bpf_map_lookup_elem(&root_results, &step->id);
	struct funcgraph_totals *sums;

	if (step->time - log->root.time >= config.min_ns &&
	    (!config.only_failed || (type && graph_result_is_error(*type, step->value))))
		return true;
	sums = totals();
	if (sums)
		add_to(&sums->unwanted, 1);
	return false;
}

SEC("template")
int on_return(void *ctx)
{
	struct graph_step step = {};
	struct graph_log *log;
	struct graph_key key;
	struct hit hit;
	bool at_root;

	if (!window.open || scope_never_had(current_task()))
		return 0;
	hit_read(&hit, ctx);
	find_owner(&key, &hit);
	log = bpf_map_lookup_elem(&logs, &key);
	if (!log || !log->is_free)
		return 0;
	step.id = hit.id;
	step.kind = hit.tag & HIT_BEFORE_CALL ? STEP_RETURN_OR_REUSE : STEP_RETURN;
	step.frame = frame_of(&hit, true);
	step.return_address = returns_to(&hit, step.frame);
	step.value = hit_result(&hit);
	at_root = step.id == log->root.id && step.frame == log->root.frame;
	if (!at_root && log->omitted_open) {
		log->omitted_open--;
		return 0;
	}
	set_free(log, false);
	add_step(log, &step);
	if (at_root && step.return_address == log->root.return_address)
		close_log(log, &key, is_wanted(log, &step));
	else if (at_root && step.kind == STEP_RETURN_OR_REUSE)
		abandon(log, &key);
	else
		set_free(log, true);
	return 0;
}

static __always_inline struct graph_key key_of(struct task_struct *task)
{
	return (struct graph_key){ (u64)KREAD(task, tgid) << 32 | (u32)KREAD(task, pid) };
}

static __always_inline struct graph_log *log_of(struct task_struct *task)
{
	struct graph_key key;

	if (scope_never_had(task))
		return NULL;
	key = key_of(task);
	return key.owner ? bpf_map_lookup_elem(&logs, &key) : NULL;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switched, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct graph_log *log = window.open ? log_of(prev) : NULL;

	if (log) {
		if (log->off_cpu_since)
			log->chunk.off_cpu_is_unknown = true;
		log->off_cpu_since = bpf_ktime_get_ns();
	}
	log = window.open ? log_of(next) : NULL;
	if (log && log->off_cpu_since) {
		log->off_cpu_ns += bpf_ktime_get_ns() - log->off_cpu_since;
		log->off_cpu_since = 0;
	} else if (log) {
		log->chunk.off_cpu_is_unknown = true;
	}
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	struct graph_log *log = window.open ? log_of(task) : NULL;
	struct graph_key key = key_of(task);

	if (log) {
		set_free(log, false);
		abandon(log, &key);
	}
	return 0;
}
