// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads which CPUs each busy process may use, what says so, and whether it should yield to others.
 */
#include "tools/triage/triage.h"

#include "common/sys/file.h"
#include "common/sys/proc.h"
#include "tools/triage/rule.h"

#define PLACEMENTS_MAX 2000
#define BUSY_PERCENT 1
#define SHARES_PER_WEIGHT 10 /* cgroup v1 counts from 1024 where v2 does from 100 */

static const char *format_cpus(struct snapshot *snapshot, const cpu_set_t *cpus)
{
	struct buf list = {};
	const char *text;

	for (int first = 0, last; first < CPU_SETSIZE; first = last + 1) {
		last = first;
		if (!CPU_ISSET(first, cpus))
			continue;
		while (CPU_ISSET(last + 1, cpus))
			last++;
		buf_printf(&list, "%s%d", list.len ? "," : "", first);
		if (last > first)
			buf_printf(&list, "-%d", last);
	}
	text = dict_intern(&snapshot->texts, buf_str(&list));
	buf_free(&list);
	return text;
}

/* To free; NULL if that cgroup is not under the mount. */
static char *directory_of(const struct cgroup_mount *mount, const char *cgroup)
{
	return mount && cgroup ? cgroup_directory(mount, cgroup) : NULL;
}

static bool go_up(const struct cgroup_mount *mount, char *directory)
{
	char *slash = strrchr(directory, '/');

	if (!slash || (size_t)(slash - directory) < strlen(mount->path))
		return false;
	*slash = 0;
	return true;
}

static bool file_says(const char *directory, const char *name, const char *expected)
{
	char *text = file_read_text("%s/%s", directory, name);
	bool same = text_is(text, expected);

	free(text);
	return same;
}

/* The outermost cpuset with just those CPUs: the ones below it only inherit them. */
static const char *find_cpuset(struct snapshot *snapshot, const struct cgroup_mount *mount, u64 tid,
			       const char *cpu_list)
{
	/* Not /proc/TID/cpuset, which kernels without cgroup v1's cpusets lack. */
	char *cgroup = mount ? cgroup_of_thread(mount, tid) : NULL;
	char *directory = directory_of(mount, cgroup), *file = NULL;
	const char *kept;

	for (bool more = directory; more; more = more && go_up(mount, directory)) {
		char *cpus =
			file_read_text("%s/cpuset.%s", directory,
				       mount->hierarchy_id ? "effective_cpus" : "cpus.effective");

		/* In v2, a cgroup without the controller has no such file. */
		more = !cpus || streq(cpus, cpu_list);
		if (cpus && more) {
			free(file);
			file = str_format("%s/cpuset.cpus", directory);
		}
		free(cpus);
	}
	kept = file ? dict_intern(&snapshot->texts, file) : NULL;
	free(file);
	free(directory);
	free(cgroup);
	return kept;
}

static bool has_low_weight(const struct cgroup_mount *mount, const char *cgroup)
{
	char *directory = directory_of(mount, cgroup);
	bool low = false;

	for (bool more = directory; more && !low; more = go_up(mount, directory)) {
		char *path = str_format("%s/cpu.%s", directory,
					mount->hierarchy_id ? "shares" : "weight");
		u64 weight;

		low = file_says(directory, "cpu.idle", "1") ||
		      (file_read_number(path, &weight) &&
		       weight / (mount->hierarchy_id ? SHARES_PER_WEIGHT : 1) <= LOW_CPU_WEIGHT);
		free(path);
	}
	free(directory);
	return low;
}

static void read_placement(struct snapshot *snapshot, struct scope *scope,
			   const struct threadtime_row *row)
{
	struct placement placement = { row->pid };
	u64 tid = row->confined_tid && 2 * row->confined_ns >= row->runqueue_ns ? row->confined_tid
										: row->busiest_tid;

	if (!proc_has_comm(row->pid, row->comm))
		return;
	placement.is_kernel_thread = proc_is_kernel_thread(row->pid);
	placement.has_low_weight = has_low_weight(scope_hierarchy(scope, "cpu"), row->cgroup);
	if (!sched_getaffinity((pid_t)(tid ?: row->pid), sizeof(placement.cpus), &placement.cpus) &&
	    (size_t)CPU_COUNT(&placement.cpus) < snapshot->host.cores.len) {
		placement.cpu_list = format_cpus(snapshot, &placement.cpus);
		placement.cpuset_file = find_cpuset(snapshot, scope_controller(scope, "cpuset"),
						    tid ?: row->pid, placement.cpu_list);
	}
	vec_push(&snapshot->placements, placement);
}

/* threadtime's rows come busiest first, and the scope's have the first claim to the room. */
static void read_table(struct snapshot *snapshot, struct scope *scope,
		       const struct threadtime_row *rows, size_t count)
{
	for (const struct threadtime_row *row = rows; count--; row++)
		if (row->pid && snapshot->placements.len < PLACEMENTS_MAX &&
		    window_percent(snapshot, busy_ns(row)) >= BUSY_PERCENT &&
		    !placement_of(snapshot, row->pid)->pid)
			read_placement(snapshot, scope, row);
}

void placements_read(struct snapshot *snapshot, struct scope *scope)
{
	u64 waited = rows_total(&snapshot->threadtime, runqueue_ns) +
		     rows_total(&snapshot->threadtime, disk_ns) +
		     rows_total(&snapshot->biotop, total_ns) +
		     rows_total(&snapshot->biotop, queue_ns);

	/* No rule asks then, and a recorder comes here each second. */
	if (window_percent(snapshot, waited) < DELAYED_PERCENT)
		return;
	read_table(snapshot, scope, snapshot->threadtime.at, snapshot->threadtime.len);
	read_table(snapshot, scope, snapshot->host_threadtime.at, snapshot->host_threadtime.len);
}
