/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/lib/socket*.h. */
#pragma once

#include "bpf/lib/shared/socket.h"
#include "common/trace/probe.h"

int probe_filter_flows(struct probe *probe, const struct flow_filter *filter);
/* For an object that includes socket_call.h. */
int probe_select_socket_calls(struct probe *probe);

/* Makes this the one object of its run that keeps the table of owners. */
void probe_keep_owners(struct probe *probe);
bool probe_keeps_owners(const struct probe *probe);
/* Once it is attached: finds the owners of the sockets that exist already. */
int probe_seed_owners(struct probe *probe);
/* Runs an iterator over every open file. */
int probe_visit_sockets(struct probe *probe, const char *program);

/* Puts the kernel's name for each reason to drop a packet under its u32 number. */
void kernel_drop_reasons(const struct kernel *kernel, struct dict *names);
