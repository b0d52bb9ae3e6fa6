/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A file of counters in /proc, as rows of numbers by name: stat,
 * diskstats, net/snmp and the like.
 */
#pragma once

#include "common/base/dict.h"

struct counter_row {
	u64_vec values;
	char *rest; /* the words after the numbers */
};

/*
 * A row is named by its first word that is not a number. Two lines of one name, the first of them
 * words alone, give a row for each word: "Tcp.RetransSegs". Of "avg10=1.5", the number is 1.
 */
void counter_table_parse(struct dict *table, const char *text);
const struct counter_row *counter_row(const struct dict *table, const char *name);
/* 0 if there is none. */
u64 counter_at(const struct dict *table, const char *name, size_t column);
void counter_table_free(struct dict *table);
