// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/archive.h"

#include <stdint.h>
#include <zlib.h>

#include "common/base/error.h"

#define NAME_SIZE_MAX 4096

/* Starts a stack's dict key, and its frames follow. */
struct stack_head {
	const char *comm;
	u64 baseline;
};

int archive_set_unit(struct archive *archive, const char *name, enum unit unit, u64 period_ns)
{
	if (archive->nr_files && archive->unit != unit)
		return with_fix(fail(EINVAL, "%s counts %s, but the files before it count %s", name,
				     unit_name(unit), unit_name(archive->unit)),
				"folded files do not say what they count: --folded-unit does");
	archive->periods_differ |=
		archive->period_ns && period_ns && archive->period_ns != period_ns;
	archive->period_ns = !archive->nr_files || archive->period_ns == period_ns ? period_ns : 0;
	archive->unit = unit;
	return 0;
}

const char *archive_string(struct archive *archive, const void *text, size_t size)
{
	size_t length = size ? strnlen(text, size) : 0;
	char cut[NAME_SIZE_MAX];

	if (length > sizeof(cut)) {
		memset(mempcpy(cut, text, sizeof(cut) - 3), '.', 3);
		text = cut;
		length = sizeof(cut);
	}
	return dict_key(dict_put(&archive->strings, text, length, 0));
}

const struct frame *archive_frame(struct archive *archive, const struct frame *frame)
{
	const u64 key[] = { (u64)frame->name, (u64)frame->path, (u64)frame->build_id, frame->offset,
			    frame->kind };

	return memcpy(dict_put(&archive->frames, key, sizeof(key), sizeof(*frame)), frame,
		      sizeof(*frame));
}

int archive_add_stack(struct archive *archive, const char *comm, u64 value, u64 scale,
		      bool baseline)
{
	struct stack_head head = { comm, baseline };
	size_t depth = archive->current.len;

	archive->current.len = 0;
	archive->nr_frames += depth;
	if (depth > ARCHIVE_DEPTH_MAX)
		return fail(E2BIG, "a stack is over %d frames deep", ARCHIVE_DEPTH_MAX);
	if (archive->nr_frames > ARCHIVE_FRAMES_MAX)
		return fail(E2BIG, "the input has over %d frames", ARCHIVE_FRAMES_MAX);
	if (__builtin_mul_overflow(value, scale, &value) || value > INT64_MAX - archive->total)
		return fail(ERANGE, "the values add up to more than 63 bits");
	if (!value)
		return 0;
	archive->total += value;
	archive->compared |= baseline;
	archive->key.len = 0;
	buf_add(&archive->key, &head, sizeof(head));
	buf_add(&archive->key, archive->current.at, depth * sizeof(void *));
	*(u64 *)dict_put(&archive->stacks, archive->key.data, archive->key.len, sizeof(u64)) +=
		value;
	return 0;
}

/* As gzip does, it goes on into members that follow the first. */
static int gunzip(const char *name, struct buf *data)
{
	z_stream stream = { .next_in = (u8 *)data->data, .avail_in = data->len };
	int result = inflateInit2(&stream, MAX_WBITS + 16);
	struct buf plain = {};

	while (result == Z_OK && plain.len <= ARCHIVE_FILE_MAX) {
		stream.avail_out = 1 << 16;
		stream.next_out = (u8 *)buf_reserve(&plain, stream.avail_out);
		result = inflate(&stream, Z_NO_FLUSH);
		plain.len = (char *)stream.next_out - plain.data;
		if (result == Z_STREAM_END && stream.avail_in)
			result = inflateReset(&stream);
	}
	inflateEnd(&stream);
	buf_free(data);
	*data = plain;
	if (result == Z_OK)
		return fail(EFBIG, "%s unpacks to over 1 GiB", name);
	return result == Z_STREAM_END
		       ? 0
		       : fail(EINVAL, "%s: its gzip data is cut short or damaged", name);
}

int archive_add_file(struct archive *archive, const char *name, struct buf *data)
{
	int err = data->len >= 2 && !memcmp(data->data, "\x1f\x8b", 2) ? gunzip(name, data) : 0;
	u64 total = archive->total;

	if (!err)
		err = pprof_is_likely(data) ? pprof_read(archive, name, data)
					    : folded_read(archive, name, data);
	if (!err && archive->total == total)
		vec_push(&archive->notes, str_format("%s holds no stacks", name));
	archive->nr_files++;
	return err;
}

/* Folded files know only names, so beside one, all frames of a name must be one frame. */
static const struct frame *by_name(struct dict *names, const char *name, enum frame_kind kind)
{
	struct frame *frame = dict_put(names, &name, sizeof(name), sizeof(*frame));

	frame->name = name;
	frame->kind = frame->kind == FRAME_NATIVE ? kind : frame->kind;
	return frame;
}

static void load_current(struct archive *archive, const u64 *value, struct dict *names,
			 struct stack *stack)
{
	const struct stack_head *head = dict_key(value);
	const struct frame *const *frames = (const void *)(head + 1);
	size_t depth = (dict_key_size(value) - sizeof(*head)) / sizeof(void *);

	archive->current.len = 0;
	if (names && head->comm)
		vec_push(&archive->current, by_name(names, head->comm, FRAME_LABEL));
	for (size_t i = 0; i < depth; i++)
		vec_push(&archive->current,
			 names ? by_name(names, frames[i]->name, frames[i]->kind) : frames[i]);
	*stack = (struct stack){
		.task = { .comm = names ? NULL : head->comm,
			  .user = { archive->current.at, archive->current.len } },
		.baseline = head->baseline,
		.value = *value,
	};
	for (size_t i = 0; i < MIN(depth, 2); i++)
		if (streq(frames[i]->name, "[truncated]"))
			stack->task.cut_by = "input";
}

void archive_each(struct archive *archive, void (*emit)(void *context, const struct stack *stack),
		  void *context)
{
	struct dict names = {},
		    *merging = archive->has_folded && archive->nr_files > 1 ? &names : NULL;
	struct stack stack;
	const u64 *value;

	/* The first pass settles each name's kind. */
	for (int pass = merging ? 0 : 1; pass < 2; pass++) {
		dict_for_each(value, &archive->stacks) {
			load_current(archive, value, merging, &stack);
			if (pass)
				emit(context, &stack);
		}
	}
	dict_free(&names);
}

void archive_free(struct archive *archive)
{
	dict_free(&archive->strings);
	dict_free(&archive->frames);
	dict_free(&archive->stacks);
	vec_free(&archive->current);
	buf_free(&archive->key);
	strings_free(&archive->notes);
}
