// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Tells the text formats apart by the first line that only one of them could have. */
#include "common/profile/text_read.h"

#include "common/base/cursor.h"
#include "common/base/escape.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define TITLE_LINES_MAX 20
#define KERNEL_START 0xff00000000000000ULL
#define KERNEL_END 0xfffffffffffff000ULL /* above it are perf's markers, and no address */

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

bool lines_next(struct lines *lines)
{
	const char *line = lines->at;
	size_t length;

	if (line >= lines->end)
		return false;
	length = strcspn(line, "\r\n");
	lines->at += length + 1 + (line[length] == '\r' && line[length + 1] == '\n');
	lines->number++;
	while (length && (line[length - 1] == ' ' || line[length - 1] == '\t'))
		length--;
	lines->copy.len = 0;
	buf_add(&lines->copy, line, length);
	lines->whole = buf_str(&lines->copy);
	lines->whole += after_prefix(lines->whole, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
	lines->whole += after_prefix(lines->whole, "^C") ? 2 : 0;
	lines->text = lines->whole + strspn(lines->whole, BLANKS);
	return true;
}

void lines_rewind(struct lines *lines)
{
	lines->at = lines->start;
	lines->number = lines->titles = 0;
}

bool lines_is_banner(const struct lines *lines)
{
	static const char *const starts[] = {
		"bpflight: ", "Sampling ",  "Tracing ", "Attaching ", "Attached ",
		"WARNING: ",  "Hit Ctrl-C", "[ perf ",	"dtrace: ",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (*lines->text == *starts[i] && after_prefix(lines->text, starts[i]))
			return !folded_is_likely(lines);
	return *lines->text == '#';
}

void lines_skip_title(struct lines *lines)
{
	if (!lines->titles++)
		lines->first_title = lines->number;
}

int lines_check_titles(struct lines *lines, struct archive *archive, bool has_stacks,
		       const char *expected)
{
	if (lines->titles > (has_stacks ? TITLE_LINES_MAX : 0)) {
		lines->number = lines->first_title;
		return with_fix(
			fail(EINVAL, "expected %s", expected),
			"report reads folded stacks, pprof, bpflight's JSON, and the stacks that perf script, DTrace and bpftrace print");
	}
	if (lines->titles)
		archive_note(archive, "%s: took %zu line%s before the first stack for a banner",
			     lines->name, lines->titles, plural(lines->titles));
	return 0;
}

int lines_refuse(const struct lines *lines, const char *expected)
{
	return fail(EINVAL, "expected %s, not '%.60s%s'", expected, lines->text,
		    strlen(lines->text) > 60 ? "..." : "");
}

void text_unescape(char *text, const char *characters)
{
	char *out = strchrnul(text, '\\');

	for (const char *at = out; *at; out++) {
		bool is_escape = after_prefix(at, "\\x") && at[2] && at[3];
		char character =
			(char)(is_escape ? strtoul((char[]){ at[2], at[3], 0 }, NULL, 16) : 0);

		is_escape = character && strchr(characters, character);
		*out = *(is_escape ? &character : at);
		at += is_escape ? 4 : 1;
	}
	*out = 0;
}

bool text_cut_offset(char *symbol)
{
	char *plus = strrchr(symbol, '+');

	if (!plus || plus == symbol ||
	    !(after_prefix(plus, "+0x") ? text_is_all(plus + 3, HEX_DIGITS)
					: text_is_all(plus + 1, DIGITS)))
		return false;
	*plus = 0;
	return true;
}

/* Takes "(FILE)" from the end. A symbol can end in brackets too, as in "f (anonymous namespace)".
 */
static char *cut_file(char *text)
{
	size_t length = strlen(text), open = length, depth = 0;
	char *file;

	if (!length || text[length - 1] != ')')
		return NULL;
	do {
		open--;
		depth += (text[open] == ')') - (text[open] == '(');
	} while (open && depth);
	file = text + open + 1;
	if (depth || (open && text[open - 1] != ' '))
		return NULL;
	text[open - (open > 0)] = text[length - 1] = 0;
	if (!open || strchr("/[", *file) || !strpbrk(file, " :,*") || strstr(text, "+0x"))
		return file;
	text[open - 1] = ' ';
	text[length - 1] = ')';
	return NULL;
}

static const char *file_of(char *text)
{
	char *file = cut_file(text);

	/* perf's -F +dsoff adds an offset to it. */
	if (file && strstr(file, "+0x"))
		text_cut_offset(file);
	if (file)
		text_unescape(file, " ");
	return file ?: "";
}

static enum frame_kind kind_of(const char *file, u64 address)
{
	const char *base = base_name(file);

	if ((address >= KERNEL_START && address < KERNEL_END) || after_prefix(file, "[kernel.") ||
	    after_prefix(base, "vmlinux") || has_suffix(base, ".ko"))
		return FRAME_KERNEL;
	if ((after_prefix(base, "perf-") && has_suffix(base, ".map")) ||
	    after_prefix(base, "jitted-"))
		return FRAME_JIT;
	return archive_kind_of_mapping(file);
}

struct frame text_parse_frame(struct archive *archive, char *text, u64 address)
{
	const char *file = file_of(text);
	struct frame frame = { .offset = address,
			       .kind = kind_of(file, address),
			       .inlined = streq(file, "inlined") };
	char *name;

	text_cut_offset(text);
	if (frame.kind == FRAME_JIT || frame.kind == FRAME_KERNEL)
		frame.module =
			archive_text(archive, frame.kind == FRAME_JIT ? "[jit]" : "[kernel]");
	else if (frame.kind == FRAME_NATIVE && *file && !frame.inlined && !streq(file, "[unknown]"))
		frame.module = archive_text(archive, file);
	if (*text && !(streq(text, "[unknown]") && frame.module)) {
		frame.name = archive_text(archive, text);
		return frame;
	}
	/* The address may be virtual or in the file, so a name made from it could mislead. */
	file = frame_module(&frame) ?: "[unknown]";
	name = *file == '[' ? str_dup(file) : str_format("[%s]", file);
	frame.name = archive_text(archive, name);
	free(name);
	return frame;
}

static bool starts_json(const char *text)
{
	text += *text == '[';
	return !*text || (*text == '{' && (!text[1] || text[1 + strspn(text + 1, BLANKS)] == '"'));
}

static enum input_format detect(struct lines *lines)
{
	bool after_frame = false;

	while (lines_next(lines)) {
		const char *text = lines->text;
		bool is_indented = text > lines->whole, is_number = text_is_all(text, DIGITS);

		if (!*text || lines_is_banner(lines))
			continue;
		if (starts_json(text))
			return INPUT_JSON;
		if (*text == '@' && strchr(text, '[') && strchr("[,", text[strlen(text) - 1]))
			return INPUT_BPFTRACE;
		if (folded_is_likely(lines))
			break;
		if (perf_script_is_likely(lines))
			return INPUT_PERF_SCRIPT;
		if (after_frame && is_number)
			return INPUT_DTRACE;
		/* A line that ends in a number may be a folded stack of one frame. */
		after_frame = !is_number && (is_indented || strchr(text, '`')) &&
			      !text_is_all((strrchr(text, ' ') ?: " ") + 1, DIGITS ".");
	}
	return INPUT_FOLDED;
}

int text_read(struct archive *archive, const char *name, struct buf *data)
{
	static int (*const readers[])(struct archive *, struct lines *) = {
		[INPUT_FOLDED] = folded_read,		[INPUT_DIFF_FOLDED] = folded_read,
		[INPUT_PERF_SCRIPT] = perf_script_read, [INPUT_DTRACE] = dtrace_read,
		[INPUT_BPFTRACE] = bpftrace_read,	[INPUT_JSON] = json_read,
	};
	struct lines lines = { name };
	struct sample_type *chosen;
	int err;

	convert_utf16(data);
	lines.at = lines.start = buf_str(data);
	lines.end = lines.start + strlen(lines.start);
	if (lines.end < lines.start + data->len) {
		lines.end++;
		while (lines_next(&lines) && lines.at <= lines.end - 1)
			continue;
		err = fail(EINVAL, "this is binary data, with a NUL byte, and not pprof");
	} else {
		enum input_format format = archive->format ?: detect(&lines);

		lines_rewind(&lines);
		err = readers[format](archive, &lines);
	}
	buf_free(&lines.copy);
	if (err) {
		char *fix = str_dup(error_fix());

		error_set("%s: line %zu: %s", name, lines.number, error_cause());
		error_set_fix("%s", fix);
		free(fix);
		return err;
	}
	err = sample_type_choose(archive, name, &chosen);
	if (!err)
		sample_type_keep(archive, name, chosen);
	return err;
}
