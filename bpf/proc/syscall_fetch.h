/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Fetches what a syscall's arguments point to into an event buffer, as the loader's plans say. */
#pragma once

#include "bpf/lib/event_buffer.h"
#include "bpf/lib/file.h"
#include "bpf/abi/syscall_record.h"
#include "bpf/abi/path.h"
#include "bpf/lib/socket.h"
#include "bpf/lib/syscall.h"

#define WORDS_MAX 256

const volatile struct syscall_plans syscall_plans SEC(".rodata.syscall_plans");

/* Where to fetch from. The size is a limit, or for words that of a pointer. */
struct source {
	u64 address;
	u32 fetch, size;
};

static __always_inline const volatile struct syscall_plan *
plan_of(const struct syscall_record *call)
{
	return &syscall_plans.by_kind[call->kind];
}

static __always_inline void syscall_begin(struct syscall_record *record, const struct syscall *call)
{
	*record = (struct syscall_record){ .number = call->number,
					   .abi = call->abi,
					   .kind = call->kind };
	__builtin_memcpy(record->args, call->args, sizeof(record->args));
}

/* Turns a socketcall of the current task into the syscall that it stands for. */
static __always_inline void syscall_demultiplex(struct syscall_record *call)
{
	u64 subcall = at_most(call->args[0], SUBCALLS - 1);
	u32 args[SYSCALL_ARGS] = {};
	u8 kind;

	if (plan_of(call)->quirk != QUIRK_MULTIPLEXER)
		return;
	kind = syscall_plans.subcall_kinds[subcall];
	if (kind == KIND_RAW ||
	    bpf_probe_read_user(
		    args, at_most(syscall_plans.by_kind[kind].nr_args * sizeof(u32), sizeof(args)),
		    (void *)call->args[1]))
		return;
	call->kind = kind;
	call->subcall = subcall;
	for (int i = 0; i < SYSCALL_ARGS; i++)
		call->args[i] = args[i];
}

static __always_inline struct source message_source(u64 message, bool narrow)
{
	u32 head[3] = {};

	bpf_probe_read_user(head, sizeof(head), (void *)message);
	if (narrow)
		return (struct source){ head[0], FETCH_BYTES, head[1] };
	return (struct source){ head[0] | (u64)head[1] << 32, FETCH_BYTES, head[2] };
}

/*
 * `index` is below SYSCALL_ARGS. For another task than the current one, only files have a source.
 */
static __always_inline struct source syscall_source(const struct syscall_record *call, u64 index,
						    struct task_struct *task, bool remote)
{
	const volatile struct arg_plan *plan = &plan_of(call)->args[index];
	struct source source = { call->args[index], plan->fetch, plan->size };
	/* Bounding index + 1 instead makes the verifier of 6.12 lose the bound of `index`. */
	u64 next = call->args[at_most(index, SYSCALL_ARGS - 2) + 1];
	u32 size = 0;

	if (source.fetch == FETCH_FILE)
		return (struct source){ (u64)file_of_fd(task, (int)source.address), FETCH_FILE,
					PATH_SIZE };
	if (remote || !source.address)
		return (struct source){};
	switch (source.fetch) {
	case FETCH_WORDS:
		return (struct source){ source.address, FETCH_WORDS,
					call->abi == ABI_NATIVE ? 8 : 4 };
	case FETCH_TIME:
		return (struct source){ source.address, FETCH_BYTES,
					call->abi == ABI_COMPAT ? 8 : 16 };
	case FETCH_ADDRESS:
		if (plan->output)
			bpf_probe_read_user(&size, sizeof(size), (void *)next);
		return (struct source){ source.address, FETCH_BYTES, plan->output ? size : next };
	case FETCH_MESSAGE:
		return message_source(source.address, call->abi != ABI_NATIVE);
	default:
		return source;
	}
}

/* Set in a size that syscall_fetch() returns, if there was more. */
#define FETCH_TRUNCATED 0x10000

