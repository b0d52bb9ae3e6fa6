// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Only BPF can tell a file's id, and it needs a mapping for that. A child finds the files and maps
 * each in turn, so that a process with locked mappings, or a hung filesystem, stalls only the
 * child.
 */
#include "common/stacks/stack_preload.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/scope/scope_list.h"
#include "common/sys/libraries.h"

#define FILES_MAX 128
#define TIME_MAX_NS (2 * NS_PER_SEC)
#define BRIEF_TIME_MAX_NS (100 * NS_PER_MS)
/* Loading a file cannot be stopped halfway. */
#define BRIEF_FILE_SIZE_MAX (16 << 20)
#define EXIT_PATIENCE_MS 1000

struct finder {
	const struct object *object;
	const struct preload *preload;
	int socket;
	u64 size_max;
	struct dict seen;
};

struct running_process {
	u32 pid, threads;
};

static void announce_file(void *context, int fd, const char *path, int root)
{
	struct finder *finder = context;
	struct stat status;
	u64 identity[2];
	void *mapping;
	char byte = 0;

	if (fstat(fd, &status) || (u64)status.st_size > finder->size_max)
		return;
	identity[0] = status.st_dev;
	identity[1] = status.st_ino;
	if (dict_get(&finder->seen, identity, sizeof(identity)))
		return;
	dict_put(&finder->seen, identity, sizeof(identity), 0);
	mapping = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapping == MAP_FAILED)
		return;
	object_run_program(finder->object, PROG_announce_own_mapping, (u64)mapping);
	/* The parent opens the file through this mapping. */
	if (write(finder->socket, &byte, 1) != 1 || read(finder->socket, &byte, 1) != 1)
		_exit(0);
	munmap(mapping, 1);
}

static int most_threads_first(const void *left, const void *right)
{
	return COMPARE(((const struct running_process *)right)->threads,
		       ((const struct running_process *)left)->threads);
}

/* The more threads, the larger a burst can be. */
static void search_running(const struct library_search *search, const struct scope *scope)
{
	VEC(struct running_process) processes = {};
	u32_vec pids = {};

	scope_list(scope, &pids);
	vec_for_each(pid, &pids) {
		struct stat status;
		char path[32];

		snprintf(path, sizeof(path), "/proc/%u/task", *pid);
		if (*pid != (u32)getpid() && *pid != (u32)getppid() && !stat(path, &status))
			vec_push(&processes, (struct running_process){ *pid, status.st_nlink });
	}
	vec_sort(&processes, most_threads_first);
	vec_for_each(process, &processes)
		libraries_of_task(search, process->pid);
	vec_free(&processes);
	vec_free(&pids);
}

static void find_files(struct finder *finder)
{
	struct library_search search = { NULL, announce_file, finder };
	const struct preload *preload = finder->preload;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (preload->points)
		vec_for_each(point, &preload->points->list)
			if (point->binary)
				announce_file(finder, point->binary->elf.fd, NULL, -1);
	if (preload->is_brief)
		finder->size_max = BRIEF_FILE_SIZE_MAX;
	if (preload->command)
		libraries_of_program(&search, preload->command);
	else
		search_running(&search, preload->scope);
	_exit(0);
}

static bool is_readable(int fd, u64 milliseconds)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, (int)milliseconds) > 0;
}

/* Half of the kernel's room for tables is left for the files that stacks turn out to need. */
static void load_announced(struct stack_tracer *tracer, int socket, u64 deadline)
{
	struct stack_files *files = &tracer->files;
	const void *file;
	char byte;

	for (int i = 0; i < FILES_MAX && files->nr_rows <= files->rows_max / 2; i++) {
		u64 now = monotonic_ns();

		if (now >= deadline || !is_readable(socket, (deadline - now) / NS_PER_MS) ||
		    read(socket, &byte, 1) != 1)
			return;
		stack_tracer_drain(tracer);
		send(socket, &byte, 1, MSG_NOSIGNAL);
		dict_for_each(file, &files->by_id)
			stack_files_publish(files, *(const u64 *)dict_key(file));
	}
}

void stack_preload_configure(struct stack_tracer *tracer, struct object *object)
{
	if (tracer->announcer)
		return;
	tracer->announcer = object;
	object_enable(object, PROG_announce_own_mapping, true);
}

void stack_preload(struct stack_tracer *tracer, const struct object *object,
		   const struct preload *preload)
{
	u64 deadline = monotonic_ns() + (preload->is_brief ? BRIEF_TIME_MAX_NS : TIME_MAX_NS);
	int ends[2];
	pid_t child;
	char byte;

	if (object != tracer->announcer || tracer->vma_tree_unusable ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	child = fork();
	if (!child) {
		close(ends[0]);
		find_files(&(struct finder){ object, preload, ends[1], ~0ULL });
	}
	close(ends[1]);
	if (child > 0) {
		load_announced(tracer, ends[0], deadline);
		/* A file that was announced late is opened while the child still has it. */
		stack_tracer_drain(tracer);
		kill(child, SIGKILL);
		while (is_readable(ends[0], EXIT_PATIENCE_MS))
			if (read(ends[0], &byte, 1) <= 0 && waitpid(child, NULL, 0))
				break;
	}
	close(ends[0]);
	stack_files_defer_sweep(&tracer->files);
}
