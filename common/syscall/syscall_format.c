// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/syscall/syscall_format.h"

#include "common/syscall/syscalls.h"

#define COMPAT .only_compat = true

/* A syscall's kind is its index here. Buffers are pointers: their contents are never fetched. */
static const struct syscall_format formats[] = {
	[KIND_RAW] = { "", { ARG_HEX, ARG_HEX, ARG_HEX, ARG_HEX, ARG_HEX, ARG_HEX } },

	/* Where the 32-bit ABI differs. */
	{ "socketcall", { ARG_INT, ARG_POINTER }, QUIRK_MULTIPLEXER, COMPAT },
#if COMPAT_ALIGNS_PAIRS /* An ARG_HIGH shows nothing, so it also stands for padding. */
	{ "pread64 pwrite64",
	  { ARG_FD, ARG_POINTER, ARG_SIZE, ARG_HIGH, ARG_SPLIT, ARG_HIGH },
	  COMPAT },
	{ "truncate64", { ARG_PATH, ARG_HIGH, ARG_SPLIT, ARG_HIGH }, COMPAT },
	{ "ftruncate64", { ARG_FD, ARG_HIGH, ARG_SPLIT, ARG_HIGH }, COMPAT },
#else
	{ "pread64 pwrite64", { ARG_FD, ARG_POINTER, ARG_SIZE, ARG_SPLIT, ARG_HIGH }, COMPAT },
	{ "truncate64", { ARG_PATH, ARG_SPLIT, ARG_HIGH }, COMPAT },
	{ "ftruncate64", { ARG_FD, ARG_SPLIT, ARG_HIGH }, COMPAT },
#endif
	{ "preadv pwritev", { ARG_FD, ARG_POINTER, ARG_INT, ARG_SPLIT, ARG_HIGH }, COMPAT },
	{ "preadv2 pwritev2",
	  { ARG_FD, ARG_POINTER, ARG_INT, ARG_SPLIT, ARG_HIGH, ARG_HEX },
	  COMPAT },
	{ "_llseek", { ARG_FD, ARG_UINT, ARG_UINT, ARG_POINTER, ARG_WHENCE }, COMPAT },
	{ "fallocate", { ARG_FD, ARG_HEX, ARG_SPLIT, ARG_HIGH, ARG_SPLIT, ARG_HIGH }, COMPAT },
	{ "fadvise64", { ARG_FD, ARG_SPLIT, ARG_HIGH, ARG_SIZE, ARG_INT }, COMPAT },
	{ "statfs64", { ARG_PATH, ARG_SIZE, ARG_POINTER }, COMPAT },
	{ "mmap", { ARG_POINTER }, .gives_address = true, COMPAT },
	{ "select", { ARG_POINTER }, COMPAT },

	/* File descriptors */
	{ "read write getdents getdents64", { ARG_FD, ARG_POINTER, ARG_SIZE } },
	{ "readv writev", { ARG_FD, ARG_POINTER, ARG_INT } },
	{ "pread64 pwrite64 preadv pwritev", { ARG_FD, ARG_POINTER, ARG_SIZE, ARG_LONG } },
	{ "sendfile sendfile64", { ARG_FD, ARG_FD, ARG_POINTER, ARG_SIZE } },
	{ "splice copy_file_range",
	  { ARG_FD, ARG_POINTER, ARG_FD, ARG_POINTER, ARG_SIZE, ARG_HEX } },
	{ "lseek", { ARG_FD, ARG_LONG, ARG_WHENCE } },
	{ "close", { ARG_FD }, QUIRK_CLOSE },
	{ "close_range", { ARG_UINT, ARG_UINT, ARG_HEX } },
	{ "dup fsync fdatasync syncfs fchdir", { ARG_FD } },
	{ "dup2 listen", { ARG_FD, ARG_INT } },
	{ "dup3", { ARG_FD, ARG_INT, ARG_FD_FLAGS } },
	{ "pipe", { ARG_NEW_FDS } },
	{ "pipe2", { ARG_NEW_FDS, ARG_FD_FLAGS } },
	{ "fcntl fcntl64", { ARG_FD, ARG_FCNTL, ARG_HEX } },
	{ "ioctl", { ARG_FD, ARG_IOCTL, ARG_HEX } },
	{ "flock", { ARG_FD, ARG_FLOCK } },
	{ "fstat fstat64 fstatfs", { ARG_FD, ARG_POINTER } },
	{ "ftruncate", { ARG_FD, ARG_LONG } },
	{ "fallocate", { ARG_FD, ARG_HEX, ARG_LONG, ARG_LONG } },
	{ "fadvise64", { ARG_FD, ARG_LONG, ARG_SIZE, ARG_INT } },
	{ "fchmod", { ARG_FD, ARG_MODE } },
	{ "fchown fchown32", { ARG_FD, ARG_INT, ARG_INT } },
	{ "eventfd2", { ARG_UINT, ARG_FD_FLAGS } },
	{ "memfd_create", { ARG_STRING, ARG_HEX } },

	/* Paths */
	{ "open", { ARG_PATH, ARG_OPEN_FLAGS, ARG_CREATE_MODE } },
	{ "openat", { ARG_DIRECTORY, ARG_PATH, ARG_OPEN_FLAGS, ARG_CREATE_MODE } },
	{ "openat2", { ARG_DIRECTORY, ARG_PATH, ARG_OPEN_HOW, ARG_SIZE } },
	{ "creat mkdir chmod", { ARG_PATH, ARG_MODE } },
	{ "mkdirat fchmodat", { ARG_DIRECTORY, ARG_PATH, ARG_MODE } },
	{ "fchmodat2", { ARG_DIRECTORY, ARG_PATH, ARG_MODE, ARG_AT_FLAGS } },
	{ "mknodat", { ARG_DIRECTORY, ARG_PATH, ARG_MODE, ARG_HEX } },
	{ "stat lstat stat64 lstat64 statfs", { ARG_PATH, ARG_POINTER } },
	{ "newfstatat fstatat64 utimensat utimensat_time64",
	  { ARG_DIRECTORY, ARG_PATH, ARG_POINTER, ARG_AT_FLAGS } },
	{ "statx", { ARG_DIRECTORY, ARG_PATH, ARG_AT_FLAGS, ARG_HEX, ARG_POINTER } },
	{ "access", { ARG_PATH, ARG_ACCESS } },
	{ "faccessat", { ARG_DIRECTORY, ARG_PATH, ARG_ACCESS } },
	{ "faccessat2", { ARG_DIRECTORY, ARG_PATH, ARG_ACCESS, ARG_AT_FLAGS } },
	{ "readlink listxattr llistxattr", { ARG_PATH, ARG_POINTER, ARG_SIZE } },
	{ "readlinkat", { ARG_DIRECTORY, ARG_PATH, ARG_POINTER, ARG_SIZE } },
	{ "unlink rmdir chdir chroot", { ARG_PATH } },
	{ "unlinkat", { ARG_DIRECTORY, ARG_PATH, ARG_UNLINK_FLAGS } },
	{ "rename link pivot_root", { ARG_PATH, ARG_PATH } },
	{ "renameat", { ARG_DIRECTORY, ARG_PATH, ARG_DIRECTORY, ARG_PATH } },
	{ "renameat2", { ARG_DIRECTORY, ARG_PATH, ARG_DIRECTORY, ARG_PATH, ARG_RENAME_FLAGS } },
	{ "linkat", { ARG_DIRECTORY, ARG_PATH, ARG_DIRECTORY, ARG_PATH, ARG_AT_FLAGS } },
	{ "symlink", { ARG_STRING, ARG_PATH } },
	{ "symlinkat", { ARG_STRING, ARG_DIRECTORY, ARG_PATH } },
	{ "truncate", { ARG_PATH, ARG_LONG } },
	{ "chown lchown chown32 lchown32", { ARG_PATH, ARG_INT, ARG_INT } },
	{ "fchownat", { ARG_DIRECTORY, ARG_PATH, ARG_INT, ARG_INT, ARG_AT_FLAGS } },
	{ "getxattr lgetxattr", { ARG_PATH, ARG_STRING, ARG_POINTER, ARG_SIZE } },
	{ "inotify_add_watch", { ARG_FD, ARG_PATH, ARG_HEX } },
	{ "umask", { ARG_MODE } },

	/* Memory */
	{ "mmap mmap2",
	  { ARG_POINTER, ARG_SIZE, ARG_PROT, ARG_MAP_FLAGS, ARG_FD, ARG_HEX },
	  .gives_address = true },
	{ "mremap", { ARG_POINTER, ARG_SIZE, ARG_SIZE, ARG_HEX }, .gives_address = true },
	{ "brk", { ARG_POINTER }, .gives_address = true },
	{ "munmap mlock munlock getcwd set_robust_list", { ARG_POINTER, ARG_SIZE } },
	{ "mprotect", { ARG_POINTER, ARG_SIZE, ARG_PROT } },
	{ "madvise", { ARG_POINTER, ARG_SIZE, ARG_ADVICE } },
	{ "msync getrandom", { ARG_POINTER, ARG_SIZE, ARG_HEX } },

	/* Processes and signals */
	{ "execve", { ARG_PATH, ARG_WORDS, ARG_POINTER }, QUIRK_EXEC },
	{ "execveat",
	  { ARG_DIRECTORY, ARG_PATH, ARG_WORDS, ARG_POINTER, ARG_AT_FLAGS },
	  QUIRK_EXEC },
	{ "exit exit_group", { ARG_INT }, QUIRK_NO_RETURN },
	{ "clone", { ARG_CLONE_FLAGS, ARG_POINTER } },
	{ "clone3", { ARG_CLONE_ARGS, ARG_SIZE } },
	{ "unshare", { ARG_CLONE_FLAGS } },
	{ "setns", { ARG_FD, ARG_CLONE_FLAGS } },
	{ "wait4", { ARG_INT, ARG_STATUS, ARG_WAIT_FLAGS, ARG_POINTER } },
	{ "waitpid", { ARG_INT, ARG_STATUS, ARG_WAIT_FLAGS } },
	{ "waitid", { ARG_INT, ARG_INT, ARG_POINTER, ARG_WAIT_FLAGS } },
	{ "kill tkill", { ARG_INT, ARG_SIGNAL } },
	{ "tgkill", { ARG_INT, ARG_INT, ARG_SIGNAL } },
	{ "pidfd_send_signal", { ARG_FD, ARG_SIGNAL, ARG_POINTER, ARG_HEX } },
	{ "rt_sigaction", { ARG_SIGNAL, ARG_POINTER, ARG_POINTER, ARG_SIZE } },
	{ "rt_sigprocmask", { ARG_SIGMASK_HOW, ARG_POINTER, ARG_POINTER, ARG_SIZE } },
	{ "rt_sigsuspend", { ARG_POINTER, ARG_SIZE } },
	{ "rt_sigreturn sigreturn", {}, QUIRK_NO_RESULT },
	{ "fork vfork pause sync sched_yield restart_syscall setsid getpgrp getpid getppid gettid "
	  "getuid geteuid getgid getegid getuid32 geteuid32 getgid32 getegid32" },
	{ "alarm setuid setgid setuid32 setgid32 getpgid getsid epoll_create", { ARG_INT } },
	{ "setpgid pidfd_open", { ARG_INT, ARG_INT } },
	{ "set_tid_address uname sysinfo times", { ARG_POINTER } },
	{ "sigaltstack gettimeofday capget capset", { ARG_POINTER, ARG_POINTER } },
	{ "arch_prctl", { ARG_HEX, ARG_POINTER } },
	{ "prctl", { ARG_INT, ARG_HEX, ARG_HEX, ARG_HEX, ARG_HEX } },
	{ "rseq", { ARG_POINTER, ARG_UINT, ARG_INT, ARG_HEX } },
	{ "prlimit64", { ARG_INT, ARG_RESOURCE, ARG_POINTER, ARG_POINTER } },
	{ "getrlimit ugetrlimit setrlimit", { ARG_RESOURCE, ARG_POINTER } },
	{ "sched_getaffinity sched_setaffinity", { ARG_INT, ARG_SIZE, ARG_POINTER } },

	/* Waiting */
	{ "nanosleep", { ARG_TIME, ARG_POINTER } },
	{ "clock_nanosleep", { ARG_CLOCK, ARG_TIMER_FLAGS, ARG_TIME, ARG_POINTER } },
	{ "clock_nanosleep_time64", { ARG_CLOCK, ARG_TIMER_FLAGS, ARG_TIME64, ARG_POINTER } },
	{ "clock_gettime clock_gettime64", { ARG_CLOCK, ARG_POINTER } },
	{ "futex futex_time64", { ARG_POINTER, ARG_FUTEX_OP, ARG_INT } },
	{ "poll", { ARG_POINTER, ARG_UINT, ARG_INT } },
	/* These overwrite their timeouts. */
	{ "ppoll ppoll_time64", { ARG_POINTER, ARG_UINT, ARG_POINTER, ARG_POINTER } },
	{ "select _newselect pselect6 pselect6_time64",
	  { ARG_INT, ARG_POINTER, ARG_POINTER, ARG_POINTER, ARG_POINTER } },
	{ "epoll_create1", { ARG_FD_FLAGS } },
	{ "epoll_ctl", { ARG_INT, ARG_EPOLL_OP, ARG_FD, ARG_POINTER } },
	{ "epoll_wait epoll_pwait", { ARG_INT, ARG_POINTER, ARG_INT, ARG_INT } },
	{ "epoll_pwait2", { ARG_INT, ARG_POINTER, ARG_INT, ARG_TIME64 } },
	{ "io_uring_enter", { ARG_INT, ARG_UINT, ARG_UINT, ARG_HEX } },

	/* Sockets */
	{ "socket", { ARG_FAMILY, ARG_SOCKET_TYPE, ARG_INT } },
	{ "socketpair", { ARG_FAMILY, ARG_SOCKET_TYPE, ARG_INT, ARG_NEW_FDS } },
	{ "bind connect", { ARG_FD, ARG_ADDRESS, ARG_UINT } },
	{ "accept getsockname getpeername", { ARG_FD, ARG_PEER, ARG_POINTER } },
	{ "accept4", { ARG_FD, ARG_PEER, ARG_POINTER, ARG_SOCKET_TYPE } },
	{ "send recv", { ARG_FD, ARG_POINTER, ARG_SIZE, ARG_MSG_FLAGS } },
	{ "sendto", { ARG_FD, ARG_POINTER, ARG_SIZE, ARG_MSG_FLAGS, ARG_ADDRESS, ARG_UINT } },
	{ "recvfrom", { ARG_FD, ARG_POINTER, ARG_SIZE, ARG_MSG_FLAGS, ARG_PEER, ARG_POINTER } },
	{ "sendmsg", { ARG_FD, ARG_MESSAGE, ARG_MSG_FLAGS } },
	{ "recvmsg", { ARG_FD, ARG_PEER_MESSAGE, ARG_MSG_FLAGS } },
	{ "sendmmsg recvmmsg recvmmsg_time64", { ARG_FD, ARG_POINTER, ARG_UINT, ARG_MSG_FLAGS } },
	{ "setsockopt", { ARG_FD, ARG_LEVEL, ARG_SOCKET_OPTION, ARG_POINTER, ARG_UINT } },
	{ "getsockopt", { ARG_FD, ARG_LEVEL, ARG_SOCKET_OPTION, ARG_POINTER, ARG_POINTER } },
	{ "shutdown", { ARG_FD, ARG_SHUTDOWN } },

	/* Mounts */
	{ "mount", { ARG_MOUNT_SOURCE, ARG_PATH, ARG_STRING, ARG_MOUNT_FLAGS, ARG_MOUNT_OPTIONS } },
	{ "umount", { ARG_PATH } },
	{ "umount2", { ARG_PATH, ARG_UMOUNT_FLAGS } },
	{ "fsopen", { ARG_STRING, ARG_FSOPEN_FLAGS } },
	{ "fspick", { ARG_DIRECTORY, ARG_PATH, ARG_FSPICK_FLAGS } },
	{ "fsconfig", { ARG_INT, ARG_FSCONFIG, ARG_STRING, ARG_MOUNT_VALUE, ARG_INT } },
	{ "fsmount", { ARG_INT, ARG_FSMOUNT_FLAGS, ARG_MOUNT_ATTRS } },
	{ "move_mount",
	  { ARG_DIRECTORY, ARG_PATH, ARG_DIRECTORY, ARG_PATH, ARG_MOVE_MOUNT_FLAGS } },
	{ "open_tree", { ARG_DIRECTORY, ARG_PATH, ARG_OPEN_TREE_FLAGS } },
	{ "open_tree_attr",
	  { ARG_DIRECTORY, ARG_PATH, ARG_OPEN_TREE_FLAGS, ARG_MOUNT_CHANGE, ARG_SIZE } },
	{ "mount_setattr", { ARG_DIRECTORY, ARG_PATH, ARG_AT_FLAGS, ARG_MOUNT_CHANGE, ARG_SIZE } },
};

