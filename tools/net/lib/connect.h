/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What tcpconnlat shares with tcpconnect, which it differs from in options and columns. */
#pragma once

#include "bpf/abi/tcpconnect.h"
#include "tools/net/lib/tcp.h"

struct connect_state {
	struct tcp_options tcp;
	struct tcpconnect_config config;
	bool lport, sport, uid, count;
};

struct connect_row {
	struct connect_event event;
	struct ends ends;
	const char *failure; /* empty on success */
};

extern const struct object_image connect_image;

#define COLUMNS_CONNECT                                                                    \
	COLUMN(struct connect_row, failure, COL_STRING, NULL, "ERROR", 0),                 \
		COLUMNS_FLOW(struct connect_row),                                          \
		COLUMN(struct connect_row, event.uid, COL_UINT, "uid", NULL, 0),           \
		COLUMN(struct connect_row, event.latency, COL_UINT, "latency_ns", NULL, 0, \
		       UNTIL_TIME),                                                        \
		COLUMNS_ERROR(struct connect_row, event.error)

int connect_configure(struct job *job);
int connect_attach(struct job *job);
/* Shows the connects that are still unanswered. */
int connect_emit_unfinished(struct job *job);
void connect_event(struct job *job, const void *data, size_t size);
