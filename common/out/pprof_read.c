// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads pprof. Its tables refer to each other in any order, so each takes a pass of its own. */
#include "common/out/archive.h"

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/out/pprof.h"

#define FIELDS_MAX 16
#define TABLE_ENTRIES_MAX (8 << 20)

struct field {
	u64 number, type, value;
	struct cursor bytes;
};

/* The last value of each numeric field of a message. */
struct numbers {
	u64 of[FIELDS_MAX];
};

struct location {
	size_t first, count; /* in `lines`, from the leaf */
};

struct reader {
	struct archive *archive;
	struct numbers profile;
	VEC(const char *) strings;
	VEC(struct numbers) types;
	struct dict mappings, functions, locations;
	VEC(const struct frame *) lines;
	u64_vec ids, values;
	size_t chosen; /* of the sample types */
	u64 scale;
	size_t entries;
	const char *fault;
};

static bool next_field(struct reader *reader, struct cursor *message, struct field *field)
{
	u64 tag;

	if (!cursor_left(message) || reader->fault)
		return false;
	tag = cursor_uleb(message);
	*field = (struct field){ tag >> 3, tag & 7 };
	if (field->type == WIRE_VARINT)
		field->value = cursor_uleb(message);
	else if (field->type == WIRE_BYTES)
		field->bytes = cursor_take(message, cursor_uleb(message));
	else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32)
		field->value = cursor_uint(message, field->type == WIRE_FIXED64 ? 8 : 4);
	else
		cursor_fail(message);
	if (message->failed || !field->number)
		reader->fault = "it is cut short or damaged";
	return !reader->fault;
}

static struct numbers numbers_of(struct reader *reader, struct cursor message)
{
	struct numbers numbers = {};
	struct field field;

	while (next_field(reader, &message, &field))
		if (field.number < FIELDS_MAX)
			numbers.of[field.number] = field.value;
	return numbers;
}

static const char *string_at(struct reader *reader, u64 index)
{
	if (index < reader->strings.len)
		return reader->strings.at[index];
	reader->fault = "it refers to a string that it lacks";
	return "";
}

static void *entry_with(struct reader *reader, const struct dict *table, u64 id)
{
	void *entry = id ? dict_get(table, &id, sizeof(id)) : NULL;

	if (id && !entry)
		reader->fault = "it refers to a location, function or mapping that it lacks";
	return entry;
}

static void count_entry(struct reader *reader)
{
	if (++reader->entries > TABLE_ENTRIES_MAX)
		reader->fault = "its tables have over 8 million entries";
}

static void read_table_entry(struct reader *reader, const struct field *field)
{
	struct numbers numbers;

	if (field->number == PROFILE_STRING) {
		vec_push(&reader->strings, archive_string(reader->archive, field->bytes.at,
							  cursor_left(&field->bytes)));
	} else if (field->number == PROFILE_SAMPLE_TYPE && reader->types.len < FIELDS_MAX) {
		vec_push(&reader->types, numbers_of(reader, field->bytes));
	} else if (field->number == PROFILE_MAPPING || field->number == PROFILE_FUNCTION) {
		numbers = numbers_of(reader, field->bytes);
		*(struct numbers *)dict_put(
			field->number == PROFILE_MAPPING ? &reader->mappings : &reader->functions,
			&numbers.of[MAPPING_ID], sizeof(u64), sizeof(numbers)) = numbers;
	} else {
		return;
	}
	count_entry(reader);
}

static struct frame frame_in_mapping(struct reader *reader, const struct numbers *location)
{
	const struct numbers *mapping =
		entry_with(reader, &reader->mappings, location->of[LOCATION_MAPPING]);
	struct frame frame = { .offset = location->of[LOCATION_ADDRESS] };
	const char *file, *build_id;

