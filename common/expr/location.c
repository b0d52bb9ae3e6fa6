// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads a variable from the pieces in which DWARF, or Go's convention for results, has it. */
#include "common/expr/compiler.h"

#define GO_NESTING_MAX 4
#define GO_FIELDS_MAX 256

static const struct obstacle absences[PIECE_KINDS] = {
	[PIECE_OPTIMISED_OUT] = { "is optimised out here",
				  "probe its caller or another line, or build with less optimisation" },
	[PIECE_IN_PROLOGUE] = { "has no known place until the function's prologue has run",
				"probe a line of its body, as FILE:LINE" },
	[PIECE_COMPUTED] = { "is optimised out here, and only a debugger could compute it",
			     "probe another line, or build with less optimisation" },
	[PIECE_THREAD_LOCAL] = { "is thread-local, and those are not read",
				 "probe a function that gets it as an argument" },
	[PIECE_AMBIGUOUS] = { "is the name of several variables",
			      "probe a function of the source file that has the one you mean, or add its namespace" },
	[PIECE_DECLARED] = { "has no address in this file",
			     "if a library defines it, probe a function of that one" },
};

static const struct obstacle no_frame = { "is in a frame that no unwind table describes here",
					  "probe another line" };

/* An offset in struct pt_regs, in words; or -1. */
static int register_word(const struct expr_point *point, u32 number)
{
	static const u8 x86[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 };

	if (point->is_arm64)
		return number <= 32 ? (int)number : -1;
	return number < ARRAY_SIZE(x86) ? x86[number] : -1;
}

static u32 stack_pointer(const struct expr_point *point)
{
	return point->is_arm64 ? 31 : 7;
}

/* Another attach point of the probe may have it, so this is not always a mistake. */
static void lack(struct compiler *compiler, u32 at, const struct located *variable,
		 const struct obstacle *obstacle)
{
	struct expr_program *program = compiler->program;

	if (!program->lack)
		program->lack = str_format("'%s' %s", variable->name, obstacle->cause);
	compiler->item_lacks = true;
	if (compiler->request->tolerates_lack)
		compiler_emit(compiler, at, (struct expr_op){ OP_FAIL });
	else if (complain(compiler, variable->where, "'%s' %s", variable->name, obstacle->cause))
		error_set_fix("%s", obstacle->fix);
}

static void fetch(struct compiler *compiler, u32 at, const struct located *variable,
		  struct argument_source source)
{
	if (variable->is_result)
		compiler_emit(compiler, at, (struct expr_op){ OP_ARGUMENT, .source = source });
	else
		argument_fetch(compiler, at, source, variable->where);
}

/* Turns a base that is no register into one. The file is as far from the probe as it is on disk. */
static struct piece settle(const struct compiler *compiler, struct piece piece)
{
	const struct expr_point *point = compiler->point;

	if (piece.base == BASE_FILE) {
		piece.base = point->is_arm64 ? 32 : 16;
		piece.value -= point->probe_address;
	} else if (piece.base == BASE_CFA && !point->is_inner) {
		piece.base = stack_pointer(point);
		piece.value += point->is_arm64 ? 0 : sizeof(u64);
	} else if (piece.base == BASE_CFA && point->has_cfa) {
		piece.base = point->cfa_register;
		piece.value += point->cfa_offset;
	}
	return piece;
}

/* Leaves the piece's value or its address in the register. */
static void fetch_sum(struct compiler *compiler, u32 at, const struct located *variable,
		      struct piece piece)
{
	int word = register_word(compiler->point, piece.base);

	if (piece.kind > PIECE_INDIRECT) {
		lack(compiler, at, variable,
		     &absences[piece.kind < PIECE_KINDS ? piece.kind : PIECE_COMPUTED]);
	} else if (piece.base == BASE_ZERO) {
		value_constant(compiler, at, piece.value);
	} else if (word < 0) {
		lack(compiler, at, variable,
		     piece.base == BASE_CFA ? &no_frame : &in_real_register);
	} else {
		fetch(compiler, at, variable,
		      (struct argument_source){ word * sizeof(u64), IN_REGISTERS });
		if (piece.value) {
			value_constant(compiler, at + 1, piece.value);
			compiler_emit(compiler, at, (struct expr_op){ OP_ADD });
		}
	}
	if (piece.kind == PIECE_INDIRECT)
		compiler_emit(compiler, at,
			      (struct expr_op){ OP_LOAD, .flags = OP_USER, .size = sizeof(u64) });
}

static struct piece piece_with(const struct located *variable, struct value value)
{
	u64 size = value.bit_size ? (value.bit_offset + value.bit_size + 7) / 8 : value.type->size;
	struct piece none = { .kind = PIECE_OPTIMISED_OUT, .offset = value.offset };

	for (u32 i = 0; i < variable->count; i++) {
		const struct piece *piece = &variable->pieces[i];

		if (!piece->size || (value.offset >= piece->offset &&
				     value.offset + size <= piece->offset + piece->size))
			return *piece;
		if (value.offset >= piece->offset && value.offset < piece->offset + piece->size)
			none.kind = PIECE_COMPUTED;
	}
	return none;
}

