// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Gzipped pprof. Protobuf lets fields come in any order, so samples are encoded as they arrive. */
#include "common/out/pprof.h"

#include <zlib.h>

#include "common/base/dict.h"
#include "common/base/escape.h"
#include "common/out/flat.h"
#include "common/out/sink.h"

/* Frames have offsets but no addresses, so each file gets a made-up range of its own. */
#define MAPPING_BITS 40

struct mapping {
	u64 file, build_id; /* as a dict key */
};

struct range {
	u64 start, limit;
};

struct pprof {
	struct buf profile, item, part, text;
	struct dict strings, mappings, functions, locations;
	struct flat flat;
};

static void put_varint(struct buf *out, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		buf_putc(out, (char)(value | 0x80));
	buf_putc(out, (char)value);
}

static void put_number(struct buf *out, u32 field, u64 value)
{
	put_varint(out, field << 3 | WIRE_VARINT);
	put_varint(out, value);
}

/* Moves `message` into a field. */
static void put_message(struct buf *out, u32 field, struct buf *message)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, message->len);
	buf_add(out, message->data, message->len);
	message->len = 0;
}

/* The index of a key in a table, and whether this call put it there. */
static u64 table_index(struct dict *table, const void *key, size_t size, bool *is_new)
{
	size_t count = dict_len(table), index = dict_index(dict_put(table, key, size, 0));

	*is_new = index == count;
	return index;
}

/* Strings are escaped, as pprof prints them to terminals and protobuf wants UTF-8. */
static u64 string_index(struct pprof *pprof, const char *text)
{
	size_t size = text ? strlen(text) : 0;
	bool is_new;
	u64 index = table_index(&pprof->strings, text, size, &is_new);

	if (is_new) {
		escape_text(&pprof->text, text, size);
		put_message(&pprof->profile, PROFILE_STRING, &pprof->text);
	}
	return index;
}

static const char *mapping_name(const struct frame *frame)
{
	switch (frame->kind) {
	case FRAME_KERNEL:
		return PPROF_KERNEL;
	case FRAME_JIT:
		return PPROF_JIT;
	case FRAME_PYTHON:
		return PPROF_PYTHON;
	case FRAME_LABEL:
		return PPROF_LABEL;
	default:
		return frame->path;
	}
}

/* Returns the mapping's id, and widens it to hold the frame's address. */
static u64 place(struct pprof *pprof, const struct frame *frame, u64 *address)
{
	struct mapping key = { string_index(pprof, mapping_name(frame)),
			       string_index(pprof, frame->build_id) };
	struct range *range = dict_put(&pprof->mappings, &key, sizeof(key), sizeof(*range));
	u64 id = dict_index(range) + 1;

	range->start = id << MAPPING_BITS;
	*address = range->start + frame->offset % (1ULL << MAPPING_BITS);
	range->limit = MAX(range->limit, (*address | 0xfff) + 1);
	return id;
}

static u64 function_id(struct pprof *pprof, const struct frame *frame)
{
	u64 key[] = { string_index(pprof, frame->name),
		      string_index(pprof, frame->kind == FRAME_PYTHON ? frame->path : NULL) };
	bool is_new;
	u64 id = table_index(&pprof->functions, key, sizeof(key), &is_new) + 1;

	if (is_new) {
		put_number(&pprof->item, FUNCTION_ID, id);
		put_number(&pprof->item, FUNCTION_NAME, key[0]);
		put_number(&pprof->item, FUNCTION_FILE, key[1]);
		put_message(&pprof->profile, PROFILE_FUNCTION, &pprof->item);
	}
	return id;
}

static u64 location_id(struct pprof *pprof, const struct frame *frame)
{
	struct {
		u64 mapping, address, function;
	} key = { .function = function_id(pprof, frame) };
	bool is_new;
	u64 id;

	key.mapping = place(pprof, frame, &key.address);
	id = table_index(&pprof->locations, &key, sizeof(key), &is_new) + 1;
	if (is_new) {
		put_number(&pprof->item, LOCATION_ID, id);
		put_number(&pprof->item, LOCATION_MAPPING, key.mapping);
		put_number(&pprof->item, LOCATION_ADDRESS, key.address);
		put_number(&pprof->part, LINE_FUNCTION, key.function);
		put_message(&pprof->item, LOCATION_LINE, &pprof->part);
		put_message(&pprof->profile, PROFILE_LOCATION, &pprof->item);
	}
	return id;
}

static void put_value_type(struct pprof *pprof, u32 field, const char *type, const char *unit)
{
	put_number(&pprof->item, VALUE_TYPE, string_index(pprof, type));
	put_number(&pprof->item, VALUE_UNIT, string_index(pprof, unit));
	put_message(&pprof->profile, field, &pprof->item);
}

