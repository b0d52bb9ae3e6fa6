// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Says what this kernel and these privileges allow. Each tool is really loaded and attached. */
#include <sys/utsname.h>
#include <unistd.h>

#include "common/run/run.h"
#include "common/sym/kallsyms.h"
#include "common/sys/host.h"
#include "common/sys/kernel_log.h"
#include "common/sys/perf_event.h"
#include "common/sys/proc.h"
#include "tools/cmd/table.h"
#include "tools/registry.h"

struct row {
	const char *kind, *name;
	bool ok;
	const char *verdict, *detail, *fix;
};

static const struct column columns[] = {
	COLUMN(struct row, kind, COL_STRING, "kind", NULL, 0),
	COLUMN(struct row, name, COL_STRING, "name", "CHECK", -16),
	COLUMN(struct row, ok, COL_BOOL, "ok", NULL, 0),
	COLUMN(struct row, verdict, COL_STRING, NULL, "OK", -4),
	COLUMN(struct row, detail, COL_STRING, "detail", "DETAIL", 0),
	COLUMN(struct row, fix, COL_STRING, "fix", NULL, 0),
	{},
};

/* On failure, the recorded cause and fix take the place of `detail`. */
static void add(struct table *table, const char *kind, const char *name, int err,
		const char *detail)
{
	struct row row = { kind, name, !err, err ? "no" : "yes", err ? error_cause() : detail };

	if (err && *error_fix())
		row.fix = error_fix();
	table_add(table, &row);
	if (row.fix && table->output.format == FORMAT_TEXT)
		table_add(table, &(struct row){ .name = "", .verdict = "fix:", .detail = row.fix });
}

static int check_btf(void)
{
	struct kernel kernel;
	int err = kernel_open(&kernel, NULL, false);

	kernel_close(&kernel);
	return err;
}

static int check_capability(int capability, const char *name, const char *without)
{
	if (host_has_capability(capability))
		return 0;
	return with_fix(fail(EPERM, "%s", without), "run it with sudo, or grant %s", name);
}

static int check_process_memory(void)
{
	return check_capability(CAP_SYS_PTRACE, "CAP_SYS_PTRACE",
				"other users' stacks can be truncated, or lack names");
}

static int check_mapped_files(void)
{
	return host_has_capability(CAP_CHECKPOINT_RESTORE)
		       ? 0
		       : check_capability(CAP_SYS_ADMIN, "CAP_CHECKPOINT_RESTORE",
					  "libraries that were deleted or replaced have no names");
}

static int check_private_files(void)
{
	if (host_has_capability(CAP_DAC_OVERRIDE))
		return 0;
	return check_capability(
		CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH",
		"other users' private or deleted libraries have no names, and tracefs may be closed");
}

static int check_admin(void)
{
	return check_capability(
		CAP_SYS_ADMIN, "CAP_SYS_ADMIN",
		"--max-overhead, mounting tracefs, uprobes before 6.6, and on Debian perf events and kprobes can be refused");
}

static int check_kernel_log(void)
{
	string_vec messages = {};
	int err = 0;

	if (!kernel_log_errors(0, &messages))
		err = with_fix(fail_errno("triage cannot read the kernel's errors in /dev/kmsg"),
			       "that takes the device, and sudo or CAP_SYSLOG");
	strings_free(&messages);
	return err;
}

static int check_built_with(bool present, const char *without, const char *package)
{
	if (present)
		return 0;
	return with_fix(fail(EOPNOTSUPP, "left out of this build, so %s", without),
			"install %s, and run make again", package);
}

static int check_demangling(void)
{
	return check_built_with(WITH_LIBIBERTY, "C++ and Rust names stay mangled", "libiberty-dev");
}

static int check_mini_debug_info(void)
{
	return check_built_with(WITH_LZMA, "Fedora's and RHEL's programs have fewer names",
				"liblzma-dev");
}

static int check_dwarf(void)
{
	return check_built_with(WITH_LIBDW, "C, C++ and Rust have no inlined functions",
				"libdw-dev");
}

