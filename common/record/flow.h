/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sockets' addresses and states, as text. */
#pragma once

#include "bpf/abi/socket.h"
#include "common/base/base.h"

#define ADDRESS_SIZE 46
#define ENDPOINT_SIZE (ADDRESS_SIZE + sizeof("[]:65535"))

/* A flow as a row holds it, in a member named `ends`. */
struct ends {
	u32 family, lport, rport;
	u64 netns;
	char laddr[ADDRESS_SIZE], raddr[ADDRESS_SIZE];
	char local[ENDPOINT_SIZE], remote[ENDPOINT_SIZE]; /* with the port */
};

struct ends tcp_ends_of(const struct flow *flow);
/* NULL for STATE_NONE. */
const char *tcp_state_name(u32 state);
/* NULL for PROTOCOL_OTHER. */
const char *socket_protocol_name(enum socket_protocol protocol);
/* A path, or an abstract name with an '@' for each NUL. */
void unix_name_text(char text[UNIX_NAME_SIZE + 1], const char *name, size_t size);
