// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads the maps that bpftrace prints, as "@NAME[KEY, KEY]: VALUE". A key that is a stack has an
 * indented line for each frame, from the leaf. Nothing says which of two stacks is the kernel's, so
 * a first pass finds that out for each map from the frames in them.
 */
#include "common/profile/text_read.h"

#define KEYS_MAX 16

struct map {
	bool has_stacks;
	s64 kernel_votes[KEYS_MAX]; /* for each key: its kernel frames, less its user frames */
};

struct reader {
	struct archive *archive;
	struct dict maps;
	bool is_survey;
	size_t skipped, first_skipped;

	/* Of the entry being read. */
	struct map *map;
	size_t first_line, key;
	size_t nr_stacks, stack_keys[2], second; /* where the second stack's frames start */
	const char *comm;
	VEC(const char *) labels;
};

static int kernel_vote(const struct frame *frame)
{
	static const char *const kernel[] = {
		"entry_SYS",
		"do_syscall_",
		"asm_",
		"ret_from_",
		"el0",
		"el1",
		"__x64_sys_",
		"__arm64_sys_",
		"ksys_",
		"vfs_",
		"secondary_start",
		"common_startup",
		"__schedule",
		"kthread",
		"0xffff",
		NULL,
	};
	static const char *const user[] = {
		"__libc_", "__GI_", "start_thread", "runtime.", "0x7f", "0x5", "0x4", NULL,
	};

	if (frame->kind == FRAME_KERNEL)
		return 1;
	for (const char *const *start = kernel; *start; start++)
		if (after_prefix(frame->name, *start))
			return 1;
	for (const char *const *start = user; *start; start++)
		if (after_prefix(frame->name, *start))
			return -1;
	return -(frame->module || streq(frame->name, "main") || streq(frame->name, "_start") ||
		 strstr(frame->name, "::"));
}

/* "SYMBOL+OFFSET", or in perf mode, after a tab, "ADDRESS SYMBOL+OFFSET (FILE)". */
static int read_frame(struct reader *reader, char *text)
{
	struct archive *archive = reader->archive;
	size_t digits = strspn(text, HEX_DIGITS);
	const char *at = text;
	struct frame frame;
	u64 address = 0;

	if (!reader->nr_stacks || reader->stack_keys[reader->nr_stacks - 1] != reader->key) {
		if (reader->nr_stacks == 2 || reader->key >= KEYS_MAX)
			return fail(EINVAL, "a key has over two stacks, or over %d parts",
				    KEYS_MAX);
		reader->stack_keys[reader->nr_stacks++] = reader->key;
		reader->second = archive->current.len;
	}
	if (text[digits] == ' ' && strcspn(text, DIGITS) < digits && scan_hex(&at, &address))
		text += digits + 1;
	frame = text_parse_frame(archive, text, address);
	reader->map->has_stacks = true;
	if (reader->is_survey) {
		reader->map->kernel_votes[reader->key] += kernel_vote(&frame);
		return 0;
	}
	if (reader->map->kernel_votes[reader->key] > 0 && !frame.module) {
		frame.kind = FRAME_KERNEL;
		frame.module = archive_text(archive, "[kernel]");
	}
	archive_push(archive, &frame);
	return 0;
}

/* The first that is no number is taken for the task's name. */
static void read_keys(struct reader *reader, char *text)
{
	for (char *key; (key = strsep(&text, ",")); reader->key += text != NULL) {
		key += strspn(key, BLANKS);
		if (!*key || reader->is_survey)
			continue;
		if (!reader->comm && !text_is_all(key, DIGITS "-"))
			reader->comm = archive_text(reader->archive, key);
		else if (reader->labels.len <= ARCHIVE_DEPTH_MAX)
			vec_push(&reader->labels, archive_text(reader->archive, key));
	}
}

