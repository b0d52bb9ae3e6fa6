/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Linux AIO has no tracepoints. Requests are read from the iocbs that io_submit() is given, and
 * results from what io_getevents() returns. A program can also take them from the context's ring,
 * in its own memory: there they are still to be found at its next io_submit().
 *
 * None of that tells when a request ended, so a tool that times them also has a kprobe.
 */
#pragma once

#include "bpf/lib/async_io.h"
#include "bpf/lib/syscall.h"

#define AIO_BATCH_MAX 4096
#define AIO_CONTEXTS_MAX 512

/* These three are in the user's memory, and the same in every ABI. */
struct user_iocb {
	u64 data, key_and_flags;
	u16 opcode, priority;
	u32 fd;
	u64 buffer, size;
	s64 offset;
};

struct user_io_event {
	u64 data, iocb;
	s64 result, result2;
};

struct user_aio_ring {
	u32 id, size, head, tail, rest[4];
};

enum aio_step {
	AIO_SUBMIT,
	AIO_SUBMITTED, /* the same iocbs again, when the call has returned */
	AIO_REAP,
	AIO_CATCH_UP,
};

/* A walk over the iocbs or events of one system call. */
struct aio_walk {
	u64 id, context, array, time;
	u32 step, at, left;
	u32 pointer_size, accepted, ring_size;
	bool is_batch, is_timely;
	union {
		struct user_iocb iocb;
		struct user_io_event event;
		struct user_aio_ring ring;
	};
	struct async_key key;
};

SCRATCH(aio_walk, SLOT_SUBMISSION + 1)
MAP(recent_aio_contexts, LRU_HASH, struct aio_context_key, struct aio_context, 4096);

static __always_inline struct aio_walk *walk_in(u32 cpu_slot)
{
	return aio_walk_at(aio_walk_slot(cpu_slot));
}

static __always_inline u32 aio_op(u32 opcode)
{
	if (opcode == IOCB_CMD_PREAD || opcode == IOCB_CMD_PREADV)
		return ASYNC_READ;
	if (opcode == IOCB_CMD_PWRITE || opcode == IOCB_CMD_PWRITEV)
		return ASYNC_WRITE;
	if (opcode == IOCB_CMD_FSYNC)
		return ASYNC_FSYNC;
	return opcode == IOCB_CMD_FDSYNC ? ASYNC_FDATASYNC : 0;
}

/* The current task's context with this id, or 0. Its ring has its index, if that is paged in. */
GLOBAL u64 aio_find_context(u64 id)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct mm_struct___aio *mm = (void *)BPF_CORE_READ(task, mm);
	struct kioctx_table *table;
	u32 first = 0, count;

	if (!bpf_core_field_exists(mm->ioctx_table))
		return 0;
	table = BPF_CORE_READ(mm, ioctx_table);
	count = BPF_CORE_READ(table, nr);
	bpf_probe_read_user(&first, sizeof(first), (void *)id);
#pragma nounroll
	for (u32 i = 0; i < AIO_CONTEXTS_MAX && first + i < count; i++) {
		struct kioctx *context;

		bpf_probe_read_kernel(&context, sizeof(void *), (void **)&table->table + first + i);
		if (BPF_CORE_READ(context, user_id) == id)
			return (u64)context;
	}
	return 0;
}

/* Moves a request to the slot. Of two that find the same completion, only one gets it. */
static __always_inline struct async_request *aio_take(const struct async_key *key, u64 before,
						      u32 cpu_slot)
{
	const struct async_request *kept = bpf_map_lookup_elem(&async_requests, key);
	struct async_request *request = request_in(cpu_slot);

	if (!kept || !request || kept->since > before)
		return NULL;
	bpf_probe_read_kernel(request, sizeof(*request), kept);
	return bpf_map_delete_elem(&async_requests, key) ? NULL : request;
}

