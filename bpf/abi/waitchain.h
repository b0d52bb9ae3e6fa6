/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What waitchain's iterators write: a record for each thread, and for each file that links two. */
#pragma once

#include "bpf/abi/load_config.h"
#include "bpf/abi/socket.h"

#define FILE_LOCKS_WALKED 512
#define FILE_LOCKS_KEPT 16 /* of one owner on one file */
#define STACKS_MAX 256

enum wait_syscall {
	CALL_OTHER,
	/* These have a file descriptor as their first argument. */
	CALL_READ,
	CALL_WRITE,
	CALL_ACCEPT,
	CALL_CONNECT,
	CALL_FLOCK,
	CALL_FCNTL,
	CALL_ON_FD,

	CALL_FUTEX,
	CALL_POLL,
	CALL_SELECT,
	CALL_EPOLL,
	CALL_WAIT4,
	CALL_WAITID,
	CALL_SIGSUSPEND,
	CALL_FORK,
	CALL_SLEEP,
};

enum thread_state {
	THREAD_RUNNING,
	THREAD_ASLEEP,
	THREAD_UNINTERRUPTIBLE,
	THREAD_STOPPED,
	THREAD_TRACED,
	THREAD_FROZEN,
};

enum file_class {
	FILE_OTHER,
	FILE_PIPE,
	FILE_FIFO,
	FILE_TERMINAL,
	FILE_TCP,
	FILE_UDP,
	FILE_UNIX,
};

struct waitchain_config {
	struct cgroup_hierarchy hierarchy;
};

/* Kernel addresses serve only to tell objects apart, and are never shown. */
struct seen_file {
	u64 file, inode;
	u64 inode_number;
	u64 progress;	       /* changes whenever the other end takes bytes */
	u64 sock, peer;	       /* of a Unix socket */
	u64 bound, peer_bound; /* its address, which a listener shares with its connections */
	struct flow flow;
	u32 device, block_device; /* its filesystem's, and its own if it is a disk */
	u32 unread;		  /* bytes, datagrams or connections */
	u8 class;
	bool readable, writable, listens;
	bool accepted;	    /* and still connected */
	bool awaits_answer; /* it is a client, and has spoken last */
	bool connecting;
};

struct seen_thread {
	u64 switches, started;
	u64 asleep_since; /* 0 if it is not, or that is not known */
	u64 cgroup;
	u64 thread_pointer, exit_futex;
	u64 args[4];
	u32 pid, tid, ppid;
	u32 inner_tid, pidns; /* in its own namespace */
	u32 tracer;
	u32 frozen_device; /* of the filesystem that it is using, if that is frozen */
	u32 syscall;
	char comm[COMM_SIZE];
	u8 state, call, abi, stop_signal;
	bool in_scope, in_syscall, in_iowait, in_vfork;
	bool is_shell_job;
	bool memory_is_locked; /* reading it would block */
	struct seen_file file;
};

/* Its name, if it is a Unix listener, and its locks follow it. */
struct open_file {
	struct seen_file file;
	u32 pid, fd;
	u32 name_size, nr_locks;
};

struct held_lock {
	u64 start, end;
	bool is_flock, is_exclusive;
	bool by_process; /* and not by the open file */
	bool taken_here; /* by this process, and not inherited */
};