	if (!mapping)
		return frame;
	file = string_at(reader, mapping->of[MAPPING_FILE]);
	build_id = string_at(reader, mapping->of[MAPPING_BUILD_ID]);
	frame.offset += mapping->of[MAPPING_OFFSET] - mapping->of[MAPPING_START];
	frame.kind = after_prefix(file, PPROF_KERNEL) ? FRAME_KERNEL
		     : streq(file, PPROF_JIT)	      ? FRAME_JIT
		     : streq(file, PPROF_PYTHON)      ? FRAME_PYTHON
		     : streq(file, PPROF_LABEL)	      ? FRAME_LABEL
						      : FRAME_NATIVE;
	frame.path = frame.kind == FRAME_KERNEL		  ? "[kernel]"
		     : *file && frame.kind != FRAME_LABEL ? file
							  : NULL;
	frame.build_id = *build_id ? build_id : NULL;
	return frame;
}

static void add_line(struct reader *reader, struct frame frame, const struct numbers *function)
{
	frame.name = function ? string_at(reader, function->of[FUNCTION_NAME]) : "";
	if (function && frame.kind == FRAME_PYTHON)
		frame.path = string_at(reader, function->of[FUNCTION_FILE]);
	if (!*frame.name) {
		char *name = str_format(
			"%s+0x%llx", frame.path ? frame_module(&frame) : "[unknown]", frame.offset);

		frame.name = archive_string(reader->archive, name, strlen(name));
		free(name);
	}
	vec_push(&reader->lines, archive_frame(reader->archive, &frame));
	count_entry(reader);
}

/* Several lines are functions that were inlined into the last. */
static void read_location(struct reader *reader, const struct field *outer)
{
	struct cursor message = outer->bytes;
	struct location location = { .first = reader->lines.len };
	struct numbers numbers;
	struct frame frame;
	struct field field;

	if (outer->number != PROFILE_LOCATION)
		return;
	numbers = numbers_of(reader, message);
	frame = frame_in_mapping(reader, &numbers);
	while (next_field(reader, &message, &field))
		if (field.number == LOCATION_LINE)
			add_line(reader, frame,
				 entry_with(reader, &reader->functions,
					    numbers_of(reader, field.bytes).of[LINE_FUNCTION]));
	if (reader->lines.len == location.first)
		add_line(reader, frame, NULL);
	location.count = reader->lines.len - location.first;
	*(struct location *)dict_put(&reader->locations, &numbers.of[LOCATION_ID], sizeof(u64),
				     sizeof(location)) = location;
}

/* A repeated number comes packed, or one to a field. */
static void read_repeated(struct reader *reader, struct field *field, u64_vec *numbers)
{
	if (field->type != WIRE_BYTES)
		vec_push(numbers, field->value);
	while (cursor_left(&field->bytes) && numbers->len <= ARCHIVE_DEPTH_MAX)
		vec_push(numbers, cursor_uleb(&field->bytes));
	if (field->bytes.failed || numbers->len > ARCHIVE_DEPTH_MAX)
		reader->fault = "a sample is damaged, or over 65536 frames deep";
}

static void add_sample(struct reader *reader, const char *comm, bool is_base)
{
	struct archive *archive = reader->archive;
	u64 value = reader->chosen < reader->values.len ? reader->values.at[reader->chosen] : 0;

	for (size_t i = reader->ids.len; i-- && archive->current.len <= ARCHIVE_DEPTH_MAX;) {
		const struct location *location =
			entry_with(reader, &reader->locations, reader->ids.at[i]);

		for (size_t line = location ? location->count : 0; line--;)
			vec_push(&archive->current, reader->lines.at[location->first + line]);
	}
	value = is_base ? -value : value;
	if (reader->chosen >= reader->values.len)
		reader->fault = "a sample has too few values";
	else if ((s64)value < 0)
		reader->fault = "it has negative values, as in a comparison";
	if (!reader->fault &&
	    archive_add_stack(archive, comm, value, reader->scale, is_base || archive->baseline))
		reader->fault = error_cause();
}

