// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/profile/archive.h"

#include <math.h>
#include <stdint.h>
#include <zlib.h>

#include "common/base/error.h"

#define NAME_SIZE_MAX 4096
#define LOST_MAX (1ULL << 56)
/* Of the total: how far rounding may move values that have fractions. */
#define ROUNDING_MAX 0.001
#define MULTIPLIER_MAX 1000000000

/* Starts a stack's dict key, and its frames follow. It has no padding. */
struct stack_head {
	const char *type, *comm, *state, *cut_by;
	u32 pid, tid;
	u32 nr_kernel, baseline;
};

struct sum {
	u64 value, pending;
	double fraction;
	bool is_pending;
};

const char *const input_format_names[] = {
	"auto", "folded", "diff-folded", "perf-script", "dtrace", "bpftrace", "json", "pprof", NULL,
};

const char *archive_string(struct archive *archive, const void *text, size_t size)
{
	size_t length = size ? strnlen(text, size) : 0;
	char truncated[NAME_SIZE_MAX];

	if (length > sizeof(truncated)) {
		memset(mempcpy(truncated, text, sizeof(truncated) - 3), '.', 3);
		text = truncated;
		length = sizeof(truncated);
	}
	return dict_key(dict_put(&archive->strings, text, length, 0));
}

const struct frame *archive_frame(struct archive *archive, const struct frame *frame)
{
	const u64 key[] = { (u64)frame->name, (u64)frame->module, (u64)frame->build_id,
			    frame->offset,    frame->kind,	  (u64)frame->file,
			    frame->line,      frame->inlined,	  (u64)frame->qualifier };

	archive->has_modules |= frame_module(frame) != NULL;
	return memcpy(dict_put(&archive->frames, key, sizeof(key), sizeof(*frame)), frame,
		      sizeof(*frame));
}

enum frame_kind archive_kind_of_mapping(const char *file)
{
	/* perf adds the name of a symbol to the kernel's. */
	if (after_prefix(file, frame_formats[FRAME_KERNEL].mapping))
		return FRAME_KERNEL;
	for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
		if (frame_formats[kind].mapping && streq(file, frame_formats[kind].mapping))
			return kind;
	return FRAME_NATIVE;
}

void archive_push(struct archive *archive, const struct frame *frame)
{
	if (archive->current.len <= ARCHIVE_DEPTH_MAX)
		vec_push(&archive->current, archive_frame(archive, frame));
}

void archive_reverse(struct archive *archive, size_t first, size_t end)
{
	for (const struct frame **frames = archive->current.at; first + 1 < end; first++, end--) {
		const struct frame *swapped = frames[first];

		frames[first] = frames[end - 1];
		frames[end - 1] = swapped;
	}
}

void archive_lose(u64 *count, u64 events)
{
	*count = MIN(*count + MIN(events, LOST_MAX), LOST_MAX);
}

int archive_add_stack(struct archive *archive, const struct sample *sample)
{
	struct stack_head head = { sample->type->name, sample->comm,
				   sample->state,      sample->cut_by,
				   sample->pid,	       sample->tid,
				   sample->nr_kernel,  sample->baseline || archive->baseline };
	size_t depth = archive->current.len;
	u64 value, scale = sample->scale ?: 1;
	double fraction = sample->fraction * (double)scale;
	struct sum *sum;

	archive->current.len = 0;
	archive->nr_frames += depth;
	if (depth > ARCHIVE_DEPTH_MAX)
		return fail(E2BIG, "a stack is over %d frames deep", ARCHIVE_DEPTH_MAX);
	if (archive->nr_frames > ARCHIVE_FRAMES_MAX)
		return fail(E2BIG, "the input has over %d frames", ARCHIVE_FRAMES_MAX);
	if (dict_len(&archive->types) > ARCHIVE_TYPES_MAX)
		return fail(E2BIG, "there are over %d sample types", ARCHIVE_TYPES_MAX);
	if (__builtin_mul_overflow(sample->value, scale, &value) || value > INT64_MAX ||
	    __builtin_add_overflow(archive->total, value + (u64)fraction + (fraction > 0),
				   &archive->total) ||
	    archive->total > INT64_MAX)
		return fail(ERANGE, "the values add up to more than 63 bits");
	if (!value && !(fraction > 0))
		return 0;
	archive->key.len = 0;
	buf_add(&archive->key, &head, sizeof(head));
	buf_add(&archive->key, archive->current.at, depth * sizeof(void *));
	sum = dict_put(&archive->stacks, archive->key.data, archive->key.len, sizeof(*sum));
	if (!sum->is_pending)
		vec_push(&archive->pending, sum);
	sum->is_pending = true;
	sum->pending += value;
	/* Only folded files have fractions, and they have one type. */
	sum->fraction += fraction;
	sample->type->nr_samples++;
	archive->has_untimed |= !sample->has_time;
	if (archive->keeps_times && !archive->has_untimed)
		vec_push(&archive->timed,
			 (struct timed_sample){ sum, sample->time, value, sample->cpu });
	return 0;
}

