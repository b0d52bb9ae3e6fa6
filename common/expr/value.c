// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What can be done with a value, and the operations that do it. */
#include "common/expr/compiler.h"

#include "common/base/nearest.h"

#define FIELDS_LISTED_SIZE 600

void emit(struct compiler *compiler, u32 at, struct expr_op op)
{
	op.at = at;
	/* An operation may read the next register, and OP_END must fit. */
	if (at + 1 >= EXPR_REGISTERS)
		complain(compiler, compiler->at, "this needs more than %d values at once",
			 EXPR_REGISTERS - 1);
	else if (compiler->program->ops.len + 1 >= EXPR_OPS_MAX)
		complain(compiler, compiler->at, "this needs more than %d operations",
			 EXPR_OPS_MAX - 1);
	else
		vec_push(&compiler->program->ops, op);
}

struct value value_constant(struct compiler *compiler, u32 at, u64 constant)
{
	emit(compiler, at, (struct expr_op){ OP_CONSTANT, .value = constant });
	return (struct value){ &type_long, compiler->at, .is_constant = true,
			       .constant = constant };
}

static void emit_field(struct compiler *compiler, u32 at, u32 low, u32 bits, bool is_signed)
{
	if (bits < 64)
		emit(compiler, at,
		     (struct expr_op){ OP_FIELD, .flags = is_signed * OP_SIGNED, .size = bits,
				       .value = low });
}

static struct value number_like(struct value value, const struct type *type)
{
	return (struct value){ type, value.where, .from_user = value.from_user };
}

struct value value_address(struct compiler *compiler, u32 at, struct value value)
{
	if (!value.in_memory || value.bit_size)
		complain(compiler, value.where, "this has no address");
	if (value.offset) {
		value_constant(compiler, at + 1, value.offset);
		emit(compiler, at, (struct expr_op){ OP_ADD });
	}
	return number_like(value, type_pointer(compiler, value.type));
}

struct value value_load(struct compiler *compiler, u32 at, struct value value)
{
	const struct type *type = value.type;
	u32 bits = value.bit_size ?: 8 * type->size;

	if (value.is_literal)
		complain(compiler, value.where, "a string can only be compared, with == or !=");
	else if (type->kind == TYPE_VOID &&
		 complain(compiler, value.where, "the type of this is not known"))
		error_set_fix("cast the pointer, as in *(int *)arg1");
	else if (type->kind == TYPE_RECORD)
		complain(compiler, value.where,
			 "this is a whole struct: name a field of it, or take its address with &");
	if (!value.in_memory || compiler->err)
		return value;
	if (type->kind == TYPE_ARRAY)
		return number_like(value_address(compiler, at, value),
				   type_pointer(compiler, type->element));
	emit(compiler, at,
	     (struct expr_op){ OP_LOAD, .flags = value.from_user * OP_USER,
			       .size = MIN((value.bit_offset + bits + 7) / 8, sizeof(u64)),
			       .value = value.offset });
	if (type->is_signed || value.bit_size)
		emit_field(compiler, at, value.bit_offset, bits, type->is_signed);
	return number_like(value, type);
}

struct value value_cast(struct compiler *compiler, u32 at, struct value value,
			const struct type *type)
{
	value = value_load(compiler, at, value);
	if (type->kind == TYPE_INTEGER && value.type->kind != TYPE_REAL)
		emit_field(compiler, at, 0, 8 * type->size, type->is_signed);
	else if (type->kind != TYPE_POINTER || value.type->kind == TYPE_REAL)
		complain(compiler, value.where, "a cast goes between whole numbers and pointers");
	return number_like(value, type);
}

struct value value_dereference(struct compiler *compiler, u32 at, struct value value)
{
	value = value_load(compiler, at, value);
	if (value.type->kind == TYPE_UNTYPED &&
	    complain(compiler, value.where, "the type of this is not known"))
		error_set_fix("cast it, as in ((struct timespec64 *)arg1)->tv_sec or *(int *)arg1");
	else if (value.type->kind != TYPE_POINTER)
		complain(compiler, value.where, "this is not a pointer");
	value = number_like(value, value.type->element ?: &type_void);
	value.in_memory = true;
	return value;
}

struct field_list {
	struct nearest nearest;
	struct buf names;
};

static void list_field(void *context, const char *name, struct btf_field field)
{
	struct field_list *list = context;

	nearest_offer(&list->nearest, name);
	buf_join(&list->names, ", ", name);
}

/* The nearest come first, as the line may not hold them all. */
static void suggest_fields(const struct compiler *compiler, u32 id, const char *name)
{
	struct field_list list = { .nearest.wanted = name };
	struct buf nearest = {};

	btf_visit_fields(compiler->place->types, id, list_field, &list);
	nearest_write(&list.nearest, &nearest);
	if (list.names.len <= FIELDS_LISTED_SIZE)
		error_set_fix("its fields are: %s", buf_str(&list.names));
	else
		error_set_fix("the nearest fields are: %s. It starts with: %.*s...",
			      buf_str(&nearest), FIELDS_LISTED_SIZE, buf_str(&list.names));
	buf_free(&list.names);
	buf_free(&nearest);
}