_Static_assert(ARRAY_SIZE(formats) <= SYSCALL_KINDS, "a kind is one byte");

static const struct arg_plan arg_plans[ARG_TYPES] = {
	[ARG_FD] = { FETCH_FILE },
	[ARG_DIRECTORY] = { FETCH_FILE },
	[ARG_PATH] = { FETCH_STRING },
	[ARG_STRING] = { FETCH_STRING },
	[ARG_WORDS] = { FETCH_WORDS },
	[ARG_TIME] = { FETCH_TIME },
	[ARG_TIME64] = { FETCH_BYTES, 2 * sizeof(u64) },
	[ARG_OPEN_HOW] = { FETCH_BYTES, 3 * sizeof(u64) },
	[ARG_CLONE_ARGS] = { FETCH_BYTES, sizeof(u64) },
	[ARG_ADDRESS] = { FETCH_ADDRESS },
	[ARG_MESSAGE] = { FETCH_MESSAGE },
	[ARG_MOUNT_SOURCE] = { FETCH_STRING },
	[ARG_MOUNT_OPTIONS] = { FETCH_STRING },
	[ARG_MOUNT_VALUE] = { FETCH_STRING },
	[ARG_MOUNT_CHANGE] = { FETCH_BYTES, 3 * sizeof(u64) },
	[ARG_NEW_FDS] = { FETCH_BYTES, 2 * sizeof(int), .output = true },
	[ARG_STATUS] = { FETCH_BYTES, sizeof(int), .output = true, .least = 1 },
	[ARG_PEER] = { FETCH_ADDRESS, .output = true },
	[ARG_PEER_MESSAGE] = { FETCH_MESSAGE, .output = true },
};

