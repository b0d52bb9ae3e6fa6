// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What can be done with a value, and the operations that do it. */
#include "common/expr/compiler.h"

#include "common/base/nearest.h"

#define FIELDS_LISTED_SIZE 600

void compiler_emit(struct compiler *compiler, u32 at, struct expr_op op)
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
	compiler_emit(compiler, at, (struct expr_op){ OP_CONSTANT, .value = constant });
	return (struct value){ &type_long, compiler->at, .is_constant = true,
			       .constant = constant };
}

void value_emit_field(struct compiler *compiler, u32 at, u32 low, u32 bits, bool is_signed)
{
	if (bits < 64)
		compiler_emit(compiler, at,
			      (struct expr_op){ OP_FIELD, .flags = is_signed * OP_SIGNED,
						.size = bits, .value = low });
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
		compiler_emit(compiler, at, (struct expr_op){ OP_ADD });
	}
	return number_like(value, type_pointer(compiler, value.type));
}

static struct value load_string(struct compiler *compiler, u32 at, struct value value)
{
	compiler_emit(compiler, at, (struct expr_op){ OP_COPY });
	for (u32 i = 0; i < 2; i++)
		compiler_emit(compiler, at + i,
			      (struct expr_op){ OP_LOAD, .flags = OP_USER, .size = sizeof(u64),
						.value = value.offset + i * sizeof(u64) });
	return (struct value){ type_pointer(compiler, &type_char), value.where, .from_user = true,
			       .has_length = true };
}

struct value value_load(struct compiler *compiler, u32 at, struct value value)
{
	const struct type *type = value.type;
	u32 bits = value.bit_size ?: 8 * type->size;

	if (type->is_string && value.in_memory)
		return load_string(compiler, at, value);
	if (value.is_literal)
		complain(compiler, value.where, "a string can only be compared, with == or !=");
	else if (type->kind == TYPE_VOID &&
		 complain(compiler, value.where, "the type of this is not known"))
		error_set_fix("cast the pointer, as in *(int *)arg1");
	else if (type->kind == TYPE_RECORD)
		complain(compiler, value.where,
			 "this is a whole struct: name a field of it, or take its address with &");
	else if (type->kind == TYPE_INT128 &&
		 complain(compiler, value.where, "this has 128 bits, and a value has 64"))
		error_set_fix("cast it to long for its lower half");
	else if (type->kind == TYPE_REAL && type->size > sizeof(double))
		complain(compiler, value.where, "a long double cannot be shown");
	if (!value.in_memory || compiler->err)
		return value;
	if (type->kind == TYPE_ARRAY)
		return number_like(value_address(compiler, at, value),
				   type_pointer(compiler, type->element));
	compiler_emit(compiler, at,
		      (struct expr_op){ OP_LOAD, .flags = value.from_user * OP_USER,
					.size = MIN((value.bit_offset + bits + 7) / 8, sizeof(u64)),
					.value = value.offset });
	if (type->is_signed || value.bit_size)
		value_emit_field(compiler, at, value.bit_offset, bits, type->is_signed);
	return number_like(value, type);
}

struct value value_cast(struct compiler *compiler, u32 at, struct value value,
			const struct type *type)
{
	if (value.type->kind == TYPE_INT128)
		value.type = &type_unsigned_long;
	value = value_load(compiler, at, value);
	if (type->kind == TYPE_INTEGER && value.type->kind != TYPE_REAL)
		value_emit_field(compiler, at, 0, 8 * type->size, type->is_signed);
	else if (type->kind != TYPE_POINTER || value.type->kind == TYPE_REAL)
		complain(compiler, value.where, "a cast goes between integers and pointers");
	return (struct value){ type, value.where, .from_user = value.from_user,
			       .has_length = value.has_length && type_is_text(type),
			       .declared = value.declared };
}

static bool is_declared(struct value value, enum type_kind kind)
{
	return value.type->kind == TYPE_UNTYPED && value.declared && value.declared->kind == kind;
}

struct value value_as_declared(struct compiler *compiler, u32 at, struct value value,
			       enum type_kind kind)
{
	return is_declared(value, kind) ? value_cast(compiler, at, value, value.declared) : value;
}

