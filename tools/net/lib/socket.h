/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/lib/socket*.h. */
#pragma once

#include "bpf/abi/socket.h"
#include "common/loader/object.h"

int object_filter_flows(struct object *object, const struct flow_filter *filter);
/* For an object that includes socket_syscall.h. */
int object_select_socket_syscalls(struct object *object);

/* Makes this the one object of its run that keeps the table of owners. */
void object_keep_owners(struct object *object);
bool object_keeps_owners(const struct object *object);
/* Once it is attached: finds the owners of the sockets that exist already. */
int object_seed_owners(struct object *object);
/* Runs an iterator over every open file. */
int object_visit_sockets(struct object *object, struct program_name program);

/* Puts the kernel's name for each reason to drop a packet under its u32 number. */
void kernel_drop_reasons(const struct kernel *kernel, struct dict *names);
