// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Strings, and from a function's SharedFunctionInfo to its name, file and line. */
#include "common/runtime/v8_heap.h"

#include "common/base/escape.h"

#define NAME_CHARACTERS_MAX 512
#define STRING_PIECES_MAX 64
#define TYPES_MAX 1024
#define FUNCTIONS_MAX (64 << 10)
/* For lines, a script's source is read once, up to the last function that is asked about. */
#define SOURCE_BYTES_MAX (256 << 20)
#define SOURCE_BLOCK 4096
#define SOURCE_BLOCKS_PER_READ 16

/* A string's type is a set of bits. */
#define STRING_TYPES 128
#define STRING_FORM 7
#define STRING_ONE_BYTE 8
#define STRING_UNCACHED 16

enum string_form {
	STRING_FLAT,
	STRING_JOINED,
	STRING_EXTERNAL,
	STRING_SLICE,
	STRING_ALIAS = 5
};

/* With this many, a ScopeInfo has its variables' names in a table of their own. */
#define SCOPE_LOCALS_IN_TABLE 75
#define DEBUG_INFO_SCRIPT 24

struct string_head {
	u64 map;
	u32 hash, length;
};

typedef VEC(u16) utf16_vec;

struct script {
	VEC(u32) lines; /* how many have ended before each block of its source */
};

bool v8_read(const struct v8_heap *heap, void *to, size_t size, u64 object, u64 offset)
{
	return v8_is_object(object) &&
	       heap->read(heap->context, to, size, object - V8_TAG + offset);
}

u64 v8_field(const struct v8_heap *heap, u64 object, u64 offset)
{
	u64 word;

	return v8_read(heap, &word, sizeof(word), object, offset) ? word : 0;
}

/* The maps of the types that we look for are made with the heap, and never move. */
u32 v8_type_by_map(struct v8_heap *heap, u64 map)
{
	const u16 *known = dict_get(&heap->types, &map, sizeof(map));
	u16 type;

	if (known)
		return *known;
	if (!v8_read(heap, &type, sizeof(type), map, heap->is.map_type))
		return V8_NO_TYPE;
	if (dict_len(&heap->types) >= TYPES_MAX)
		dict_free(&heap->types);
	*(u16 *)dict_put(&heap->types, &map, sizeof(map), sizeof(type)) = type;
	return type;
}

static u32 type_of(struct v8_heap *heap, u64 object)
{
	return v8_type_by_map(heap, v8_field(heap, object, 0));
}

/* Its type, if it is a string. */
static u32 read_head(struct v8_heap *heap, u64 string, struct string_head *head)
{
	u32 type = v8_read(heap, head, sizeof(*head), string, 0) ? v8_type_by_map(heap, head->map)
								 : V8_NO_TYPE;

	return type < STRING_TYPES ? type : V8_NO_TYPE;
}

static bool add_characters(const struct v8_heap *heap, utf16_vec *out, u64 address, u32 type,
			   u32 from, u32 count)
{
	size_t width = type & STRING_ONE_BYTE ? 1 : 2;
	u16 *to;

	vec_reserve(out, count);
	to = out->at + out->len;
	if (!heap->read(heap->context, to, count * width, address + from * width))
		return false;
	for (u32 i = count; width == 1 && i--;)
		to[i] = ((const u8 *)to)[i];
	out->len += count;
	return true;
}

/* Appends `count` characters, which must all be there. `pieces` bounds the walk. */
static bool add_range(struct v8_heap *heap, utf16_vec *out, u64 string, u32 from, u32 count,
		      int *pieces)
{
	struct string_head head, first;
	u64 parts[2];
	u32 type, part;

	if (!count)
		return true;
	type = read_head(heap, string, &head);
	if (type == V8_NO_TYPE || (u64)from + count > head.length || --*pieces < 0)
		return false;
	if ((type & STRING_FORM) == STRING_FLAT)
		return add_characters(heap, out, string - V8_TAG + sizeof(head), type, from, count);
	if (!v8_read(heap, parts, sizeof(parts), string, sizeof(head)))
		return false;
	switch (type & STRING_FORM) {
	case STRING_EXTERNAL:
		return !(type & STRING_UNCACHED) &&
		       add_characters(heap, out, parts[1], type, from, count);
	case STRING_ALIAS:
		return add_range(heap, out, parts[0], from, count, pieces);
	case STRING_SLICE:
		return add_range(heap, out, parts[0], from + v8_integer(parts[1]), count, pieces);
	case STRING_JOINED:
		if (read_head(heap, parts[0], &first) == V8_NO_TYPE)
			return false;
		part = from < first.length ? MIN(count, first.length - from) : 0;
		return add_range(heap, out, parts[0], from, part, pieces) &&
		       add_range(heap, out, parts[1], from + part - first.length, count - part,
				 pieces);
	default:
		return false;
	}
}

