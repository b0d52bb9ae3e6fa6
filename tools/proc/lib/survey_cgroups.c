// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Which cgroups a survey covers, on v1 and v2, and their limits on CPUs and tasks. */
#include "tools/proc/lib/survey.h"

#include <dirent.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/host.h"

#define CGROUPS_MAX 10000
#define DEPTH_MAX 32
#define MILLI 1000

static const char *const controller_names[CONTROLLERS] = { "cpu",  "cpuset",  "memory", "blkio",
							   "pids", "freezer", "unified" };

void survey_find_hierarchies(struct survey *survey)
{
	struct scope *scope = job_scope(survey->job);

	for (int i = 0; i < CONTROLLERS; i++)
		survey->hierarchies[i] = scope_controller(scope, controller_names[i]);
	if (scope->mounts.len)
		return;
	survey->missed_memory = survey->missed_io = true;
	survey_miss(survey, missed_resources,
		    "no cgroup filesystem is mounted, so cgroups' limits are left out");
}

static const char *keep_name(struct survey *survey, u32 hierarchy, const char *name)
{
	const struct scope *scope = job_scope(survey->job);

	vec_for_each(mount, &scope->mounts) {
		if (mount->hierarchy_id == hierarchy && mount->home) {
			char *rooted = cgroup_rooted_name(mount, name);

			name = dict_intern(&survey->texts, rooted);
			free(rooted);
			return name;
		}
	}
	return dict_intern(&survey->texts, name);
}

/* A process is shown in the scope's hierarchy, or else the first in which it is not at the root. */
void survey_read_membership(struct survey *survey, struct surveyed_process *process)
{
	char *text = file_read_text("/proc/%u/cgroup", process->pid), *rest = text, *line;
	const struct scope *scope = job_scope(survey->job);
	size_t best = SIZE_MAX;

	while ((line = strsep(&rest, "\n"))) {
		u32 hierarchy = strtoul(line, NULL, 10);
		const char *path = strchr(line, '/');

		if (!path)
			continue;
		path = keep_name(survey, hierarchy, path);
		for (int i = 0; i < CONTROLLERS; i++)
			if (survey->hierarchies[i] &&
			    survey->hierarchies[i]->hierarchy_id == hierarchy)
				process->cgroups[i] = path;
		for (size_t i = 0; i < scope->mounts.len; i++) {
			bool is_root = !path[1] || has_suffix(path, "/..");
			size_t rank = 1 + i + (is_root ? scope->mounts.len : 0);

			if (&scope->mounts.at[i] == scope->cgroups[0].mount && process->in_scope)
				rank = 0;
			if (scope->mounts.at[i].hierarchy_id != hierarchy || rank >= best)
				continue;
			best = rank;
			process->cgroup = path;
		}
	}
	free(text);
}

/* What is left of a cgroup's name below another's, or NULL if it is elsewhere. */
static const char *below(const char *name, const char *ancestor)
{
	const char *rest = streq(ancestor, "/") ? name : after_prefix(name, ancestor);

	if (!rest || (*rest && *rest != '/') || after_prefix(rest, "/../") || streq(rest, "/.."))
		return NULL;
	return streq(rest, "/") ? "" : rest;
}

bool cgroup_holds(const struct surveyed_cgroup *cgroup, const struct surveyed_process *process)
{
	const char *name = process->cgroups[__builtin_ctz(cgroup->controllers)];

	return name && below(name, cgroup->name);
}

char *cgroup_read(const struct surveyed_cgroup *cgroup, const char *file)
{
	return file_read_text("%s/%s", cgroup->directory, file);
}

u64 number_after_key(const char *text, const char *key)
{
	u64 number;

	for (; text; text = strchr(text, '\n'), text = text ? text + 1 : NULL) {
		const char *rest = after_prefix(text, key);

		if (!rest || (*rest != ' ' && *rest != '\t'))
			continue;
		rest += strspn(rest, " \t");
		return scan_u64(&rest, &number) ? number : UNKNOWN;
	}
	return UNKNOWN;
}

u64 cgroup_read_key(const struct surveyed_cgroup *cgroup, const char *file, const char *key)
{
	char *text = cgroup_read(cgroup, file);
	u64 number = number_after_key(text, key);

	free(text);
	return number;
}

u64 take_stalled_ns(char *text)
{
	const char *total = text ? strstr(text, "total=") : NULL;
	u64 us;
	bool known = total && (total += strlen("total="), scan_u64(&total, &us));

	free(text);
	return known ? us * NS_PER_US : UNKNOWN;
}

static void forget_counters(struct limit_counters *counters)
{
	free(counters->io_requests);
	free(counters->io_bytes);
	memset(counters, 0xff, sizeof(*counters));
	counters->io_requests = counters->io_bytes = NULL;
}

