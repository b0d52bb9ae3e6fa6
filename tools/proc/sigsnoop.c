// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <limits.h>
#include <stdio.h>

#include "bpf/abi/sigsnoop.h"
#include "common/record/cell.h"
#include "common/run/tool.h"
#include "common/sys/names.h"
#include "common/syscall/syscalls.h"
#include "tools/lib/syscalls.h"

struct state {
	struct sigsnoop_config config;
	bool names;
};

struct row {
	struct signal_event event;
	u64 tpid, ttid;
	struct cell target, shown_target;
	const char *signal_name, *tcomm, *syscall, *interrupt, *outcome, *result;
	char shown_signal[16];
};

BPF_IMAGE(sigsnoop);

static int opt_parse_signals(const struct opt *opt, const char *text, void *field)
{
	struct sigsnoop_config *config = field;
	char *list = str_dup(text), *rest = list;
	int number = 0;

	config->by_signal = true;
	while (rest && (number = signal_parse(strsep(&rest, ","))) >= 0) {
		config->signals |= number ? 1ULL << (number - 1) : 0;
		config->signal_zero |= !number;
	}
	free(list);
	return number < 0 ? fail(EUSAGE, "signals with commas between them, such as 9,TERM") : 0;
}

static const struct opt opts[] = {
	OPT_FLAG('k', "kill", struct state, config.only_syscalls,
		 "only what kill() and its relatives send; killsnoop is this"),
	OPT_FLAG('x', "failed", struct state, config.only_failed, "only failures"),
	OPT('s', "signal", "LIST", signals, struct state, config,
	    "only these signals, by number or name", .adds_up = true),
	OPT_UINT('T', "tpid", "PID", struct state, config.receiver, 1, INT_MAX,
		 "only signals to this process or thread"),
	OPT_FLAG(0, "received", struct state, config.scope_on_receiver,
		 "apply the scope to the receiver, not the sender"),
	OPT_FLAG('n', "name", struct state, names, "show signals by name"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.header),
	COLUMN_PID(struct row, event.header),
	COLUMN_COMM(struct row, event.header),
	COLUMN(struct row, event.signal, COL_INT, "signal", "SIG", -4,
	       HIDDEN_IF(struct state, names)),
	COLUMN(struct row, shown_signal, COL_CHARS, NULL, "SIG", -9, SHOWN_IF(struct state, names)),
	COLUMN(struct row, signal_name, COL_STRING, "signal_name", NULL, 0, IN_NAME(" ")),
	COLUMN(struct row, shown_target, COL_CELL, NULL, "TPID", -7),
	COLUMN(struct row, tpid, COL_UINT, "tpid", NULL, 0),
	COLUMN(struct row, ttid, COL_UINT, "ttid", NULL, 0),
	COLUMN(struct row, tcomm, COL_STRING, "tcomm", "TCOMM", -16, IN_NAME(" to ")),
	COLUMN(struct row, result, COL_STRING, NULL, "RESULT", 0),
	COLUMN(struct row, syscall, COL_STRING, "syscall", NULL, 0),
	COLUMN(struct row, target, COL_CELL, "target", NULL, 0),
	COLUMN(struct row, interrupt, COL_STRING, "interrupt", NULL, 0),
	COLUMN(struct row, outcome, COL_STRING, "outcome", NULL, 0),
	COLUMNS_ERROR(struct row, event.error),
	{},
};

static const struct example examples[] = {
	{ "-n", "signals, by name" },
	{ "-s KILL,TERM --received --unit nginx", "who stops a service" },
	{ "-kx", "kill calls that fail" },
	{},
};

static const struct syscall_kind calls[] = {
	{ SYSCALL_KILL, "kill rt_sigqueueinfo" },
	{ SYSCALL_TKILL, "tkill" },
	{ SYSCALL_TGKILL, "tgkill rt_tgsigqueueinfo" },
	{ SYSCALL_PIDFD, "pidfd_send_signal" },
	{},
};

static const char *const interrupts[] = {
	[BY_DEVICE] = "irq:device", [BY_TIMER] = "irq:timer", [BY_OTHER_CPU] = "irq:ipi",
	[BY_SOFTIRQ] = "softirq",   [BY_UNKNOWN] = "irq",
};

static const char *const outcomes[] = {
	[SIGNAL_QUEUED] = "queued",
	[SIGNAL_IGNORED] = "ignored",
	[SIGNAL_ALREADY_PENDING] = "already_pending",
	[SIGNAL_OVERFLOW] = "failed",
	[SIGNAL_QUEUED_WITHOUT_INFO] = "queued",
	[SIGNAL_CHECKED] = "checked",
	[SIGNAL_REFUSED] = "failed",
};

static int configure(struct job *job)
{
	struct sigsnoop_config *config = &((struct state *)job->state)->config;

	config->only_syscalls |= streq(job->view.tool, "killsnoop");
	if (!config->only_syscalls)
		object_enable_available(&job->object, PROGS_interrupt, job_kernel(job));
	object_enable(&job->object, PROG_returned, !config->scope_on_receiver);
	if (config->scope_on_receiver && (config->only_failed || config->signal_zero))
		job_note(
			job,
			"a refused call or signal 0 has no receiver, so --received leaves it out: use -T PID");
	return object_select_syscalls(&job->object, calls)
		       ?: object_configure(&job->object, config);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct signal_event *event = data;
	struct row row = {
		.event = *event,
		.tpid = event->tpid ? event->tpid : UNKNOWN,
		.ttid = event->ttid ? event->ttid : UNKNOWN,
		.signal_name = signal_name(event->signal),
		.tcomm = event->outcome < SIGNAL_CHECKED ? event->tcomm : NULL,
		.syscall = event->kind ? syscall_name(event->abi, event->number) : NULL,
		.interrupt = interrupts[event->interrupt],
		.outcome = event->outcome < ARRAY_SIZE(outcomes) ? outcomes[event->outcome] : NULL,
		.result = event->error ? errno_name(event->error) : "0",
	};

	if (event->kind && event->kind != SYSCALL_PIDFD)
		row.target = (struct cell){ CELL_INT, .sint = event->target };
	/* A group reads the same in every namespace; a pid from another would mislead. */
	if (event->tpid || event->ttid)
		row.shown_target = (struct cell){ CELL_UINT, .uint = event->tpid ?: event->ttid };
	else if (event->target <= 0)
		row.shown_target = row.target;
	if (row.interrupt)
		snprintf(row.event.header.comm, COMM_SIZE, "[%s]", row.interrupt);
	if (row.signal_name)
		snprintf(row.shown_signal, sizeof(row.shown_signal), "%s", row.signal_name);
	else
		snprintf(row.shown_signal, sizeof(row.shown_signal), "%d", event->signal);
	job_emit(job, &row);
}

const struct tool sigsnoop_tool = {
	.name = "sigsnoop",
	.aliases = (const char *const[]){ "killsnoop", NULL },
	.summary = "every signal, with its sender and receiver",
	.cost = "runs for each signal, and briefly after every system call and (without -k) around every interrupt on the host.",
	.subject = "signals",
	.if_empty = "the scope selects senders, unless --received is given",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &sigsnoop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .configure = configure },
	.event = event,
};
