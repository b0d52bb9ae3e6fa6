// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Tells user space of each file that the scope maps to run, until it has been looked at. */
#include "bpf/abi/new_files.h"
#include "bpf/lib/event.h"
#include "bpf/lib/file.h"
#include "bpf/lib/overflow.h"
#include "bpf/lib/path.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/syscall.h"

#define PROT_EXEC 0x4
#define MAP_ANONYMOUS 0x20
/* A process may be gone before it is looked at, so the next like it is another chance. */
#define NOTICE_PERIOD_NS (100 * NS_PER_MS)

#define NAMES_LIMIT (sizeof(((struct short_path *)0)->names) - NAME_SIZE - sizeof(truncated))

static const char truncated[] = "/truncated";

MAP(recent_files, LRU_HASH, struct new_file_key, struct new_file_times, 4096);

/* An event buffer on each of many CPUs would take much of the tool's budget for maps. */
struct walk {
	struct path_cursor cursor;
	struct short_path path;
};

MAP(walks, PERCPU_ARRAY, u32, struct walk, 1);

GLOBAL int walk_step(u32 slot)
{
	struct walk *walk = bpf_map_lookup_elem(&walks, &slot);

	return walk && path_step(&walk->cursor, walk->path.names, &walk->path.size, NAMES_LIMIT);
}

DEFINE_LOOP(walk_up, walk_step, 128)

static __always_inline void read_path(const struct path *path, struct short_path *out)
{
	u32 slot = 0;
	struct walk *walk = bpf_map_lookup_elem(&walks, &slot);

	out->size = 0;
	if (!walk)
		return;
	path_begin(&walk->cursor, path);
	walk->path.size = 0;
	walk_up(slot);
	if (!walk->cursor.complete && walk->cursor.dentry) {
		bpf_probe_read_kernel(walk->path.names +
					      at_most(walk->path.size, NAMES_LIMIT + NAME_SIZE),
				      sizeof(truncated), truncated);
		walk->path.size += sizeof(truncated);
	}
	bpf_probe_read_kernel(out, sizeof(*out), &walk->path);
}

static __always_inline int notify(struct task_struct *task, struct file *file, bool is_program)
{
	struct dentry *root = BPF_CORE_READ(task, fs, root.dentry);
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct new_file_key key = {
		(u64)inode,	    BPF_CORE_READ(inode, i_ino), BPF_CORE_READ(inode, i_size),
		inode_mtime(inode), is_program ? (u64)root : 0,	 window.generation
	};
	struct new_file_times now = { bpf_ktime_get_ns() }, *times;
	struct new_file_notice *notice;

	if (inode_type(inode) != S_IFREG || !task_pid(task))
		return 0;
	times = map_entry(&recent_files, &key, &now);
	if (times && now.first_load < times->next_notice)
		return 0;
	notice = ring_try_reserve(&events, sizeof(*notice));
	if (!notice) {
		overflow(OVERFLOW_OWN);
		return 0;
	}
	event_begin(&notice->header, task);
	notice->key = key;
	notice->first_load = now.first_load;
	notice->root_number = BPF_CORE_READ(root, d_inode, i_ino);
	if (times) {
		notice->first_load = times->first_load;
		times->next_notice = now.first_load + NOTICE_PERIOD_NS;
	}
	read_path(&file->f_path, &notice->path);
	/* Until the reader has attached, the task's calls are missed. */
	bpf_ringbuf_submit(notice, BPF_RB_FORCE_WAKEUP);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(program_started, struct task_struct *task)
{
	struct mm_struct___program *mm = (void *)BPF_CORE_READ(task, mm);

	return scope_covers_task(task) ? notify(task, BPF_CORE_READ(mm, exe_file), true) : 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(file_mapped, struct pt_regs *regs, long result)
{
	struct syscall call;

	if (!syscall_select(&call, regs) || syscall_error(result))
		return 0;
	syscall_read_args(&call, regs);
	if (!(call.args[2] & PROT_EXEC) || call.args[3] & MAP_ANONYMOUS ||
	    !scope_covers_task(call.task))
		return 0;
	return notify(call.task, file_of_fd(call.task, (int)call.args[4]), false);
}