static struct value read_part(struct compiler *compiler, u32 at, const struct located *variable,
			      struct value value)
{
	struct piece piece = settle(compiler, piece_with(variable, value));
	bool is_aggregate = value.type->kind == TYPE_RECORD || value.type->kind == TYPE_ARRAY;

	value.offset -= piece.offset;
	/* By its return, a function may have written over an argument on the stack. */
	if (compiler->point->on_return && piece.kind == PIECE_MEMORY && !is_aggregate &&
	    piece.base == stack_pointer(compiler->point) &&
	    piece.value + value.offset <= STACK_OFFSET_MAX) {
		fetch(compiler, at, variable,
		      (struct argument_source){ piece.value + value.offset, IN_STACK });
		value.offset = 0;
		return argument_in_word(compiler, at, value);
	}
	if (piece.kind == PIECE_COMPUTED && value.type->kind == TYPE_RECORD)
		complain(compiler, value.where, "this is a whole struct: name a field of it");
	fetch_sum(compiler, at, variable, piece);
	return piece.kind == PIECE_VALUE ? argument_in_word(compiler, at, value) : value;
}

struct value location_value(struct compiler *compiler, u32 at, const struct located *variable)
{
	struct value value = argument_members(
		compiler, (struct value){ variable->type, variable->where, .from_user = true });
	struct value length = value;

	if (!value.type->is_string)
		return read_part(compiler, at, variable, value);
	value.type = type_pointer(compiler, &type_char);
	length.type = &type_long;
	length.offset += sizeof(u64);
	value = value_load(compiler, at, read_part(compiler, at, variable, value));
	value_load(compiler, at + 1, read_part(compiler, at + 1, variable, length));
	value.has_length = true;
	return value;
}

struct go_assignment {
	struct compiler *compiler;
	struct located *variable;
	u32 registers, depth, fields;
	u64 offset;
	bool on_stack, only_offsets;
};

static void assign_go_field(void *context, const char *name, struct expr_btf_field field);

/* Each number or pointer in it takes a register. */
static void assign_go(struct go_assignment *taken, const struct type *type)
{
	static const u8 x86[] = { 0, 3, 2, 5, 4, 8, 9, 10, 11 };
	bool is_arm64 = taken->compiler->point->is_arm64;
	struct piece piece = { taken->offset, type->size, PIECE_VALUE, BASE_ZERO - 1 };

	taken->on_stack |= taken->depth > GO_NESTING_MAX || ++taken->fields > GO_FIELDS_MAX ||
			   type->kind == TYPE_ARRAY || type->kind == TYPE_VOID;
	if (taken->on_stack)
		return;
	if (type->kind == TYPE_RECORD) {
		expr_btf_visit_fields(taken->compiler->point->types, type->id, assign_go_field,
				      taken);
		return;
	}
	taken->on_stack =
		taken->variable->count == PIECES_MAX ||
		(type->kind != TYPE_REAL && taken->registers == (is_arm64 ? 16 : ARRAY_SIZE(x86)));
	if (taken->on_stack)
		return;
	if (type->kind != TYPE_REAL && !taken->only_offsets)
		piece.base = is_arm64 ? taken->registers++ : x86[taken->registers++];
	taken->variable->pieces[taken->variable->count++] = piece;
}

static void assign_go_field(void *context, const char *name, struct expr_btf_field field)
{
	struct go_assignment *taken = context;

	taken->depth++;
	taken->offset += field.bit_offset / 8;
	if (!taken->on_stack)
		assign_go(taken, type_from_btf(taken->compiler, field.type));
	taken->offset -= field.bit_offset / 8;
	taken->depth--;
}

void location_add_go_padding(struct compiler *compiler, struct located *variable)
{
	struct located fields = {};
	struct go_assignment taken = { compiler, &fields, .only_offsets = true };
	bool fits;

	assign_go(&taken, variable->type);
	fits = !taken.on_stack && fields.count == variable->count;
	for (u32 i = 0; fits && i < fields.count; i++) {
		fits = variable->pieces[i].size == fields.pieces[i].size;
		variable->pieces[i].offset = fields.pieces[i].offset;
	}
	if (!fits)
		variable->count = 1;
}

void location_of_go_result(struct compiler *compiler, const struct dwarf_fact *result,
			   struct located *variable)
{
	struct go_assignment taken = { compiler, variable };

	for (const struct dwarf_fact *fact = compiler->own->scope.facts.at;
	     fact <= result && !taken.on_stack; fact++) {
		variable->count = 0;
		if (fact->tag == DWARF_RESULT)
			assign_go(&taken, type_from_btf(compiler, own_id(fact->type)));
	}
	variable->is_result = true;
	if (taken.on_stack &&
	    complain(compiler, variable->where,
		     "this result comes at or after one that is returned on the stack"))
		error_set_fix("probe a function that it is passed on to");
}
