// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/file_timer.h"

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
	char *text = read_text("/proc/filesystems"), *rest = text, *line;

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

int file_timer_prepare(struct job *job)
{
	struct file_timer *timer = job->state;
	char(*names)[FS_NAME_SIZE] = timer->config.filesystems;

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		if (!after_prefix(job->view.tool, usual[i][0]))
			continue;
		if (timer->type && !streq(timer->type, usual[i][0]))
			return with_fix(
				fail(EUSAGE, "%s traces only %s", job->view.tool, usual[i][0]),
				"use %s -t %s", job->tool->name, timer->type);
		timer->type = usual[i][0];
	}
	if (!timer->type)
		return 0;
	snprintf(names[0], FS_NAME_SIZE, "%s", timer->type);
	snprintf(names[1], FS_NAME_SIZE, "%s", timer->type);
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (usual[i][1] && streq(timer->type, usual[i][0]))
			snprintf(names[1], FS_NAME_SIZE, "%s", usual[i][1]);
	return check_filesystem(timer->type);
}

int file_timer_configure(struct job *job)
{
	struct file_timer *timer = job->state;

	job_skip_self(job);
	return probe_select_file_calls(&job->probe, timer->calls)
		       ?: probe_configure(&job->probe, &timer->config);
}

int file_timer_begin(struct job *job)
{
	const struct file_timer *timer = job->state;
	struct mounts mounts = {};
	bool mounted = false;

	if (!timer->type)
		return 0;
	mounts_read(&mounts);
	vec_for_each(mount, &mounts.list)
		mounted |= !!after_prefix(mount->type, timer->type);
	mounts_free(&mounts);
	if (!mounted)
		job_note(
			job,
			"no %s filesystem is mounted in this mount namespace; without -t, %s takes every kind",
			timer->type, job->tool->name);
	return 0;
}

void slow_file_event(struct job *job, const void *data, size_t size)
{
	const struct slow_file_event *event = data;
	struct slow_file_row row = { *event, file_op_name(event->op),
				     .letter = { "RWOSG"[event->op] } };
	struct file_timer *timer = job->state;

	row.path = path_text(&timer->path, (const char *)(event + 1), event->path_size);
	row.shown = timer->full_paths ? row.path : base_name(row.path);
	job_emit(job, &row);
}

int file_timer_release(struct job *job)
{
	struct file_timer *timer = job->state;

	buf_free(&timer->path);
	return 0;
}
