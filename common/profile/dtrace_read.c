// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads DTrace's aggregations by stack: a line for each frame, from the leaf, and then the value.
 * A blank line parts the kernel's stack from the user's. BCC's tools and our own text have the same
 * layout, with the task's name last.
 */
#include "common/profile/text_read.h"

#include <stdint.h>

#define EXPECTED "an indented frame or a count, as DTrace prints them"
#define KEY_INDENT 2
#define FRAME_INDENT 14

struct reader {
	struct archive *archive;
	struct sample sample;
	size_t second; /* where the frames after a blank line start, or 0 */
	size_t first_line;
	bool has_stacks;
	bool indents_frames; /* as DTrace itself does, so that a key such as execname stands out */
};

static bool is_kernel(const char *module)
{
	return streq(module, "unix") || streq(module, "genunix") || streq(module, "vmlinux") ||
	       streq(module, "mach_kernel") || streq(module, "kernel") ||
	       after_prefix(module, "kernel.");
}

/* "MODULE`FUNCTION+OFFSET". Where there is no function, the module stays in the name. */
static void add_frame(struct reader *reader, char *text)
{
	char *function = strchr(text, '`');
	struct frame frame = {};

	text_cut_offset(text);
	if (function && function[1]) {
		frame.module = archive_string(reader->archive, text, function - text);
		frame.kind = is_kernel(frame.module) ? FRAME_KERNEL : FRAME_NATIVE;
		text = after_prefix(function, "`0x") ? text : function + 1;
	}
	frame.kind = streq(text, "[truncated]") ? FRAME_LABEL : frame.kind;
	frame.name = archive_text(reader->archive, text);
	archive_push(reader->archive, &frame);
}

/* "-   NAME (PID)" */
static bool read_owner(struct reader *reader, const char *text)
{
	const char *open = strrchr(text, '('), *digits = open ? open + 1 : "";
	u64 id;

	if (!after_prefix(text, "- ") || !scan_u64(&digits, &id) || *digits != ')')
		return false;
	text += 1 + strspn(text + 1, BLANKS);
	reader->sample.comm = archive_string(reader->archive, text, open - text - (open > text));
	/* Tools that tell a wait's state give the thread. */
	*(has_suffix(digits, "]") ? &reader->sample.tid : &reader->sample.pid) =
		id <= UINT32_MAX ? id : 0;
	return true;
}

static int add_stack(struct reader *reader, u64 value)
{
	struct archive *archive = reader->archive;
	size_t depth = archive->current.len, second = reader->second;
	struct sample sample = reader->sample;

	/* The key was [ustack(), stack()]. */
	if (second && second < depth && archive->current.at[second - 1]->kind != FRAME_KERNEL &&
	    archive->current.at[depth - 1]->kind == FRAME_KERNEL) {
		archive_reverse(archive, 0, second);
		archive_reverse(archive, second, depth);
	} else {
		archive_reverse(archive, 0, depth);
	}
	sample.type = archive_type(archive, NULL);
	sample.value = value;
	sample.scale = archive->folded_scale;
	*reader = (struct reader){ archive, .has_stacks = true,
				   .indents_frames = reader->indents_frames };
	return archive_add_stack(archive, &sample);
}

/* "CPU ID FUNCTION:NAME", and the lines below it that name the probes which fired. */
static bool is_probe_line(const char *text)
{
	const char *id = text + strspn(text, DIGITS), *name = id + strspn(id, BLANKS DIGITS);

	return (after_prefix(text, "CPU ") && has_suffix(text, "FUNCTION:NAME")) ||
	       (id > text && *id == ' ' && strchr(name, ':'));
}

static int read_line(struct reader *reader, struct lines *lines)
{
	struct archive *archive = reader->archive;
	size_t indent = lines->text - lines->whole;
	char *text = lines->text;
	bool is_frame = indent || strchr(text, '`') || after_prefix(text, "0x");
	u64 value;

	if (!*text && !reader->second)
		reader->second = archive->current.len;
	if (!*text || streq(text, "--") || read_owner(reader, text) ||
	    (!archive->current.len &&
	     (is_probe_line(text) || (lines_is_banner(lines) && !strchr(text, '`')))))
		return 0;
	/* A count has a blank line after it, and a key such as pid has its frames. */
	if (parse_u64(text, &value) && !archive->current.len && !reader->sample.comm &&
	    lines->at < lines->end && !strchr("\r\n", lines->at[strspn(lines->at, BLANKS)]))
		return with_fix(
			fail(EINVAL, "this number could be a key, or the count of an empty stack"),
			"aggregate by stacks alone, or with execname");
	if (parse_u64(text, &value))
		return add_stack(reader, value);
	if (after_prefix(text, "waker: ") || after_prefix(text, "target: "))
		return with_fix(fail(EINVAL, "wakeups are not read from this layout"),
				"save them as folded stacks, with -f");
	if (strstr(text, " Distribution ") || text_is_all(text, DIGITS "-.,"))
		return lines_refuse(lines,
				    "a whole number for each stack, as from count() or sum()");
	if (!is_frame && !reader->has_stacks && !archive->current.len) {
		lines_skip_title(lines);
		return 0;
	}
	if (!is_frame)
		return lines_refuse(lines, EXPECTED);
	reader->first_line = reader->first_line ?: lines->number;
	/* Another aggregation's row: a key, much padding, and a value. */
	if (strstr(text, "   ") && text_is_all(strrchr(text, ' ') + 1, DIGITS))
		return lines_refuse(lines, "only aggregations by stack");
	if (indent == KEY_INDENT && reader->indents_frames && !reader->sample.comm)
		reader->sample.comm = archive_text(archive, text);
	else
		add_frame(reader, text);
	return 0;
}

int dtrace_read(struct archive *archive, struct lines *lines)
{
	struct reader reader = { archive };
	int err = 0;

	while (!reader.indents_frames && lines_next(lines))
		reader.indents_frames = lines->text - lines->whole == FRAME_INDENT &&
					!text_is_all(lines->text, DIGITS);
	lines_rewind(lines);
	while (!err && lines_next(lines))
		err = read_line(&reader, lines);
	if (!err && archive->current.len) {
		lines->number = reader.first_line;
		return fail(EINVAL, "this stack has no count: the file is truncated");
	}
	return err ?: lines_check_titles(lines, archive, reader.has_stacks, EXPECTED);
}
