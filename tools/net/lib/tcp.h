/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the TCP tools share: their filters, the columns of a flow, and the table of owners. */
#pragma once

#include "common/record/flow.h"
#include "common/run/tool.h"
#include "tools/net/lib/socket.h"

/* When a tool needs the table of sockets' owners. Unless never, its BPF includes socket_owner.h. */
enum owners_need {
	OWNERS_NEVER,
	OWNERS_IF_SCOPED,
	OWNERS_ALWAYS,
};

struct tcp_options {
	enum owners_need owners; /* from the tool's defaults */
	struct flow_filter filter;
	u32 netns_of_pid;
	bool ipv4, ipv6;
	bool clock, elapsed, wide, csv;
};

DECLARE_PART(tcp, struct tcp_options);

int opt_parse_ports(const struct opt *opt, const char *text, void *field);
int opt_parse_address(const struct opt *opt, const char *text, void *field);

#define OPT_PORTS(letter, name, type, member, help) \
	OPT(letter, name, "LIST", ports, type, member, help, .adds_up = true)
#define OPT_ADDRESS(letter, name, type, member, help) \
	OPT(letter, name, "ADDR", address, type, member, help)
#define OPT_TCP_CLOCK(type, member) OPT_FLAG('T', "time", type, member.clock, "add the time of day")
#define OPT_TCP_ELAPSED(type, member) \
	OPT_FLAG('t', "timestamp", type, member.elapsed, "add the seconds since the start")
#define OPT_TCP_WIDE(type, member) \
	OPT_FLAG('w', "wide", type, member.wide, "make room for IPv6 addresses")
#define OPT_TCP_CSV(type, member) OPT_FLAG('s', "csv", type, member.csv, "the same as --format csv")
#define OPTS_TCP(type, member)                                                     \
	OPT_FLAG('4', "ipv4", type, member.ipv4, "only IPv4"),                     \
		OPT_FLAG('6', "ipv6", type, member.ipv6, "only IPv6"),             \
		OPT_UINT(0, "netns-id", "N", type, member.filter.netns, 1, ~0U,    \
			 "only the network namespace with this inode number"),     \
		OPT_UINT(0, "pid-netns", "PID", type, member.netns_of_pid, 1, ~0U, \
			 "only this process's network namespace")

/* The keys of a flow. Each tool has its own text columns, in BCC's order. */
#define COLUMNS_FLOW(row)                                                           \
	COLUMN(row, ends.family, COL_UINT, "family", NULL, 0),                      \
		COLUMN(row, ends.laddr, COL_CHARS, "laddr", NULL, 0),               \
		COLUMN(row, ends.lport, COL_UINT, "lport", NULL, 0),                \
		COLUMN(row, ends.raddr, COL_CHARS, "raddr", NULL, 0, IN_NAME(" ")), \
		COLUMN(row, ends.rport, COL_UINT, "rport", NULL, 0, IN_NAME(":")),  \
		COLUMN(row, ends.netns, COL_UINT, "netns", NULL, 0)
#define COLUMN_FAMILY(row, ...) COLUMN(row, ends.family, COL_UINT, NULL, "IP", -2, __VA_ARGS__)
#define COLUMN_ADDRESS(row, member, title) COLUMN(row, ends.member, COL_CHARS, NULL, title, -16)
#define COLUMN_ENDPOINT(row, member, title) COLUMN(row, ends.member, COL_CHARS, NULL, title, -21)
#define COLUMN_PORT(row, member, title, ...) \
	COLUMN(row, ends.member, COL_UINT, NULL, title, -5, __VA_ARGS__)
/* An address that -w widens. */
#define COLUMNS_WIDENED(row, member, title, type, wide)                               \
	COLUMN(row, ends.member, COL_CHARS, NULL, title, -15, HIDDEN_IF(type, wide)), \
		COLUMN(row, ends.member, COL_CHARS, NULL, title, -39, SHOWN_IF(type, wide))
