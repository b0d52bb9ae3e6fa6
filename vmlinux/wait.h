/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What tells whom a sleeping thread waits for. */
#pragma once

#define TASK_STOPPED_BIT 0x4
#define TASK_TRACED_BIT 0x8
#define TASK_FROZEN 0x8000 /* from 6.1 */
#define PF_FROZEN 0x10000  /* before 6.1 */
#define JOBCTL_STOP_SIGMASK 0xffff

struct signal_struct___terminal {
	struct tty_struct *tty;
	struct pid *pids[4];
};

enum pid_type {
	PIDTYPE_PGID,
	PIDTYPE_SID,
};

struct task_struct___wait {
	unsigned long jobctl;
	unsigned int frozen : 1;
	struct task_struct *parent;
	struct completion *vfork_done;
	int *clear_child_tid;
	struct signal_struct___terminal *signal;
};

struct super_block___freeze { /* an int, later a short: read it as a bitfield */
	struct {
		unsigned short frozen;
	} s_writers;
};

struct file_lock_context___wait {
	struct list_head flc_flock;
	struct list_head flc_posix;
};

struct inode___wait {
	__u32 i_rdev;
	struct file_lock_context___wait *i_flctx;
};

struct file_lock___range {
	long long fl_start;
	long long fl_end;
};

struct file_lock___flat { /* before 6.9 */
	struct list_head fl_list;
	void *fl_owner;
	unsigned char fl_type;
	unsigned int fl_pid;
};

struct file_lock_core___split { /* from 6.9; it starts a struct file_lock */
	struct list_head flc_list;
	void *flc_owner;
	unsigned char flc_type;
	int flc_pid;
};

struct pipe_buffer___wait {
	unsigned int offset;
};

struct pipe_inode_info___wait {
	unsigned int tail;
	unsigned int ring_size;
	struct pipe_buffer___wait *bufs;
};