/* The size added: 0 at the end of the array, and negative if it cannot be read. */
GLOBAL int syscall_fetch_word(u32 slot, u64 address, u32 pointer_size)
{
	u64 word = 0;

	if (bpf_probe_read_user(&word, at_most(pointer_size, sizeof(word)), (void *)address))
		return -1;
	return word ? (int)event_buffer_add_user_string(slot, word) ?: -1 : 0;
}

GLOBAL u32 syscall_fetch_words(u32 slot, u64 address, u32 pointer_size)
{
	u32 total = 0;

#pragma nounroll
	for (u64 i = 0; i < WORDS_MAX && total < PATH_SIZE; i++) {
		int size = syscall_fetch_word(slot, address + i * pointer_size, pointer_size);

		if (size <= 0)
			return size ? total | FETCH_TRUNCATED : total;
		total += size;
		barrier_var(total);
	}
	return total | FETCH_TRUNCATED;
}

static __always_inline u32 socket_inode(const struct sock *sk)
{
	return BPF_CORE_READ(sk, sk_socket, file, f_inode, i_ino);
}

/* Adds nothing for any other file. */
GLOBAL u32 syscall_fetch_socket(u32 slot, u64 file)
{
	struct event_buffer *buffer = event_buffer_at(slot);
	struct sock *sk = any_socket_of_file((void *)file), *peer;
	enum socket_protocol protocol = sk ? socket_protocol(sk) : PROTOCOL_OTHER;
	struct fetched_socket *socket;

	if (!buffer || protocol == PROTOCOL_OTHER)
		return 0;
	socket = (void *)event_buffer_end(buffer);
	*socket = (struct fetched_socket){ .protocol = protocol };
	if (protocol == PROTOCOL_TCP || protocol == PROTOCOL_UDP) {
		socket_flow(&socket->flow, sk);
	} else {
		peer = unix_peer(sk);
		socket->inode = socket_inode(sk);
		socket->peer_inode = peer ? socket_inode(peer) : 0;
		socket->name_size =
			read_unix_name(socket->name, unix_address(sk) ?: unix_address(peer));
	}
	buffer->size += sizeof(*socket);
	return sizeof(*socket);
}

/* Returns the size added to the event buffer. */
GLOBAL u32 syscall_fetch(u32 slot, u32 fetch, u64 address, u32 limit)
{
	struct event_buffer *buffer = event_buffer_at(slot);
	const struct path *path = &((struct file *)address)->f_path;
	u64 size;

	if (!buffer || !address)
		return 0;
	switch (fetch) {
	case FETCH_FILE:
		size = event_buffer_add_names(slot, (u64)BPF_CORE_READ(path, dentry),
					      (u64)mount_of(path), limit);
		return size + syscall_fetch_socket(slot, address);
	case FETCH_STRING:
		size = event_buffer_add_user_string(slot, address);
		return size > PATH_SIZE ? size | FETCH_TRUNCATED : size;
	case FETCH_WORDS:
		return syscall_fetch_words(slot, address, limit);
	case FETCH_BYTES:
		size = at_most(limit, PATH_SIZE);
		if (bpf_probe_read_user(event_buffer_end(buffer), size, (void *)address))
			return 0;
		buffer->size += size;
		return size;
	default:
		return 0;
	}
}

static __always_inline void syscall_set_size(struct syscall_record *call, u64 index, u32 fetched)
{
	call->sizes[index] = fetched;
	call->truncated |= fetched / FETCH_TRUNCATED << index;
}

/* Adds one argument. The kernel wrote no more than `room` bytes of a socket address. */
static __always_inline void syscall_add_arg(u32 slot, struct syscall_record *call, u64 index,
					    struct task_struct *task, u32 room, bool remote)
{
	const volatile struct arg_plan *plan = &plan_of(call)->args[index];
	struct source source;

	if (!plan->fetch || (plan->output && (!call->has_result || call->result < plan->least)))
		return;
	source = syscall_source(call, index, task, remote);
	if (plan->fetch >= FETCH_ADDRESS)
		source.size = at_most(source.size, plan->output ? room : FETCHED_BYTES_MAX);
	syscall_set_size(call, index,
			 syscall_fetch(slot, source.fetch, source.address, source.size));
}
