// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/launch.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/sys/file.h"

static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno == EACCES ? EACCES : ENOENT;
	return S_ISREG(status.st_mode) && !access(path, X_OK) ? 0 : EACCES;
}

static int search_path(const char *name, char **path)
{
	const char *list = getenv("PATH");
	char *directories = str_dup(list ? list : "/usr/local/bin:/usr/bin:/bin"),
	     *rest = directories;
	int err = ENOENT;

	for (char *directory; err && *name && (directory = strsep(&rest, ":"));) {
		int result;

		free(*path);
		*path = str_format("%s/%s", *directory ? directory : ".", name);
		result = check_program(*path);
		if (result != ENOENT)
			err = result;
	}
	free(directories);
	return err;
}

int launch_find(struct launch *launch, char *const *argv)
{
	int err;

	launch->argv = argv;
	if (strchr(argv[0], '/')) {
		launch->path = str_dup(argv[0]);
		err = check_program(launch->path);
	} else {
		err = search_path(argv[0], &launch->path);
	}
	if (!err)
		return 0;
	launch->status = err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	return fail(err, "%s: %s", argv[0], err == ENOENT ? "command not found" : "not executable");
}

int launch_start(struct launch *launch, const struct inheritance *inheritance,
		 int (*last_step)(void *context), void *context)
{
	int gate[2] = { -1, -1 }, err;
	pid_t pid = launch->hold.then && pipe2(gate, O_CLOEXEC) ? -1 : fork();

	if (pid < 0)
		return fail_errno("cannot start %s", launch->argv[0]);
	if (pid) {
		launch->pid = pid;
		file_close_if_open(&gate[0]);
		if (launch->hold.then)
			hold_child(&launch->hold, pid, gate[1]);
		return 0;
	}
	file_close_if_open(&gate[1]);
	if (launch->hold.then && read(gate[0], &err, 1))
		_exit(STATUS_CANNOT_RUN);
	setrlimit(RLIMIT_NOFILE, &inheritance->files);
	setrlimit(RLIMIT_MEMLOCK, &inheritance->locked_memory);
	setpriority(PRIO_PROCESS, 0, inheritance->nice);
	sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
	/* Its last moments before the exec are traced, and belong to the command. */
	prctl(PR_SET_NAME, base_name(launch->path));
	err = last_step(context);
	if (err)
		_exit(error_report(err));
	/* The path has a slash, so execvp() only adds the shell for a script without "#!". */
	execvp(launch->path, launch->argv);
	err = fail_errno("cannot run %s", launch->path);
	error_report(err);
	_exit(err == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

bool launch_reap(struct launch *launch, u64 patience_ns)
{
	u64 deadline = monotonic_ns() + patience_ns;
	int status;

	while (launch->pid) {
		if (waitpid(launch->pid, &status, WNOHANG) == launch->pid) {
			launch->status =
				WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
			launch->pid = 0;
		} else if (monotonic_ns() >= deadline) {
			return false;
		} else {
			usleep(2000);
		}
	}
	return true;
}
