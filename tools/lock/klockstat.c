// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <limits.h>

#include "bpf/abi/klockstat.h"
#include "common/base/parse.h"
#include "common/loader/generation.h"
#include "common/run/tool.h"
#include "common/sym/kallsyms.h"
#include "common/sym/kernel_data.h"

enum order {
	WAIT_MAX,
	WAIT_TOTAL,
	WAIT_COUNT,
	HOLD_MAX,
	HOLD_TOTAL,
	HOLD_COUNT
};

struct state {
	struct klockstat_config config;
	const char *lock, *prefix;
	enum order order;
	struct opt_number limit;
	bool reset, by_caller, deep;
	struct kallsyms kallsyms;
	struct dict rows, names; /* of the report that is being made */
};

struct row {
	const char *caller, *stack, *type;
	u64 pid, tid;
	const char *comm;
	struct lock_times times;
	u64 mean_wait, mean_hold;
};

BPF_IMAGE(klockstat);

static const char *const orders[] = { "acq_max",   "acq_total", "acq_count", "hld_max",
				      "hld_total", "hld_count", NULL };

static const struct opt opts[] = {
	OPT_FLAG(0, "holds", struct state, config.holds,
		 "also time how long mutexes are held; it needs kprobes, and costs more"),
	OPT_CHOICE(
		'S', "sort", "FIELD", struct state, order, orders,
		"acq_max (the default), acq_total or acq_count; or hld_..., which imply --holds"),
	OPT_NUMBER('n', "locks", "N", struct state, limit, UINT_MAX, "keep the first N rows"),
	OPT_UINT('s', "stacks", "N", struct state, config.callers, 1, CALLERS_MAX,
		 "tell callers apart by N frames (1)"),
	OPT_TEXT('c', "caller", "PREFIX", struct state, prefix,
		 "only callers whose name starts so"),
	OPT_TEXT('L', "lock", "SYMBOL", struct state, lock,
		 "only this lock: a kernel variable, or an address that starts with 0x"),
	OPT_FLAG('P', "per-thread", struct state, config.per_thread, "by thread, not by caller"),
	OPT_FLAG('R', "reset", struct state, reset, "start from zero in each interval (always so)"),
	OPT_ALIAS('t', NULL, "tid"),
	OPT_ALIAS('d', NULL, "duration"),
	OPT_ALIAS(0, "stack-storage-size", "map-size"),
	{},
};

#define BY_THREAD SPLIT_IF(struct state, config.per_thread)
#define WITH_HOLDS SHOWN_IF(struct state, config.holds)

static const struct column columns[] = {
	COLUMN(struct row, caller, COL_STRING, "caller", "Caller", 40,
	       SPLIT_IF(struct state, by_caller)),
	COLUMN(struct row, pid, COL_UINT, "pid", NULL, 0, BY_THREAD),
	COLUMN(struct row, tid, COL_UINT, "tid", "Tid", 10, BY_THREAD),
	COLUMN(struct row, comm, COL_STRING, "comm", "Comm", 16, BY_THREAD),
	COLUMN(struct row, mean_wait, COL_UINT, NULL, "Avg Spin", 10, LEVEL),
	COLUMN(struct row, times.wait.count, COL_UINT, "waits", "Count", 7, SUM),
	COLUMN(struct row, times.wait.max, COL_UINT, "max_wait_ns", "Max spin", 10, LEVEL),
	COLUMN(struct row, times.wait.total, COL_UINT, "wait_ns", "Total spin", 11, SUM),
	COLUMN(struct row, mean_hold, COL_UINT, NULL, "Avg Hold", 10, LEVEL, WITH_HOLDS),
	COLUMN(struct row, times.hold.count, COL_UINT, "holds", "Count", 7, SUM, WITH_HOLDS),
	COLUMN(struct row, times.hold.max, COL_UINT, "max_hold_ns", "Max hold", 10, LEVEL,
	       WITH_HOLDS),
	COLUMN(struct row, times.hold.total, COL_UINT, "hold_ns", "Total hold", 11, SUM,
	       WITH_HOLDS),
	COLUMN(struct row, type, COL_STRING, "lock_type", "Type", -12),
	COLUMN(struct row, stack, COL_STRING, "called_from", "Called from", 0,
	       SPLIT_IF(struct state, deep)),
	{},
};