const struct syscall_format *syscall_format(u32 kind)
{
	return &formats[kind && kind < ARRAY_SIZE(formats) ? kind : KIND_RAW];
}

const char *syscall_subcall_name(u32 subcall)
{
	static const char *const names[] = {
		NULL,	       "socket",      "bind",	    "connect",	  "listen",  "accept",
		"getsockname", "getpeername", "socketpair", "send",	  "recv",    "sendto",
		"recvfrom",    "shutdown",    "setsockopt", "getsockopt", "sendmsg", "recvmsg",
		"accept4",     "recvmmsg",    "sendmmsg",
	};

	return subcall < ARRAY_SIZE(names) ? names[subcall] : NULL;
}

static bool lists(const char *names, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = names; (at = strstr(at, name)); at += length)
		if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static u8 kind_of(const char *name, enum syscall_abi abi)
{
	for (size_t kind = KIND_RAW; name && kind < ARRAY_SIZE(formats); kind++)
		if ((!formats[kind].only_compat || abi == ABI_COMPAT) &&
		    lists(formats[kind].names, name))
			return kind;
	return KIND_RAW;
}

/* What cannot be had later: from another task's memory, once overwritten, or once closed. */
static bool is_needed_early(const struct syscall_format *format, const struct arg_plan *arg)
{
	if (arg->fetch == FETCH_FILE)
		return format->quirk == QUIRK_CLOSE;
	return arg->output ? arg->fetch != FETCH_BYTES : arg->fetch != FETCH_NOTHING;
}

