// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads that start /bin/true by every route. The argument that each passes names the route. */
#include "tests/workloads/work.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRUE "/bin/true"

static void by_execveat(void)
{
	execveat(open("/bin", O_PATH), "true", (char *[]){ "true", "execveat", NULL }, environ, 0);
}

static void by_fexecve(void)
{
	fexecve(open(TRUE, O_RDONLY), (char *[]){ "true", "fexecve", NULL }, environ);
}

static void *exec_in_thread(void *unused)
{
	execl(TRUE, "true", "thread", NULL);
	return NULL;
}

static void by_thread(void)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, exec_in_thread, NULL));
	pthread_join(thread, NULL);
}

/* When the call is made, the argument's page is not present. */
static void from_untouched_page(void)
{
	int fd = memfd_create("argument", 0);

	CHECK(write(fd, "untouched", sizeof("untouched")) > 0);
	execl(TRUE, "true", mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0), NULL);
}

static void by_failed_execveat(void)
{
	execveat(AT_FDCWD, "/dev/null", (char *[]){ "null", "failed-execveat", NULL }, environ, 0);
	_exit(0);
}

static void exec_routes(char **args)
{
	void (*const routes[])(void) = { by_execveat, by_fexecve, by_thread, from_untouched_page,
					 by_failed_execveat };

	for (size_t i = 0; i < sizeof(routes) / sizeof(routes[0]); i++) {
		int status;

		if (!fork()) {
			routes[i]();
			_exit(1);
		}
		CHECK(wait(&status) > 0 && !status);
	}
}

/* The grandchild execs only once its parent has gone, and this returns only after that. */
static void orphan(char **args)
{
	int finished[2], parent_alive[2];
	char byte;

	CHECK(!pipe(finished));
	if (!fork()) {
		CHECK(!pipe(parent_alive));
		if (fork())
			_exit(0);
		close(parent_alive[1]);
		CHECK(!read(parent_alive[0], &byte, 1));
		execl(TRUE, "true", "orphan", NULL);
	}
	close(finished[1]);
	wait(NULL);
	CHECK(!read(finished[0], &byte, 1));
}

WORKLOADS({ "exec-routes", exec_routes }, { "orphan", orphan });
