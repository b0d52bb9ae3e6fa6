// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/fs/lib/file_timer.h"

#include <stdio.h>

#include "common/base/path.h"
#include "common/sys/file.h"
#include "common/sys/mounts.h"

BPF_IMAGE(fsslower);

const struct positional slow_file_positionals[] = { { "min_ms", "min" }, {} };

/* These are taken even if their module is not loaded yet. Two have a second name. */
static const char *const usual[][2] = {
	{ "bcachefs" },	       { "btrfs" },	  { "ext4" }, { "f2fs" },
	{ "fuse", "fuseblk" }, { "nfs", "nfs4" }, { "xfs" },  { "zfs" },
};

const char *file_op_name(u32 op)
{
	static const char *const names[] = { "read", "write", "open", "fsync", "getattr" };

	return names[op];
}

static void list_filesystems(struct dict *names)
{
	char *text = file_read_text("/proc/filesystems"), *rest = text, *line;

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		dict_intern(names, usual[i][0]);
	while ((line = strsep(&rest, "\n"))) {
		const char *name = strchr(line, '\t');

		/* A file on overlayfs goes by its layer's filesystem. */
		if (name && !streq(name + 1, "overlay"))
			dict_intern(names, name + 1);
	}
	free(text);
}

static int check_filesystem(const char *type)
{
	struct buf choices = {};
	struct dict names = {};
	const void *name;
	int err = 0;

	list_filesystems(&names);
	if (!dict_get(&names, type, strlen(type))) {
		dict_for_each(name, &names)
			buf_join(&choices, ", ", dict_key(name));
		err = with_fix(fail(EUSAGE, "there is no filesystem '%s' to trace", type),
			       "choose from: %s", buf_str(&choices));
	}
	buf_free(&choices);
	dict_free(&names);
	return err;
}

/* Chooses the filesystem, from -t or from the name that the tool was run by. */
static int prepare(struct job *job)
{
	struct file_timer *timer = PART_STATE(job, file_timer);
	char(*names)[FS_NAME_SIZE] = timer->config.filesystems;

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		if (!after_prefix(job->view.tool, usual[i][0]))
			continue;
		if (timer->filesystem && !streq(timer->filesystem, usual[i][0]))
			return with_fix(
				fail(EUSAGE, "%s traces only %s", job->view.tool, usual[i][0]),
				"use %s -t %s", job->tool->name, timer->filesystem);
		timer->filesystem = usual[i][0];
	}
	if (!timer->filesystem)
		return 0;
	snprintf(names[0], FS_NAME_SIZE, "%s", timer->filesystem);
	snprintf(names[1], FS_NAME_SIZE, "%s", timer->filesystem);
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (usual[i][1] && streq(timer->filesystem, usual[i][0]))
			snprintf(names[1], FS_NAME_SIZE, "%s", usual[i][1]);
	return check_filesystem(timer->filesystem);
}

static u32 async_ops(u32 calls)
{
	return ASYNC_READ | ASYNC_WRITE | ASYNC_SPLICE | (calls & FILE_OPENS ? ASYNC_OPEN : 0) |
	       (calls & FILE_FSYNCS ? ASYNC_FSYNC | ASYNC_FDATASYNC : 0) |
	       (calls & FILE_GETATTRS ? ASYNC_STATX : 0);
}

static int configure(struct job *job)
{
	struct file_timer *timer = PART_STATE(job, file_timer);

	job_skip_self(job);
	timer->async.config = (struct async_config){ .min_ns = timer->config.min_ns,
						     .ops = async_ops(timer->calls),
						     .timed = true };
	timer->unseen.of_data = true;
	return object_select_file_syscalls(&job->object, timer->calls | FILE_INDIRECT)
		       ?: object_configure(&job->object, &timer->config);
}

static int begin(struct job *job)
{
	const struct file_timer *timer = PART_STATE(job, file_timer);
	struct mounts mounts = {};
	bool mounted = false;

	if (!timer->filesystem)
		return 0;
	mounts_read(&mounts);
	vec_for_each(mount, &mounts.list)
		mounted |= !!after_prefix(mount->type, timer->filesystem);
	mounts_free(&mounts);
	if (!mounted)
		job_note(
			job,
			"no %s filesystem is mounted in this mount namespace; without -t, %s takes every kind",
			timer->filesystem, job->tool->name);
	return 0;
}

void slow_file_event(struct job *job, const void *data, size_t size)
{
	const struct slow_file_event *event = data;
	struct slow_file_row row = { *event, file_op_name(event->op),
				     .letter = { "RWOSG"[event->op] } };
	struct file_timer *timer = PART_STATE(job, file_timer);

	row.path = path_text(&timer->path, (const char *)(event + 1), event->path_size);
	row.shown = timer->full_paths ? row.path : base_name(row.path);
	row.via = io_via_name(event->via);
	job_emit(job, &row);
}

static int release(struct job *job)
{
	struct file_timer *timer = PART_STATE(job, file_timer);

	buf_free(&timer->path);
	return 0;
}

const struct part file_timer_part = {
	.before = { .prepare = prepare },
	.after = { .configure = configure, .begin = begin, .release = release },
};
