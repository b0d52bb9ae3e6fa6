// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/jit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/sym/perf_map.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

/* A process's start and a file's time come from coarse clocks. */
#define CLOCK_SLACK_NS NS_PER_SEC

void jit_init(struct jit *jit, u32 pid)
{
	struct proc_status status;
	char path[32];
	int root;

	*jit = (struct jit){ .pid = pid, .tmp = -1 };
	if (!proc_status(pid, &status))
		return;
	jit->inner_pid = status.inner_pid ? status.inner_pid : pid;
	jit->uid = status.uid;
	jit->started = proc_start_time(pid);
	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	root = open(path, O_PATH | O_CLOEXEC);
	if (root >= 0)
		jit->tmp = open_in_root(root, "/tmp", O_PATH | O_DIRECTORY);
	close_if_open(&root);
}

void jit_refresh(struct jit *jit)
{
	struct stat status;
	char name[32];
	int fd;

	/* With the pid in new hands, nothing says which process an address came from. */
	if (jit->started && proc_start_time(jit->pid) > jit->started + CLOCK_SLACK_NS) {
		jit->state = JIT_FOREIGN_MAP;
		close_if_open(&jit->tmp);
	}
	snprintf(name, sizeof(name), "perf-%u.map", jit->inner_pid);
	fd = jit->tmp < 0 ? -1 : open_regular(jit->tmp, name, false);
	if (fd < 0 || fstat(fd, &status) || (u64)status.st_size == jit->read_size)
		goto out;
	jit->read_size = status.st_size;
	/* Anyone can write to /tmp, and an earlier process of this pid may have left its map. */
	if ((status.st_uid && status.st_uid != jit->uid) ||
	    timespec_ns(status.st_mtim) + CLOCK_SLACK_NS < jit->started)
		jit->state = JIT_FOREIGN_MAP;
	else if (status.st_size > PERF_MAP_SIZE_MAX || !perf_map_parse(fd, &jit->names))
		jit->state = JIT_HUGE_MAP;
	else
		jit->state = JIT_MAPPED;
out:
	close_if_open(&fd);
}

const char *jit_find(struct jit *jit, u64 address)
{
	const struct symbol *symbol =
		jit->state == JIT_MAPPED ? symtab_find(&jit->names, address, 0) : NULL;

	return symbol ? symbol_name(&jit->names, symbol) : NULL;
}

void jit_free(struct jit *jit)
{
	close_if_open(&jit->tmp);
	symtab_free(&jit->names);
}