/* `rest` is its path below the mount. Its ancestors are added before it. */
static struct surveyed_cgroup *add_cgroup(struct survey *survey, const struct cgroup_mount *mount,
					  const char *rest, int depth)
{
	const char *directory = survey_text(survey, "%s%s", mount->path, rest);
	struct surveyed_cgroup *cgroup = dict_get(&survey->cgroups, directory, strlen(directory));
	struct surveyed_cgroup *parent = NULL;

	if (cgroup)
		return cgroup;
	if (depth > DEPTH_MAX || dict_len(&survey->cgroups) >= CGROUPS_MAX) {
		survey->missed_memory = survey->missed_io = true;
		survey_miss(
			survey, missed_resources,
			"cgroups past the first %d, or over %d deep, are left out: narrow the scope",
			CGROUPS_MAX, DEPTH_MAX);
		return NULL;
	}
	if (*rest) {
		parent = add_cgroup(
			survey, mount,
			survey_text(survey, "%.*s", (int)(base_name(rest) - rest - 1), rest),
			depth + 1);
		if (!parent)
			return NULL;
	}
	cgroup = dict_put(&survey->cgroups, directory, strlen(directory), sizeof(*cgroup));
	*cgroup = (struct surveyed_cgroup){ mount, dict_key(cgroup), .parent = parent };
	cgroup->name =
		str_format("%s%s", *rest && streq(mount->root, "/") ? "" : mount->root, rest);
	for (int i = 0; i < CONTROLLERS; i++)
		cgroup->controllers |= (u32)(survey->hierarchies[i] == mount) << i;
	forget_counters(&cgroup->after);
	return cgroup;
}

static void add_subtree(struct survey *survey, const struct cgroup_mount *mount, const char *rest,
			int depth)
{
	const struct surveyed_cgroup *cgroup = add_cgroup(survey, mount, rest, depth);
	DIR *directory = cgroup ? opendir(cgroup->directory) : NULL;

	if (cgroup && !directory && errno != ENOENT) {
		survey->missed_memory = survey->missed_io = true;
		survey_miss(survey, missed_resources, "cannot list %s: %s", cgroup->directory,
			    errno_text(errno));
	}
	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_type == DT_DIR && !streq(entry->d_name, ".") &&
		    !streq(entry->d_name, ".."))
			add_subtree(survey, mount,
				    survey_text(survey, "%s/%s", rest, entry->d_name), depth + 1);
	closedir(directory);
}

static void find_cgroups(struct survey *survey, enum controller controller)
{
	const struct cgroup_mount *mount = survey->hierarchies[controller];
	const struct scope *scope = job_scope(survey->job);
	const struct surveyed_process *process;
	const char *rest;

	for (int earlier = 0; earlier < (int)controller; earlier++)
		if (survey->hierarchies[earlier] == mount)
			return;
	if (!scope->config.narrowed) {
		add_subtree(survey, mount, "", 0);
		return;
	}
	/* It may have no process just now. */
	for (u32 i = 0; i < scope->config.nr_cgroups; i++)
		if (scope->cgroups[i].mount == mount &&
		    (rest = below(scope->cgroups[i].path, mount->path)))
			add_cgroup(survey, mount, rest, 0);
	dict_for_each(process, &survey->processes)
		if (process->in_scope && process->cgroups[controller] &&
		    (rest = below(process->cgroups[controller], mount->root)))
			add_cgroup(survey, mount, rest, 0);
}

static void read_cpu(struct surveyed_cgroup *cgroup)
{
	char *text = cgroup_read(cgroup, "cpu.stat");
	u64 used = number_after_key(text, "usage_usec");
	u64 throttled = number_after_key(text, "throttled_usec");

	cgroup->after.cpu_ns = used == UNKNOWN ? UNKNOWN : used * NS_PER_US;
	cgroup->after.throttled_periods = number_after_key(text, "nr_throttled");
	cgroup->after.throttled_ns = throttled == UNKNOWN ? number_after_key(text, "throttled_time")
							  : throttled * NS_PER_US;
	free(text);
}

static void read_cgroup(struct survey *survey, struct surveyed_cgroup *cgroup, u64 inode)
{
	forget_counters(&cgroup->before);
	cgroup->before = cgroup->after;
	cgroup->after.io_requests = cgroup->after.io_bytes = NULL;
	forget_counters(&cgroup->after);
	/* One that was made since the last reading has counted from zero. */
	if (survey->readings && inode != cgroup->inode &&
	    (cgroup->inode || !job_scope(survey->job)->config.narrowed)) {
		forget_counters(&cgroup->before);
		cgroup->before = (struct limit_counters){ .io_requests = str_dup(""),
							  .io_bytes = str_dup("") };
		cgroup->trend = (struct trend){};
	}
	cgroup->inode = inode;
	cgroup->refused_forks = 0;
	if (cgroup_has(cgroup, CONTROLLER_CPU))
		read_cpu(cgroup);
	if (cgroup_has(cgroup, CONTROLLER_MEMORY))
		survey_read_memory(survey, cgroup);
	if (cgroup_has(cgroup, CONTROLLER_IO))
		survey_read_io(cgroup);
	if (cgroup_has(cgroup, CONTROLLER_PIDS))
		cgroup->after.refused_forks = cgroup_read_key(cgroup, "pids.events", "max");
}