static const struct example examples[] = {
	{ "-d 5", "who waited longest in five seconds, in nanoseconds" },
	{ "-S acq_total -n 10 -s 4 -- make -j8",
	  "a build's ten worst, with three more callers each" },
	{ "-L rtnl_mutex -S hld_max", "who holds one mutex longest" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	state->by_caller = !state->config.per_thread;
	state->deep = state->config.callers > 1;
	state->config.holds |= state->order >= HOLD_MAX;
	if (state->config.per_thread && (state->prefix || state->deep))
		return fail(EUSAGE,
			    "--per-thread takes no stacks, so it cannot have --caller or --stacks");
	job_limit_rows(job, 0, state->limit);
	return 0;
}

static int find_lock(const char *name, u64 *address)
{
	const char *digits = after_prefix(name, "0x");

	if (digits)
		return scan_hex(&digits, address) && !*digits && *address
			       ? 0
			       : fail(EUSAGE, "--lock needs a symbol or an address, not '%s'",
				      name);
	*address = kernel_symbol_address(name);
	if (*address)
		return 0;
	return kallsyms_check()
		       ?: with_fix(
				  fail(ENOENT, "the kernel has no symbol '%s'", name),
				  "see /proc/kallsyms, which lists variables only with CONFIG_KALLSYMS_ALL=y");
}

static int enable_holds(struct object *object)
{
	static const struct {
		struct program_name program;
		const char *functions[3];
	} kprobes[] = {
		{ PROG_locking, { "mutex_lock", "mutex_lock_nested" } },
		{ PROG_locking_interruptible,
		  { "mutex_lock_interruptible", "mutex_lock_interruptible_nested" } },
		{ PROG_locking_killable, { "mutex_lock_killable", "_mutex_lock_killable" } },
		{ PROG_unlocking, { "mutex_unlock" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kprobes); i++)
		if (!object_enable_kprobe(object, kprobes[i].program, kprobes[i].functions))
			return with_fix(
				fail(EOPNOTSUPP,
				     "hold times need a kprobe on %s, which this kernel does not give us",
				     kprobes[i].functions[0]),
				"waits need none: leave out --holds, and sort by acq_max, acq_total or acq_count");
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	int err = 0;

	if (!kernel_has_tracepoint(job_kernel(job), "contention_begin"))
		return with_fix(
			fail(EOPNOTSUPP,
			     "klockstat needs the tracepoint contention_begin, which came with Linux 5.19"),
			"offcputime -K shows the waits for locks that sleep");
	if (state->lock)
		err = find_lock(state->lock, &state->config.only_lock);
	if (!err && state->config.holds)
		err = enable_holds(&job->object);
	if (err)
		return err;
	if (!state->config.holds)
		object_resize(&job->object, MAP_holds, 1);
	if (state->config.per_thread || job_scope(job)->config.narrowed)
		object_enable_available(&job->object, PROGS_interrupt, job_kernel(job));
	return object_configure(&job->object, &state->config);
}

static bool is_lock_code(const char *name)
{
	static const char *const prefixes[] = {
		"bpf_prog_",	     "bpf_trace_",	  "bpf_get_stack", "traceiter_",
		"trace_contention_", "mutex_lock",	  "ww_mutex_lock", "rt_mutex_",
		"rt_spin_lock",	     "rwbase_",		  "rwsem_down_",   "down_",
		"percpu_down_",	     "percpu_rwsem_",	  "raw_spin_",	   "raw_read_",
		"raw_write_",	     "raw_res_spin_",	  "queued_",	   "native_queued_",
		"pv_queued_",	     "resilient_queued_",
	};

	name += strspn(name, "_");
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (after_prefix(name, prefixes[i]))
			return true;
	return streq(name, "down");
}

/* Sets the caller, as "function+0xOFFSET", and the frames above it. */
static void name_callers(struct state *state, const u64 *frames, struct row *row)
{
	struct buf caller = {}, above = {};
	u32 found = 0;

	for (size_t i = 0;
	     i < LOCK_FRAMES_MAX + CALLERS_MAX && frames[i] && found < state->config.callers; i++) {
		const char *module, *name = kallsyms_find(&state->kallsyms, frames[i] - 1, &module);
		struct buf *out = found ? &above : &caller;

		/*
		 * The BPF program may be too new for the names. A hold's caller can be there twice.
		 */
		if (found ? i == 1 && frames[1] == frames[0] : name ? is_lock_code(name) : !i)
			continue;
		found++;
		buf_join(out, " < ", name ? name : "[kernel]");
		if (name)
			buf_printf(out, "+0x%llx",
				   frames[i] - symtab_before(&state->kallsyms.table, frames[i] - 1)
						       ->start);
	}
	row->caller = dict_intern(&state->names, found ? buf_str(&caller) : "[kernel]");
	row->stack = dict_intern(&state->names, buf_str(&above));
	buf_free(&caller);
	buf_free(&above);
}

static void add_time(struct lock_time *sum, const struct lock_time *time)
{
	*sum = (struct lock_time){ sum->count + time->count, sum->total + time->total,
				   MAX(sum->max, time->max) };
}

static void take_entry(void *context, const void *slot, const void *value)
{
	static const char *const types[] = {
		[LOCK_MUTEX] = "mutex",
		[LOCK_SPIN] = "spinlock",
		[LOCK_RWLOCK_READ] = "rwlock:R",
		[LOCK_RWLOCK_WRITE] = "rwlock:W",
		[LOCK_RWSEM_READ] = "rwsem:R",
		[LOCK_RWSEM_WRITE] = "rwsem:W",
		[LOCK_PERCPU_READ] = "percpu-rwsem:R",
		[LOCK_PERCPU_WRITE] = "percpu-rwsem:W",
		[LOCK_RT] = "rtmutex",
		[LOCK_SEMAPHORE] = "semaphore",
	};
	struct job *job = context;
	struct state *state = job->state;
	const struct lock_key *key = slot ? (const void *)((const u64 *)slot + 1) : NULL;
	const struct lock_times *times = value;
	struct row named = { "[other]", "[other]", "[other]", UNKNOWN, UNKNOWN, "[other]" }, *row;

	if (!key) {
		job_note(
			job,
			"some callers found no room, and are summed as [other]: raise --map-size, or narrow the scope");
	} else if (state->by_caller) {
		named.type = types[key->type];
		name_callers(state, key->frames, &named);
		if (state->prefix && !after_prefix(named.caller, state->prefix))
			return;
	} else {
		named.type = types[key->type];
		named.pid = key->thread.pid;
		named.tid = key->thread.tid;
		named.comm = dict_intern(&state->names, key->thread.comm);
	}
	row = dict_put(&state->rows, &named, offsetof(struct row, times), sizeof(*row));
	named.times = row->times;
	add_time(&named.times.wait, &times->wait);
	add_time(&named.times.hold, &times->hold);
	*row = named;
}

/* Returns the mean. What was not measured becomes null. */
static u64 finish_time(struct lock_time *time, bool measured)
{
	if (!measured)
		*time = (struct lock_time){ UNKNOWN, UNKNOWN, UNKNOWN };
	else if (!time->count)
		time->max = UNKNOWN;
	return time->max == UNKNOWN ? UNKNOWN : time->total / time->count;
}

static void count_hold(void *job, const void *holder, const void *value)
{
	const struct timing *hold = value;

	if (hold->lock)
		job_in_flight_if_stalled(job, hold->since);
}

static int emit_unfinished(struct job *job)
{
	return map_visit(&job->object, MAP_holds, count_hold, job);
}

static int report(struct job *job)
{
	struct state *state = job->state;
	struct row *row;
	int err;

	dict_free(&state->names);
	if (state->by_caller && !state->kallsyms.table.symbols.len) {
		kallsyms_read(&state->kallsyms);
		if (kallsyms_check())
			job_note(job, "%s: %s", error_cause(), error_fix());
	}
	err = generation_take(&job->object, MAP_table_keyed, job->generation, take_entry, job)
		      ?: generation_take_other(&job->object, job->generation, take_entry, job);
	dict_for_each(row, &state->rows) {
		const struct lock_time *wait = &row->times.wait, *hold = &row->times.hold;
		const u64 weights[] = { wait->max, wait->total, wait->count,
					hold->max, hold->total, hold->count };

		row->mean_wait = finish_time(&row->times.wait, true);
		row->mean_hold = finish_time(&row->times.hold,
					     state->config.holds &&
						     (hold->count || streq(row->type, "mutex")));
		job_add_row(job, row, weights[state->order]);
	}
	dict_free(&state->rows);
	return err;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	dict_free(&state->names);
	symtab_free(&state->kallsyms.table);
	return 0;
}

const struct tool klockstat_tool = {
	.name = "klockstat",
	.summary = "who waits for kernel locks and for how long, by caller",
	.cost = "unwinds a stack for each contended lock. With --holds, one for each mutex that is taken.",
	.subject = "waits for kernel locks",
	.if_empty =
		"a lock that is free when it is wanted is not seen, nor is a wait that began before the trace",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &klockstat_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .config.callers = 1 },
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .emit_unfinished = emit_unfinished,
		    .report = report,
		    .release = release },
	.row_size = sizeof(struct row),
};
