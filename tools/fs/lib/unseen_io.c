// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads and writes through a mapping, and the kernel's own for nfsd and loop devices, pass no
 * system call and no tracepoint. Cheap signs tell whether the scope has any: its processes' maps at
 * the start, its calls of mmap() from then on, and the kernel's counters.
 */
#include "tools/fs/lib/unseen_io.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "bpf/abi/unseen_io.h"
#include "common/base/clock.h"
#include "common/loader/generation.h"
#include "common/sys/file.h"

#define SEARCH_NS (50 * NS_PER_MS)
#define MAPS_BYTES_MAX (4 << 20)

static void note_mapped(struct job *job, const char *comm, u32 pid, const char *name)
{
	PART_STATE(job, unseen_io)->has_said_mapped = true;
	job_note(
		job,
		"%.*s (%u) has mapped %s: reads and writes through mappings are left out; cachestat and biotop see those that reach a disk",
		COMM_SIZE, comm, pid, name);
}

/* The files of one process. */
struct mappings {
	struct dict data, code;
};

static bool is_data_path(const char *path)
{
#define AS_PREFIX(directory) "/" directory "/",
	static const char *const others[] = { SYSTEM_DIRECTORIES(AS_PREFIX) "/memfd:", "/SYSV",
					      "/[", "/anon_hugepage" };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (after_prefix(path, others[i]))
			return false;
	return !after_prefix(path, "/dev/") || after_prefix(path, "/dev/shm/");
}

static int add_mapping(void *context, char *line, size_t size)
{
	const char *access = strchr(line, ' '), *path = strstr(line, " /");
	struct mappings *mappings = context;

	if (access && path && access + 4 < path && is_data_path(path + 1))
		dict_intern(access[3] == 'x' ? &mappings->code : &mappings->data, path + 1);
	return 0;
}

static void search_process(struct job *job, const struct file_user *user)
{
	struct mappings mappings = {};
	const void *file;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/maps", user->pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	file_read_lines(fd, (size_t)2 * PATH_MAX, MAPS_BYTES_MAX, add_mapping, &mappings);
	close(fd);
	dict_for_each(file, &mappings.data) {
		const char *name = dict_key(file);

		if (!dict_get(&mappings.code, name, strlen(name))) {
			note_mapped(job, user->comm, user->pid, base_name(name));
			break;
		}
	}
	dict_free(&mappings.data);
	dict_free(&mappings.code);
}

/* Of the tasks in the scope. Without them there are only fewer notes. */
static struct buf list_users(struct job *job)
{
	struct buf users = {};

	object_read_iterator_if_present(&job->object, PROG_list_file_users, &users);
	return users;
}

static void search_mappings(struct job *job, const struct unseen_io *unseen)
{
	u64 deadline = monotonic_ns() + SEARCH_NS;
	struct buf users = list_users(job);
	struct file_user user;

	for (size_t at = 0; at + sizeof(user) <= users.len; at += sizeof(user)) {
		memcpy(&user, users.data + at, sizeof(user));
		if (user.pid != (u32)getpid())
			search_process(job, &user);
		if (unseen->has_said_mapped || monotonic_ns() > deadline)
			break;
	}
	buf_free(&users);
}

static bool scope_has_nfsd(struct job *job)
{
	struct buf users = list_users(job);
	struct file_user user = {};

	for (size_t at = 0; at + sizeof(user) <= users.len && !user.is_nfsd; at += sizeof(user))
		memcpy(&user, users.data + at, sizeof(user));
	buf_free(&users);
	return user.is_nfsd;
}

static u64 count_nfsd_calls(void)
{
	char *text = file_read_text("/proc/net/rpc/nfsd");
	const char *line = text ? strstr(text, "\nrpc ") : NULL;
	u64 calls = line ? strtoull(line + strlen("\nrpc "), NULL, 10) : 0;

	free(text);
	return calls;
}

/* The workers of loop devices are in no scope but the whole host. */
static u64 count_loop_requests(struct job *job)
{
	u64 requests = 0;
	glob_t devices;

	if (job_scope(job)->config.narrowed || glob("/sys/block/loop*/stat", 0, NULL, &devices))
		return 0;
	for (size_t i = 0; i < devices.gl_pathc; i++) {
		char *text = file_read_text("%s", devices.gl_pathv[i]), *rest = text;

		/* The first field has the reads, and the fifth the writes. */
		for (int field = 0; text && field < 5; field++) {
			u64 value = strtoull(rest, &rest, 10);

			requests += field % 4 ? 0 : value;
		}
		free(text);
	}
	globfree(&devices);
	return requests;
}

static int begin(struct job *job)
{
	struct unseen_io *unseen = PART_STATE(job, unseen_io);

	unseen->nfsd_calls = count_nfsd_calls();
	if (unseen->of_data) {
		unseen->loop_requests = count_loop_requests(job);
		search_mappings(job, unseen);
	}
	return 0;
}

static int tick(struct job *job)
{
	const struct unseen_io *unseen = PART_STATE(job, unseen_io);
	struct mapped_file file;

	if (!unseen->of_data || unseen->has_said_mapped ||
	    !map_get(&job->object, DATA_mapped_file, &(u32){ 0 }, &file) || !file.is_set)
		return 0;
	file.name[sizeof(file.name) - 1] = 0;
	note_mapped(job, file.comm, file.pid, file.name);
	return 0;
}

static int emit_unfinished(struct job *job)
{
	const struct unseen_io *unseen = PART_STATE(job, unseen_io);
	u64 calls = count_nfsd_calls();

	if (calls > unseen->nfsd_calls && scope_has_nfsd(job))
		job_note(
			job,
			"nfsd served %llu call%s, and what it did to files is left out; biotop sees what reached a disk",
			calls - unseen->nfsd_calls, plural(calls - unseen->nfsd_calls));
	if (unseen->of_data && count_loop_requests(job) > unseen->loop_requests)
		job_note(
			job,
			"loop devices were in use, and their reads and writes of backing files are left out; biotop sees them");
	return tick(job);
}

const struct part unseen_io_part = {
	.after = { .begin = begin, .tick = tick, .emit_unfinished = emit_unfinished },
};
