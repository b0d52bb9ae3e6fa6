/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The line that starts a sample in the text of `perf script`. */
#pragma once

#include "common/profile/text_read.h"

#define ADDRESS_WIDTH 16

struct word {
	char *at;
	size_t length;
	size_t width; /* with the blanks before it */
};

struct header {
	struct word comm, event;
	u32 pid, tid, cpu;
	u64 time, period;
	bool has_ids, has_time;
	char *rest;
};

/* Returns whether it is marked as a header, by a time or an event. It points into the line. */
bool perf_header_read(char *line, struct header *header);

static inline struct word word_at(char *text)
{
	size_t blanks = strspn(text, BLANKS), length = strcspn(text + blanks, BLANKS);

	return (struct word){ text + blanks, length, blanks + length };
}

static inline struct word word_after(struct word word)
{
	return word_at(word.at + word.length);
}

static inline bool consists_of(struct word word, const char *characters)
{
	return word.length && strspn(word.at, characters) == word.length;
}

static inline bool is_address(struct word word)
{
	return word.length <= 16 && consists_of(word, HEX_DIGITS);
}

static inline bool is_padded_address(struct word word)
{
	return word.width >= ADDRESS_WIDTH && is_address(word);
}
