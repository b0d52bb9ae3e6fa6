// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads pprof. Its tables refer to each other in any order, so each takes a pass of its own. */
#include "common/profile/archive.h"

#include <stdint.h>

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/parse.h"
#include "common/profile/pprof.h"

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
	frame_vec lines;
	u64_vec ids, values;
	size_t chosen; /* of the sample types */
	struct sample_type *type;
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
		reader->fault = "it is truncated or damaged";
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
	frame.segment = mapping->of[MAPPING_OFFSET];
	frame.kind = archive_kind_of_mapping(file);
	if (frame.kind == FRAME_KERNEL)
		frame.module = "[kernel]";
	else if (*file && frame.kind != FRAME_LABEL && !frame_formats[frame.kind].is_interpreted)
		frame.module = file;
	frame.build_id = *build_id ? build_id : NULL;
	return frame;
}

static void add_line(struct reader *reader, struct frame frame, const struct numbers *line)
{
	const struct numbers *function =
		entry_with(reader, &reader->functions, line->of[LINE_FUNCTION]);
	const char *file = function ? string_at(reader, function->of[FUNCTION_FILE]) : "";

	frame.name = function ? string_at(reader, function->of[FUNCTION_NAME]) : "";
	frame.file = *file ? file : NULL;
	frame.line = line->of[LINE_NUMBER] <= UINT32_MAX ? line->of[LINE_NUMBER] : 0;
	if (!*frame.name) {
		char *name =
			str_format("%s+0x%llx", frame_module(&frame) ?: "[unknown]", frame.offset);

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
	struct numbers numbers, line = {};
	bool has_line = false;
	struct frame frame;
	struct field field;

	if (outer->number != PROFILE_LOCATION)
		return;
	numbers = numbers_of(reader, message);
	frame = frame_in_mapping(reader, &numbers);
	frame.inlined = true;
	while (next_field(reader, &message, &field)) {
		if (field.number != LOCATION_LINE)
			continue;
		if (has_line)
			add_line(reader, frame, &line);
		line = numbers_of(reader, field.bytes);
		has_line = true;
	}
	frame.inlined = false;
	add_line(reader, frame, &line);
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

static void add_sample(struct reader *reader, struct sample *sample)
{
	struct archive *archive = reader->archive;
	u64 value = reader->chosen < reader->values.len ? reader->values.at[reader->chosen] : 0;

	for (size_t i = reader->ids.len; i-- && archive->current.len <= ARCHIVE_DEPTH_MAX;) {
		const struct location *location =
			entry_with(reader, &reader->locations, reader->ids.at[i]);

		for (size_t line = location ? location->count : 0; line--;)
			vec_push(&archive->current, reader->lines.at[location->first + line]);
	}
	value = sample->baseline ? -value : value;
	sample->value = value;
	if (reader->chosen >= reader->values.len)
		reader->fault = "a sample has too few values";
	else if ((s64)value < 0)
		reader->fault = "it has negative values, as in a comparison";
	if (!reader->fault && archive_add_stack(archive, sample))
		reader->fault = error_cause();
}

static bool is_among(const char *key, const char *const *keys)
{
	while (*keys && strcasecmp(key, *keys) != 0)
		keys++;
	return *keys;
}

/* The format names no labels, so these are the keys that profilers commonly use. */
static void read_label(struct reader *reader, struct numbers label, struct sample *sample,
		       const char **thread)
{
	static const char *const pids[] = { "pid", "process_id", "process id", "process.pid",
					    NULL };
	static const char *const tids[] = { "tid",	 "thread",    "thread_id",
					    "thread id", "thread.id", NULL };
	static const char *const names[] = { "thread",	    "thread_name", "thread name",
					     "thread.name", "thread_comm", NULL };
	const char *key = string_at(reader, label.of[LABEL_KEY]);
	const char *text = string_at(reader, label.of[LABEL_STRING]);
	u64 id = label.of[LABEL_NUMBER];
	bool is_id = (!*text || parse_u64(text, &id)) && id <= UINT32_MAX;

	if (streq(key, "comm_tid"))
		*thread = text;
	else if (streq(key, "pprof::base"))
		sample->baseline = true;
	else if (is_id && is_among(key, pids))
		sample->pid = id;
	else if (is_id && is_among(key, tids))
		sample->tid = id;
	else if (streq(key, "comm") || (!sample->comm && *text && is_among(key, names)))
		sample->comm = text;
}

static void read_sample(struct reader *reader, const struct field *outer)
{
	struct sample sample = { reader->type, .scale = reader->scale };
	struct cursor message = outer->bytes;
	const char *thread = NULL;
	struct field field;

	if (outer->number != PROFILE_SAMPLE)
		return;
	reader->ids.len = reader->values.len = 0;
	while (next_field(reader, &message, &field)) {
		if (field.number == SAMPLE_LOCATION || field.number == SAMPLE_VALUE)
			read_repeated(reader, &field,
				      field.number == SAMPLE_VALUE ? &reader->values
								   : &reader->ids);
		else if (field.number == SAMPLE_LABEL)
			read_label(reader, numbers_of(reader, field.bytes), &sample, &thread);
	}
	sample.comm = thread ?: sample.comm;
	add_sample(reader, &sample);
}

static void each_field(struct reader *reader, const struct buf *data,
		       void (*read)(struct reader *, const struct field *))
{
	struct cursor message = cursor_over(data->data, data->len, 0);
	struct field field;

	while (next_field(reader, &message, &field))
		read(reader, &field);
}

/* Returns how many of the type's unit one of the file's is. */
static u64 set_unit(struct sample_type *type, const char *name)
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
	size_t i = 0;

	while (units[i].name && !streq(units[i].name, name))
		i++;
	type->unit = units[i].unit;
	return units[i].scale;
}

static struct sample_type *type_of(struct reader *reader, size_t column)
{
	return archive_type(reader->archive,
			    string_at(reader, reader->types.at[column].of[VALUE_TYPE]));
}

/* Samples where it has them, as they merge with ours; else what pprof itself would show. */
static size_t default_column(struct reader *reader)
{
	size_t column = reader->types.len - 1;

	for (size_t i = 0; i < reader->types.len; i++)
		if (reader->types.at[i].of[VALUE_TYPE] == reader->profile.of[PROFILE_DEFAULT_TYPE])
			column = i;
	return streq(type_of(reader, 0)->name, "samples") ? 0 : column;
}

static int choose_type(struct reader *reader, const char *name)
{
	int err;

	if (!reader->types.len)
		reader->fault = reader->fault ? reader->fault : "it has no sample type";
	if (reader->fault)
		return 0;
	for (size_t i = 0; i < reader->types.len; i++) {
		struct sample_type *type = type_of(reader, i);

		type->counts = type->name;
		set_unit(type, string_at(reader, reader->types.at[i].of[VALUE_UNIT]));
		if (type->unit == UNIT_SAMPLES &&
		    streq(string_at(reader, vec_last(&reader->types)->of[VALUE_TYPE]), "cpu"))
			type->period_ns = reader->profile.of[PROFILE_PERIOD];
	}
	type_of(reader, default_column(reader))->is_default = true;
	err = sample_type_choose(reader->archive, name, &reader->type);
	for (size_t i = 0; !err && i < reader->types.len; i++) {
		if (type_of(reader, i) != reader->type)
			continue;
		reader->chosen = i;
		reader->scale = set_unit(reader->type,
					 string_at(reader, reader->types.at[i].of[VALUE_UNIT]));
	}
	return err;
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
	if (!err && !reader.fault) {
		each_field(&reader, data, read_location);
		each_field(&reader, data, read_sample);
	}
	if (reader.fault)
		err = fail(EINVAL, "%s cannot be read as pprof: %s", name, reader.fault);
	if (!err)
		sample_type_keep(archive, name, reader.type);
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