struct value value_member(struct compiler *compiler, struct value record, const char *name,
			  const char *where)
{
	const struct btf_source *types = compiler->place->types;
	u32 id = record.type->id;
	struct btf_field field;

	if (record.type->kind != TYPE_RECORD || !record.in_memory) {
		complain(compiler, where,
			 record.type->kind == TYPE_POINTER
				 ? "this follows a pointer, so it needs ->"
				 : "what comes before this field is no struct in memory");
	} else if (!id) {
		complain(compiler, where, "the kernel's BTF does not describe this struct");
	} else if (!btf_find_field(types, id, name, &field)) {
		if (complain(compiler, where, "struct %s has no field '%s'",
			     btf_text(types, btf_bare_type(types, &id)->name_off), name))
			suggest_fields(compiler, id, name);
	} else {
		record.type = type_from_btf(compiler, field.type);
		record.offset += field.bit_offset / 8;
		record.bit_offset = field.bit_offset % 8;
		record.bit_size = field.bit_size;
	}
	return record;
}

static bool is_wide_unsigned(const struct type *type)
{
	return !type->is_signed && type->size == sizeof(u64);
}

/* A function that gives an int leaves the upper half of the register as it likes. */
static void check_sign(struct compiler *compiler, u32 code, struct value value, struct value other)
{
	bool asks_sign = other.is_constant &&
			 ((s64)other.constant < 0 || (!other.constant && code >= OP_LESS));

	if (code >= OP_EQUAL && value.type->kind == TYPE_UNTYPED && asks_sign &&
	    complain(compiler, value.where,
		     "the type of this is not known, so neither is its sign"))
		error_set_fix("cast it, as in (int)retval or (long)arg1");
}

/* A constant is the last operation, so two of them can become one. */
static struct value fold(struct compiler *compiler, u32 at, u32 code, struct value left,
			 struct value right)
{
	struct value result;

	compiler->program->ops.len -= 2;
	result = value_constant(compiler, at,
				expr_compute(code, left.constant, right.constant, true));
	result.where = left.where;
	return result;
}

struct value value_combine(struct compiler *compiler, u32 at, u32 code, struct value left,
			   struct value right)
{
	bool is_signed = !is_wide_unsigned(left.type) && !is_wide_unsigned(right.type);
	bool steps = left.type->kind == TYPE_POINTER && right.type->kind != TYPE_POINTER &&
		     (code == OP_ADD || code == OP_SUBTRACT);
	const struct type *type = is_signed || code >= OP_EQUAL ? &type_long : &type_unsigned_long;

	if (left.type->kind == TYPE_REAL || right.type->kind == TYPE_REAL)
		complain(compiler, left.where, "a floating-point number can only be printed");
	if ((code == OP_DIVIDE || code == OP_REMAINDER) && right.is_constant && !right.constant)
		complain(compiler, right.where, "this divides by zero");
	check_sign(compiler, code, left, right);
	check_sign(compiler, code, right, left);
	if (left.is_constant && right.is_constant && !compiler->err)
		return fold(compiler, at, code, left, right);
	if (steps && left.type->element->size != 1) {
		value_constant(compiler, at + 2, left.type->element->size);
		emit(compiler, at + 1, (struct expr_op){ OP_MULTIPLY });
	}
	emit(compiler, at, (struct expr_op){ code, .flags = is_signed * OP_SIGNED });
	left.from_user |= right.from_user && !steps;
	return number_like(left, steps ? left.type : type);
}

struct value value_match(struct compiler *compiler, u32 at, u32 from, struct value text,
			 struct value literal, bool whole)
{
	u32 room = text.type->kind == TYPE_ARRAY && text.type->size ? text.type->size
								    : EXPR_STRING_MAX;
	const char *resume = compiler->at;
	struct buf bytes = {};

	text = value_load(compiler, from, text);
	if (text.type->kind != TYPE_POINTER && text.type->kind != TYPE_UNTYPED)
		complain(compiler, text.where, "this is not a string");
	if (!literal.is_literal)
		complain(compiler, literal.where, "a string in quotes belongs here");
	compiler->at = literal.where;
	scan_string(compiler, &bytes);
	compiler->at = resume;
	if (bytes.len > EXPR_LITERAL_MAX)
		complain(compiler, literal.where,
			 "a string to compare may be at most %d bytes long", EXPR_LITERAL_MAX);
	if (whole)
		buf_putc(&bytes, 0);
	emit(compiler, from,
	     (struct expr_op){ OP_FETCH_TEXT, .flags = text.from_user * OP_USER,
			       .size = MIN(bytes.len, room) + 1 });
	value_constant(compiler, at, true);
	for (size_t done = 0; done < bytes.len; done += sizeof(u64)) {
		struct expr_op op = { OP_MATCH, .size = MIN(bytes.len - done, sizeof(u64)),
				      .place = done };

		memcpy(&op.value, bytes.data + done, op.size);
		emit(compiler, at, op);
	}
	buf_free(&bytes);
	return (struct value){ &type_long, text.where };
}
