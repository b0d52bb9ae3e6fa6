/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What HotSpot's files share. */
#pragma once

#include "common/base/cursor.h"
#include "common/runtime/unwind.h"

/* About what an entry of a dict takes. */
#define HOTSPOT_ENTRY_BYTES 128

struct hotspot_method;

/* The symbols by which libjvm.so describes its structs to debuggers. */
enum hotspot_symbol {
	HOTSPOT_FIELDS,
	HOTSPOT_FIELD_STRIDE,
	HOTSPOT_FIELD_TYPE,
	HOTSPOT_FIELD_NAME,
	HOTSPOT_FIELD_DECLARATION,
	HOTSPOT_FIELD_IS_STATIC,
	HOTSPOT_FIELD_OFFSET,
	HOTSPOT_FIELD_ADDRESS,
	HOTSPOT_TYPES,
	HOTSPOT_TYPE_STRIDE,
	HOTSPOT_TYPE_NAME,
	HOTSPOT_TYPE_SIZE,
	HOTSPOT_SYMBOLS
};

/* Those descriptions, from one process. */
struct hotspot_structs {
	struct dict entries;
	bool lacks_one; /* that was needed */
};

/* A field that is an int or a u2, or in some versions a pointer where others have an offset. */
struct hotspot_field {
	u16 offset;
	u16 size; /* 0 if this version has no such field */
};

/* What naming needs, beyond a struct hotspot_layout. */
struct hotspot {
	struct vm *vm;
	const struct hotspot_layout *layout;
	struct vm_unwind step; /* for the step's own readers */
	u32 major;
	bool polls_in_loops; /* a counted loop has a safepoint, or the loop around it has */
	u16 const_size, pool_size, pc_size;
	/* Offsets of fields. */
	u16 const_flags, const_code_size, pool_length, symbol_length, symbol_body;
	u16 nmethod_method, pc_offset, pc_scope;
	struct hotspot_field pool_source, class_source;
	struct hotspot_field code, data, immutable_data, mutable_data, relocation_size;
	struct hotspot_field pcs, pcs_end, scopes, metadata;
	struct dict methods;  /* by address and fingerprint */
	struct dict nmethods; /* by address and compile id */
	u64 bytes;	      /* that those two hold */
};

/* `symbols` are addresses in the process. */
bool hotspot_structs_read(struct hotspot_structs *structs, struct task_memory *memory,
			  const u64 symbols[HOTSPOT_SYMBOLS]);
/*
 * Each takes names such as "Type::_field", with | between those that versions give one thing.
 * A field's offset, a static one's address, or a type's size. Sets `lacks_one` if there is none.
 */
u64 hotspot_need(struct hotspot_structs *structs, const char *names);
struct hotspot_field hotspot_optional(const struct hotspot_structs *structs, const char *names);
bool hotspot_has(const struct hotspot_structs *structs, const char *names);

/* 0 if it cannot be read. */
u64 hotspot_uint(struct hotspot *hotspot, u32 size, u64 address);
u32 hotspot_unpack(const struct hotspot *hotspot, struct cursor *cursor);
/* Each gives NULL if that is not there, or else what lasts until hotspot_forget_methods(). */
const struct hotspot_method *hotspot_method_at(struct hotspot *hotspot, u64 address);
const struct hotspot_method *hotspot_method_with(struct hotspot *hotspot, u64 address,
						 u64 fingerprint);
/* False if the method is NULL. */
bool hotspot_add_method(struct vm_frames *frames, const struct hotspot_method *method, u32 bci);
void hotspot_forget_methods(struct hotspot *hotspot);

/* The callbacks of struct runtime. */
bool hotspot_name(struct vm *vm, struct vm_frames *frames);
void hotspot_detach(struct vm *vm);
