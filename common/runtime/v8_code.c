// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * From an address in optimized code to the functions that were inlined there. The code's header is
 * found by going back from the address. Its table of source positions gives a number for each
 * inlining, and its deoptimization data says which function that was, and where it was called.
 */
#include "common/runtime/v8_heap.h"

#include "common/base/cursor.h"

#define CODE_SIZE_MAX (256 << 10)
#define CODE_ALIGNMENT 32
#define SCAN_BLOCK 4096
#define POSITIONS_SIZE_MAX (1 << 20)
#define HEADER_CODE 8
#define WRAPPER_SHARED 8
#define WEAK_BIT 2
/* From this version, an entry's first number has two flags, and no sign. */
#define MAJOR_WITH_TWO_FLAGS 14

struct inlining {
	u64 call;    /* a position */
	s32 literal; /* the function's index, or -1 for the outermost */
	u32 padding;
};

static u64 find_header(struct v8_heap *heap, u64 address)
{
	u64 at = (address & -(u64)CODE_ALIGNMENT) - heap->is.header_size, held = 1;
	u64 words[SCAN_BLOCK / sizeof(u64)] = {};

	for (; address - at < CODE_SIZE_MAX; at -= CODE_ALIGNMENT) {
		u64 block = at & -(u64)SCAN_BLOCK, map;

		if (block != held && !heap->read(heap->context, words, sizeof(words), block))
			break;
		held = block;
		map = words[(at - block) / sizeof(u64)];
		if (v8_is_object(map) && v8_type_by_map(heap, map) == heap->is.header_type)
			return at + V8_TAG;
	}
	return 0;
}

static bool find_code(struct v8_heap *heap, u64 address, struct v8_code *code)
{
	const struct v8_constants *is = &heap->is;
	u64 header = find_header(heap, address), object = header, fields[10] = {};
	u64 deopt[V8_ARRAY_DATA / sizeof(u64) + V8_DEOPT_INDEXES];

	if (is->header_type != is->code_type)
		object = v8_field(heap, header, HEADER_CODE);
	if (MAX(is->code_size, is->code_deopt + sizeof(u64)) + sizeof(u64) > sizeof(fields) ||
	    !v8_read(heap, fields, sizeof(fields), object, 0) ||
	    v8_type_by_map(heap, fields[0]) != is->code_type ||
	    !v8_read(heap, deopt, sizeof(deopt), fields[is->code_deopt / sizeof(u64)], 0))
		return false;
	code->header = header;
	code->start = header - V8_TAG + is->header_size;
	memcpy(&code->size, (const char *)fields + is->code_size, sizeof(code->size));
	code->positions = fields[is->code_deopt / sizeof(u64) + 1];
	memcpy(code->deopt, deopt + V8_ARRAY_DATA / sizeof(u64), sizeof(code->deopt));
	/* Baseline code has its bytecode in the place of that array. */
	return address - code->start < code->size &&
	       v8_type_by_map(heap, deopt[0]) != is->bytecode_type &&
	       v8_integer(deopt[V8_ARRAY_LENGTH / sizeof(u64)]) > is->deopt_inlinings;
}

/* Reads an item of an array whose length is in units of `unit` bytes. */
static bool read_item(const struct v8_heap *heap, void *to, size_t size, u64 array, u64 index,
		      size_t unit)
{
	s64 length = v8_integer(v8_field(heap, array, V8_ARRAY_LENGTH));

	return length > 0 && index < length * unit / size &&
	       v8_read(heap, to, size, array, V8_ARRAY_DATA + index * size);
}

static u64 unzigzag(u64 value)
{
	return value >> 1 ^ -(value & 1);
}

/*
 * The table has pairs of differences, in the code's offset and in the position. False if it is
 * empty, or is not in the form that we know.
 */
static bool position_at(const struct v8_heap *heap, const struct v8_code *code, u64 offset,
			u64 *found)
{
	s64 size = v8_integer(v8_field(heap, code->positions, V8_ARRAY_LENGTH));
	u64 at = -1ULL, position = 0;
	struct buf bytes = {};
	struct cursor cursor;

	if (size <= 0 || size > POSITIONS_SIZE_MAX)
		return false;
	cursor = cursor_over(buf_reserve(&bytes, size), size, 0);
	if (!v8_read(heap, bytes.data, size, code->positions, V8_ARRAY_DATA))
		cursor_fail(&cursor);
	*found = 0;
	while (cursor_left(&cursor)) {
		at += cursor_uleb(&cursor) >> (heap->is.major >= MAJOR_WITH_TWO_FLAGS ? 2 : 1);
		position += unzigzag(cursor_uleb(&cursor));
		if (at + 1 > code->size + 1ULL)
			cursor_fail(&cursor);
		if (at + 1 <= offset + 1)
			*found = position;
	}
	buf_free(&bytes);
	return !cursor.failed;
}

/* One more than its index, so 0 for the function that has the code. */
static u32 inlining_of(u64 position)
{
	return position >> 31 & 0xffff;
}

/* A newer version wraps it. */
static const struct v8_function *function_in(struct v8_heap *heap, u64 word)
{
	word &= ~(u64)WEAK_BIT;
	if (v8_type_by_map(heap, v8_field(heap, word, 0)) != heap->is.shared_type)
		word = v8_field(heap, word, WRAPPER_SHARED);
	return v8_function_at(heap, word);
}

static bool add_inlined(struct v8_heap *heap, const struct v8_code *code, u32 number,
			struct v8_site *site)
{
	const struct v8_function *inner[V8_INLINES_MAX];
	struct inlining inlining;
	u32 count = 0;
	u64 word;

	for (; number; number = inlining_of(inlining.call)) {
		if (count == V8_INLINES_MAX ||
		    !read_item(heap, &inlining, sizeof(inlining),
			       code->deopt[heap->is.deopt_inlinings], number - 1, 1))
			return false;
		if (inlining.literal == -1)
			inner[count] = site->functions[0];
		else if (read_item(heap, &word, sizeof(word), code->deopt[heap->is.deopt_literals],
				   (u32)inlining.literal, sizeof(word)))
			inner[count] = function_in(heap, word);
		else
			return false;
		if (!inner[count++])
			return false;
	}
	while (count)
		site->functions[site->len++] = inner[--count];
	return true;
}

bool v8_site_at(struct v8_heap *heap, u64 address, struct v8_site *site)
{
	const struct v8_constants *is = &heap->is;
	struct v8_code code;
	u32 number = 0;
	u64 position;

	*site = (struct v8_site){};
	if (MAX(MAX(is->deopt_shared, is->deopt_inlinings),
		MAX(is->deopt_literals, is->deopt_nr_inlined)) >= V8_DEOPT_INDEXES ||
	    !find_code(heap, address, &code))
		return false;
	site->functions[0] = function_in(heap, code.deopt[is->deopt_shared]);
	if (!site->functions[0])
		return false;
	site->len = 1;
	/* The count leaves out a function that was inlined into itself. */
	if (v8_integer(code.deopt[is->deopt_nr_inlined]) <= 0 &&
	    v8_integer(v8_field(heap, code.deopt[is->deopt_inlinings], V8_ARRAY_LENGTH)) <= 0)
		return true;
	if (position_at(heap, &code, address - code.start, &position))
		number = inlining_of(position);
	else
		site->lacks_positions =
			!v8_inlining_by_exits(heap, &code, address - code.start, &number);
	site->lacks_positions |= !add_inlined(heap, &code, number, site);
	return true;
}
