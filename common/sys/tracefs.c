// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/tracefs.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/sys/file.h"

#define LINE_SIZE_MAX 512
#define LIST_SIZE_MAX (16 << 20)
#define FORMAT_SIZE_MAX (1 << 20)

/* Only root may read it, whoever mounted it. */
static int if_readable(int fd)
{
	if (fd >= 0 && faccessat(fd, "available_events", R_OK, AT_EACCESS))
		file_close_if_open(&fd);
	return fd;
}

int tracefs_open(void)
{
	int fd = if_readable(open("/sys/kernel/tracing", O_PATH | O_CLOEXEC)), context;

	if (fd >= 0)
		return fd;
	context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context >= 0 && !syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	file_close_if_open(&context);
	return if_readable(fd);
}

struct visit {
	void (*visit)(void *context, const char *category, const char *event);
	void *context;
};

static int visit_line(void *context, char *line, size_t size)
{
	const struct visit *visit = context;
	const char *category = strsep(&line, ":");

	if (line)
		visit->visit(visit->context, category, line);
	return 0;
}

void tracefs_visit_events(int tracefs,
			  void (*visit)(void *context, const char *category, const char *event),
			  void *context)
{
	int fd = openat(tracefs, "available_events", O_RDONLY | O_CLOEXEC);

	file_read_lines(fd, LINE_SIZE_MAX, LIST_SIZE_MAX, visit_line,
			&(struct visit){ visit, context });
	file_close_if_open(&fd);
}

char *tracefs_format(int tracefs, const char *category, const char *event)
{
	char *path = str_format("events/%s/%s/format", category, event);
	int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
	struct buf text = {};

	if (fd < 0 || file_read_all(fd, &text, FORMAT_SIZE_MAX))
		buf_free(&text);
	file_close_if_open(&fd);
	free(path);
	return text.len ? buf_str(&text) : NULL;
}
