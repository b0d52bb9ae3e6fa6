// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/filetop.h"
#include "bpf/fs/async_file.h"
#include "bpf/lib/event_buffer.h"
#include "bpf/lib/file_syscall.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"

#define DIRECTORY_DEPTH_MAX 128

CONFIG(struct filetop_config);
TABLE_BY_KEY(struct filetop_key, struct file_traffic)

/* Not static, or clang splits it into variables whose BTF the kernel refuses. */
struct {
	u64 inode_number;
	u64 inode; /* its address, where numbers do not tell; otherwise 0 */
	u32 device;
} directory;

/*
 * Takes the loader's fd of the directory. True if the loader must keep the inode in memory: numbers
 * repeat in each subvolume of btrfs, where stat() makes up a device, and overlayfs's change.
 */
SEC("?raw_tp")
int find_directory(u64 *ctx)
{
	struct file *file = file_of_fd(current_task(), (int)ctx[0]);
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	directory.inode_number = BPF_CORE_READ(inode, i_ino);
	directory.device = BPF_CORE_READ(inode, i_sb, s_dev);
	if (directory.device != config.stat_device ||
	    BPF_CORE_READ(inode, i_sb, s_magic) == OVERLAYFS_SUPER_MAGIC)
		directory.inode = (u64)inode;
	return !!directory.inode;
}

GLOBAL int is_below_directory(u64 dentry_address)
{
	struct dentry *dentry = (void *)dentry_address;

#pragma nounroll
	for (int i = 0; i < DIRECTORY_DEPTH_MAX; i++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
		struct inode *inode = BPF_CORE_READ(parent, d_inode);

		if (BPF_CORE_READ(inode, i_ino) == directory.inode_number &&
		    (!directory.inode || directory.inode == (u64)inode))
			return true;
		if (parent == dentry)
			return false;
		dentry = parent;
	}
	lose(LOSS_UNMATCHED);
	return false;
}

static __always_inline bool file_is_wanted(struct file *file)
{
	if (!config.all_files && file_type(file) != S_IFREG)
		return false;
	return !config.in_directory ||
	       (BPF_CORE_READ(file, f_inode, i_sb, s_dev) == directory.device &&
		is_below_directory((u64)BPF_CORE_READ(file, f_path.dentry)));
}

static __always_inline bool op_is_wanted(const struct file_op *op)
{
	return !(op->type == OP_READ ? config.only_writes : config.only_reads) &&
	       file_is_wanted(op->file);
}

/* The key has the owner. */
static __always_inline void count(struct filetop_key *key, const struct file_op *op, u32 cpu_slot)
{
	struct file *file = op->file;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct file_traffic *traffic;

	key->device = BPF_CORE_READ(inode, i_sb, s_dev);
	key->inode = BPF_CORE_READ(inode, i_ino);
	key->name_hash = BPF_CORE_READ(file, f_path.dentry, d_name.hash);
	traffic = table_entry(key);
	if (!traffic)
		return;
	add_to(op->type == OP_READ ? &traffic->calls[0] : &traffic->calls[1], 1);
	add_to(op->type == OP_READ ? &traffic->bytes[0] : &traffic->bytes[1], op->bytes);
	if (!traffic->path.size) {
		traffic->type = inode_type(inode);
		event_buffer_short_path(event_buffer_slot(cpu_slot), &file->f_path, &traffic->path);
	}
}

/* Not inlined: its frame and those of AIO's loop would not fit the stack together. */
static __noinline int count_call(const struct syscall *call, long result, bool second)
{
	struct filetop_key key = {};
	struct file_op op;

	if (!file_op_find(&op, call, result, second) || !op_is_wanted(&op))
		return 0;
	key.pid = task_pid(call->task);
	key.tid = task_tid(call->task);
	task_comm(call->task, key.comm);
	count(&key, &op, SLOT_SYSCALL);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct syscall call;

	if (result < 0 || !syscall_select(&call, regs))
		return 0;
	if (call.kind >= SYSCALL_INDIRECT)
		return indirect_syscall_returned(&call, regs, result);
	if (!scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	count_call(&call, result, false);
	if (syscall_copies(&call))
		count_call(&call, result, true);
	return 0;
}

static __always_inline bool async_submitted(void *ctx, struct async_request *request, u32 cpu_slot)
{
	return !request->file || file_is_wanted((void *)request->file);
}

static __always_inline void count_request(const struct async_request *request, long result,
					  bool second, u32 cpu_slot)
{
	struct filetop_key key = { .pid = request->pid, .tid = request->tid, .via = request->via };
	struct file_op op;

	if (!request_op_find(&op, request, result, second) || !op_is_wanted(&op))
		return;
	__builtin_memcpy(key.comm, request->comm, COMM_SIZE);
	count(&key, &op, cpu_slot);
}

static __always_inline void async_completed(const struct async_request *request, long result,
					    u32 cpu_slot)
{
	if (result < 0)
		return;
	count_request(request, result, false, cpu_slot);
	count_request(request, result, true, cpu_slot);
}
