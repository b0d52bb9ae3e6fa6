/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The fields of a tracepoint's record, from the text that tracefs has for it. */
#pragma once

#include "common/base/base.h"

#define FIELD_TEXT_SIZE 128

struct record_field {
	char declaration[FIELD_TEXT_SIZE]; /* "char comm[16]" */
	char type[FIELD_TEXT_SIZE], name[FIELD_TEXT_SIZE];
	u32 offset, size;
	bool is_signed, is_array;
	/* The field says where an array lies: from the record's start, or from its own end. */
	bool is_locator, is_relative;
};

/* Reads the next field that is the event's own, and moves the text on. */
bool record_next_field(const char **format, struct record_field *field);
/* The number that perf knows the event by, or 0. */
u32 record_id(const char *format);
