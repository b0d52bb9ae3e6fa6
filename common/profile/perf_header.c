// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 *	COMM PID/TID [CPU] MISC TIME: PERIOD EVENT: FIELDS
 *
 * Any of these may be missing. COMM can hold spaces and numbers, so the fields are found backwards
 * from the time or the event. Without those, the widths that perf pads its numbers to tell them
 * apart.
 */
#include "common/profile/perf_header.h"

#include <stdint.h>

#define WORDS_MAX 24
#define PERIOD_WIDTH 11 /* with the space before it */

static bool is_event(struct word word)
{
	return word.length > 1 && word.at[word.length - 1] == ':';
}

static bool read_time(struct word word, u64 *time)
{
	const char *at = word.at;
	u64 seconds, ns = 0, place = NS_PER_SEC;

	if (!scan_u64(&at, &seconds) || *at != '.' || seconds >= UINT64_MAX / NS_PER_SEC)
		return false;
	for (at++; *at >= '0' && *at <= '9'; at++)
		ns += (*at - '0') * (place /= 10);
	*time = seconds * NS_PER_SEC + ns;
	return *at == ':' && at + 1 == word.at + word.length;
}

/* An id of -1 is unknown. */
static bool scan_id(const char **at, u32 *id)
{
	bool is_unknown = **at == '-';
	u64 value = 0;

	*at += is_unknown;
	if (!scan_u64(at, &value) || value > UINT32_MAX)
		return false;
	*id = is_unknown ? 0 : value;
	return true;
}

/* One number is the thread, which is what perf prints unless it is told otherwise. */
static bool read_ids(struct word word, struct header *header)
{
	const char *at = word.at;
	u32 pid = 0, tid;

	if (!scan_id(&at, &tid))
		return false;
	if (*at == '/') {
		at++;
		pid = tid;
		if (!scan_id(&at, &tid))
			return false;
	}
	if (at != word.at + word.length)
		return false;
	header->pid = pid;
	header->tid = tid;
	return true;
}

static bool read_cpu(struct word word, u32 *cpu)
{
	const char *at = word.at + 1;

	return *word.at == '[' && scan_id(&at, cpu) && *at == ']' &&
	       at + 1 == word.at + word.length;
}

static bool read_period(struct word word, u64 *period)
{
	const char *at = word.at;

	return consists_of(word, DIGITS) && scan_u64(&at, period);
}

/* The words before the time, the event or the frame. */
static void read_task(const struct word *words, size_t count, struct header *header)
{
	struct header unused;

	if (!header->has_time && count > 1 && words[count - 1].width >= PERIOD_WIDTH &&
	    read_period(words[count - 1], &header->period))
		count--;
	if (count > 1 && consists_of(words[count - 1], "KUHGgMESp") &&
	    (read_ids(words[count - 2], &unused) || read_cpu(words[count - 2], &unused.cpu)))
		count--;
	if (count && read_cpu(words[count - 1], &header->cpu))
		count--;
	/* With nothing after it, a number that is not padded is the end of a name. */
	if (count &&
	    (header->has_time || header->event.length || count == 1 || words[count - 1].width > 5))
		header->has_ids = read_ids(words[count - 1], header);
	count -= header->has_ids;
	if (count)
		header->comm =
			(struct word){ words[0].at, words[count - 1].at + words[count - 1].length -
							    words[0].at };
}

bool perf_header_read(char *line, struct header *header)
{
	struct word words[WORDS_MAX] = {}, next = word_at(line);
	size_t count = 0, end;

	*header = (struct header){};
	for (; count < WORDS_MAX && next.length; next = word_after(next)) {
		header->has_time = read_time(next, &header->time);
		if (header->has_time)
			break;
		words[count++] = next;
	}
	if (header->has_time) {
		end = count;
		next = word_after(next);
		if ((is_event(word_after(next)) || !is_padded_address(next)) &&
		    read_period(next, &header->period))
			next = word_after(next);
	} else {
		for (end = MIN(count, 1);
		     end < count && !is_event(words[end]) && !is_padded_address(words[end]);)
			end++;
		next = end < count ? words[end] : next;
	}
	header->rest = next.at + next.length - next.width;
	if (is_event(next)) {
		header->event = (struct word){ next.at, next.length - 1 };
		header->rest = next.at + next.length;
	}
	read_task(words, end, header);
	return header->has_time || (header->event.length && header->has_ids && header->comm.length);
}
