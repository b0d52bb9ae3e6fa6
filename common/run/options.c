// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The options that every tool has. They are long, as BCC gives most letters several meanings. */
#include "common/run/options.h"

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
	OPT_TEXT(0, "container", "NAME", struct scope_options, container,
		 "a container, by its name or the start of its id"),
	OPT_TEXT(0, "pod", "NAME", struct scope_options, pod,
		 "all containers of a Kubernetes pod, by NAME or NAMESPACE/NAME"),
	OPT_TEXT(0, "comm", "NAME", struct scope_options, comm, "tasks with exactly this name"),
	OPT_TEXT(0, "uid", "USER", struct scope_options, user,
		 "tasks of this user, by name or number"),
	{},
};

static const struct opt label_opts[] = {
	OPT_FLAG(0, "origin", struct scope_options, labels,
		 "label each record with its process's container, pod and systemd unit"),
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
		0, "format", "FORMAT", struct run_options, output.format, output_format_names,
		"text, json or csv; prom for histograms and tables; folded, html, svg or pprof for stacks; perfetto for events and timed stacks, perf-script for those stacks"),
	OPT_FLAG(0, "json", struct run_options, output.json, "the same as --format json"),
	OPT_FLAG(0, "csv", struct run_options, output.csv, "the same as --format csv"),
	OPT_TEXT('o', "output", "FILE", struct run_options, output.path,
		 "write here; without --format, the extension decides"),
	OPT_NUMBER(0, "ready-fd", "N", struct run_options, ready_fd, INT_MAX,
		   "write a newline to this file descriptor once tracing"),
	OPT_SIZE(0, "buffer-size", struct run_options, buffer_size, 64 << 10, 1 << 30,
		 "room for events or stacks on their way from the kernel"),
	OPT_UINT(0, "map-size", "N", struct run_options, map_size, 1, 1 << 24,
		 "entries in each of the kernel's tables"),
	OPT_TEXT(0, "btf", "FILE", struct run_options, btf,
		 "the kernel's types, for a kernel that does not describe its own"),
	OPT_FLAG(0, "debug", struct run_options, debug, "show libbpf's and the verifier's log"),
	OPT_ALIAS('v', "verbose", "debug"),
	OPT_REFUSED('V', "version", "use bpflight --version"),
	OPT_REFUSED('?', "usage", "use --help"),
	OPT_REFUSED(0, "ebpf", "the programs are precompiled; --debug shows them load"),
	{},
};

const struct positional interval_positionals[] = {
	{ "interval", "interval" },
	{ "count", "intervals" },
	{},
};

const struct positional duration_positionals[] = { { "duration", "duration" }, {} };

int usage_parse(const struct usage *usage, int argc, char *const *argv)
{
	struct command_line line = usage_line(usage);
	struct buf text = {};
	int err = opt_parse(&line, argc, argv);

	if (err || !line.wants_help)
		return err;
	help_write(&text, usage);
	return stream_print_all(&text) ?: 1;
}

static int refuse_scope(const struct job *job)
{
	if (!job->tool->unscoped || !scope_is_asked_for(&job->run->scope))
		return 0;
	return with_fix(fail(EUSAGE, "%s takes no scope or command, as %s", job->view.tool,
			     job->tool->unscoped),
			"run it for the whole host, with --duration to end it");
}

enum group {
	GROUP_TOOL,
	GROUP_PARTS,
	/* The rest are the whole run's. */
	GROUP_SCOPE = GROUP_PARTS + JOB_PARTS_MAX,
	GROUP_LABELS,
	GROUP_RUN,
	GROUP_COST,
};

struct usage tool_usage(const struct tool *tool, const char *name)
{
	struct part_use parts[JOB_PARTS_MAX + 1];
	struct usage usage = {
		.line = { name, .positionals = tool->positionals ?: tool->shape->positionals },
		.groups = {
			[GROUP_TOOL] = { "Options", tool->opts },
			[GROUP_SCOPE] = { tool->unscoped ? NULL : "Scope (a task must be in all that are given)",
					  scope_opts },
			[GROUP_LABELS] = { tool->unscoped ? NULL : "Labels", label_opts },
			[GROUP_RUN] = { "Run and output", run_opts },
			[GROUP_COST] = { "Cost", cost_opts },
		},
		.help = { .summary = tool->summary,
			  .operands = tool->operands,
			  .cost = tool->cost,
			  .examples = tool->examples,
			  .takes_command = !tool->unscoped },
	};

	tool_list_parts(tool, parts);
	for (size_t i = 0; parts[i].part; i++)
		if (!parts[i].switch_at)
			usage.groups[GROUP_PARTS + i] =
				(struct opt_group){ parts[i].part->title ?: "Options",
						    parts[i].part->opts };
	return usage;
}

int run_parse(struct job *job, int argc, char *const *argv)
{
	struct usage usage = tool_usage(job->tool, job->view.tool);
	struct run *run = job->run;

	usage.groups[GROUP_TOOL].base = job->state;
	for (size_t i = 0; job->parts[i].part; i++)
		usage.groups[GROUP_PARTS + i].base = job_part_state(job, job->parts[i].part);
	usage.line.operands = job->tool->operands ? &job->operands : NULL;
	usage.line.is_child = job->parent;
	if (!usage.line.is_child) {
		usage.groups[GROUP_SCOPE].base = &run->scope.options;
		usage.groups[GROUP_LABELS].base = &run->scope.options;
		usage.groups[GROUP_RUN].base = &run->options;
		usage.groups[GROUP_COST].base = &run->cost;
		usage.line.command = &run->scope.options.command;
	}
	return usage_parse(&usage, argc, argv) ?: refuse_scope(job);
}
