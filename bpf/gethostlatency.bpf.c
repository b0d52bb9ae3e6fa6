// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/gethostlatency.h"
#include "bpf/lib/event.h"
#include "bpf/lib/file.h"
#include "bpf/lib/hit.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/shared/libc.h"
#include "bpf/lib/syscall.h"

#define PROT_EXEC 4
/* A process may be gone before it is looked at, so the next like it is another chance. */
#define NOTICE_PERIOD_NS NS_PER_SEC
/* A lookup that a signal handler jumps out of has waited for an alarm. */
#define ABANDONED_NS NS_PER_SEC

/* Only the outermost call counts: these functions call each other. */
struct lookup {
	u64 since; /* 0 between lookups */
	u64 sp, return_address;
	u64 host, result;
	u64 resolver;
};

TASK_STATE(lookup, struct lookup)
MAP(noticed_at, LRU_HASH, struct novelty, u64, 8192);

static __always_inline u64 user_word(u64 address)
{
	u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* At the same depth it is a tail call, or a file that is probed under two names. */
static __always_inline bool continues(const struct lookup *lookup, const struct hit *hit, u64 now)
{
	u64 sp = hit_word(hit, REGISTER_SP);

	if (sp == lookup->sp)
		return hit_return_address(hit) == lookup->return_address &&
		       now - lookup->since < ABANDONED_NS;
	/* Only on x86 is the outer call's return address sure to be on the stack. */
	return sp < lookup->sp &&
	       (!RETURN_ADDRESS_SIZE || user_word(lookup->sp) == lookup->return_address);
}

SEC("template")
int on_entry(void *ctx)
{
	struct task_struct *task = current_task();
	struct lookup *lookup = scope_has_task(task) ? lookup_create(task) : NULL;
	u64 now = bpf_ktime_get_ns();
	struct hit hit;

	hit_read(&hit, ctx);
	if (!lookup || (lookup->since && continues(lookup, &hit, now)))
		return 0;
	if (lookup->since)
		lose(LOSS_UNMATCHED);
	*lookup = (struct lookup){ now, hit_word(&hit, REGISTER_SP), hit_return_address(&hit),
				   .resolver = hit.id };
	hit_argument(&hit, 0, &lookup->host);
	/* These two put their result where the fifth and the sixth argument point. */
	if (hit.id == GETHOSTBYNAME_R || hit.id == GETHOSTBYNAME2_R)
		hit_argument(&hit, hit.id == GETHOSTBYNAME_R ? 4 : 5, &lookup->result);
	return 0;
}

SEC("template")
int on_return(void *ctx)
{
	struct task_struct *task = current_task();
	struct lookup *lookup = lookup_find(task);
	struct lookup_event event = {};
	struct hit hit;
	u64 value;
	long size;

	hit_read(&hit, ctx);
	if (!lookup || !lookup->since || lookup->sp != hit_word(&hit, REGISTER_SP))
		return 0;
	value = hit_result(&hit);
	event_begin(&event.header, task);
	event.latency = event.header.time - lookup->since;
	lookup->since = 0;
	event.resolver = lookup->resolver;
	if (lookup->resolver == GETADDRINFO)
		event.failed = (int)value;
	else
		event.failed = !(lookup->result ? user_word(lookup->result) : value);
	/* By now the name has been paged in. */
	size = read_user_string(event.host, sizeof(event.host), lookup->host);
	event.has_host = size > 0;
	event.truncated = size > HOST_SIZE || (size <= 0 && lookup->host);
	event_send(&event.header, sizeof(event));
	return 0;
}

/* A thread that is cancelled or killed never returns from its lookup. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	struct lookup *lookup = lookup_find(task);

	if (lookup && lookup->since)
		lose(LOSS_UNMATCHED);
	return 0;
}

/* The reader is woken at once: until it has attached, the task's lookups are missed. */
static __always_inline int notify(struct task_struct *task, u64 root, struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct libc_notice notice = { .novelty = { root, (u64)inode,
						   BPF_CORE_READ(inode, i_ino) } };
	u64 never = 0, *last = map_entry(&noticed_at, &notice.novelty, &never);

	event_begin(&notice.header, task);
	if (last && notice.header.time - *last < NOTICE_PERIOD_NS)
		return 0;
	if (ring_try_send_now(&events, &notice, sizeof(notice)) && last)
		*last = notice.header.time;
	return 0;
}

/* musl is its own loader, so it is mapped by the exec. */
SEC("?tp_btf/sched_process_exec")
int BPF_PROG(watch_exec, struct task_struct *task)
{
	struct mm_struct___program *mm = (void *)BPF_CORE_READ(task, mm);

	if (!scope_covers_task(task))
		return 0;
	return notify(task, (u64)BPF_CORE_READ(task, fs, root.dentry), BPF_CORE_READ(mm, exe_file));
}

SEC("?tp_btf/sys_exit")
int BPF_PROG(watch_mmap, struct pt_regs *regs, long result)
{
	char name[LIBC_PREFIX_SIZE] = {};
	struct syscall call;
	struct file *file;

	if (!syscall_select(&call, regs) || syscall_error(result))
		return 0;
	syscall_read_args(&call, regs);
	if (!(call.args[2] & PROT_EXEC) || !scope_covers_task(call.task))
		return 0;
	file = file_of_fd(call.task, (int)call.args[4]);
	bpf_probe_read_kernel_str(name, sizeof(name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	return is_libc_name(name) ? notify(call.task, 0, file) : 0;
}

/* Notices without an inode: for the processes that already run, and for the reader's own root. */
SEC("?iter/task")
int list_running(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct seq_file *seq = ctx->meta->seq;
	struct libc_notice notice = {};
	char byte = 0;

	if (!task || !BPF_CORE_READ(task, mm) ||
	    (address_of(task) != bpf_get_current_task() && !scope_covers_task(task)))
		return 0;
	notice.novelty.root = (u64)BPF_CORE_READ(task, fs, root.dentry);
	event_begin(&notice.header, task);
	ring_send(&events, &notice, sizeof(notice));
	bpf_seq_write(seq, &byte, 1);
	return 0;
}
