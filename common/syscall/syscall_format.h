/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What each system call's arguments are, and from that, what BPF should fetch. */
#pragma once

#include "bpf/abi/arch.h"
#include "bpf/abi/syscall_record.h"
#include "common/base/buf.h"

enum arg_type {
	ARG_NONE,
	ARG_INT,
	ARG_UINT,
	ARG_LONG,
	ARG_SIZE,
	ARG_SPLIT, /* the low half of a 64-bit number; an ARG_HIGH follows */
	ARG_HIGH,
	ARG_HEX,
	ARG_POINTER,
	ARG_MODE,
	ARG_CREATE_MODE, /* matters only if the flags before it create a file */
	ARG_SIGNAL,
	ARG_FD,
	ARG_DIRECTORY, /* a file descriptor, or AT_FDCWD */
	ARG_PATH,
	ARG_STRING,
	ARG_WORDS,
	ARG_TIME,
	ARG_TIME64,
	ARG_OPEN_HOW,
	ARG_CLONE_ARGS,
	ARG_ADDRESS,
	ARG_MESSAGE,
	ARG_MOUNT_SOURCE,
	ARG_MOUNT_OPTIONS,
	ARG_MOUNT_VALUE, /* of the key before it, by the command before that */
	ARG_MOUNT_CHANGE,
	/* The kernel writes these. */
	ARG_NEW_FDS,
	ARG_STATUS,
	ARG_PEER,
	ARG_PEER_MESSAGE,
	/* These are ints, by the names in syscall_symbols.c. */
	ARG_OPEN_FLAGS,
	ARG_FIRST_SYMBOLIC = ARG_OPEN_FLAGS,
	ARG_FD_FLAGS,
	ARG_AT_FLAGS,
	ARG_UNLINK_FLAGS,
	ARG_RENAME_FLAGS,
	ARG_ACCESS,
	ARG_WHENCE,
	ARG_FCNTL,
	ARG_FLOCK,
	ARG_IOCTL,
	ARG_PROT,
	ARG_MAP_FLAGS,
	ARG_ADVICE,
	ARG_CLONE_FLAGS,
	ARG_WAIT_FLAGS,
	ARG_SIGMASK_HOW,
	ARG_RESOURCE,
	ARG_CLOCK,
	ARG_TIMER_FLAGS,
	ARG_FUTEX_OP,
	ARG_EPOLL_OP,
	ARG_FAMILY,
	ARG_SOCKET_TYPE,
	ARG_LEVEL,
	ARG_SOCKET_OPTION,
	ARG_TCP_OPTION,
	ARG_MSG_FLAGS,
	ARG_SHUTDOWN,
	ARG_MOUNT_FLAGS,
	ARG_UMOUNT_FLAGS,
	ARG_FSOPEN_FLAGS,
	ARG_FSPICK_FLAGS,
	ARG_FSCONFIG,
	ARG_FSMOUNT_FLAGS,
	ARG_MOUNT_ATTRS,
	ARG_MOVE_MOUNT_FLAGS,
	ARG_OPEN_TREE_FLAGS,
	ARG_TYPES,
};

struct syscall_format {
	const char *names; /* with spaces between */
	u8 args[SYSCALL_ARGS];
	enum syscall_quirk quirk;
	bool gives_address;
	bool only_compat; /* it comes before the entry for the other ABIs */
};

/* For a kind that no table describes: six numbers. */
const struct syscall_format *syscall_format(u32 kind);
/* The syscall that this first argument of socketcall stands for, or NULL. */
const char *syscall_subcall_name(u32 subcall);
/* Gives a kind to each syscall that is wanted and not skipped. With none wanted, all are. */
void syscall_plans_make(struct syscall_plans *plans, struct syscall_filter *filter,
			const struct syscall_filter *wanted, const struct syscall_filter *skipped);

/* "O_WRONLY|O_CREAT", with any bits that have no name in hex. */
void syscall_write_symbols(struct buf *out, enum arg_type type, u64 value);
