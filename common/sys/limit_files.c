// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/limit_files.h"

#include <arpa/inet.h>

#include "common/base/parse.h"

#define PF_KTHREAD 0x00200000

static const char *next_line(const char *text)
{
	text += strcspn(text, "\n");
	return text + !!*text;
}

/* It stays on its line. */
static const char *next_word(const char *text)
{
	text += strcspn(text, " \n");
	return text + strspn(text, " ");
}

bool parse_limit(const char *text, u64 *limit)
{
	const char *rest;

	if (!text)
		return false;
	*limit = UNLIMITED;
	rest = after_prefix(text, "max") ?: after_prefix(text, "unlimited");
	rest = rest ?: after_prefix(text, "-1");
	if (!rest && scan_u64(&text, limit))
		rest = text;
	return rest && strchr(" \t\n", *rest);
}

bool parse_rlimit(const char *text, const char *label, u64 *limit)
{
	for (; text && *text; text = next_line(text)) {
		const char *rest = after_prefix(text, label);

		if (rest)
			return parse_limit(rest + strspn(rest, " "), limit);
	}
	return false;
}

u64 ports_outside_list(const char *list, u64 low, u64 high)
{
	u64 left = high - low + 1, first, last;

	while (list && scan_u64(&list, &first)) {
		last = first;
		if (*list == '-' && (list++, !scan_u64(&list, &last)))
			break;
		first = MAX(first, low);
		last = MIN(last, high);
		if (first <= last)
			left -= MIN(left, last - first + 1);
		list += *list == ',';
	}
	return left;
}

bool parse_conntrack_column(const char *text, const char *name, u64 *sum)
{
	const char *line = text ? next_line(text) : "";
	size_t column = 0;

	for (; *line && (strcspn(text, " \n") != strlen(name) || !after_prefix(text, name));
	     text = next_word(text), column++)
		if (*text == '\n')
			return false;
	if (!*line)
		return false;
	for (*sum = 0; *line; line = next_line(line)) {
		u64 value;

		for (size_t i = 0; i < column && *line && *line != '\n'; i++)
			line = next_word(line);
		if (!scan_hex(&line, &value))
			return false;
		*sum += value;
	}
	return true;
}

bool scan_device_line(const char **cursor, u32 *major, u32 *minor)
{
	while (*cursor && **cursor) {
		const char *line = *cursor;
		u64 high, low;

		*cursor = next_line(line);
		if (scan_u64(&line, &high) && *line++ == ':' && scan_u64(&line, &low)) {
			*major = high;
			*minor = low;
			return true;
		}
	}
	return false;
}

bool parse_device_value(const char *text, u32 major, u32 minor, const char *word, u64 *value)
{
	u32 has_major, has_minor;

	for (const char *line = text; scan_device_line(&text, &has_major, &has_minor);
	     line = text) {
		if (has_major != major || has_minor != minor)
			continue;
		for (line = next_word(line); *line && *line != '\n'; line = next_word(line))
			if (after_prefix(line, word))
				return parse_limit(line + strlen(word), value);
	}
	return false;
}

bool parse_process_stat(const char *text, struct process_stat *stat)
{
	/* As proc(5) numbers them. */
	enum {
		STATE = 3,
		PPID,
		FLAGS = 9,
		MAJFLT = 12,
		UTIME = 14,
		STIME,
		THREADS = 20,
		START = 22,
		VSIZE,
		RSS
	};
	const char *name = text ? strchr(text, '(') : NULL, *at = name ? strrchr(name, ')') : NULL;
	u64 fields[RSS + 1] = {};

	if (!at)
		return false;
	*stat = (struct process_stat){};
	memcpy(stat->comm, name + 1, MIN((size_t)(at - name - 1), sizeof(stat->comm) - 1));
	for (int field = STATE; field <= RSS; field++) {
		at = next_word(at);
		if (!*at)
			return false;
		if (field == STATE)
			stat->state = *at;
		scan_u64(&(const char *){ at }, &fields[field]);
	}
	stat->is_kernel_thread = fields[FLAGS] & PF_KTHREAD;
	stat->ppid = fields[PPID];
	stat->threads = fields[THREADS];
	stat->major_faults = fields[MAJFLT];
	stat->cpu_ticks = fields[UTIME] + fields[STIME];
	stat->start_ticks = fields[START];
	stat->virtual_bytes = fields[VSIZE];
	stat->resident_pages = fields[RSS];
	return true;
}

/* The kernel prints each 32 bits of an address as a number. */
static bool parse_endpoint(const char *text, u32 address[4], u32 *port)
{
	size_t digits = strspn(text, "0123456789ABCDEF");
	u64 number;

	if ((digits != 8 && digits != 32) || text[digits] != ':')
		return false;
	address[2] = htonl(0xffff);
	for (size_t i = 4 - digits / 8; i < 4; i++, text += 8) {
		char word[9] = "";

		address[i] = strtoul(memcpy(word, text, 8), NULL, 16);
	}
	text++;
	if (!scan_hex(&text, &number))
		return false;
	*port = (u16)number;
	return true;
}

bool parse_tcp_line(const char *line, struct tcp_line *socket)
{
	enum {
		LOCAL = 1,
		REMOTE,
		STATE,
		INODE = 9
	};
	const char *words[INODE + 1] = { line + strspn(line, " ") };
	u64 state;

	*socket = (struct tcp_line){};
	for (size_t i = 1; i < ARRAY_SIZE(words); i++)
		words[i] = next_word(words[i - 1]);
	if (!parse_endpoint(words[LOCAL], socket->local, &socket->local_port) ||
	    !parse_endpoint(words[REMOTE], socket->remote, &socket->remote_port) ||
	    !scan_hex(&words[STATE], &state))
		return false;
	socket->state = state;
	return scan_u64(&words[INODE], &socket->inode);
}