static bool is_of_type(const struct sum *sum, const struct sample_type *type)
{
	return type && ((const struct stack_head *)dict_key(sum))->type == type->name;
}

void archive_keep(struct archive *archive, const struct sample_type *type)
{
	size_t kept = archive->first_timed;

	vec_for_each(each, &archive->pending) {
		struct sum *sum = *each;
		const struct stack_head *head = dict_key(sum);

		if (is_of_type(sum, type)) {
			sum->value += sum->pending;
			archive->compared |= head->baseline;
			archive->has_names |= head->comm != NULL;
			archive->has_pids |= head->pid != 0;
			archive->has_tids |= head->tid != 0;
		}
		sum->pending = 0;
		sum->is_pending = false;
	}
	archive->pending.len = 0;
	for (size_t i = kept; i < archive->timed.len; i++)
		if (is_of_type(archive->timed.at[i].sum, type))
			archive->timed.at[kept++] = archive->timed.at[i];
	archive->timed.len = archive->first_timed = kept;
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
		       : fail(EINVAL, "%s: its gzip data is truncated or damaged", name);
}

static int read_data(struct archive *archive, const char *name, struct buf *data)
{
	const char *start = buf_str(data);

	/* The second is from a machine of the other byte order. */
	if (after_prefix(start, "PERFILE2") || after_prefix(start, "2ELIFREP"))
		return with_fix(fail(EINVAL,
				     "%s is a perf.data file, which perf script turns into text",
				     name),
				"perf script -F +pid -i %s | bpflight report -",
				streq(name, "standard input") ? "FILE" : name);
	if (archive->format ? archive->format == INPUT_PPROF : pprof_is_likely(data))
		return pprof_read(archive, name, data);
	return text_read(archive, name, data);
}

int archive_add_file(struct archive *archive, const char *name, struct buf *data)
{
	int err = data->len >= 2 && !memcmp(data->data, "\x1f\x8b", 2) ? gunzip(name, data) : 0;

	err = err ?: read_data(archive, name, data);
	dict_free(&archive->types);
	archive->nr_files++;
	return err;
}

static u64 rounded(const struct sum *sum, u64 multiplier)
{
	return sum->value * multiplier + (u64)(sum->fraction * (double)multiplier + 0.5);
}

/* How much rounding changes in all. Infinite if it would drop a stack. */
static double rounding_error(const struct archive *archive, u64 multiplier)
{
	const struct sum *sum;
	double error = 0;

	dict_for_each(sum, &archive->stacks) {
		double exact = sum->fraction * (double)multiplier;

		if (exact > 0 && !rounded(sum, multiplier))
			return INFINITY;
		error += fabs(exact - (double)(u64)(exact + 0.5));
	}
	return error / (double)multiplier;
}

static void remove_fractions(struct archive *archive)
{
	double total = 0;
	u64 multiplier = 1;
	struct sum *sum;

	dict_for_each(sum, &archive->stacks)
		total += (double)sum->value + sum->fraction;
	while (multiplier < MULTIPLIER_MAX && archive->total < INT64_MAX / multiplier / 10 &&
	       rounding_error(archive, multiplier) > total * ROUNDING_MAX)
		multiplier *= 10;
	if (multiplier > 1)
		archive_note(
			archive,
			"values have fractions, so all were multiplied by %llu to keep their shares",
			multiplier);
	else if (rounding_error(archive, 1) > 0)
		archive_note(archive, "values with fractions were rounded");
	dict_for_each(sum, &archive->stacks) {
		sum->value = rounded(sum, multiplier);
		sum->fraction = 0;
	}
}

