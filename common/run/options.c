// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The options that every tool has. They are long, as BCC gives most letters several meanings. */
#include "common/run/run.h"

#include <limits.h>

static const struct opt scope_opts[] = {
	OPT_IDS('p', "pid", struct scope_options, pids,
		"exactly these processes; the trace ends when all have exited"),
	OPT_IDS(0, "tid", struct scope_options, tids, "exactly these threads"),
	OPT_UINT(0, "tree", "PID", struct scope_options, tree, 1, INT_MAX,
		 "a process and its descendants, present and future"),
	OPT_TEXT(0, "cgroup", "PATH", struct scope_options, cgroup,
		 "a cgroup and all below it, v1 or v2"),
	OPT_TEXT(0, "unit", "NAME", struct scope_options, unit, "a systemd unit"),
	OPT_TEXT(0, "container", "ID", struct scope_options, container,
		 "a container, by the start of its id"),
	OPT_TEXT(0, "comm", "NAME", struct scope_options, comm, "tasks with exactly this name"),
	OPT_TEXT(0, "uid", "USER", struct scope_options, user,
		 "tasks of this user, by name or number"),
	{},
};

static const struct opt label_opts[] = {
	OPT_FLAG(0, "origin", struct scope_options, origin,
		 "label each record with its process's container and systemd unit"),
	{},
};

static const struct opt run_opts[] = {
	OPT_DURATION(0, "duration", struct run_options, duration,
		     "stop after this long: 10, 2.5s, 500ms, 5m"),
	OPT_DURATION('i', "interval", struct run_options, interval,
		     "report this often, on what happened since the last time"),
	OPT_UINT(0, "intervals", "N", struct run_options, intervals, 1, UINT_MAX,
		 "stop after this many reports"),
	OPT_CHOICE(
		0, "format", "FORMAT", struct run_options, output.format, format_names,
		"text, json or csv; prom for histograms and tables; folded, html, svg or pprof for stacks"),
	OPT_FLAG(0, "json", struct run_options, output.json, "the same as --format json"),
	OPT_FLAG(0, "csv", struct run_options, output.csv, "the same as --format csv"),
	OPT_TEXT('o', "output", "FILE", struct run_options, output.path,
		 "write here; without --format, the ending decides"),
	OPT_NUMBER(0, "ready-fd", "N", struct run_options, ready_fd, INT_MAX,
		   "write a newline to this descriptor once tracing"),
	OPT_SIZE(0, "buffer-size", struct run_options, buffer_size, 64 << 10, 1 << 30,
		 "room for events or stacks on their way from the kernel"),
	OPT_UINT(0, "map-size", "N", struct run_options, map_size, 1, 1 << 24,
		 "entries in each of the kernel's tables"),
	OPT_TEXT(0, "btf", "FILE", struct run_options, btf,
		 "the kernel's types, for a kernel that does not describe its own"),
	OPT_FLAG(0, "debug", struct run_options, debug, "show libbpf's and the verifier's log"),
	OPT_ALIAS('v', "verbose", "debug"),
	OPT_REFUSED(0, "ebpf", "the programs are precompiled; --debug shows them load"),
	{},
};

const struct positional interval_positionals[] = {
	{ "interval", "interval" },
	{ "count", "intervals" },
	{},
};

int run_parse_or_help(struct command_line *line, const struct help *help, int argc,
		      char *const *argv)
{
	struct buf text = {};
	int err = opt_parse(line, argc, argv);

	if (err || !line->wants_help)
		return err;
	help_write(&text, line, help);
	return print_all(&text) ?: 1;
}

static int refuse_scope(const struct job *job)
{
	const struct scope_options *scope = &job->run->scope.options;

	if (!job->tool->unscoped ||
	    !(scope->pids.len || scope->tids.len || scope->tree || scope->cgroup || scope->unit ||
	      scope->container || scope->comm || scope->user || scope->command))
		return 0;
	return with_fix(fail(EUSAGE, "%s takes no scope or command, as %s", job->view.tool,
			     job->tool->unscoped),
			"run it for the whole host, with --duration to end it");
}

int run_parse(struct job *job, int argc, char *const *argv)
{
	const struct tool *tool = job->tool;
	struct run *run = job->run;
	const struct opt_group groups[] = {
		{ "Options", tool->opts, job->state },
		{ tool->shape->title, tool->shape->opts, job->shape_state },
		{ tool->takes_stacks ? "Unwinding" : NULL, tool->takes_stacks ? unwind_opts : NULL,
		  &job->stacks },
		{ tool->unscoped ? NULL : "Scope (a task must be in all that are given)",
		  scope_opts, &run->scope.options },
		{ tool->unscoped ? NULL : "Labels", label_opts, &run->scope.options },
		{ "Run and output", run_opts, &run->options },
		{ "Cost", cost_opts, &run->cost },
	};
	struct command_line line = {
		.name = job->view.tool,
		.groups = groups,
		.nr_groups = ARRAY_SIZE(groups),
		.positionals = tool->positionals ? tool->positionals : tool->shape->positionals,
		.operands = tool->operands ? &job->operands : NULL,
		.command = &run->scope.options.command,
	};
	struct help help = { .summary = tool->summary,
			     .operands = tool->operands,
			     .cost = tool->cost,
			     .examples = tool->examples,
			     .no_command = tool->unscoped };

	return run_parse_or_help(&line, &help, argc, argv) ?: refuse_scope(job);
}
