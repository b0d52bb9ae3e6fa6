// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Gzipped pprof. Protobuf lets fields come in any order, so samples are encoded as they arrive. */
#include "common/profile/pprof.h"

#include <zlib.h>

#include "common/base/dict.h"
#include "common/out/protobuf.h"
#include "common/out/sink.h"
#include "common/profile/flat.h"

/* Frames have offsets but no addresses, so each file gets a made-up range of its own. */
#define MAPPING_BITS 40

struct mapping {
	u64 file, build_id; /* as a dict key */
};

struct range {
	u64 base; /* the address of offset 0 */
	u64 start, limit;
	u64 as_program; /* the value of the stacks whose outermost program this is */
};

struct pprof {
	struct buf profile, item, part, label, location;
	struct dict strings, mappings, functions, locations;
	struct flat flat;
};

/* The index of a key in a table, and whether this call put it there. */
static u64 table_index(struct dict *table, const void *key, size_t size, bool *is_new)
{
	size_t count = dict_len(table), index = dict_index(dict_put(table, key, size, 0));

	*is_new = index == count;
	return index;
}

static u64 string_index(struct pprof *pprof, const char *text)
{
	size_t size = text ? strlen(text) : 0;
	bool is_new;
	u64 index = table_index(&pprof->strings, text, size, &is_new);

	if (is_new)
		proto_text(&pprof->profile, PROFILE_STRING, text, size);
	return index;
}

static const char *mapping_name(const struct frame *frame)
{
	return frame_formats[frame->kind].mapping ?: frame->module;
}

static struct range *range_of(struct pprof *pprof, const struct frame *frame)
{
	struct mapping key = { string_index(pprof, mapping_name(frame)),
			       string_index(pprof, frame->build_id) };

	return dict_put(&pprof->mappings, &key, sizeof(key), sizeof(struct range));
}

/*
 * Returns the mapping's id, and widens it to hold the frame's address. It starts exactly at the
 * segment: lld's may start within the first page, and pprof takes offset 0 for a segment's start.
 */
static u64 find_mapping(struct pprof *pprof, const struct frame *frame, u64 *address)
{
	struct range *range = range_of(pprof, frame);
	u64 id = dict_index(range) + 1, start;

	range->base = id << MAPPING_BITS;
	*address = range->base + frame->offset % (1ULL << MAPPING_BITS);
	start = MIN(range->base + frame->segment, *address);
	range->start = range->limit ? MIN(range->start, start) : start;
	range->limit = MAX(range->limit, (*address | 0xfff) + 1);
	return id;
}

static bool is_in_program(const struct frame *frame)
{
	const char *name =
		frame->kind == FRAME_NATIVE && frame->module ? base_name(frame->module) : "";

	return *name && *name != '[' && !has_suffix(name, ".so") && !strstr(name, ".so.");
}

static void credit_program(struct pprof *pprof, u64 value)
{
	vec_for_each(frame, &pprof->flat) {
		if (is_in_program(frame)) {
			range_of(pprof, frame)->as_program += value;
			return;
		}
	}
}

static u64 function_id(struct pprof *pprof, const struct frame *frame)
{
	u64 key[] = { string_index(pprof, frame_label(&pprof->label, frame, false)),
		      string_index(pprof, frame->file) };
	bool is_new;
	u64 id = table_index(&pprof->functions, key, sizeof(key), &is_new) + 1;

	if (is_new) {
		proto_number(&pprof->item, FUNCTION_ID, id);
		proto_number(&pprof->item, FUNCTION_NAME, key[0]);
		proto_number(&pprof->item, FUNCTION_FILE, key[1]);
		proto_message(&pprof->profile, PROFILE_FUNCTION, &pprof->item);
	}
	return id;
}

/* One location for a function and those inlined into it. Its encoding, less the id, is its key. */
static u64 location_id(struct pprof *pprof, const struct frame *frames, size_t count)
{
	struct buf *location = &pprof->location;
	u64 address, id;
	bool is_new;

	location->len = 0;
	proto_number(location, LOCATION_MAPPING, find_mapping(pprof, frames, &address));
	proto_number(location, LOCATION_ADDRESS, address);
	while (count--) {
		proto_number(&pprof->part, LINE_FUNCTION, function_id(pprof, &frames[count]));
		if (frames[count].line)
			proto_number(&pprof->part, LINE_NUMBER, frames[count].line);
		proto_message(location, LOCATION_LINE, &pprof->part);
	}
	id = table_index(&pprof->locations, location->data, location->len, &is_new) + 1;
	if (is_new) {
		proto_number(location, LOCATION_ID, id);
		proto_message(&pprof->profile, PROFILE_LOCATION, location);
	}
	return id;
}

/* In a waker's stack, which is upside down, the frame before an inlined one is not its caller. */
static bool is_inlined_into(const struct frame *frame, const struct frame *before)
{
	return frame->inlined && frame->module == before->module && frame->offset == before->offset;
}

/* From the leaf, down to frame `root`. */
static void put_locations(struct pprof *pprof, struct buf *list, size_t root)
{
	const struct frame *frames = pprof->flat.at;

	for (size_t end = pprof->flat.len, first; end > root; end = first) {
		first = end - 1;
		while (first > root && is_inlined_into(&frames[first], &frames[first - 1]))
			first--;
		proto_varint(list, location_id(pprof, frames + first, end - first));
	}
}