static bool read_range(struct v8_heap *heap, utf16_vec *out, u64 string, u32 from, u32 count)
{
	int pieces = STRING_PIECES_MAX;

	out->len = 0;
	return add_range(heap, out, string, from, count, &pieces);
}

static void add_utf8(struct buf *out, const utf16_vec *text)
{
	for (size_t i = 0; i < text->len; i++) {
		u32 code = text->at[i];

		if (code >> 10 == 0x36 && i + 1 < text->len && text->at[i + 1] >> 10 == 0x37)
			code = 0x10000 + ((code & 0x3ff) << 10 | (text->at[++i] & 0x3ff));
		utf8_add(out, code && code >> 11 != 0x1b ? code : 0xfffd);
	}
}

/* Empty if the word is no string, and NULL if it is one that cannot be read. */
static const char *read_text(struct v8_heap *heap, u64 string, bool keeps_end)
{
	struct string_head head;
	const char *text = NULL;
	utf16_vec units = {};
	struct buf out = {};
	u32 left_out;

	if (!v8_is_object(string))
		return "";
	if (read_head(heap, string, &head) == V8_NO_TYPE)
		return type_of(heap, string) == V8_NO_TYPE ? NULL : "";
	left_out = head.length - MIN(head.length, NAME_CHARACTERS_MAX);
	if (read_range(heap, &units, string, keeps_end ? left_out : 0, head.length - left_out)) {
		buf_puts(&out, left_out && keeps_end ? "..." : "");
		add_utf8(&out, &units);
		buf_puts(&out, left_out && !keeps_end ? "..." : "");
		text = dict_intern(&heap->strings, buf_str(&out));
	}
	vec_free(&units);
	buf_free(&out);
	return text;
}

static u32 count_newlines(const u16 *text, size_t count)
{
	u32 newlines = 0;

	for (size_t i = 0; i < count; i++)
		newlines += text[i] == '\n';
	return newlines;
}

static bool count_lines_to(struct v8_heap *heap, struct script *script, u64 source, u32 block,
			   utf16_vec *text)
{
	while (script->lines.len <= block) {
		u32 first = script->lines.len - 1;
		u32 count = MIN(block - first, SOURCE_BLOCKS_PER_READ) * SOURCE_BLOCK;

		heap->source_bytes += count;
		if (heap->source_bytes > SOURCE_BYTES_MAX ||
		    !read_range(heap, text, source, first * SOURCE_BLOCK, count))
			return false;
		for (u32 at = 0; at < count; at += SOURCE_BLOCK) {
			u32 before = *vec_last(&script->lines);

			vec_push(&script->lines,
				 before + count_newlines(text->at + at, SOURCE_BLOCK));
		}
	}
	return true;
}

/* V8 counts lines only when it needs them, so there is seldom a table to look in. */
static u32 line_at(struct v8_heap *heap, u64 script_object, s64 position)
{
	u64 source = v8_field(heap, script_object, heap->is.script_source);
	/* As vm.Script's lineOffset. */
	s64 shift = v8_integer(v8_field(heap, script_object, heap->is.script_name + sizeof(u64)));
	u32 block = position / SOURCE_BLOCK, line = 0;
	struct string_head head;
	struct script *script;
	utf16_vec text = {};

	if (position < 0 || read_head(heap, source, &head) == V8_NO_TYPE || position > head.length)
		return 0;
	script = dict_put(&heap->scripts, (const u64[]){ script_object, source, head.length },
			  3 * sizeof(u64), sizeof(*script));
	if (!script->lines.len)
		vec_push(&script->lines, 0);
	if (count_lines_to(heap, script, source, block, &text) &&
	    read_range(heap, &text, source, block * SOURCE_BLOCK, position % SOURCE_BLOCK))
		line = MAX(0,
			   1 + shift + script->lines.at[block] + count_newlines(text.at, text.len));
	vec_free(&text);
	return line;
}

