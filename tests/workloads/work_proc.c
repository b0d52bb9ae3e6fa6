// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads that exit, signal, mount and need capabilities. They signal only their own family. */
#include "tests/workloads/work.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define MNT_DETACH 2

static void in_child(const char *name, void (*run)(void))
{
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_NAME, name);
		run();
		_exit(0);
	}
	CHECK(waitpid(child, NULL, 0) == child);
}

static void fail_late(void)
{
	nap_us(50000);
	_exit(3);
}

static void be_killed(void)
{
	raise(SIGKILL);
}

static __attribute__((noreturn)) void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
}

static void exit_with_threads(void)
{
	pthread_t thread;

	for (int i = 0; i < 4; i++)
		CHECK(!pthread_create(&thread, NULL, wait_for_ever, NULL));
	_exit(7);
}

static void *outlive(void *first)
{
	prctl(PR_SET_NAME, "survivor");
	pthread_join((pthread_t)first, NULL);
	_exit(5);
}

static void leave_first(void)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, outlive, (void *)pthread_self()));
	syscall(SYS_exit, 0);
}

static void exits(char **args)
{
	in_child("late", fail_late);
	in_child("killed", be_killed);
	in_child("first", leave_first);
	for (int i = 0; i < 20; i++)
		in_child("threads", exit_with_threads);
}

static void dump_core(char **args)
{
	CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }));
	abort();
}

static void signal_parent_as_nobody(void)
{
	CHECK(!setuid(NOBODY) && kill(getppid(), SIGWINCH));
}

static void signals(char **args)
{
	sigset_t set;
	pid_t child;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
	child = fork();
	if (!child)
		wait_for_ever(NULL);
	CHECK(!kill(child, 0));
	CHECK(!kill(child, SIGUSR1) && !sigqueue(child, SIGUSR1, (union sigval){}));
	CHECK(!tgkill(child, child, SIGUSR2) && !syscall(SYS_tkill, child, SIGURG));
	/* No pid is this large. */
	CHECK(kill(INT_MAX, SIGWINCH));
	CHECK(!syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, child, 0), SIGKILL, NULL, 0));
	CHECK(wait(NULL) == child);
	in_child("nobody", signal_parent_as_nobody);
}

/* alarms TIMES: each timer fires while a child spins on the same CPU. */
static void alarms(char **args)
{
	pid_t spinner;
	sigset_t set;

	pin_to_one_cpu();
	spinner = fork();
	if (!spinner) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		alarm(120);
		for (;;)
			;
	}
	sigemptyset(&set);
	sigaddset(&set, SIGALRM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	for (long i = number(args[0]); i > 0; i--) {
		CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 2000 },
				 NULL));
		sigwaitinfo(&set, NULL);
	}
	CHECK(!kill(spinner, SIGKILL) && wait(NULL) == spinner);
}

static void mount_by_new_calls(void)
{
	long context = syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC), mount;
	struct mount_attr change = { .attr_set = MOUNT_ATTR_RDONLY };

	CHECK(!syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "size", "2m", 0));
	CHECK(syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "password", "hunter2", 0));
	CHECK(!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0));
	mount = syscall(SYS_fsmount, context, 0, MOUNT_ATTR_NODEV);
	CHECK(!syscall(SYS_move_mount, mount, "", AT_FDCWD, "point", MOVE_MOUNT_F_EMPTY_PATH));
	CHECK(syscall(SYS_open_tree, AT_FDCWD, "point", OPEN_TREE_CLONE) >= 0);
	/* Linux 5.10 lacks this one. */
	syscall(SYS_mount_setattr, AT_FDCWD, "point", 0, &change, sizeof(change));
}

/* On ./point, in a namespace of its own, whose name it prints. */
static void mounts(char **args)
{
	char name[64] = {};

	CHECK(!unshare(CLONE_NEWNS) &&
	      !syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK(readlink("/proc/self/ns/mnt", name, sizeof(name) - 1) > 0);
	puts(name);
	CHECK(!syscall(SYS_mount, "scratch", "point", "tmpfs", MS_NOSUID | MS_NODEV, "size=1m"));
	CHECK(syscall(SYS_mount, "share", "missing", "tmpfs", 0,
		      "user=me,pass=hunter2,,hunter2,ro"));
	CHECK(!syscall(SYS_umount2, "point", MNT_DETACH));
	mount_by_new_calls();
}

static NOINLINE void give_away(int fd, bool allowed)
{
	CHECK(!fchown(fd, 1 + !allowed, -1) == allowed);
}

/* CAP_CHOWN is granted once, and then refused three times. */
static void chowns(char **args)
{
	int fd = open(".", O_TMPFILE | O_RDWR, 0600);

	give_away(fd, true);
	CHECK(!setuid(NOBODY));
	for (int i = 0; i < 3; i++)
		give_away(fd, false);
}

WORKLOADS({ "exits", exits }, { "dump-core", dump_core }, { "signals", signals },
	  { "alarms", alarms }, { "mounts", mounts }, { "chowns", chowns });
