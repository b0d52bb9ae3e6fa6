// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads folded stacks: "frame;frame VALUE". A comparison has two values, but a frame's name can end
 * in a number too, so a first pass over the whole file decides between them.
 */
#include "common/profile/text_read.h"

#include "common/profile/flat.h"

#define EXPECTED "frames, a space and a number"
#define LOST_LINE "[lost events]"

struct value {
	u64 whole;
	double fraction;
};

/* If the text's last word is a number, shortens the length to what comes before it. */
static bool take_value(const char *text, size_t *length, struct value *value)
{
	size_t start = *length;
	double place = 1;
	const char *at;

	while (start && text[start - 1] != ' ' && text[start - 1] != '\t')
		start--;
	at = text + start;
	*value = (struct value){};
	if (!scan_u64(&at, &value->whole))
		return false;
	if (*at == '.')
		for (at++; *at >= '0' && *at <= '9'; at++)
			value->fraction += (*at - '0') * (place /= 10);
	if (at != text + *length)
		return false;
	while (start && (text[start - 1] == ' ' || text[start - 1] == '\t'))
		start--;
	*length = start;
	return true;
}

bool folded_is_likely(const struct lines *lines)
{
	size_t length = strlen(lines->text);

	return *lines->text != '@' && take_value(lines->text, &length, &(struct value){}) &&
	       strchr(lines->text, ';');
}

static bool cut_suffix(char *name, const char *suffix)
{
	if (!*suffix || !has_suffix(name, suffix) || strlen(name) == strlen(suffix))
		return false;
	name[strlen(name) - strlen(suffix)] = 0;
	return true;
}

static bool take_suffix(char *name, struct frame *frame)
{
	for (frame->kind = 0; frame->kind < FRAME_KINDS; frame->kind++)
		if (cut_suffix(name, frame_formats[frame->kind].suffix))
			return true;
	/* async-profiler's: inlined, interpreted, and compiled by C1. */
	frame->kind = FRAME_JIT;
	frame->inlined = cut_suffix(name, "_[i]");
	return frame->inlined || cut_suffix(name, "_[0]") || cut_suffix(name, "_[1]");
}

static void push_frames(struct archive *archive, char *frames)
{
	for (char *name; (name = strsep(&frames, ";"));) {
		struct frame frame = {};

		if (strchr(name, ']') && take_suffix(name, &frame))
			archive->has_annotations = true;
		else
			frame.kind = flat_is_mark(name) ? FRAME_LABEL : FRAME_NATIVE;
		text_unescape(name, *name == '\\' ? "; #" : ";");
		frame.name = archive_text(archive, *name ? name : "[unnamed]");
		archive_push(archive, &frame);
	}
}

static int add_value(struct archive *archive, struct value value, bool baseline)
{
	return archive_add_stack(
		archive, &(struct sample){ archive_type(archive, NULL), .baseline = baseline,
					   .value = value.whole, .fraction = value.fraction,
					   .scale = archive->folded_scale });
}

static bool is_loss(const char *text, size_t length)
{
	return length == strlen(LOST_LINE) && after_prefix(text, LOST_LINE);
}

static int read_line(struct archive *archive, struct lines *lines, bool *has_stacks)
{
	char *text = lines->text;
	size_t length = strlen(text), depth;
	struct value now, before = {};
	int err;

	/* py-spy writes a sample with no frames as a space and its count. */
	if (!take_value(text, &length, &now) || (!length && text != lines->whole + 1)) {
		if (*has_stacks || strchr(text, ';'))
			return lines_refuse(lines, EXPECTED);
		lines_skip_title(lines);
		return 0;
	}
	*has_stacks = true;
	if (is_loss(text, length)) {
		archive_lose(&archive->lost_otherwise, now.whole);
		return 0;
	}
	if (archive->has_paired && !take_value(text, &length, &before))
		return lines_refuse(lines, "frames and two numbers");
	text[length] = 0;
	if (length)
		push_frames(archive, text);
	depth = archive->current.len;
	err = add_value(archive, now, false);
	if (err || !(before.whole || before.fraction > 0))
		return err;
	archive->current.len = depth;
	return add_value(archive, before, true);
}

/* Returns 1 if every stack has two values. */
static int find_pairs(struct lines *lines)
{
	size_t paired = 0, single = 0, numbered = 0, first_paired = 0, last_single = 0;
	struct value value;

	while (single < 2 && lines_next(lines)) {
		const char *text = lines->text, *leaf;
		size_t length = strlen(text);

		if (lines_is_banner(lines) || !take_value(text, &length, &value) ||
		    is_loss(text, length))
			continue;
		if (!take_value(text, &length, &value) || (!length && text != lines->whole + 1)) {
			single++;
			last_single = lines->number;
			continue;
		}
		first_paired = paired++ ? first_paired : lines->number;
		leaf = memrchr(text, ';', length);
		length = leaf ? (size_t)(leaf - text) : 0;
		numbered += length && take_value(text, &length, &value);
	}
	if (paired < 2 || single > 1 || (single && (paired < 3 || numbered)))
		return 0;
	if (!single && numbered < paired)
		return 1;
	lines->number = single ? last_single : first_paired;
	return with_fix(
		fail(EINVAL,
		     single ? "this stack has one value, but all others have two, as in a comparison"
			    : "every stack ends in two numbers, as in a comparison, but other frames end in a number too"),
		"say which it is: --input-format folded, or diff-folded");
}

int folded_read(struct archive *archive, struct lines *lines)
{
	int err = archive->format ? archive->format == INPUT_DIFF_FOLDED : find_pairs(lines);
	bool has_stacks = false, had_paired = archive->has_paired;

	if (err < 0)
		return err;
	if (err && !archive->format)
		archive_note(
			archive,
			"%s: read as a comparison, since every stack has two values; --input-format folded reads one",
			lines->name);
	archive->has_paired = err;
	archive->compared |= archive->has_paired;
	archive->has_folded = true;
	lines_rewind(lines);
	for (err = 0; !err && lines_next(lines);)
		if (*lines->text && !lines_is_banner(lines))
			err = read_line(archive, lines, &has_stacks);
	archive->has_paired |= had_paired;
	return err ?: lines_check_titles(lines, archive, has_stacks, EXPECTED);
}