static void free_cgroup(struct surveyed_cgroup *cgroup)
{
	forget_counters(&cgroup->before);
	forget_counters(&cgroup->after);
	free((char *)cgroup->name);
}

void survey_read_cgroups(struct survey *survey)
{
	struct surveyed_cgroup *cgroup;
	VEC(struct surveyed_cgroup *) gone = {};
	struct stat status;

	for (int i = 0; i < CONTROLLERS; i++)
		if (survey->hierarchies[i])
			find_cgroups(survey, i);
	dict_for_each(cgroup, &survey->cgroups) {
		if (stat(cgroup->directory, &status))
			vec_push(&gone, cgroup);
		else
			read_cgroup(survey, cgroup, status.st_ino);
	}
	vec_for_each(each, &gone) {
		dict_for_each(cgroup, &survey->cgroups)
			if (cgroup->parent == *each)
				cgroup->parent = NULL;
		free_cgroup(*each);
		dict_remove(&survey->cgroups, *each);
	}
	vec_free(&gone);
}

struct limit_use cgroup_use(struct survey *survey, const struct surveyed_cgroup *cgroup,
			    const char *file, struct limit_use use)
{
	use.cgroup = cgroup->name;
	use.setting = survey_text(survey, "%s/%s", cgroup->directory, file);
	return use;
}

static u64 read_limit(struct survey *survey, const struct surveyed_cgroup *cgroup, const char *file)
{
	return survey_read_limit(survey, &survey->missed_resources, cgroup->directory, file);
}

static u64 cpu_ticks(const struct surveyed_process *process)
{
	return process->more.cpu_ticks;
}

/* On v1, CPU time is counted in another hierarchy, so it is summed over the processes. */
static void add_cpu_use(struct survey *survey, const struct surveyed_cgroup *cgroup,
			struct limit_use *use)
{
	u64 ns = cgroup_rise(cgroup, cpu_ns);

	if (cgroup_is_v1(cgroup))
		ns = survey_total(survey, cgroup, cpu_ticks) * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
	if (ns != UNKNOWN)
		use->used = survey_per_second(survey, ns) / (NS_PER_SEC / MILLI);
	survey_blame(use, survey_largest(survey, cgroup, cpu_ticks));
	survey_add(survey, use);
}

static u64 read_period(struct survey *survey, const struct surveyed_cgroup *cgroup)
{
	char *text;
	const char *space;
	u64 period = UNLIMITED;

	if (cgroup_is_v1(cgroup))
		return read_limit(survey, cgroup, "cpu.cfs_period_us");
	text = cgroup_read(cgroup, "cpu.max");
	space = text ? strchr(text, ' ') : NULL;
	if (space && !parse_u64(space + 1, &period))
		period = UNLIMITED;
	free(text);
	return period;
}

static void report_quota(struct survey *survey, const struct surveyed_cgroup *cgroup)
{
	const char *file = cgroup_is_v1(cgroup) ? "cpu.cfs_quota_us" : "cpu.max";
	u64 quota = read_limit(survey, cgroup, file), period;
	struct limit_use use;

	if (quota == UNLIMITED)
		return;
	period = read_period(survey, cgroup);
	use = cgroup_use(survey, cgroup, file, limit_use_of("cpu", "millicpus", UNKNOWN, UNKNOWN));
	if (period && period != UNLIMITED)
		use.limit = quota * MILLI / period;
	use.hits = cgroup_rise(cgroup, throttled_periods);
	use.total_hits = cgroup->after.throttled_periods;
	use.stalled_ns = cgroup_rise(cgroup, throttled_ns);
	add_cpu_use(survey, cgroup, &use);
}

/* 0 if it has no set of its own. The list is to free. */
static u64 count_cpus(const struct surveyed_cgroup *cgroup, char **list)
{
	u32_vec cpus = {};
	u64 count;

	*list = cgroup_read(cgroup, cgroup_is_v1(cgroup) ? "cpuset.effective_cpus"
							 : "cpuset.cpus.effective");
	count = *list && parse_cpu_list(*list, &cpus) ? cpus.len : 0;
	vec_free(&cpus);
	return count;
}