static void start(struct output *output, const struct view *const *views)
{
	static const char *const types[][2] = {
		[UNIT_SAMPLES] = { "samples", "count" },
		[UNIT_NS] = { "time", "nanoseconds" },
		[UNIT_BYTES] = { "space", "bytes" },
		[UNIT_EVENTS] = { "events", "count" },
	};
	struct pprof *pprof = output->state;
	const struct view *view = views[0];

	string_index(pprof, "");
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, types[view->unit][0], types[view->unit][1]);
	if (view->period_ns) {
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
		put_value_type(pprof, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
		put_number(&pprof->profile, PROFILE_PERIOD, view->period_ns);
		put_number(&pprof->profile, PROFILE_DEFAULT_TYPE, string_index(pprof, "samples"));
	}
	if (output->traced)
		put_number(&pprof->profile, PROFILE_TIME, output->report_time);
}

static void put_label(struct pprof *pprof, struct buf *sample, const char *key, const char *text,
		      u64 number)
{
	if (!text && !number)
		return;
	put_number(&pprof->part, LABEL_KEY, string_index(pprof, key));
	put_number(&pprof->part, text ? LABEL_STRING : LABEL_NUMBER,
		   text ? string_index(pprof, text) : number);
	put_message(sample, SAMPLE_LABEL, &pprof->part);
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	const struct stack *stack = record->stack;
	struct pprof *pprof = output->state;
	/* The names at the root are labels here, not frames. */
	const char *comm =
		view->style.waker_only && stack->waker ? stack->waker->comm : stack->task.comm;
	struct buf sample = {}, list = {};
	u64 value = stack->baseline ? -stack->value : stack->value;

	flat_set(&pprof->flat, stack, &view->style);
	for (size_t i = pprof->flat.len; i-- > (size_t)(comm != NULL) + (stack->origin != NULL);)
		put_varint(&list, location_id(pprof, &pprof->flat.at[i]));
	put_message(&sample, SAMPLE_LOCATION, &list);
	put_varint(&list, value);
	if (view->period_ns)
		put_varint(&list, value * view->period_ns);
	put_message(&sample, SAMPLE_VALUE, &list);
	put_label(pprof, &sample, "comm", comm, 0);
	put_label(pprof, &sample, "pid", NULL, stack->task.pid);
	put_label(pprof, &sample, "tid", NULL, stack->task.tid);
	put_label(pprof, &sample, "state", stack->state, 0);
	if (record->origin) {
		put_label(pprof, &sample, "container", record->origin->container, 0);
		put_label(pprof, &sample, "systemd_unit", record->origin->unit, 0);
	}
	/* What `pprof -diff_base` puts on the samples that it subtracts. */
	put_label(pprof, &sample, "pprof::base", stack->baseline ? "true" : NULL, 0);
	put_message(&pprof->profile, PROFILE_SAMPLE, &sample);
	buf_free(&sample);
	buf_free(&list);
}

static void put_mappings(struct pprof *pprof, bool with_build_id)
{
	const struct range *range;

	dict_for_each(range, &pprof->mappings) {
		const struct mapping *mapping = dict_key(range);

		if ((mapping->build_id != 0) != with_build_id)
			continue;
		put_number(&pprof->item, MAPPING_ID, dict_index(range) + 1);
		put_number(&pprof->item, MAPPING_START, range->start);
		put_number(&pprof->item, MAPPING_LIMIT, range->limit);
		put_number(&pprof->item, MAPPING_FILE, mapping->file);
		put_number(&pprof->item, MAPPING_BUILD_ID, mapping->build_id);
		put_number(&pprof->item, MAPPING_HAS_FUNCTIONS, true);
		put_message(&pprof->profile, PROFILE_MAPPING, &pprof->item);
	}
}

static void gzip(struct buf *out, const struct buf *data)
{
	z_stream stream = { .next_in = (u8 *)data->data, .avail_in = data->len };

	/* These fail only for want of memory, like mem_zalloc(). */
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8,
			 Z_DEFAULT_STRATEGY))
		abort();
	stream.avail_out = deflateBound(&stream, data->len);
	stream.next_out = (u8 *)buf_reserve(out, stream.avail_out);
	deflate(&stream, Z_FINISH);
	out->len += stream.total_out;
	deflateEnd(&stream);
}

static void finish(struct output *output, const struct summary *summary)
{
	struct pprof *pprof = output->state;

	/* pprof takes the first mapping for the program. */
	put_mappings(pprof, true);
	put_mappings(pprof, false);
	put_number(&pprof->profile, PROFILE_DURATION, summary->duration_ns);
	vec_for_each(note, &summary->notes) {
		u64 index = string_index(pprof, *note);

		put_number(&pprof->profile, PROFILE_COMMENT, index);
	}
	gzip(sink_buf(output), &pprof->profile);
}

static void release(struct output *output)
{
	struct pprof *pprof = output->state;

	buf_free(&pprof->profile);
	buf_free(&pprof->item);
	buf_free(&pprof->part);
	buf_free(&pprof->text);
	dict_free(&pprof->strings);
	dict_free(&pprof->mappings);
	dict_free(&pprof->functions);
	dict_free(&pprof->locations);
	vec_free(&pprof->flat);
}

const struct sink pprof_sink = {
	.kinds = KIND(RECORD_STACK),
	.one_view = true,
	.one_report = true,
	.binary = true,
	.state_size = sizeof(struct pprof),
	.start = start,
	.record = record,
	.finish = finish,
	.release = release,
};
