// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* From one of HotSpot's Methods to its name, source file and lines. */
#include "common/runtime/hotspot.h"

static bool read_memory(void *vm, void *to, u32 size, u64 address)
{
	return vm_read(vm, to, size, address);
}

#include "bpf/abi/hotspot_step.h"

#define SYMBOL_SIZE_MAX 2048
#define LINE_TABLE_SIZE_MAX (16 << 10)
#define HAS_LINE_TABLE 1

struct line {
	u32 bci, line;
};

struct hotspot_method {
	char *name, *file; /* the file may be NULL */
	u32 code_size;
	VEC(struct line) lines;
};

u64 hotspot_uint(struct hotspot *hotspot, u32 size, u64 address)
{
	return hotspot_read(&hotspot->step, hotspot->vm, size, address);
}

/* UNSIGNED5, the encoding of pack200. From 20, it leaves out the byte 0. */
u32 hotspot_unpack(const struct hotspot *hotspot, struct cursor *cursor)
{
	u32 excluded = hotspot->major >= 20, value = 0;

	for (u32 shift = 0; shift <= 24; shift += 6) {
		u32 byte = cursor_uint(cursor, 1);

		value += (byte - excluded) << shift;
		if (byte < 192)
			break;
	}
	return value;
}

static u32 unpack_signed(const struct hotspot *hotspot, struct cursor *cursor)
{
	u32 value = hotspot_unpack(hotspot, cursor);

	return value >> 1 ^ -(value & 1);
}

/* Appends a Symbol's text, which never has a NUL. */
static bool add_symbol(struct hotspot *hotspot, struct buf *out, u64 symbol)
{
	size_t size = hotspot_uint(hotspot, 2, symbol + hotspot->symbol_length);
	char *text;

	size = MIN(size, SYMBOL_SIZE_MAX);
	text = buf_reserve(out, size);
	if (!size || !vm_read(hotspot->vm, text, size, symbol + hotspot->symbol_body) ||
	    memchr(text, 0, size))
		return false;
	out->len += size;
	return true;
}

static bool add_constant(struct hotspot *hotspot, struct buf *out, u64 pool, u64 index)
{
	return index && index < hotspot_uint(hotspot, 4, pool + hotspot->pool_length) &&
	       add_symbol(hotspot, out,
			  hotspot_uint(hotspot, 8, pool + hotspot->pool_size + 8 * index) & ~1ULL);
}

/* They follow the bytecodes. A byte has two small differences, or says that large ones follow. */
static void read_lines(struct hotspot *hotspot, struct hotspot_method *method, u64 const_method)
{
	u64 table = const_method + hotspot->const_size + method->code_size;
	size_t size = MIN(32 + 4ULL * method->code_size, LINE_TABLE_SIZE_MAX);
	u8 bytes[LINE_TABLE_SIZE_MAX];
	struct cursor cursor;
	struct line line = {};

	if (!(hotspot_uint(hotspot, 2, const_method + hotspot->const_flags) & HAS_LINE_TABLE) ||
	    !vm_read(hotspot->vm, bytes, size, table))
		return;
	cursor = cursor_over(bytes, size, 0);
	for (u32 byte; (byte = cursor_uint(&cursor, 1));) {
		line.bci += byte == 0xff ? unpack_signed(hotspot, &cursor) : byte >> 3;
		line.line += byte == 0xff ? unpack_signed(hotspot, &cursor) : byte & 7;
		vec_push(&method->lines, line);
	}
	if (cursor.failed)
		vec_free(&method->lines);
	hotspot->bytes += method->lines.cap * sizeof(line);
}

/* Its source file goes in its package's directory, as in a source tree. */
static char *read_source(struct hotspot *hotspot, const char *class_name, u64 pool, u64 class)
{
	u64 field = hotspot->pool_source.size ? pool + hotspot->pool_source.offset
					      : class + hotspot->class_source.offset;
	struct buf path = {};

	buf_add(&path, class_name, base_name(class_name) - class_name);
	if ((hotspot->pool_source.size || hotspot->class_source.size) &&
	    add_constant(hotspot, &path, pool, hotspot_uint(hotspot, 2, field)))
		return buf_str(&path);
	buf_free(&path);
	return NULL;
}

static void read_method(struct hotspot *hotspot, struct hotspot_method *method, u64 const_method)
{
	const struct hotspot_layout *layout = hotspot->layout;
	u64 pool = hotspot_uint(hotspot, 8, const_method + layout->const_pool);
	u64 class = hotspot_uint(hotspot, 8, pool + layout->pool_holder);
	struct buf name = {};

	if (!add_symbol(hotspot, &name, hotspot_uint(hotspot, 8, class + layout->class_name))) {
		buf_free(&name);
		return;
	}
	method->file = read_source(hotspot, buf_str(&name), pool, class);
	for (char *slash = name.data; (slash = strchr(slash, '/'));)
		*slash = '.';
	buf_putc(&name, '.');
	if (add_constant(hotspot, &name, pool,
			 hotspot_uint(hotspot, 2, const_method + layout->const_name)))
		method->name = str_dup(buf_str(&name));
	hotspot->bytes += 2 * name.len;
	buf_free(&name);
	method->code_size = hotspot_uint(hotspot, 2, const_method + hotspot->const_code_size);
	read_lines(hotspot, method, const_method);
}

void hotspot_forget_methods(struct hotspot *hotspot)
{
	struct hotspot_method *method;

	dict_for_each(method, &hotspot->methods) {
		free(method->name);
		free(method->file);
		vec_free(&method->lines);
	}
	dict_free(&hotspot->methods);
}

const struct hotspot_method *hotspot_method_at(struct hotspot *hotspot, u64 address)
{
	u64 const_method = hotspot_uint(hotspot, 8, address + hotspot->layout->method_const);
	const u64 key[] = { address,
			    hotspot_fingerprint(&hotspot->step, hotspot->vm, const_method) };
	struct dict *methods = &hotspot->methods;
	struct hotspot_method *method;

	if (!const_method)
		return NULL;
	method = dict_get(methods, key, sizeof(key));
	if (!method) {
		method = dict_put(methods, key, sizeof(key), sizeof(*method));
		hotspot->bytes += HOTSPOT_ENTRY_BYTES;
		read_method(hotspot, method, const_method);
	}
	return method->name ? method : NULL;
}

/* The table is in no order. */
static u32 line_at(const struct hotspot_method *method, u32 bci)
{
	struct line best = {};

	if (bci >= method->code_size)
		return 0;
	vec_for_each(line, &method->lines)
		if (line->bci <= bci && line->bci >= best.bci)
			best = *line;
	return best.line;
}

bool hotspot_add_method(struct vm_frames *frames, const struct hotspot_method *method, u32 bci)
{
	return method && vm_add_frame(frames, method->name, method->file, line_at(method, bci));
}

/* What was read before serves a process that has gone, too. */
const struct hotspot_method *hotspot_method_with(struct hotspot *hotspot, u64 address,
						 u64 fingerprint)
{
	const u64 key[] = { address, fingerprint };
	const struct hotspot_method *method;

	if (!dict_get(&hotspot->methods, key, sizeof(key)))
		hotspot_method_at(hotspot, address);
	method = dict_get(&hotspot->methods, key, sizeof(key));
	return method && method->name ? method : NULL;
}