static void read_sample(struct reader *reader, const struct field *outer)
{
	struct cursor message = outer->bytes;
	const char *comm = NULL;
	bool is_base = false;
	struct field field;

	if (outer->number != PROFILE_SAMPLE)
		return;
	reader->ids.len = reader->values.len = 0;
	while (next_field(reader, &message, &field)) {
		if (field.number == SAMPLE_LOCATION || field.number == SAMPLE_VALUE) {
			read_repeated(reader, &field,
				      field.number == SAMPLE_VALUE ? &reader->values
								   : &reader->ids);
		} else if (field.number == SAMPLE_LABEL) {
			struct numbers label = numbers_of(reader, field.bytes);
			const char *key = string_at(reader, label.of[LABEL_KEY]);

			comm = streq(key, "comm") ? string_at(reader, label.of[LABEL_STRING])
						  : comm;
			is_base |= streq(key, "pprof::base");
		}
	}
	add_sample(reader, comm, is_base);
}

static void each_field(struct reader *reader, const struct buf *data,
		       void (*read)(struct reader *, const struct field *))
{
	struct cursor message = cursor_over(data->data, data->len, 0);
	struct field field;

	while (next_field(reader, &message, &field))
		read(reader, &field);
}

/* Samples where it has them, as they merge with ours; else what pprof itself would show. */
static int choose_type(struct reader *reader, const char *name)
{
	static const struct {
		const char *name;
		enum unit unit;
		u64 scale;
	} units[] = {
		{ "nanoseconds", UNIT_NS, 1 },
		{ "microseconds", UNIT_NS, NS_PER_US },
		{ "milliseconds", UNIT_NS, NS_PER_MS },
		{ "seconds", UNIT_NS, NS_PER_SEC },
		{ "bytes", UNIT_BYTES, 1 },
		{ NULL, UNIT_SAMPLES, 1 },
	};
	const struct numbers *types = reader->types.at;
	size_t unit = 0;
	bool of_cpu;

	if (!reader->types.len) {
		reader->fault = reader->fault ? reader->fault : "it has no sample type";
		return 0;
	}
	reader->chosen = reader->types.len - 1;
	of_cpu = streq(string_at(reader, vec_last(&reader->types)->of[VALUE_TYPE]), "cpu");
	for (size_t i = 0; i < reader->types.len; i++)
		if (types[i].of[VALUE_TYPE] == reader->profile.of[PROFILE_DEFAULT_TYPE])
			reader->chosen = i;
	if (streq(string_at(reader, types[0].of[VALUE_TYPE]), "samples"))
		reader->chosen = 0;
	while (units[unit].name &&
	       !streq(units[unit].name, string_at(reader, types[reader->chosen].of[VALUE_UNIT])))
		unit++;
	reader->scale = units[unit].scale;
	return archive_set_unit(reader->archive, name, units[unit].unit,
				of_cpu && !units[unit].name ? reader->profile.of[PROFILE_PERIOD]
							    : 0);
}

/* Every profile has the empty string, and no text has that field's NUL. UTF-16 says what it is. */
bool pprof_is_likely(const struct buf *data)
{
	return data->len >= 2 && (u8)data->data[0] < 0x80 &&
	       memmem(data->data, data->len, "\x32\0", 2);
}

int pprof_read(struct archive *archive, const char *name, const struct buf *data)
{
	struct reader reader = { archive };
	int err;

	reader.profile = numbers_of(&reader, cursor_over(data->data, data->len, 0));
	each_field(&reader, data, read_table_entry);
	err = choose_type(&reader, name);
	if (!err) {
		each_field(&reader, data, read_location);
		each_field(&reader, data, read_sample);
	}
	if (reader.fault)
		err = fail(EINVAL, "%s cannot be read as pprof: %s", name, reader.fault);
	vec_free(&reader.strings);
	vec_free(&reader.types);
	dict_free(&reader.mappings);
	dict_free(&reader.functions);
	dict_free(&reader.locations);
	vec_free(&reader.lines);
	vec_free(&reader.ids);
	vec_free(&reader.values);
	return err;
}
