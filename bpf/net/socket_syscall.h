/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* accept() and connect() at sys_exit, also by way of the 32-bit socketcall(). */
#pragma once

#include "bpf/net/socket.h"
#include "bpf/lib/syscall.h"

#define SOCKETCALL_CONNECT 3
#define SOCKETCALL_ACCEPT 5
#define SOCKETCALL_ACCEPT4 18

/* If the call is of this kind, fills it in, with its first three arguments. */
static __always_inline bool socket_syscall_is(struct syscall *call, struct pt_regs *regs,
					      enum socket_syscall kind)
{
	u32 args[3];

	if (!syscall_select(call, regs))
		return false;
	syscall_read_args(call, regs);
	if (call->kind != SYSCALL_SOCKETCALL)
		return call->kind == kind;
	if (kind == SYSCALL_CONNECT
		    ? call->args[0] != SOCKETCALL_CONNECT
		    : call->args[0] != SOCKETCALL_ACCEPT && call->args[0] != SOCKETCALL_ACCEPT4)
		return false;
	bpf_probe_read_user(args, sizeof(args), (void *)call->args[1]);
	for (int i = 0; i < 3; i++)
		call->args[i] = args[i];
	return true;
}

/* The TCP socket that the current task has just accepted, or NULL. */
static __always_inline struct sock *socket_accepted(struct pt_regs *regs, long result)
{
	struct syscall call;

	if (result < 0 || !socket_syscall_is(&call, regs, SYSCALL_ACCEPT))
		return NULL;
	return socket_of_file(file_of_fd(call.task, (int)result));
}
