/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Takes JSON from the front of a text, value by value. After a fault, nothing more is found. */
#pragma once

#include "common/base/buf.h"

struct json_scan {
	const char *at; /* in a text that ends in a NUL */
	bool failed;
	struct buf key, string;
};

/* Skips white space, and gives the next character. */
char json_peek(struct json_scan *scan);
/* Takes that character if it is next. */
bool json_take(struct json_scan *scan, char character);
/* In a loop whose `count` starts at 0: whether an array has another item. null has none. */
bool json_next_item(struct json_scan *scan, size_t *count);
/* The same for an object: the next member's key, or NULL. The caller then takes its value. */
const char *json_next_key(struct json_scan *scan, size_t *count);
/* NULL for null. It lasts until the next call. */
const char *json_string(struct json_scan *scan);
/* 0 for null. */
u64 json_uint(struct json_scan *scan);
/* Takes any value, and returns whether it was true. */
bool json_skip(struct json_scan *scan);
void json_scan_free(struct json_scan *scan);
