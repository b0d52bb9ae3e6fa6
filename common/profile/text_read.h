/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the readers of text share: lines as tools, shells and editors leave them. */
#pragma once

#include "common/base/error.h"
#include "common/base/parse.h"
#include "common/profile/archive.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"

/* If a reader fails, its message is given the file's name and this line's number. */
struct lines {
	const char *name;
	const char *start, *at, *end;
	size_t number;
	struct buf copy;
	char *whole,
		*text; /* with and without its indent; no blanks end it, and it may be changed */
	size_t titles, first_title;
};

bool lines_next(struct lines *lines);
void lines_rewind(struct lines *lines);
/* A comment, or what tracers print around their stacks, wherever stderr was kept. */
bool lines_is_banner(const struct lines *lines);
/* Counts the line as other text before the first stack. */
void lines_skip_title(struct lines *lines);
/* Notes such lines, or fails if they are too many, or all that there is. */
int lines_check_titles(struct lines *lines, struct archive *archive, bool has_stacks,
		       const char *expected);
/* Fails, and quotes the line. */
int lines_refuse(const struct lines *lines, const char *expected);

static inline bool text_is_all(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

/* Undoes the \xNN by which our own writers keep these characters from breaking a format. */
void text_unescape(char *text, const char *characters);
/* Removes a last +0x1f or +31, and tells whether there was one. */
bool text_cut_offset(char *symbol);
/* Reads "SYMBOL+OFFSET (FILE)" as perf and bpftrace write it. It changes the text. */
struct frame text_parse_frame(struct archive *archive, char *text, u64 address);

int folded_read(struct archive *archive, struct lines *lines);
int perf_script_read(struct archive *archive, struct lines *lines);
int dtrace_read(struct archive *archive, struct lines *lines);
int bpftrace_read(struct archive *archive, struct lines *lines);
int json_read(struct archive *archive, struct lines *lines);

/* Whether a line is surely of that format. */
bool folded_is_likely(const struct lines *lines);
bool perf_script_is_likely(const struct lines *lines);
