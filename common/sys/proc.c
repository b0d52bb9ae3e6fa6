// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/proc.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/parse.h"
#include "common/sys/file.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc

/* The first or last number of a line. The name, on the first line, has its newlines escaped. */
static u64 status_number(const char *text, const char *label, bool last)
{
	const char *at = strstr(text, label);
	u64 value = 0;

	if (!at)
		return 0;
	at += strlen(label);
	while (*at++ == '\t' && scan_u64(&at, &value) && last)
		;
	return value;
}

bool proc_status(u32 id, struct proc_status *status)
{
	char *text = file_read_text("/proc/%u/status", id);
	const char *state = text ? strstr(text, "\nState:\t") : NULL;

	if (state)
		*status = (struct proc_status){
			.pid = status_number(text, "\nTgid:", false),
			.ppid = status_number(text, "\nPPid:", false),
			.uid = status_number(text, "\nUid:", false),
			.inner_pid = status_number(text, "\nNStgid:", true),
			.switches = status_number(text, "\nvoluntary_ctxt_switches:", false) +
				    status_number(text, "\nnonvoluntary_ctxt_switches:", false),
			.state = state[strlen("\nState:\t")],
		};
	free(text);
	return state != NULL;
}

u64 proc_start_time(u32 pid)
{
	char *text = file_read_text("/proc/%u/stat", pid);
	const char *at = text ? strrchr(text, ')') : NULL;
	u64 ticks = 0;

	/* It is field 22, and the name that ends here is field 2. */
	for (int field = 2; at && field < 22; field++)
		at = strchr(at + 1, ' ');
	if (!at || (at++, !scan_u64(&at, &ticks)))
		ticks = 0;
	free(text);
	return ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
}

bool proc_has_exited(u32 pid)
{
	char *status = file_read_text("/proc/%u/status", pid);
	bool has_exited =
		!status || (strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"));

	free(status);
	return has_exited;
}

u32 proc_parent(u32 pid)
{
	struct proc_status status;

	return proc_status(pid, &status) ? status.ppid : 0;
}

static void list_ids(const char *path, u32_vec *ids)
{
	DIR *directory = opendir(path);
	u64 id;

	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));)
		if (parse_u64(entry->d_name, &id))
			vec_push(ids, id);
	closedir(directory);
}

void proc_list(u32_vec *pids)
{
	list_ids("/proc", pids);
}

static bool has_no_program(u32 id)
{
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%u/exe", id);
	return readlink(path, &first, 1) < 0 && errno == ENOENT;
}

u32 proc_live_thread(u32 id)
{
	u32_vec threads = {};
	char path[32];
	u32 live = id;

	if (!has_no_program(id))
		return id;
	snprintf(path, sizeof(path), "/proc/%u/task", id);
	list_ids(path, &threads);
	for (size_t i = 0; live == id && i < threads.len; i++)
		if (!has_no_program(threads.at[i]))
			live = threads.at[i];
	vec_free(&threads);
	return live;
}

bool proc_has_comm(u32 pid, const char *comm)
{
	char *text = file_read_text("/proc/%u/comm", pid);
	bool same = text && streq(text, comm);

	free(text);
	return same;
}

bool proc_has_sqpoll_thread(u32 pid)
{
	u32_vec threads = {};
	bool found = false;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	list_ids(path, &threads);
	for (size_t i = 0; !found && i < threads.len; i++) {
		char *comm = file_read_text("/proc/%u/comm", threads.at[i]);

		found = comm && after_prefix(comm, "iou-sqp-");
		free(comm);
	}
	vec_free(&threads);
	return found;
}

static u32 inode_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

char *proc_wchan(u32 tid)
{
	char *text = file_read_text("/proc/%u/wchan", tid), *name, *function;

	if (text && *text && !streq(text, "0"))
		return text;
	free(text);
	/* Before 5.16, wchan needs frame pointers. A stack starts as "[<0>] function+0x9b/0x140".
	 */
	text = file_read_text("/proc/%u/stack", tid);
	name = text ? strchr(text, ' ') : NULL;
	function = name ? str_format("%.*s", (int)strcspn(name + 1, "+\n"), name + 1) : NULL;
	free(text);
	return function;
}

u32 proc_namespace(u32 pid, const char *kind)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/ns/%s", proc_live_thread(pid), kind);
	return inode_of(path);
}

u32 proc_own_pid_namespace(void)
{
	u32 inode = inode_of("/proc/self/ns/pid");

	return inode == INITIAL_PID_NAMESPACE ? 0 : inode;
}

int proc_check(void)
{
	char link[16] = "";
	u64 pid;

	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 && parse_u64(link, &pid) &&
	    pid == (u64)getpid())
		return 0;
	return with_fix(fail(ENOENT, "/proc is missing, or belongs to another pid namespace"),
			"mount one for this namespace: mount -t proc proc /proc");
}

bool proc_user_id(const char *user, u32 *uid)
{
	char *passwd, *rest, *line;
	bool found = false;
	u64 number;

	if (parse_u64(user, &number)) {
		*uid = number;
		return number == *uid;
	}
	rest = passwd = file_read_text("/etc/passwd");
	while (!found && (line = strsep(&rest, "\n"))) {
		const char *name = strsep(&line, ":"), *id;

		strsep(&line, ":");
		id = strsep(&line, ":");
		found = id && streq(name, user) && parse_u64(id, &number);
	}
	free(passwd);
	if (found)
		*uid = number;
	return found;
}