struct value value_dereference(struct compiler *compiler, u32 at, struct value value)
{
	value = value_as_declared(compiler, at, value_load(compiler, at, value), TYPE_POINTER);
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

static void list_field(void *context, const char *name, struct expr_btf_field field)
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

	expr_btf_visit_fields(compiler->point->types, id, list_field, &list);
	nearest_write(&list.nearest, &nearest);
	if (list.names.len <= FIELDS_LISTED_SIZE)
		error_set_fix("its fields are: %s", buf_str(&list.names));
	else
		error_set_fix("the nearest fields are: %s. It starts with: %.*s...",
			      buf_str(&nearest), FIELDS_LISTED_SIZE, buf_str(&list.names));
	buf_free(&list.names);
	buf_free(&nearest);
}

static void refuse_opaque(struct compiler *compiler, const struct type *type, const char *where)
{
	const char *failure = compiler->own ? compiler->own->failure : NULL;

	/* A cast's mistake is in the name that it gives. */
	if (type->missing_at && !compiler->has_signature)
		where = type->missing_at;
	if (compiler->point->kind < PROBE_USER_FUNCTION) {
		complain(compiler, where, "the kernel's BTF does not describe this struct");
	} else if (compiler->own && !failure) {
		if (complain(compiler, where,
			     "the program's DWARF has no definition of this struct, or several"))
			error_set_fix(
				"check its name, or read at an offset, as in *(int *)((char *)arg1 + 8)");
	} else if (complain(compiler, where,
			    "the layout of a program's own struct is not known%s%s",
			    failure ? ", as " : "", failure ?: "")) {
		error_set_fix(
			"read at an offset, as in *(int *)((char *)arg1 + 8); a cast, unlike a signature, means the kernel's struct of that name");
	}
}

/* The kernel's headers have a macro for each common field: sk_dport is __sk_common.skc_dport. */
static bool find_socket_field(const struct expr_btf_source *types, u32 id, const char *name,
			      struct expr_btf_field *field)
{
	char *inner = str_format("skc_%s", after_prefix(name, "sk_") ?: "");
	struct expr_btf_field common;
	bool found = expr_btf_find_field(types, id, "__sk_common", &common) &&
		     expr_btf_find_field(types, common.type, inner, field);

	if (found)
		field->bit_offset += common.bit_offset;
	free(inner);
	return found;
}