/* A set that takes nothing away from its parent's is no limit. */
static void report_cpuset(struct survey *survey, const struct surveyed_cgroup *cgroup)
{
	char *list, *inherited = NULL;
	u64 cpus = count_cpus(cgroup, &list);
	struct limit_use use;

	if (cpus && cpus < (cgroup->parent ? count_cpus(cgroup->parent, &inherited)
					   : (u64)sysconf(_SC_NPROCESSORS_ONLN))) {
		use = cgroup_use(survey, cgroup, "cpuset.cpus",
				 limit_use_of("cpuset", "millicpus", UNKNOWN, cpus * MILLI));
		use.value = survey_text(survey, "%s", list);
		add_cpu_use(survey, cgroup, &use);
	}
	free(list);
	free(inherited);
}

/*
 * Unless there is a pids.events.local, the kernel counts a refused fork where it was tried. The
 * limit behind it is taken to be the one with the least room, there or above.
 */
static void place_refused_forks(struct survey *survey, struct surveyed_cgroup *cgroup)
{
	u64 refused = cgroup_rise(cgroup, refused_forks), least = UNLIMITED;
	struct surveyed_cgroup *tightest = cgroup, *other;

	if (!refused || refused == UNKNOWN)
		return;
	if (cgroup_read_key(cgroup, "pids.events.local", "max") != UNKNOWN) {
		/* Then pids.events includes the children's. */
		dict_for_each(other, &survey->cgroups)
			if (other->parent == cgroup && cgroup_rise(other, refused_forks) != UNKNOWN)
				refused -= MIN(refused, cgroup_rise(other, refused_forks));
		cgroup->refused_forks += refused;
		return;
	}
	for (other = cgroup; other; other = other->parent) {
		u64 limit = read_limit(survey, other, "pids.max");
		u64 room = limit - MIN(limit, read_limit(survey, other, "pids.current"));

		if (limit == UNLIMITED || room >= least)
			continue;
		least = room;
		tightest = other;
	}
	tightest->refused_forks += refused;
}

static void report_pids(struct survey *survey, const struct surveyed_cgroup *cgroup)
{
	u64 limit = read_limit(survey, cgroup, "pids.max");
	struct limit_use use;

	if (limit == UNLIMITED)
		return;
	use = cgroup_use(
		survey, cgroup, "pids.max",
		limit_use_of("pids", "tasks", read_limit(survey, cgroup, "pids.current"), limit));
	if (cgroup->refused_forks || cgroup_rise(cgroup, refused_forks) != UNKNOWN)
		use.hits = cgroup->refused_forks;
	use.total_hits = MAX(cgroup->after.refused_forks, cgroup->refused_forks);
	survey_blame(&use, survey_largest(survey, cgroup, process_tasks));
	survey_add(survey, &use);
}

static u64 threads(const struct surveyed_process *process)
{
	return process->stat.threads;
}

static void report_freezer(struct survey *survey, const struct surveyed_cgroup *cgroup)
{
	bool v1 = cgroup_is_v1(cgroup);
	struct limit_use use;

	if (read_limit(survey, cgroup, v1 ? "freezer.self_freezing" : "cgroup.freeze") != 1)
		return;
	use = cgroup_use(
		survey, cgroup, v1 ? "freezer.state" : "cgroup.freeze",
		limit_use_of("freezer", "tasks", survey_total(survey, cgroup, threads), 0));
	use.value = v1 ? "FROZEN" : "1";
	survey_blame(&use, survey_largest(survey, cgroup, threads));
	survey_add(survey, &use);
}

void survey_report_cgroups(struct survey *survey)
{
	struct surveyed_cgroup *cgroup;

	dict_for_each(cgroup, &survey->cgroups)
		place_refused_forks(survey, cgroup);
	dict_for_each(cgroup, &survey->cgroups) {
		if (cgroup_has(cgroup, CONTROLLER_CPU))
			report_quota(survey, cgroup);
		if (cgroup_has(cgroup, CONTROLLER_CPUSET))
			report_cpuset(survey, cgroup);
		if (cgroup_has(cgroup, CONTROLLER_MEMORY))
			survey_report_memory(survey, cgroup);
		if (cgroup_has(cgroup, CONTROLLER_IO))
			survey_report_io(survey, cgroup);
		if (cgroup_has(cgroup, CONTROLLER_PIDS))
			report_pids(survey, cgroup);
		if (cgroup_has(cgroup, CONTROLLER_FREEZER) || cgroup_has(cgroup, CONTROLLER_V2))
			report_freezer(survey, cgroup);
	}
}

void survey_free_cgroups(struct survey *survey)
{
	struct surveyed_cgroup *cgroup;

	dict_for_each(cgroup, &survey->cgroups)
		free_cgroup(cgroup);
	dict_free(&survey->cgroups);
}
