/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Processes as /proc shows them. */
#pragma once

#include "common/base/vec.h"

struct proc_status {
	u32 pid, ppid, uid;
	u32 inner_pid; /* in the process's own pid namespace */
	u64 switches;
	char state;
};

/* For a process or a thread; false if there is none. */
bool proc_status(u32 id, struct proc_status *status);
/* By CLOCK_BOOTTIME, rounded down to a tick. This and the next give 0 if the process has gone. */
u64 proc_start_time(u32 pid);
u32 proc_parent(u32 pid);

static inline bool proc_is_kernel_thread(u32 pid)
{
	return proc_parent(pid) == 2; /* kthreadd */
}

/* Also true of a zombie, unless only its first thread has exited. */
bool proc_has_exited(u32 pid);
/*
 * The id under which /proc shows a process's memory, root and namespaces: the one given, unless
 * that thread has exited and another still runs.
 */
u32 proc_live_thread(u32 id);
void proc_list(u32_vec *pids);
bool proc_has_comm(u32 pid, const char *comm);
bool proc_has_sqpoll_thread(u32 pid);
/* The kernel function in which a thread sleeps, to free; or NULL. */
char *proc_wchan(u32 tid);

/* The inode of a process's namespace of some kind ("pid", "mnt"), or 0. */
u32 proc_namespace(u32 pid, const char *kind);
/* The inode of our own pid namespace, or 0 in the initial one. */
u32 proc_own_pid_namespace(void);
/* Fails when /proc is missing, or was mounted for another pid namespace. */
int proc_check(void);

/* A number, or a name from /etc/passwd: NSS is out of a static build's reach. */
bool proc_user_id(const char *user, u32 *uid);