static const struct {
	const char *name;
	int (*check)(void);
	const char *if_ok;
} host_checks[] = {
	{ "privileges", host_check_privileges, "enough to load tracing programs" },
	{ "btf", check_btf, "the kernel describes its types" },
	{ "lockdown", host_check_lockdown, "BPF may read kernel memory" },
	{ "proc", proc_check, "/proc shows this pid namespace" },
	{ "kernel-symbols", kallsyms_check, "kernel frames can be named" },
	{ "demangling", check_demangling, "C++ and Rust names are demangled" },
	{ "minidebuginfo", check_mini_debug_info, "the symbols in .gnu_debugdata are read" },
	{ "dwarf", check_dwarf, "inlined functions and source lines are read" },
	{ "process-memory", check_process_memory, "sleeping threads' stacks can be read" },
	{ "mapped-files", check_mapped_files, "deleted programs and libraries can be opened" },
	{ "private-files", check_private_files, "other users' libraries can be opened" },
	{ "admin", check_admin, "every kind of probe is allowed, and --max-overhead" },
	{ "kernel-log", check_kernel_log, "triage can read the kernel's errors" },
};

static void check_cgroups(struct table *table)
{
	cgroup_mount_vec mounts = {};
	bool v2, v1;

	cgroup_mounts_read(&mounts);
	v2 = mounts.len && !mounts.at[0].hierarchy_id;
	v1 = mounts.len && vec_last(&mounts)->hierarchy_id;
	add(table, "host", "cgroups", cgroup_check_mounted(&mounts),
	    v1 && v2 ? "v1 and v2"
	    : v1     ? "v1"
		     : "v2");
	cgroup_mounts_free(&mounts);
}

static void check_host(struct table *table)
{
	struct utsname host = {};
	char *detail;

	uname(&host);
	detail = str_format(
		"%s on %s, %s kprobes, %s tracefs (only some tools on older kernels use kprobes)",
		host.release, host.machine, perf_has_kprobes() ? "with" : "without",
		access("/sys/kernel/tracing/events", F_OK) ? "without" : "with");
	add(table, "host", "kernel", 0, detail);
	free(detail);
	for (size_t i = 0; i < ARRAY_SIZE(host_checks); i++)
		add(table, "host", host_checks[i].name, host_checks[i].check(),
		    host_checks[i].if_ok);
	check_cgroups(table);
	add(table, "host", "unwinder", 0,
	    KERNEL_UNWIND ? "unwinds in the kernel, or from copies"
			  : "unwinds from copies; this build leaves out the in-kernel one");
}

static bool try_tool(struct table *table, const struct tool *tool)
{
	struct run run;
	VEC(const char *) argv = {};
	int err;

	vec_push(&argv, tool->name);
	for (const char *const *word = tool->trial; word && *word; word++)
		vec_push(&argv, *word);
	run_init(&run);
	err = run_parse(run_add(&run, tool), (int)argv.len, (char *const *)argv.at)
		      ?: run_trial(&run);
	vec_free(&argv);
	add(table, "tool", tool->name, err, "loads and attaches");
	run_free(&run);
	return !err;
}

static int doctor_main(int argc, char *const *argv)
{
	struct table table = TABLE_OF_ROWS("doctor", columns);
	int err = command_parse(&doctor_command, &table.options, NULL, argc, argv);
	bool any_works = false;

	if (err)
		return MIN(err, 0);
	err = table_open(&table);
	if (!err)
		check_host(&table);
	for (const struct listed_tool *listed = registry_tools; !err && listed->tool; listed++) {
		/* One with no BPF of its own always starts. */
		if (listed->tool->bpf)
			any_works |= try_tool(&table, listed->tool);
		err = stream_flush(&table.output.stream);
	}
	return table_close(&table, err) ?: !any_works;
}

const struct command doctor_command = {
	.name = "doctor",
	.help = { .summary = "what this kernel and these privileges allow, and the fix for each no",
		  .cost = "attaches each tool for a moment, and records nothing. It exits with 1 if no tool can run." },
	.opts = table_opts,
	.main = doctor_main,
};