static int add_entry(struct reader *reader, u64 value)
{
	struct archive *archive = reader->archive;
	const s64 *votes = reader->map->kernel_votes;
	size_t depth = archive->current.len, second = reader->second;
	struct sample sample = { archive_type(archive, dict_key(reader->map)), reader->comm,
				 .value = value, .scale = archive->folded_scale };

	if (reader->nr_stacks == 2) {
		int order = COMPARE(COMPARE(votes[reader->stack_keys[0]], 0),
				    COMPARE(votes[reader->stack_keys[1]], 0));

		if (!order)
			return with_fix(
				fail(EINVAL,
				     "nothing tells which of this key's two stacks is the kernel's"),
				"key the map by one stack, or by kstack(perf) and ustack(perf)");
		if (order < 0) {
			archive_reverse(archive, 0, second);
			archive_reverse(archive, second, depth);
			archive_reverse(archive, 0, depth);
		}
	}
	while (sample.nr_kernel < depth &&
	       archive->current.at[sample.nr_kernel]->kind == FRAME_KERNEL)
		sample.nr_kernel++;
	for (size_t i = reader->labels.len; i--;)
		archive_push(archive, &(struct frame){ reader->labels.at[i], .kind = FRAME_LABEL });
	archive_reverse(archive, 0, archive->current.len);
	return archive_add_stack(archive, &sample);
}

/* A line of an entry that is no frame. The last has "]: VALUE". */
static int read_between(struct reader *reader, struct lines *lines, char *text)
{
	char *close = strrchr(text, ']');
	u64 value;
	int err = 0;

	if (!close || close[1] != ':') {
		read_keys(reader, text);
		return 0;
	}
	if (!reader->is_survey && reader->map->has_stacks) {
		if (!parse_u64(close + 2 + strspn(close + 2, BLANKS), &value))
			return lines_refuse(
				lines, "a whole number for each stack, as from count() or sum()");
		*close = 0;
		read_keys(reader, text);
		err = add_entry(reader, value);
	}
	reader->map = NULL;
	return err;
}

static int read_outside(struct reader *reader, struct lines *lines)
{
	char *text = lines->text;
	size_t name = strcspn(text, "[: ");
	const char *count = after_prefix(text, "Lost ");
	u64 lost;

	if (*text == '@' && text[name] == '[') {
		reader->map = dict_put(&reader->maps, text, name, sizeof(*reader->map));
		reader->first_line = lines->number;
		reader->key = reader->nr_stacks = reader->labels.len = 0;
		reader->comm = NULL;
		return read_between(reader, lines, text + name + 1);
	}
	if (reader->is_survey || *text == '@' || lines_is_banner(lines))
		return 0;
	if (after_prefix(text, "]:"))
		return fail(EINVAL, "this ends a stack whose start is missing");
	if (count && scan_u64(&count, &lost) && streq(count, " events"))
		archive_lose(&reader->archive->lost_by[LOSS_RING_FULL], lost);
	else if (!reader->skipped++)
		reader->first_skipped = lines->number;
	return 0;
}

static int read_all(struct reader *reader, struct lines *lines)
{
	int err = 0;

	for (lines_rewind(lines); !err && lines_next(lines);) {
		if (!*lines->text)
			continue;
		if (!reader->map)
			err = read_outside(reader, lines);
		else if (*lines->text == ',' || *lines->text == ']')
			err = read_between(reader, lines, lines->text);
		else if (*lines->text == '@')
			break;
		else
			err = read_frame(reader, lines->text);
	}
	if (err || !reader->map)
		return err;
	lines->number = reader->first_line;
	return fail(EINVAL, "this stack has no value: it is truncated");
}

int bpftrace_read(struct archive *archive, struct lines *lines)
{
	struct reader reader = { archive, .is_survey = true };
	int err = read_all(&reader, lines);

	reader.is_survey = false;
	err = err ?: read_all(&reader, lines);
	if (!err && reader.skipped)
		archive_note(
			archive, "%s: skipped %zu line%s outside the maps of stacks, from line %zu",
			lines->name, reader.skipped, plural(reader.skipped), reader.first_skipped);
	dict_free(&reader.maps);
	vec_free(&reader.labels);
	return err;
}