struct value value_member(struct compiler *compiler, struct value record, const char *name,
			  const char *where)
{
	const struct expr_btf_source *types = compiler->point->types;
	u32 id = record.type->id;
	struct expr_btf_field field;

	if (record.type->kind != TYPE_RECORD || !record.in_memory) {
		complain(compiler, where,
			 record.type->kind == TYPE_POINTER
				 ? "this follows a pointer, so it needs ->"
				 : "what comes before this field is no struct in memory");
	} else if (!id) {
		refuse_opaque(compiler, record.type, where);
	} else if (!expr_btf_find_field(types, id, name, &field) &&
		   !find_socket_field(types, id, name, &field)) {
		if (complain(compiler, where, "struct %s has no field '%s'",
			     expr_btf_text(types, expr_btf_bare_type(types, &id)->name_off), name))
			suggest_fields(compiler, id, name);
	} else {
		if (record.type->is_internal && record.from_user)
			compiler_note(
				compiler,
				str_format(
					"struct %s is laid out as the kernel's, and the program's own may differ",
					expr_btf_text(types,
						      expr_btf_bare_type(types, &id)->name_off)));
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
static struct value check_sign(struct compiler *compiler, u32 at, u32 code, struct value value,
			       struct value other)
{
	bool asks_sign = other.is_constant &&
			 ((s64)other.constant < 0 || (!other.constant && code >= OP_LESS));

	if (code < OP_EQUAL || value.type->kind != TYPE_UNTYPED || !asks_sign)
		return value;
	if (value.declared)
		return value_as_declared(compiler, at,
					 value_as_declared(compiler, at, value, TYPE_POINTER),
					 TYPE_INTEGER);
	if (complain(compiler, value.where,
		     "the type of this is not known, so neither is its sign"))
		error_set_fix("cast it, as in (int)retval or (long)arg1");
	return value;
}

static bool may_be_negative_int(struct value value)
{
	return value.type->kind == TYPE_UNTYPED &&
	       (!value.declared ||
		(value.declared->is_signed && value.declared->size < sizeof(u64)));
}

void value_settle_sign(struct compiler *compiler, u32 at, struct value value)
{
	if (!may_be_negative_int(value))
		return;
	if (value.declared)
		value_as_declared(compiler, at, value, TYPE_INTEGER);
	else
		compiler_emit(compiler, at, (struct expr_op){ OP_DOUBT_SIGN, .flags = OP_SIGNED });
}

/*
 * Bits and an exact number are taken as they are. So is a value that a constant is added to, as it
 * may be an address.
 */
static void settle_operand(struct compiler *compiler, u32 at, u32 code, struct value value,
			   struct value other)
{
	bool is_equality = code == OP_EQUAL || code == OP_UNEQUAL;

	if (!may_be_negative_int(value) || (code >= OP_AND && code <= OP_SHIFT_RIGHT) ||
	    (is_equality &&
	     (other.type->kind != TYPE_INTEGER || other.is_constant || !other.type->is_signed)))
		return;
	if (other.is_constant && code <= OP_SUBTRACT)
		compiler_emit(compiler, at, (struct expr_op){ OP_DOUBT_SIGN });
	else
		value_settle_sign(compiler, at, value);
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
	bool is_shift = code == OP_SHIFT_LEFT || code == OP_SHIFT_RIGHT;
	bool steps = left.type->kind == TYPE_POINTER && right.type->kind != TYPE_POINTER &&
		     (code == OP_ADD || code == OP_SUBTRACT);
	const struct type *type;
	bool is_signed;

	left = check_sign(compiler, at, code, left, right);
	right = check_sign(compiler, at + 1, code, right, left);
	is_signed = !is_wide_unsigned(left.type) && (is_shift || !is_wide_unsigned(right.type));
	type = is_signed || code >= OP_EQUAL ? &type_long : &type_unsigned_long;
	if (left.type->kind == TYPE_REAL || right.type->kind == TYPE_REAL)
		complain(compiler, left.where, "a floating-point number can only be printed");
	if ((left.has_length && !left.declared) || (right.has_length && !right.declared))
		complain(compiler, left.where,
			 "this string can only be compared with one in quotes");
	if ((code == OP_DIVIDE || code == OP_REMAINDER) && right.is_constant && !right.constant)
		complain(compiler, right.where, "this divides by zero");
	if (left.is_constant && right.is_constant && !compiler->err)
		return fold(compiler, at, code, left, right);
	settle_operand(compiler, at, code, left, right);
	settle_operand(compiler, at + 1, code, right, left);
	if (steps && left.type->element->kind == TYPE_RECORD && !left.type->element->id)
		refuse_opaque(compiler, left.type->element, left.where);
	if (steps && left.type->element->size != 1) {
		value_constant(compiler, at + 2, left.type->element->size);
		compiler_emit(compiler, at + 1, (struct expr_op){ OP_MULTIPLY });
	}
	compiler_emit(compiler, at, (struct expr_op){ code, .flags = is_signed * OP_SIGNED });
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
	compiler_emit(
		compiler, from,
		(struct expr_op){ OP_FETCH_TEXT,
				  .flags = text.from_user * OP_USER | text.has_length * OP_BOUNDED,
				  .size = MIN(bytes.len, room) + 1 });
	value_constant(compiler, at, true);
	for (size_t done = 0; done < bytes.len; done += sizeof(u64)) {
		struct expr_op op = { OP_MATCH, .size = MIN(bytes.len - done, sizeof(u64)),
				      .offset = done };

		memcpy(&op.value, bytes.data + done, op.size);
		compiler_emit(compiler, at, op);
	}
	buf_free(&bytes);
	return (struct value){ &type_long, text.where };
}