/*
 * After its variables' names and descriptions, a ScopeInfo has the function's name, a number, and
 * the name that was inferred for it. Its place in the source is before the first, or was last.
 */
static const char *name_in_scope(struct v8_heap *heap, u64 scope, s64 *position)
{
	const struct v8_constants *is = &heap->is;
	s64 locals = v8_integer(v8_field(heap, scope, (1 + is->scope_nr_locals) * sizeof(u64)));
	u64 index = 1 + is->scope_locals + locals + (locals < SCOPE_LOCALS_IN_TABLE ? locals : 1);
	const char *name;
	u64 tail[4];

	if (locals < 0 || !v8_read(heap, tail, sizeof(tail), scope, index * sizeof(u64)))
		return NULL;
	if (is->scope_locals > is->scope_nr_locals + 1)
		*position = v8_integer(v8_field(heap, scope, (2 + is->scope_nr_locals) * 8ULL));
	else /* A script's or module's own code has no inferred name. */
		*position = v8_is_object(tail[2]) ? v8_integer(tail[3]) : 0;
	name = read_text(heap, tail[0], false);
	return name && !*name ? read_text(heap, tail[2], false) : name;
}

static u64 script_of(struct v8_heap *heap, u64 shared)
{
	u64 script = v8_field(heap, shared, heap->is.shared_script);

	if (type_of(heap, script) == heap->is.script_type)
		return script;
	/* Up to Node 20, a debugger puts an object of its own in between. */
	script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
	return type_of(heap, script) == heap->is.script_type ? script : 0;
}

static bool read_function(struct v8_heap *heap, u64 shared, u64 name, struct v8_function *function)
{
	u32 type = type_of(heap, name);
	s64 position = -1;
	u64 script;

	if (type_of(heap, shared) != heap->is.shared_type)
		return false;
	if (type == heap->is.scope_type)
		function->name = name_in_scope(heap, name, &position);
	else if (type < STRING_TYPES || !name)
		function->name = read_text(heap, name, false);
	script = script_of(heap, shared);
	if (function->name && script) {
		function->file =
			read_text(heap, v8_field(heap, script, heap->is.script_name), true);
		function->line = line_at(heap, script, position);
	}
	return function->name && (!script || function->file);
}

const struct v8_function *v8_function_at(struct v8_heap *heap, u64 shared)
{
	struct v8_function function = {}, *known;
	struct v8_shared fields;
	u64 id;

	if (!v8_read(heap, &fields, sizeof(fields), shared, heap->is.shared_name))
		return NULL;
	id = v8_function_id(shared, &fields);
	known = dict_get(&heap->functions, &id, sizeof(id));
	if (known || !read_function(heap, shared, fields.name, &function))
		return known;
	known = dict_put(&heap->functions, &id, sizeof(id), sizeof(*known));
	*known = function;
	return known;
}

const struct v8_function *v8_function_with_id(struct v8_heap *heap, u64 id)
{
	if (!dict_get(&heap->functions, &id, sizeof(id)))
		v8_function_at(heap, v8_function_address(id));
	return dict_get(&heap->functions, &id, sizeof(id));
}

void v8_heap_trim(struct v8_heap *heap)
{
	if (MAX(dict_len(&heap->functions), dict_len(&heap->strings)) >= FUNCTIONS_MAX)
		v8_heap_free(heap);
}

void v8_heap_free(struct v8_heap *heap)
{
	struct script *script;

	dict_for_each(script, &heap->scripts)
		vec_free(&script->lines);
	dict_free(&heap->scripts);
	dict_free(&heap->types);
	dict_free(&heap->functions);
	dict_free(&heap->strings);
	heap->source_bytes = 0;
}
