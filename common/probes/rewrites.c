// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The kernel ties a breakpoint to an inode and an offset, so in new contents it may split an
 * instruction. inotify tells of a write at once. A file that it cannot watch is judged by its size
 * and time, which touch(1) changes too.
 */
#include "common/probes/rewrites.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/sys/file.h"

#define EVENTS_AT_ONCE 256
#define READS_MAX 64 /* which empty a queue of the usual size */

struct watched_file {
	const struct binary *binary;
	int watch;
	bool is_rewritten;
};

bool rewrites_has_changed(const struct binary *binary)
{
	const struct file_identity *then = dict_key(binary);
	struct file_identity now = file_identity_of(binary->elf.fd);

	return now.size != then->size || now.mtime_ns != then->mtime_ns;
}

static struct watched_file *find_file(const struct rewrites *rewrites, const struct binary *binary)
{
	return dict_get(&rewrites->files, &binary, sizeof(void *));
}

static void watch_file(struct rewrites *rewrites, const struct binary *binary)
{
	struct watched_file *file;
	char path[32];

	if (!binary || find_file(rewrites, binary))
		return;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", binary->elf.fd);
	file = dict_put(&rewrites->files, &binary, sizeof(void *), sizeof(*file));
	file->binary = binary;
	file->watch = inotify_add_watch(rewrites->fd, path, IN_MODIFY | IN_CLOSE_WRITE);
	file->is_rewritten = rewrites_has_changed(binary);
}

void rewrites_watch(struct rewrites *rewrites, const struct attach_points *points)
{
	if (!rewrites->is_open)
		rewrites->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	rewrites->is_open = true;
	vec_for_each(point, &points->list) {
		watch_file(rewrites, point->binary);
		vec_for_each(location, &point->returns)
			watch_file(rewrites, location->binary);
	}
}

void rewrites_forget(struct rewrites *rewrites, const struct binary *binary)
{
	struct watched_file *file = find_file(rewrites, binary), *other;
	bool is_shared = false;

	if (!file)
		return;
	dict_for_each(other, &rewrites->files)
		is_shared |= other != file && other->watch == file->watch;
	if (!is_shared)
		inotify_rm_watch(rewrites->fd, file->watch);
	dict_remove(&rewrites->files, file);
}

/* A write through a mapping shows only when the file is closed. */
static void take_event(struct rewrites *rewrites, const struct inotify_event *event)
{
	struct watched_file *file;

	dict_for_each(file, &rewrites->files)
		if (file->watch == event->wd || event->mask & IN_Q_OVERFLOW)
			file->is_rewritten |=
				event->mask & IN_MODIFY || rewrites_has_changed(file->binary);
}

bool rewrites_read(struct rewrites *rewrites)
{
	/* The events of a file, unlike a directory's, have no name after them. */
	struct inotify_event *events = mem_zalloc(EVENTS_AT_ONCE * sizeof(*events));
	struct watched_file *file;
	bool any = false;
	ssize_t size;

	for (int i = 0; rewrites->is_open && i < READS_MAX &&
			(size = read(rewrites->fd, events, EVENTS_AT_ONCE * sizeof(*events))) > 0;
	     i++)
		for (size_t at = 0; at < size / sizeof(*events); at++)
			take_event(rewrites, &events[at]);
	free(events);
	dict_for_each(file, &rewrites->files) {
		file->is_rewritten |= file->watch < 0 && rewrites_has_changed(file->binary);
		any |= file->is_rewritten;
	}
	return any;
}

static bool is_rewritten(const struct rewrites *rewrites, const struct binary *binary)
{
	const struct watched_file *file = find_file(rewrites, binary);

	return file && file->is_rewritten;
}

const struct binary *rewrites_find(const struct rewrites *rewrites,
				   const struct attach_point *point)
{
	if (!point->binary || is_rewritten(rewrites, point->binary))
		return point->binary;
	vec_for_each(location, &point->returns)
		if (is_rewritten(rewrites, location->binary))
			return location->binary;
	return NULL;
}

void rewrites_forget_rewritten(struct rewrites *rewrites)
{
	for (size_t i = dict_len(&rewrites->files); i--;) {
		const struct watched_file *file = rewrites->files.values.at[i];

		if (file->is_rewritten)
			rewrites_forget(rewrites, file->binary);
	}
}

void rewrites_free(struct rewrites *rewrites)
{
	if (rewrites->is_open)
		file_close_if_open(&rewrites->fd);
	rewrites->is_open = false;
	dict_free(&rewrites->files);
}
