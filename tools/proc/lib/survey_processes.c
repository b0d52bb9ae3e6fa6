// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Processes' descriptors and rlimits, and the host's limits on open files and tasks. */
#include "tools/proc/lib/survey.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

/* Each takes a system call or more. Those past it are counted, and not looked at. */
#define DESCRIPTORS_MAX 300000
#define DESCRIPTORS_AT_START_MAX 10000
#define INOTIFY "/proc/sys/fs/inotify"
#define WATCHES_SIZE_MAX (256 << 20)

static int count_watch(void *watches, char *line, size_t size)
{
	*(u64 *)watches += after_prefix(line, "inotify ") != NULL;
	return 0;
}

static void count_watches(struct survey *survey, struct surveyed_process *process, u32 fd)
{
	int info = open(survey_text(survey, "/proc/%u/fdinfo/%u", process->pid, fd),
			O_RDONLY | O_CLOEXEC);

	process->inotify_instances++;
	if (info >= 0 &&
	    file_read_lines(info, 1024, WATCHES_SIZE_MAX, count_watch, &process->inotify_watches))
		survey_miss(survey, missed_resources,
			    "cannot count all the inotify watches of pid %u", process->pid);
	file_close_if_open(&info);
}

static void look_at(struct survey *survey, struct surveyed_process *process, int directory,
		    const char *name, u32 fd)
{
	char target[PATH_MAX + 16];
	ssize_t length = readlinkat(directory, name, target, sizeof(target) - 1);
	const char *number;
	u64 inode;

	if (length <= 0)
		return;
	target[length] = 0;
	number = after_prefix(target, "socket:[");
	if (number && scan_u64(&number, &inode)) {
		process->sockets++;
		survey_see_socket(survey, process, inode);
	} else if (survey->readings && streq(target, "anon_inode:inotify")) {
		count_watches(survey, process, fd);
	} else if (*target == '/' && !streq(target, "/dev/null")) {
		survey_see_file(survey, process, fd, target);
	}
}

/* Returns whether it was allowed to. */
static bool scan_process(struct survey *survey, struct surveyed_process *process)
{
	u32 thread = process->stat.state == 'Z' ? proc_live_thread(process->pid) : process->pid;
	const char *path = survey_text(survey, "/proc/%u/fd", thread);
	DIR *directory = opendir(path);
	bool refused = !directory && errno != ENOENT && errno != ESRCH;
	struct stat status;
	u64 fd;

	process->descriptors = directory ? 0 : UNKNOWN;
	/* From Linux 6.2 anybody may know how many there are. */
	if (refused && !stat(path, &status) && status.st_size)
		process->descriptors = status.st_size;
	if (!directory)
		return !refused;
	for (struct dirent *entry; (entry = readdir(directory));) {
		if (!parse_u64(entry->d_name, &fd))
			continue;
		process->descriptors++;
		if (!survey->descriptors_left && !survey->readings)
			break;
		if (!survey->descriptors_left || process->pid == (u32)getpid())
			continue;
		survey->descriptors_left--;
		look_at(survey, process, dirfd(directory), entry->d_name, fd);
	}
	closedir(directory);
	return true;
}

/* The scope's processes come first, in case there are too many. */
void survey_scan_descriptors(struct survey *survey)
{
	struct surveyed_process *process;
	bool refused = false;

	survey->descriptors_left = survey->readings ? DESCRIPTORS_MAX : DESCRIPTORS_AT_START_MAX;
	dict_for_each(process, &survey->processes)
		if (process->in_scope)
			refused |= !scan_process(survey, process);
	dict_for_each(process, &survey->processes)
		if (!process->in_scope && survey->descriptors_left)
			refused |= !scan_process(survey, process);
	if (refused)
		survey_miss(
			survey, missed_resources,
			"some processes' descriptors, open files and namespaces cannot be read: that needs root");
	if (!survey->descriptors_left && survey->readings)
		survey_miss(
			survey, missed_resources,
			"only %d descriptors were looked at, so some open files and sockets have no owner",
			DESCRIPTORS_MAX);
}

static struct limit_use rlimit_use(const struct surveyed_process *process, const char *name,
				   struct limit_use use)
{
	use.setting = name;
	use.cgroup = process->cgroup;
	survey_blame(&use, process);
	return use;
}

/* What counts against a limit on a user, and which process has the most of it. */
struct share {
	u64 used, most;
	const struct surveyed_process *largest;
};

struct user {
	struct share tasks, instances, watches;
	bool in_scope;
	/* RLIMIT_NPROC is on all of a user's threads, and each process has its own value for it. */
	u64 lowest_limit;
	const struct surveyed_process *limited;
};

static void add_share(struct share *share, const struct surveyed_process *process, u64 used,
		      u64 weight)
{
	share->used += used;
	if (weight > share->most) {
		share->most = weight;
		share->largest = process;
	}
}