GLOBAL int aio_submit(u32 cpu_slot)
{
	const struct aio_walk *walk = walk_in(cpu_slot);
	struct async_request *request = request_in(cpu_slot);
	struct task_struct *task = current_task();
	const struct async_request *old;
	struct file *file;

	if (!walk || !request || !(aio_op(walk->iocb.opcode) & async_config.ops))
		return 0;
	file = file_of_fd(task, (int)walk->iocb.fd);
	if (!file) {
		/* Before the call, that makes it fail. After it, another thread has closed it. */
		if (walk->accepted)
			lose(LOSS_UNMATCHED);
		return 0;
	}
	__builtin_memset(request, 0, sizeof(*request));
	request->key = walk->key;
	request->via = VIA_AIO;
	request->op = aio_op(walk->iocb.opcode);
	request->ring = walk->id;
	request->since = walk->time;
	request->fd = (s32)walk->iocb.fd;
	request->file = (u64)file;
	request->inode = (u64)BPF_CORE_READ(file, f_inode);
	request->offsets[0] = walk->iocb.offset;
	async_set_owner(request, task);
	if (!async_submitted(NULL, request, cpu_slot))
		return 0;
	old = bpf_map_lookup_elem(&async_requests, &request->key);
	if (old)
		async_lose(old);
	return async_store(request);
}

/* Without O_DIRECT, a read or write is over when io_submit() returns. */
static __always_inline void aio_submitted(const struct aio_walk *walk)
{
	struct async_request *request = bpf_map_lookup_elem(&async_requests, &walk->key);
	struct file *file;

	if (!request || request->tid != task_tid(current_task()) || request->ended)
		return;
	file = (void *)request->file;
	if (walk->at >= walk->accepted) {
		bpf_map_delete_elem(&async_requests, &walk->key);
	} else if (request->op & (ASYNC_READ | ASYNC_WRITE) &&
		   !(BPF_CORE_READ(file, f_flags) & O_DIRECT)) {
		request->ended = walk->time;
		request->is_upper_bound = walk->is_batch;
	}
}

/* True if the event's request is now in the slot, to be reported. */
GLOBAL int aio_reap(u32 cpu_slot)
{
	const struct aio_walk *walk = walk_in(cpu_slot);
	struct async_request *request = walk ? aio_take(&walk->key, walk->time, cpu_slot) : NULL;
	struct file *file;

	if (!request)
		return false;
	file = file_of_fd(current_task(), request->fd);
	if ((u64)file != request->file || (u64)BPF_CORE_READ(file, f_inode) != request->inode) {
		async_lose(request);
		return false;
	}
	if (async_config.timed && !request->ended) {
		if (!walk->is_timely) {
			if (async_lose(request))
				async_note(NOTE_REAPED_UNSEEN);
			return false;
		}
		request->is_upper_bound = true;
	}
	return true;
}

static __always_inline bool aio_read_iocb(struct aio_walk *walk)
{
	u64 pointer = walk->array + (u64)walk->at * walk->pointer_size;

	walk->key.address = 0;
	if (walk->pointer_size == sizeof(u32))
		bpf_probe_read_user(&walk->key.address, sizeof(u32), (void *)pointer);
	else
		bpf_probe_read_user(&walk->key.address, sizeof(u64), (void *)pointer);
	if (bpf_probe_read_user(&walk->iocb, sizeof(walk->iocb), (void *)walk->key.address))
		return false;
	walk->key.aio_data = walk->iocb.data;
	return true;
}

static __always_inline bool aio_read_event(struct aio_walk *walk)
{
	if (bpf_probe_read_user(&walk->event, sizeof(walk->event),
				(void *)(walk->array + walk->at * sizeof(walk->event))))
		return false;
	walk->key.address = walk->event.iocb;
	walk->key.aio_data = walk->event.data;
	return true;
}

GLOBAL int aio_walk_step(u32 cpu_slot)
{
	struct aio_walk *walk = walk_in(cpu_slot);

	if (!walk || !walk->left)
		return false;
	walk->key.aio_context = walk->context;
	if (walk->step >= AIO_REAP) {
		/* A page of the ring that cannot be read is one that the program has not read. */
		if (aio_read_event(walk) && aio_reap(cpu_slot))
			async_report(cpu_slot, walk->event.result);
	} else if (!aio_read_iocb(walk)) {
		if (walk->step == AIO_SUBMIT)
			lose(LOSS_UNMATCHED);
	} else if (walk->step == AIO_SUBMIT) {
		aio_submit(cpu_slot);
	} else {
		aio_submitted(walk);
	}
	walk->left--;
	if (++walk->at == walk->ring_size)
		walk->at = 0;
	return true;
}

DEFINE_LOOP(aio_run_walk, aio_walk_step, AIO_BATCH_MAX)

