// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads folded stacks as tools, shells and editors leave them. */
#include "common/out/archive.h"

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/escape.h"
#include "common/base/parse.h"
#include "common/out/flat.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define TITLE_LINES_MAX 20

struct reader {
	struct archive *archive;
	size_t stacks, paired; /* `paired` end in two numbers */
	size_t first_stack;
	size_t titles, first_title; /* lines before it that are no banner we know */
};

/* What PowerShell's > writes. */
static void convert_utf16(struct buf *data)
{
	bool big = data->len >= 2 && !memcmp(data->data, "\xfe\xff", 2);
	struct cursor cursor = cursor_over(data->data, data->len, 0);
	struct buf text = {};
	u32 high = 0;

	if (!big && (data->len < 2 || memcmp(data->data, "\xff\xfe", 2) != 0))
		return;
	while (cursor_left(&cursor)) {
		u16 unit = cursor_uint(&cursor, 2);

		unit = big ? __builtin_bswap16(unit) : unit;
		if (unit >> 10 != 0x36)
			utf8_add(&text, high && unit >> 10 == 0x37
						? 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff))
						: unit);
		high = unit >> 10 == 0x36 ? unit : 0;
	}
	buf_free(data);
	*data = text;
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

/* The length of the text before its last word, or 0 if that word is not a number. */
static size_t before_number(const char *text, size_t length, u64 *value)
{
	size_t start = length;
	const char *digits;

	while (start && !is_blank(text[start - 1]))
		start--;
	digits = text + start;
	if (!scan_u64(&digits, value) || digits != text + length)
		return 0;
	while (start && is_blank(text[start - 1]))
		start--;
	return start;
}

/* What tracers print around their stacks, wherever files were joined or stderr was kept. */
static bool is_known_banner(const char *line)
{
	static const char *const starts[] = {
		"bpflight: ", "Sampling ", "Tracing ",	 "Attaching ",
		"Attached ",  "WARNING: ", "Hit Ctrl-C", "[ perf ",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (after_prefix(line, starts[i]))
			return true;
	return false;
}

/* Undoes what our own writer does to keep a name from breaking the format. */
static void unescape(char *name)
{
	char *out = strchrnul(name, '\\');

	for (const char *at = out; *at; out++) {
		bool leads = at == name && (after_prefix(at, "\\x23") || after_prefix(at, "\\x20"));

		if (leads || after_prefix(at, "\\x3b")) {
			*out = (char)(!leads ? ';' : at[3] == '3' ? '#' : ' ');
			at += 4;
		} else {
			*out = *at++;
		}
	}
	*out = 0;
}

static enum frame_kind take_kind(struct archive *archive, char *name)
{
	bool may_have_suffix = strchr(name, ']');

	for (enum frame_kind kind = 0; may_have_suffix && kind < FRAME_KINDS; kind++) {
		const char *suffix = frame_suffix(kind);

		if (*suffix && has_suffix(name, suffix) && strlen(name) > strlen(suffix)) {
			name[strlen(name) - strlen(suffix)] = 0;
			archive->has_annotations = true;
			return kind;
		}
	}
	return flat_is_mark(name) ? FRAME_LABEL : FRAME_NATIVE;
}

static int add_stack(struct reader *reader, char *frames, u64 value)
{
	struct archive *archive = reader->archive;
	u64 other;

	reader->stacks++;
	reader->paired += before_number(frames, strlen(frames), &other) > 0;
	for (char *name;
	     archive->current.len <= ARCHIVE_DEPTH_MAX && (name = strsep(&frames, ";"));) {
		struct frame frame = { .kind = take_kind(archive, name) };

		unescape(name);
		frame.name = *name ? archive_string(archive, name, strlen(name)) : "[unnamed]";
		vec_push(&archive->current, archive_frame(archive, &frame));
	}
	return archive_add_stack(archive, NULL, value, archive->folded_scale, archive->baseline);
}

static int read_line(struct reader *reader, char *line, size_t length, size_t number)
{
	size_t frames;
	bool has_separator;
	u64 value;

	while (length && is_blank(line[length - 1]))
		length--;
	line[length] = 0;
	if (strlen(line) != length)
		return fail(EINVAL, "this is binary data, and neither folded stacks nor pprof");
	line = (char *)(after_prefix(line, UTF8_BOM) ?: line);
	line = (char *)(after_prefix(line, "^C") ?: line);
	line += strspn(line, " \t");
	if (!*line)
		return 0;
	frames = before_number(line, strlen(line), &value);
	has_separator = strchr(line, ';');
	if (*line == '#' || (is_known_banner(line) && !(frames && has_separator)))
		return 0;
	if (!frames && !has_separator && !reader->stacks) {
		reader->first_title = reader->titles++ ? reader->first_title : number;
		return 0;
	}
	if (!frames)
		return fail(EINVAL, "expected frames, a space and a whole number, not '%.60s%s'",
			    line, strlen(line) > 60 ? "..." : "");
	line[frames] = 0;
	return add_stack(reader, line, value);
}

static int check_whole(const struct reader *reader, const char *name)
{
	if (reader->titles > (reader->stacks ? TITLE_LINES_MAX : 0))
		return with_fix(fail(EINVAL,
				     "%s: line %zu: expected frames, a space and a whole number",
				     name, reader->first_title),
				"save a profile with --format folded or pprof");
	if (reader->stacks > 1 && reader->paired == reader->stacks)
		return with_fix(fail(EINVAL,
				     "%s: line %zu: every stack has two values, as in a comparison",
				     name, reader->first_stack),
				"give the two profiles themselves, with --diff");
	if (reader->titles)
		vec_push(&reader->archive->notes,
			 str_format("%s: took %zu line%s before the first stack for a banner", name,
				    reader->titles, plural(reader->titles)));
	return 0;
}

int folded_read(struct archive *archive, const char *name, struct buf *data)
{
	struct reader reader = { archive };
	int err = archive_set_unit(archive, name, archive->folded_unit, 0);
	char *line, *end;

	archive->has_folded = true;
	convert_utf16(data);
	line = buf_str(data);
	end = line + data->len;
	for (size_t number = 1; !err && line < end; number++) {
		size_t length = 0;
		char *next;

		while (line + length < end && line[length] != '\n' && line[length] != '\r')
			length++;
		next = line + length + 1 + (line[length] == '\r' && line[length + 1] == '\n');
		reader.first_stack = reader.stacks ? reader.first_stack : number;
		err = read_line(&reader, line, length, number);
		if (err)
			error_set("%s: line %zu: %s", name, number, error_cause());
		line = MIN(next, end);
	}
	return err ? err : check_whole(&reader, name);
}