static int compare_times(const void *left, const void *right)
{
	const struct timed_sample *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(dict_index(a->sum), dict_index(b->sum));
}

void archive_finish(struct archive *archive)
{
	u64 lost = archive->lost_otherwise;

	remove_fractions(archive);
	vec_sort(&archive->timed, compare_times);
	for (int reason = 0; reason < LOSS_REASONS; reason++)
		lost += archive->lost_by[reason];
	if (lost)
		archive_note(
			archive,
			"the input lost %llu event%s when it was recorded, which this report lacks",
			lost, plural(lost));
}

/* Files may come from different hosts or boots, whose clocks have nothing in common. */
bool archive_is_timed(const struct archive *archive)
{
	return archive->timed.len && !archive->has_untimed && archive->nr_files == 1;
}

/* Folded files know only names, so beside one, all frames of a name must be one frame. */
static const struct frame *by_name(struct dict *names, const char *name, enum frame_kind kind)
{
	struct frame *frame = dict_put(names, &name, sizeof(name), sizeof(*frame));

	frame->name = name;
	frame->kind = frame->kind == FRAME_NATIVE ? kind : frame->kind;
	return frame;
}

static const char *name_as_folded(struct archive *archive, const struct frame *frame)
{
	if (!frame->qualifier && !(archive->lines && frame->line))
		return frame->name;
	frame_label(&archive->key, frame, archive->lines);
	return archive_string(archive, archive->key.data, archive->key.len);
}

static void load_current(struct archive *archive, const struct sum *sum, struct dict *names,
			 struct stack *stack)
{
	const struct stack_head *head = dict_key(sum);
	const struct frame *const *frames = (const void *)(head + 1);
	size_t depth = (dict_key_size(sum) - sizeof(*head)) / sizeof(void *);
	size_t nr_user = depth - head->nr_kernel;

	*stack = (struct stack){
		.task = { head->pid, head->tid, head->comm, .user = { frames, nr_user },
			  .kernel = { frames + nr_user, head->nr_kernel }, .cut_by = head->cut_by },
		.state = head->state,
		.baseline = head->baseline,
		.value = sum->value,
	};
	for (size_t i = 0; !head->cut_by && i < MIN(depth, 2); i++)
		if (streq(frames[i]->name, "[truncated]"))
			stack->task.cut_by = "input";
	if (!names)
		return;
	archive->current.len = 0;
	if (head->comm)
		vec_push(&archive->current, by_name(names, head->comm, FRAME_LABEL));
	if (head->cut_by && (!depth || frames[0]->kind != FRAME_LABEL))
		vec_push(&archive->current,
			 by_name(names, archive_text(archive, "[truncated]"), FRAME_LABEL));
	for (size_t i = 0; i < depth; i++)
		vec_push(&archive->current,
			 by_name(names, name_as_folded(archive, frames[i]), frames[i]->kind));
	stack->task = (struct task_stack){ head->pid, head->tid, .cut_by = stack->task.cut_by,
					   .user = { archive->current.at, archive->current.len } };
}

void archive_each(struct archive *archive, void (*emit)(void *context, const struct record *record),
		  void *context)
{
	struct dict names = {},
		    *merging = archive->has_folded && archive->nr_files > 1 ? &names : NULL;
	const struct sum *sum;
	struct stack stack;

	if (archive_is_timed(archive)) {
		vec_for_each(sample, &archive->timed) {
			load_current(archive, sample->sum, NULL, &stack);
			stack.value = sample->value;
			stack.cpu = sample->cpu;
			emit(context, &(struct record){ .stack = &stack, .time = sample->time });
		}
		return;
	}
	/* The first pass settles each name's kind. */
	for (int pass = merging ? 0 : 1; pass < 2; pass++) {
		dict_for_each(sum, &archive->stacks) {
			load_current(archive, sum, merging, &stack);
			if (pass && stack.value)
				emit(context, &(struct record){ .stack = &stack });
		}
	}
	dict_free(&names);
}

void archive_free(struct archive *archive)
{
	dict_free(&archive->strings);
	dict_free(&archive->frames);
	dict_free(&archive->stacks);
	vec_free(&archive->timed);
	vec_free(&archive->pending);
	vec_free(&archive->current);
	buf_free(&archive->key);
	strings_free(&archive->notes);
}