/* Sets up a walk over what has left the ring since the last look. */
static __always_inline void aio_begin_catch_up(struct aio_walk *walk, struct aio_context *context)
{
	u32 size, head;

	walk->left = 0;
	if (bpf_probe_read_user(&walk->ring, sizeof(walk->ring), (void *)walk->id))
		return;
	size = walk->ring.size;
	head = walk->ring.head;
	walk->at = context->head;
	context->head = head;
	if (walk->at >= size || head >= size)
		return;
	walk->step = AIO_CATCH_UP;
	walk->array = walk->id + sizeof(walk->ring);
	walk->ring_size = size;
	walk->left = (head + size - walk->at) % size;
	walk->is_timely = context->calls_getevents;
	context->reaps_itself = walk->left && !context->calls_getevents;
}

/* Finds the context that a submission is for, and what its program has reaped by itself. */
static __noinline bool aio_enter_context(struct aio_walk *walk, struct aio_context_key *key)
{
	struct aio_context fresh = {}, *context;

	walk->context = aio_find_context(key->id);
	if (!walk->context)
		return false;
	context = bpf_map_lookup_elem(&recent_aio_contexts, key);
	if (context && context->address == walk->context) {
		aio_begin_catch_up(walk, context);
		return true;
	}
	fresh.address = walk->context;
	bpf_probe_read_user(&fresh.head, sizeof(fresh.head),
			    &((struct user_aio_ring *)key->id)->head);
	bpf_map_update_elem(&recent_aio_contexts, key, &fresh, BPF_ANY);
	return true;
}

/*
 * For a system call of AIO's. At its start `result` is 0; a tool that times requests takes them
 * then, and others when it is known how many were accepted.
 */
static __always_inline void aio_syscall(const struct syscall *call, long result, bool has_returned,
					u32 cpu_slot)
{
	struct aio_context_key key = { call->args[0], task_pid(call->task) };
	struct aio_walk *walk = walk_in(cpu_slot);
	struct aio_context *context;
	s32 count = (s32)call->args[1];

	if (!walk)
		return;
	__builtin_memset(walk, 0, sizeof(*walk));
	walk->id = key.id;
	walk->time = bpf_ktime_get_ns();
	if (call->kind == SYSCALL_IO_SUBMIT && !(has_returned && async_config.timed)) {
		if (!scope_has_task(call->task) || !aio_enter_context(walk, &key))
			return;
		aio_run_walk(cpu_slot);
		walk->step = AIO_SUBMIT;
		count = has_returned ? (s32)result : count;
	} else {
		/* The thread that reaps need not be in the scope. */
		context = has_returned ? bpf_map_lookup_elem(&recent_aio_contexts, &key) : NULL;
		if (!context)
			return;
		walk->context = context->address;
		walk->step = AIO_SUBMITTED;
		if (call->kind == SYSCALL_IO_DESTROY) {
			bpf_map_delete_elem(&recent_aio_contexts, &key);
			return;
		}
		if (call->kind == SYSCALL_IO_GETEVENTS) {
			context->calls_getevents |= result > 0;
			walk->step = AIO_REAP;
			walk->is_timely = true;
			count = (s32)result;
		}
	}
	walk->array = walk->step == AIO_REAP ? call->args[3] : call->args[2];
	walk->pointer_size = call->abi == ABI_NATIVE ? sizeof(u64) : sizeof(u32);
	walk->accepted = result > 0 ? result : 0;
	walk->is_batch = count > 1;
	walk->at = walk->ring_size = 0;
	walk->left = count > 0 ? count : 0;
	if (!aio_run_walk(cpu_slot) && walk->step == AIO_SUBMIT)
		lose_many(LOSS_UNMATCHED, walk->left);
}

/* On aio_complete_rw(), which only AIO calls. The request still holds its file. */
SEC("?kprobe")
int aio_completed(struct saved_regs *regs)
{
	struct aio_kiocb *iocb = (void *)REGS_ARG(regs, 0);
	struct async_key key = { BPF_CORE_READ(iocb, ki_res.obj), (u64)BPF_CORE_READ(iocb, ki_ctx),
				 BPF_CORE_READ(iocb, ki_res.data) };
	struct async_request *request = aio_take(&key, ~0ULL, SLOT_INTERRUPT);

	if (!request)
		return 0;
	request->file = (u64)BPF_CORE_READ((struct kiocb *)iocb, ki_filp);
	request->ended = 0;
	request->is_upper_bound = false;
	async_report(SLOT_INTERRUPT, (long)REGS_ARG(regs, 1));
	return 0;
}
