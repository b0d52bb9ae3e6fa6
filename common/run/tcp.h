/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the TCP tools share: their filters, the columns of a flow, and the table of owners. */
#pragma once

#include "common/run/tool.h"
#include "common/trace/socket.h"

#define ADDRESS_SIZE 46
#define ENDPOINT_SIZE (ADDRESS_SIZE + sizeof("[]:65535"))

/* Starts the state of each TCP tool. */
struct tcp_options {
	struct flow_filter filter;
	u32 netns_of_pid;
	bool ipv4, ipv6;
	bool clock, elapsed, wide, csv;
};

int opt_parse_ports(const struct opt *opt, const char *text, void *field);
int opt_parse_address(const struct opt *opt, const char *text, void *field);

#define OPT_PORTS(letter, name, member, help) \
	OPT(letter, name, "LIST", ports, struct tcp_options, filter.member, help)
#define OPT_ADDRESS(letter, name, member, help) \
	OPT(letter, name, "ADDR", address, struct tcp_options, filter.member, help)
#define OPT_TCP_CLOCK OPT_FLAG('T', "time", struct tcp_options, clock, "add the time of day")
#define OPT_TCP_ELAPSED \
	OPT_FLAG('t', "timestamp", struct tcp_options, elapsed, "add the seconds since the start")
#define OPT_TCP_WIDE OPT_FLAG('w', "wide", struct tcp_options, wide, "make room for IPv6 addresses")
#define OPT_TCP_CSV OPT_FLAG('s', "csv", struct tcp_options, csv, "the same as --format csv")
#define OPTS_TCP                                                                          \
	OPT_FLAG('4', "ipv4", struct tcp_options, ipv4, "only IPv4"),                     \
		OPT_FLAG('6', "ipv6", struct tcp_options, ipv6, "only IPv6"),             \
		OPT_UINT(0, "netns-id", "N", struct tcp_options, filter.netns, 1, ~0U,    \
			 "only the network namespace with this inode number"),            \
		OPT_UINT(0, "pid-netns", "PID", struct tcp_options, netns_of_pid, 1, ~0U, \
			 "only this process's network namespace")

/* A flow as a row holds it, in a member named `ends`. */
struct ends {
	u32 family, lport, rport;
	u64 netns;
	char laddr[ADDRESS_SIZE], raddr[ADDRESS_SIZE];
	char local[ENDPOINT_SIZE], remote[ENDPOINT_SIZE]; /* with the port */
};

/* The keys of a flow. Each tool has its own text columns, in BCC's order. */
#define COLUMNS_FLOW(row)                                             \
	COLUMN(row, ends.family, COL_UINT, "family", NULL, 0),        \
		COLUMN(row, ends.laddr, COL_CHARS, "laddr", NULL, 0), \
		COLUMN(row, ends.lport, COL_UINT, "lport", NULL, 0),  \
		COLUMN(row, ends.raddr, COL_CHARS, "raddr", NULL, 0), \
		COLUMN(row, ends.rport, COL_UINT, "rport", NULL, 0),  \
		COLUMN(row, ends.netns, COL_UINT, "netns", NULL, 0)
#define COLUMN_FAMILY(row, ...) COLUMN(row, ends.family, COL_UINT, NULL, "IP", -2, __VA_ARGS__)
#define COLUMN_ADDRESS(row, member, title) COLUMN(row, ends.member, COL_CHARS, NULL, title, -16)
#define COLUMN_ENDPOINT(row, member, title) COLUMN(row, ends.member, COL_CHARS, NULL, title, -21)
#define COLUMN_PORT(row, member, title, ...) \
	COLUMN(row, ends.member, COL_UINT, NULL, title, -5, __VA_ARGS__)
/* An address that -w widens. */
#define COLUMNS_WIDENED(row, member, title)                           \
	COLUMN(row, ends.member, COL_CHARS, NULL, title, -15,         \
	       HIDDEN_IF(struct tcp_options, wide)),                  \
		COLUMN(row, ends.member, COL_CHARS, NULL, title, -39, \
		       SHOWN_IF(struct tcp_options, wide))

struct ends ends_of(const struct flow *flow);
/* NULL for STATE_NONE. */
const char *tcp_state_name(u32 state);

/* Stages. */
int tcp_prepare(struct job *job);
int tcp_configure(struct job *job);
/* In place of that, for a tool that includes socket_owner.h, with the next as its `attach`. */
int tcp_configure_owners(struct job *job);
int tcp_attach_owners(struct job *job);
