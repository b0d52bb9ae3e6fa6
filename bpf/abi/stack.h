/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How stacks travel. Each distinct one is sent once, under a hash that is its id; totals are keyed
 * by ids. A stack that BPF cannot unwind is sent as a copy, under an id used only once.
 */
#pragma once

#include "bpf/abi/runtimes.h"
#include "bpf/abi/vm.h"

#define STACK_PAGE_SIZE 4096
#define KERNEL_DEPTH_MAX 127
#define MAPPINGS_MAX 512
/* Room in a record, for each frame of the depth limit: native, and a VM's words or a runtime's. */
#define FRAMES_PER_DEPTH 3
#define COPY_ID_BIT (1ULL << 63)

/* File ids that are not hashes of an inode. */
enum {
	FILE_NONE,
	FILE_ANONYMOUS,
	FILE_VDSO,
	FILE_UPROBES,
	FILE_RUNTIME,
	FILE_VM_WORDS,
	FILE_IDS_RESERVED
};

enum unwind_mode {
	UNWIND_AUTO,
	UNWIND_KERNEL,
	UNWIND_COPY,
	UNWIND_FP
};

/* Whether each value is sent with its time, and not summed in the kernel. */
enum stack_timing {
	TIMING_NONE,
	TIMING_STREAM, /* written as they come; one that finds the ring buffer full is lost */
	TIMING_REPORT, /* kept for the report; such a one is summed, and loses only its time */
};

struct stack_config {
	u32 mode;
	u32 depth;
	u32 copy_pages;
	bool user, kernel;
	u8 timing;
	u64 address_mask;
	u64 runtimes; /* a bit for each runtime_id whose stack BPF reads */
};

/* "function", "function [module]", or "0xADDRESS". */
struct kernel_name {
	char text[576];
};

/* How to unwind through a file. */
struct code_info {
	u32 ready; /* its table, which may be empty, is in the kernel */
	u32 first_row, nr_rows, first_rule;
	u32 is_generated; /* it is no ELF file, so it is taken for anonymous memory */
	u32 vm;		  /* the runtime_id of one with a step, if this is its file */
};

/* What user space has learnt of a file. */
struct file_info {
	struct code_info code;
	struct runtime_info runtime;
};

struct mapping {
	u64 start, end;
	u64 offset;
	u64 file;
};

/*
 * For anonymous memory the offset is an address; for a runtime, a name's id, with `sp` its
 * anchor. A native frame that a VM has kept is followed by FILE_VM_WORDS, with its two words.
 */
struct raw_frame {
	u64 file;
	u64 offset;
	u64 sp;
};

enum task_activity {
	TASK_UNTOLD,
	TASK_SLEEP,
	TASK_IO,
	TASK_PREEMPTED,
	TASK_THROTTLED,
	TASK_ON_CPU,
	TASK_AT_PROBE, /* untold too, but not a sample: the BPF program's own frames are left out */
};
enum interrupt_kind {
	BY_TASK,
	BY_DEVICE,
	BY_TIMER,
	BY_OTHER_CPU,
	BY_SOFTIRQ,
	BY_UNKNOWN
};

struct stack_owner {
	u32 pid, tid;	      /* for a softirq, `tid` is its number */
	char comm[COMM_SIZE]; /* for a device's interrupt, its name */
	u64 user, kernel;     /* ids; 0 for no stack */
};

struct stack_key {
	u32 generation;
	u8 job, activity, ongoing, woken_by;
	struct stack_owner task, waker;
};

struct stack_total {
	u64 value, count;
};

enum stack_record_type {
	SENT_FILE,
	SENT_NAME,
	SENT_KERNEL_STACK,
	SENT_USER_STACK,
	SENT_COPY_BEGIN,
	SENT_COPY_PAGE,
	SENT_COPY_END,
	SENT_TOTAL,
	SENT_TIMED,
};

struct record_head {
	u32 type;
	u32 source; /* the scratch slot and job: one source's records arrive in order */
	u64 id;
};

#define SOURCE_JOB_SHIFT 16

static inline u32 record_job(const struct record_head *head)
{
	return head->source >> SOURCE_JOB_SHIFT;
}

/* What BPF saw of a file, to know it again. */
struct file_facts {
	u64 inode, size, mtime_ns;
};

struct file_record {
	struct record_head head;
	struct file_facts facts;
	u64 start, end; /* of its mapping */
	u32 tid, mount_namespace;
	u32 path_size, padding;
	/* Its names from the file up to the namespace's root, each with a NUL. */
	char path[PATH_SIZE + 256];
};

struct name_record {
	struct record_head head;
	u64 runtime;
	struct runtime_name name;
};

struct kernel_stack_record {
	struct record_head head;
	u64 addresses[KERNEL_DEPTH_MAX]; /* from the leaf */
};

/* Also ends a copy, with only its runtime's frames. */
struct user_stack_record {
	struct record_head head;
	u64 started; /* the process, by the boot clock; only for a copy, or generated code */
	u64 execs;   /* and which of its programs */
	u32 pid, end;
	u32 nr_native, nr_frames;
	struct raw_frame frames[]; /* native ones from the leaf, then a runtime's from the leaf */
};

#define COPY_REMOTE 1	     /* no pages follow: the task is off CPU, so read its memory */
#define COPY_SAME_MAPPINGS 2 /* as in this source's last copy */
#define COPY_NO_MAPPINGS 4   /* BPF could not list them all */
#define COPY_COMPAT 8
#define COPY_ASLEEP 16

struct copy_record {
	struct record_head head;
	u64 regs[DWARF_REGS];
	struct uretprobes uretprobes;
	u64 thread_pointer;
	u64 switches;	  /* the task's count, which tells whether it has run since */
	u64 pending_file; /* what kept BPF from unwinding it */
	u32 pid, tid;
	u32 flags, nr_mappings;
	struct mapping mappings[MAPPINGS_MAX]; /* the executable ones, in order */
};

struct page_record {
	struct record_head head; /* its id is the address */
	u8 bytes[STACK_PAGE_SIZE];
};

/* A timed value, or a total that the map cannot hold: it is full, or an id is a copy's. */
struct total_record {
	struct record_head head;
	struct stack_key key;
	struct stack_total total;
	u64 time;
	u32 cpu, padding;
};
