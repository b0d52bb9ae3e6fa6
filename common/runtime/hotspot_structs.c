// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads the tables in which a running JVM gives its structs' fields and sizes. */
#include "common/runtime/hotspot.h"

#define ENTRIES_MAX 4096
#define TEXT_MAX 128

struct entry {
	u64 value;
	u16 size;
};

static u64 read_word(struct task_memory *memory, u64 address)
{
	u64 word = 0;

	return task_memory_read(memory, &word, sizeof(word), address) ? word : 0;
}

/* Appends the string that the word at `pointer` points to. False if there is none. */
static bool add_text(struct buf *out, struct task_memory *memory, u64 pointer)
{
	u64 address = read_word(memory, pointer);
	size_t in_page = MIN(TEXT_MAX, STACK_PAGE_SIZE - address % STACK_PAGE_SIZE);
	char text[TEXT_MAX];

	/* The next page need not be mapped. */
	if (!task_memory_read(memory, text, in_page, address) ||
	    (!memchr(text, 0, in_page) && (!task_memory_read(memory, text, sizeof(text), address) ||
					   !memchr(text, 0, sizeof(text)))))
		return false;
	buf_puts(out, text);
	return true;
}

static u16 size_of(const char *declaration)
{
	if (streq(declaration, "u2") || streq(declaration, "uint16_t"))
		return 2;
	return streq(declaration, "address") ? 8 : 4;
}

static void add_entry(struct hotspot_structs *structs, const struct buf *name, struct entry entry)
{
	*(struct entry *)dict_put(&structs->entries, name->data, name->len, sizeof(entry)) = entry;
}

/* `values` are those of the symbols. */
static bool add_field(struct hotspot_structs *structs, struct task_memory *memory, u64 at,
		      const u64 *values)
{
	struct buf name = {}, declaration = {};
	bool is_static = (u32)read_word(memory, at + values[HOTSPOT_FIELD_IS_STATIC]);
	u64 value = at + values[is_static ? HOTSPOT_FIELD_ADDRESS : HOTSPOT_FIELD_OFFSET];
	bool is_field = add_text(&name, memory, at + values[HOTSPOT_FIELD_TYPE]);

	buf_puts(&name, "::");
	add_text(&declaration, memory, at + values[HOTSPOT_FIELD_DECLARATION]);
	if (is_field && add_text(&name, memory, at + values[HOTSPOT_FIELD_NAME]))
		add_entry(
			structs, &name,
			(struct entry){ read_word(memory, value), size_of(buf_str(&declaration)) });
	buf_free(&name);
	buf_free(&declaration);
	return is_field;
}

static bool add_type(struct hotspot_structs *structs, struct task_memory *memory, u64 at,
		     const u64 *values)
{
	struct buf name = {};
	bool is_type = add_text(&name, memory, at + values[HOTSPOT_TYPE_NAME]) && name.len;

	if (is_type)
		add_entry(structs, &name,
			  (struct entry){ read_word(memory, at + values[HOTSPOT_TYPE_SIZE]) });
	buf_free(&name);
	return is_type;
}

bool hotspot_structs_read(struct hotspot_structs *structs, struct task_memory *memory,
			  const u64 symbols[HOTSPOT_SYMBOLS])
{
	u64 values[HOTSPOT_SYMBOLS], fields = 0, types = 0;

	for (int i = 0; i < HOTSPOT_SYMBOLS; i++)
		values[i] = read_word(memory, symbols[i]);
	if (MIN(values[HOTSPOT_FIELD_STRIDE], values[HOTSPOT_TYPE_STRIDE]) < 2 * sizeof(u64))
		return false;
	while (fields < ENTRIES_MAX &&
	       add_field(structs, memory,
			 values[HOTSPOT_FIELDS] + fields * values[HOTSPOT_FIELD_STRIDE], values))
		fields++;
	while (types < ENTRIES_MAX &&
	       add_type(structs, memory,
			values[HOTSPOT_TYPES] + types * values[HOTSPOT_TYPE_STRIDE], values))
		types++;
	return fields && types;
}

static const struct entry *find(const struct hotspot_structs *structs, const char *names)
{
	for (;;) {
		size_t len = strcspn(names, "|");
		const struct entry *entry = dict_get(&structs->entries, names, len);

		if (entry || !names[len])
			return entry;
		names += len + 1;
	}
}

u64 hotspot_need(struct hotspot_structs *structs, const char *names)
{
	const struct entry *entry = find(structs, names);

	structs->lacks_one |= !entry;
	return entry ? entry->value : 0;
}

struct hotspot_field hotspot_optional(const struct hotspot_structs *structs, const char *names)
{
	const struct entry *entry = find(structs, names);

	return entry ? (struct hotspot_field){ entry->value, entry->size }
		     : (struct hotspot_field){};
}

bool hotspot_has(const struct hotspot_structs *structs, const char *names)
{
	return find(structs, names);
}