static void count_for_user(struct dict *users, const struct surveyed_process *process, u64 limit)
{
	struct proc_status status;
	struct user *user;

	if (!proc_status(process->pid, &status))
		return;
	user = dict_put(users, &status.uid, sizeof(status.uid), sizeof(*user));
	user->in_scope |= process->in_scope;
	add_share(&user->tasks, process, process->stat.threads, process_tasks(process));
	add_share(&user->instances, process, process->inotify_instances,
		  process->inotify_instances);
	add_share(&user->watches, process, process->inotify_watches, process->inotify_watches);
	/* Root has no such limit, and sandboxes forbid forks with one of 0 or 1. */
	if (!status.uid || limit == UNLIMITED || limit <= 1)
		return;
	if (!user->limited || limit < user->lowest_limit ||
	    (limit == user->lowest_limit && process == user->tasks.largest)) {
		user->lowest_limit = limit;
		user->limited = process;
	}
}

/* Returns its RLIMIT_NPROC. */
static u64 report_rlimits(struct survey *survey, const struct surveyed_process *process)
{
	char *text = file_read_text("/proc/%u/limits", process->pid);
	u64 files = UNLIMITED, space = UNLIMITED, tasks = UNLIMITED;
	struct limit_use use;

	/* It is empty once the process has gone. */
	if (text && *text &&
	    !(parse_rlimit(text, "Max open files", &files) &&
	      parse_rlimit(text, "Max address space", &space) &&
	      parse_rlimit(text, "Max processes", &tasks)))
		survey_miss(survey, missed_resources, "cannot read /proc/%u/limits", process->pid);
	free(text);
	if (files != UNLIMITED && process->descriptors != UNKNOWN && process->stat.virtual_bytes) {
		use = rlimit_use(process, "RLIMIT_NOFILE",
				 limit_use_of("descriptors", "files", process->descriptors, files));
		survey_add(survey, &use);
	}
	if (space != UNLIMITED) {
		use = rlimit_use(
			process, "RLIMIT_AS",
			limit_use_of("address_space", "bytes", process->stat.virtual_bytes, space));
		survey_add(survey, &use);
	}
	return tasks;
}

static void report_share(struct survey *survey, const struct user *user, const struct share *share,
			 const char *setting, struct limit_use use)
{
	if (!share->largest || use.limit == UNLIMITED)
		return;
	use = rlimit_use(share->largest, setting, use);
	use.uid = *(const u32 *)dict_key(user);
	if (share == &user->tasks)
		use.dependent = survey_name(user->limited);
	survey_add(survey, &use);
}

static void report_users(struct survey *survey, const struct dict *users)
{
	u64 instances =
		survey_read_limit(survey, &survey->missed_resources, INOTIFY, "max_user_instances");
	u64 watches =
		survey_read_limit(survey, &survey->missed_resources, INOTIFY, "max_user_watches");
	const struct user *user;

	dict_for_each(user, users) {
		if (user->limited)
			report_share(survey, user, &user->tasks, "RLIMIT_NPROC",
				     limit_use_of("user_tasks", "tasks", user->tasks.used,
						  user->lowest_limit));
		if (!user->in_scope)
			continue;
		report_share(survey, user, &user->instances, INOTIFY "/max_user_instances",
			     limit_use_of("inotify", "instances", user->instances.used, instances));
		report_share(survey, user, &user->watches, INOTIFY "/max_user_watches",
			     limit_use_of("watches", "watches", user->watches.used, watches));
	}
}

static u64 descriptors(const struct surveyed_process *process)
{
	return process->descriptors == UNKNOWN ? 0 : process->descriptors;
}

static void report_host_limit(struct survey *survey, const char *file, struct limit_use use,
			      process_measure *measure)
{
	use.limit = survey_read_limit(survey, &survey->missed_resources, "/proc/sys", file);
	if (use.limit == UNLIMITED)
		return;
	use.setting = survey_text(survey, "/proc/sys/%s", file);
	survey_blame(&use, survey_largest(survey, NULL, measure));
	survey_add(survey, &use);
}

static void report_host(struct survey *survey)
{
	u64 files = survey_read_limit(survey, &survey->missed_resources, "/proc/sys", "fs/file-nr");
	char *load = file_read_text("/proc/loadavg");
	const char *slash = load ? strchr(load, '/') : NULL;
	u64 tasks;

	if (!slash || !parse_limit(slash + 1, &tasks))
		tasks = UNKNOWN;
	free(load);
	report_host_limit(survey, "fs/file-max", limit_use_of("host_files", "files", files, 0),
			  descriptors);
	report_host_limit(survey, "kernel/pid_max", limit_use_of("host_pids", "tasks", tasks, 0),
			  process_tasks);
	report_host_limit(survey, "kernel/threads-max",
			  limit_use_of("host_threads", "tasks", tasks, 0), process_tasks);
}

void survey_report_processes(struct survey *survey)
{
	const struct surveyed_process *process;
	struct dict users = {};

	dict_for_each(process, &survey->processes) {
		bool wanted = process->in_scope && process->pid != (u32)getpid();

		count_for_user(&users, process,
			       wanted ? report_rlimits(survey, process) : UNLIMITED);
	}
	report_users(survey, &users);
	report_host(survey);
	dict_free(&users);
}
