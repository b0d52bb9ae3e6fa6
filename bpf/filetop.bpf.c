// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/filetop.h"
#include "bpf/lib/draft.h"
#include "bpf/lib/file_call.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"

#define FOLDER_DEPTH_MAX 128

CONFIG(struct filetop_config);
TABLE_BY_KEY(struct filetop_key, struct file_traffic)

GLOBAL int is_below_folder(u64 dentry_address)
{
	struct dentry *dentry = (void *)dentry_address;

#pragma nounroll
	for (int i = 0; i < FOLDER_DEPTH_MAX; i++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

		if (BPF_CORE_READ(parent, d_inode, i_ino) == config.folder_inode)
			return true;
		if (parent == dentry)
			break;
		dentry = parent;
	}
	return false;
}

static __always_inline void count(const struct syscall *call, long result, bool second)
{
	struct filetop_key key = {};
	struct file_traffic *traffic;
	struct dentry *dentry;
	struct inode *inode;
	struct file_op op;
	struct file *file;
	u32 type;

	if (!file_op_find(&op, call, result, second) ||
	    (op.type == OP_READ ? config.only_writes : config.only_reads))
		return;
	file = op.file;
	inode = BPF_CORE_READ(file, f_inode);
	type = inode_type(inode);
	if (type != S_IFREG && !config.all_files)
		return;
	dentry = BPF_CORE_READ(file, f_path.dentry);
	key.device = BPF_CORE_READ(inode, i_sb, s_dev);
	if (config.folder_inode &&
	    (key.device != config.folder_device || !is_below_folder((u64)dentry)))
		return;
	key.inode = BPF_CORE_READ(inode, i_ino);
	key.name_hash = BPF_CORE_READ(dentry, d_name.hash);
	key.pid = task_pid(call->task);
	key.tid = task_tid(call->task);
	task_comm(call->task, key.comm);
	traffic = table_entry(&key);
	if (!traffic)
		return;
	add_to(op.type == OP_READ ? &traffic->calls[0] : &traffic->calls[1], 1);
	add_to(op.type == OP_READ ? &traffic->bytes[0] : &traffic->bytes[1], op.bytes);
	if (!traffic->path.size) {
		traffic->type = type;
		draft_short_path(draft_slot(0), &file->f_path, &traffic->path);
	}
}

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct syscall call;

	if (result < 0 || !syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	count(&call, result, false);
	count(&call, result, true);
	return 0;
}