static void put_value_type(struct pprof *pprof, u32 field, const char *type, const char *unit)
{
	proto_number(&pprof->item, VALUE_TYPE, string_index(pprof, type));
	proto_number(&pprof->item, VALUE_UNIT, string_index(pprof, unit));
	proto_message(&pprof->profile, field, &pprof->item);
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
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, view->sample_type ?: types[view->unit][0],
		       types[view->unit][1]);
	if (view->period_ns) {
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
		put_value_type(pprof, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
		proto_number(&pprof->profile, PROFILE_PERIOD, view->period_ns);
		proto_number(&pprof->profile, PROFILE_DEFAULT_TYPE,
			     string_index(pprof, view->sample_type ?: "samples"));
	}
	if (output->traced)
		proto_number(&pprof->profile, PROFILE_TIME, output->report_time);
}

static void put_label(struct pprof *pprof, struct buf *sample, const char *key, const char *text,
		      u64 number)
{
	if (!text && !number)
		return;
	proto_number(&pprof->part, LABEL_KEY, string_index(pprof, key));
	proto_number(&pprof->part, text ? LABEL_STRING : LABEL_NUMBER,
		     text ? string_index(pprof, text) : number);
	proto_message(sample, SAMPLE_LABEL, &pprof->part);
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
	put_locations(pprof, &list, (comm != NULL) + (stack->container_label != NULL));
	proto_message(&sample, SAMPLE_LOCATION, &list);
	credit_program(pprof, stack->value);
	proto_varint(&list, value);
	if (view->period_ns)
		proto_varint(&list, value * view->period_ns);
	proto_message(&sample, SAMPLE_VALUE, &list);
	put_label(pprof, &sample, "comm", comm, 0);
	put_label(pprof, &sample, "pid", NULL, stack->task.pid);
	put_label(pprof, &sample, "tid", NULL, stack->task.tid);
	put_label(pprof, &sample, "comm_tid", *pprof->flat.thread ? pprof->flat.thread : NULL, 0);
	put_label(pprof, &sample, "state", stack->state, 0);
	if (record->labels) {
		put_label(pprof, &sample, "container", record->labels->container, 0);
		put_label(pprof, &sample, "systemd_unit", record->labels->unit, 0);
		put_label(pprof, &sample, "container_name", record->labels->container_name, 0);
		put_label(pprof, &sample, "pod_name", record->labels->pod_name, 0);
		put_label(pprof, &sample, "pod_namespace", record->labels->pod_namespace, 0);
	}
	/* What `pprof -diff_base` puts on the samples that it subtracts. */
	put_label(pprof, &sample, "pprof::base", stack->baseline ? "true" : NULL, 0);
	proto_message(&pprof->profile, PROFILE_SAMPLE, &sample);
	buf_free(&sample);
	buf_free(&list);
}

/* pprof takes the first mapping for the program. Failing one, it gets a file with a build id. */
static int compare_mappings(const void *left, const void *right)
{
	const struct range *a = *(void *const *)left, *b = *(void *const *)right;
	const struct mapping *of_a = dict_key(a), *of_b = dict_key(b);

	return COMPARE(b->as_program, a->as_program) ?: COMPARE(!of_a->build_id, !of_b->build_id) ?: COMPARE(a->base, b->base);
}

static void put_mappings(struct pprof *pprof)
{
	void **sorted = dict_sorted(&pprof->mappings, compare_mappings);

	for (size_t i = 0; i < dict_len(&pprof->mappings); i++) {
		const struct range *range = sorted[i];
		const struct mapping *mapping = dict_key(range);

		proto_number(&pprof->item, MAPPING_ID, dict_index(range) + 1);
		proto_number(&pprof->item, MAPPING_START, range->start);
		proto_number(&pprof->item, MAPPING_LIMIT, range->limit);
		proto_number(&pprof->item, MAPPING_OFFSET, range->start - range->base);
		proto_number(&pprof->item, MAPPING_FILE, mapping->file);
		proto_number(&pprof->item, MAPPING_BUILD_ID, mapping->build_id);
		proto_number(&pprof->item, MAPPING_HAS_FUNCTIONS, true);
		proto_message(&pprof->profile, PROFILE_MAPPING, &pprof->item);
	}
	free(sorted);
}

static void gzip(struct buf *out, const struct buf *data)
{
	z_stream stream = { .next_in = (u8 *)data->data, .avail_in = data->len };

	/* These fail only for lack of memory, like mem_zalloc(). */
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

	put_mappings(pprof);
	proto_number(&pprof->profile, PROFILE_DURATION, summary->duration_ns);
	vec_for_each(note, &summary->notes) {
		u64 index = string_index(pprof, *note);

		proto_number(&pprof->profile, PROFILE_COMMENT, index);
	}
	gzip(sink_buf(output), &pprof->profile);
}

static void release(struct output *output)
{
	struct pprof *pprof = output->state;

	buf_free(&pprof->profile);
	buf_free(&pprof->item);
	buf_free(&pprof->part);
	buf_free(&pprof->label);
	buf_free(&pprof->location);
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
