// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <sys/sysinfo.h>
#include <unistd.h>

#include "bpf/abi/oomkill.h"
#include "common/record/cell.h"
#include "common/run/tool.h"
#include "common/sys/file.h"

struct row {
	struct oom_event event; /* with its sizes in bytes */
	u64 resident;
	const char *kind, *cgroup, *limit_cgroup, *sentence;
};

BPF_IMAGE(oomkill);

static const struct column columns[] = {
	COLUMN(struct row, event.header.time, COL_CLOCK, NULL, "", 0),
	COLUMN(struct row, sentence, COL_STRING, NULL, "", 0),
	COLUMN(struct row, event.uid, COL_UINT, "uid", NULL, 0),
	COLUMN(struct row, cgroup, COL_STRING, "cgroup", NULL, 0),
	COLUMN(struct row, resident, COL_UINT, "rss_bytes", NULL, 0),
	COLUMN(struct row, event.anonymous, COL_UINT, "anon_bytes", NULL, 0),
	COLUMN(struct row, event.file, COL_UINT, "file_bytes", NULL, 0),
	COLUMN(struct row, event.shared, COL_UINT, "shmem_bytes", NULL, 0),
	COLUMN(struct row, event.virtual, COL_UINT, "virtual_bytes", NULL, 0),
	COLUMN(struct row, event.score_adjustment, COL_INT, "oom_score_adj", NULL, 0),
	COLUMN(struct row, kind, COL_STRING, "kind", NULL, 0, IN_NAME(" OOM kill: ")),
	COLUMN(struct row, limit_cgroup, COL_STRING, "limit_cgroup", NULL, 0),
	COLUMN(struct row, event.limit, COL_UINT, "limit_bytes", NULL, 0),
	COLUMN(struct row, event.trigger.pid, COL_UINT, "trigger_pid", NULL, 0),
	COLUMN(struct row, event.trigger.comm, COL_CHARS, "trigger_comm", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "", "wait for the next kill" },
	{ "--json --unit myapp", "those of one service, as JSON" },
	{},
};

static int configure(struct job *job)
{
	job_name_cgroups(job, scope_controller(job_scope(job), "memory"));
	object_enable_available(&job->object, PROGS_cgroup, job_kernel(job));
	return 0;
}

static u64 host_memory(void)
{
	struct sysinfo host = {};

	sysinfo(&host);
	return ((u64)host.totalram + host.totalswap) * host.mem_unit;
}

/* BCC's line, and then what it leaves out. */
static const char *tell(struct buf *out, const struct row *row)
{
	const struct oom_event *event = &row->event;
	char *load = file_read_text("/proc/loadavg");

	buf_printf(
		out,
		"Triggered by PID %u (\"%s\"), OOM kill of PID %u (\"%s\"), %llu pages, loadavg: %s; it held ",
		event->trigger.pid, event->trigger.comm, event->header.pid, event->header.comm,
		event->limit / getpagesize(), load ? load : "unknown");
	cell_write_amount(out, row->resident, UNIT_BYTES);
	buf_puts(out, " of the ");
	cell_write_amount(out, event->limit, UNIT_BYTES);
	if (event->limit_cgroup)
		buf_printf(out, " limit of cgroup %s",
			   row->limit_cgroup ? row->limit_cgroup : "[unknown]");
	else
		buf_puts(out, " of the host");
	free(load);
	return buf_str(out);
}

static void event(struct job *job, const void *data, size_t size)
{
	struct row row = { *(const struct oom_event *)data };
	struct oom_event *event = &row.event;
	u64 *sizes[] = { &event->anonymous, &event->file, &event->shared, &event->virtual,
			 &event->limit };
	struct buf sentence = {};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		*sizes[i] *= getpagesize();
	if (!event->limit_cgroup)
		event->limit = host_memory();
	row.resident = event->anonymous + event->file + event->shared;
	row.kind = event->limit_cgroup ? "cgroup" : "global";
	row.cgroup = job_cgroup_name(job, event->cgroup);
	row.limit_cgroup = job_cgroup_name(job, event->limit_cgroup);
	row.sentence = tell(&sentence, &row);
	job_emit(job, &row);
	buf_free(&sentence);
}

const struct tool oomkill_tool = {
	.name = "oomkill",
	.summary = "each process killed for lack of memory, its size, and whose limit it was",
	.cost = "runs briefly for each signal, and when a task has had to reclaim memory.",
	.subject = "OOM kills",
	.if_empty =
		"earlier ones are in the kernel's log, and systemd-oomd and earlyoom send ordinary signals",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &oomkill_image,
	.columns = columns,
	.stages = { .configure = configure },
	.event = event,
	.buffer_size = 256 << 10,
};
