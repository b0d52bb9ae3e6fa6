// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/record/flow.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "common/record/schema.h"

static void write_end(char *text, char *endpoint, const struct address *address, u32 port)
{
	if (is_ipv4(address))
		inet_ntop(AF_INET, &address->words[3], text, ADDRESS_SIZE);
	else
		inet_ntop(AF_INET6, address, text, ADDRESS_SIZE);
	snprintf(endpoint, ENDPOINT_SIZE, is_ipv4(address) ? "%s:%hu" : "[%s]:%hu", text,
		 (u16)port);
}

struct ends tcp_ends_of(const struct flow *flow)
{
	struct ends ends = { flow->family, flow->lport, flow->rport, flow->netns ?: UNKNOWN };

	write_end(ends.laddr, ends.local, &flow->laddr, flow->lport);
	write_end(ends.raddr, ends.remote, &flow->raddr, flow->rport);
	return ends;
}

const char *tcp_state_name(u32 state)
{
	static const char *const names[] = {
		[STATE_ESTABLISHED] = "ESTABLISHED",
		[STATE_SYN_SENT] = "SYN_SENT",
		[STATE_SYN_RECV] = "SYN_RECV",
		[STATE_FIN_WAIT1] = "FIN_WAIT1",
		[STATE_FIN_WAIT2] = "FIN_WAIT2",
		[STATE_TIME_WAIT] = "TIME_WAIT",
		[STATE_CLOSE] = "CLOSE",
		[STATE_CLOSE_WAIT] = "CLOSE_WAIT",
		[STATE_LAST_ACK] = "LAST_ACK",
		[STATE_LISTEN] = "LISTEN",
		[STATE_CLOSING] = "CLOSING",
		[STATE_NEW_SYN_RECV] = "SYN_RECV",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "UNKNOWN";
}

const char *socket_protocol_name(enum socket_protocol protocol)
{
	static const char *const names[] = {
		[PROTOCOL_TCP] = "tcp",
		[PROTOCOL_UDP] = "udp",
		[PROTOCOL_UNIX] = "unix",
		[PROTOCOL_UNIX_DGRAM] = "unix-dgram",
	};

	return protocol < ARRAY_SIZE(names) ? names[protocol] : NULL;
}

void unix_name_text(char text[UNIX_NAME_SIZE + 1], const char *name, size_t size)
{
	size = MIN(size, UNIX_NAME_SIZE);
	/* Some programs pad an abstract name to the full size. */
	while (size > 1 && !name[size - 1])
		size--;
	if (size && name[0])
		size = strnlen(name, size);
	for (size_t i = 0; i < size; i++)
		text[i] = name[i] ?: '@';
	text[size] = '\0';
}