static struct syscall_plan plan_for(const struct syscall_format *format)
{
	struct syscall_plan plan = { .quirk = format->quirk, .early = SYSCALL_ARGS };

	for (u8 i = 0; i < SYSCALL_ARGS && format->args[i]; i++) {
		plan.args[plan.nr_args++] = arg_plans[format->args[i]];
		if (plan.early == SYSCALL_ARGS && is_needed_early(format, &plan.args[i]))
			plan.early = i;
	}
	return plan;
}

/* A subcall goes by its own name, and by "socketcall". False if none is wanted. */
static bool plan_subcalls(struct syscall_plans *plans, bool all,
			  const struct syscall_filter *wanted, const struct syscall_filter *skipped)
{
	bool any = false;

	all |= syscall_filter_has(wanted, "socketcall");
	for (u32 subcall = 0; subcall < SUBCALLS; subcall++) {
		const char *name = syscall_subcall_name(subcall);

		if (name ? (all || syscall_filter_has(wanted, name)) &&
				    !syscall_filter_has(skipped, name)
			 : all) {
			plans->subcall_kinds[subcall] = kind_of(name, ABI_COMPAT);
			any = true;
		}
	}
	return any;
}

void syscall_plans_make(struct syscall_plans *plans, struct syscall_filter *filter,
			const struct syscall_filter *wanted, const struct syscall_filter *skipped)
{
	bool all = !syscall_filter_any(wanted), any_subcall;

	memset(plans, 0, sizeof(*plans));
	memset(filter, 0, sizeof(*filter));
	for (u32 kind = 0; kind < SYSCALL_KINDS; kind++)
		plans->by_kind[kind] = plan_for(syscall_format(kind));
	plans->by_kind[0].nr_args = 0;
	any_subcall = plan_subcalls(plans, all, wanted, skipped);
	for (enum syscall_abi abi = 0; abi < ABI_COUNT; abi++) {
		for (u32 number = 0; number < SYSCALLS_MAX; number++) {
			const char *name = syscall_name(abi, number);
			bool needed = any_subcall && name && streq(name, "socketcall");

			if (skipped->kinds[abi][number] ||
			    !(all || needed || wanted->kinds[abi][number]))
				continue;
			filter->in_any_abi[number] = true;
			filter->kinds[abi][number] = kind_of(name, abi);
		}
	}
}
