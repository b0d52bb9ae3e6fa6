// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Where a variable is at one address. DWARF has a stack machine for that, of which we follow what
 * reduces to a base and an offset, perhaps with one load.
 */
#include "common/sym/dwarf_inquiry.h"

#if WITH_LIBDW
#include "common/sym/dwarf_units.h"

#define PIECES_MAX 32

struct evaluation {
	Dwarf_Attribute *attribute;
	const struct moment *moment;
	struct dwarf_fact piece; /* its kind counts the loads so far */
	u64 operand;		 /* a constant on top of it */
	bool has_base, has_operand;
};

static const struct dwarf_fact nothing = { DWARF_PIECE, PIECE_OPTIMISED_OUT };

static bool is_list(Dwarf_Attribute *attribute)
{
	u32 form = dwarf_whatform(attribute);

	return form == DW_FORM_sec_offset || form == DW_FORM_loclistx || form == DW_FORM_data4 ||
	       form == DW_FORM_data8;
}

/* gcc gives an empty range to what holds as a function starts, before statements without code. */
static int find_expression(Dwarf_Attribute *attribute, const struct moment *moment, Dwarf_Op **ops,
			   size_t *count)
{
	Dwarf_Addr base, start, end;
	Dwarf_Block block;
	ptrdiff_t next = 0;

	/* Go keeps DWARF 2's form, which libdw refuses in later versions. A short one is the same.
	 */
	if (attribute->form == DW_FORM_block1 && !dwarf_formblock(attribute, &block) &&
	    block.length < 0x80)
		attribute->form = DW_FORM_exprloc;
	while ((next = dwarf_getlocations(attribute, next, &base, &start, &end, ops, count)) > 0)
		if (start <= moment->address &&
		    (moment->address < end || (moment->is_start && start == moment->address)))
			return 1;
	return (int)next;
}

static bool set_base(struct evaluation *state, u64 base, u64 offset, enum piece_kind kind)
{
	if (state->has_base)
		return false;
	state->has_base = true;
	state->piece = (struct dwarf_fact){ DWARF_PIECE, kind, .type = base, .value = offset };
	return true;
}

static bool push_constant(struct evaluation *state, u64 value)
{
	if (set_base(state, BASE_ZERO, value, PIECE_MEMORY))
		return true;
	state->operand = value;
	return state->has_operand = true;
}

static bool add(struct evaluation *state, u64 offset)
{
	state->piece.value += offset;
	return state->piece.kind == PIECE_MEMORY;
}

static bool names_register(const Dwarf_Op *op, u64 *number)
{
	*number = op->atom == DW_OP_regx ? (u16)op->number : (u64)op->atom - DW_OP_reg0;
	return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

static bool push_frame_base(struct evaluation *state, u64 offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *op;
	size_t count;
	u64 number;

	if (!state->moment->function ||
	    !dwarf_attr(state->moment->function, DW_AT_frame_base, &attribute) ||
	    find_expression(&attribute, state->moment, &op, &count) <= 0 || count != 1)
		return false;
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return set_base(state, op->atom - DW_OP_breg0, op->number + offset, PIECE_MEMORY);
	if (op->atom == DW_OP_call_frame_cfa)
		return set_base(state, BASE_CFA, offset, PIECE_MEMORY);
	return names_register(op, &number) && set_base(state, number, offset, PIECE_MEMORY);
}

static bool push_entry_value(struct evaluation *state, Dwarf_Op *op)
{
	Dwarf_Attribute inner;
	size_t count;
	u64 number;

	if (!state->moment->is_entry)
		return set_base(state, 0, 0, PIECE_OPTIMISED_OUT);
	return !dwarf_getlocation_attr(state->attribute, op, &inner) &&
	       !dwarf_getlocation(&inner, &op, &count) && count == 1 &&
	       names_register(op, &number) && set_base(state, number, 0, PIECE_MEMORY);
}

static bool step(struct evaluation *state, Dwarf_Op *op)
{
	Dwarf_Attribute inner;
	Dwarf_Block block;
	Dwarf_Addr address;
	u64 number = 0;

	if (state->has_operand) {
		state->has_operand = false;
		return (op->atom == DW_OP_plus || op->atom == DW_OP_minus) &&
		       add(state, op->atom == DW_OP_plus ? state->operand : -state->operand);
	}
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push_constant(state, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push_constant(state, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return set_base(state, op->atom - DW_OP_breg0, op->number, PIECE_MEMORY);
	case DW_OP_fbreg:
		return push_frame_base(state, op->number);
	case DW_OP_call_frame_cfa:
		return set_base(state, BASE_CFA, 0, PIECE_MEMORY);
	case DW_OP_addr:
		return set_base(state, BASE_FILE, op->number,
				op->number ? PIECE_MEMORY : PIECE_OPTIMISED_OUT);
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return !dwarf_getlocation_attr(state->attribute, op, &inner) &&
		       !dwarf_formaddr(&inner, &address) &&
		       set_base(state, BASE_FILE, address,
				address ? PIECE_MEMORY : PIECE_OPTIMISED_OUT);
	case DW_OP_plus_uconst:
		return add(state, op->number);
	case DW_OP_deref:
		return state->piece.kind++ == PIECE_MEMORY;
	case DW_OP_stack_value:
		return state->has_base && state->piece.kind-- != PIECE_VALUE;
	case DW_OP_implicit_value:
		if (dwarf_getlocation_implicit_value(state->attribute, op, &block) ||
		    block.length > sizeof(number))
			return false;
		memcpy(&number, block.data, block.length);
		return set_base(state, BASE_ZERO, number, PIECE_VALUE);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return push_entry_value(state, op);
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
	case DW_OP_GNU_parameter_ref:
		return set_base(state, 0, 0, PIECE_OPTIMISED_OUT);
	default:
		return names_register(op, &number) && set_base(state, number, 0, PIECE_VALUE);
	}
}

static struct dwarf_fact evaluate(Dwarf_Attribute *attribute, const struct moment *moment,
				  Dwarf_Op *ops, size_t count)
{
	struct evaluation state = { attribute, moment, nothing };
	struct dwarf_fact *piece = &state.piece;

	if (count && (ops[count - 1].atom == DW_OP_form_tls_address ||
		      ops[count - 1].atom == DW_OP_GNU_push_tls_address))
		return (struct dwarf_fact){ DWARF_PIECE, PIECE_THREAD_LOCAL };
	for (size_t i = 0; i < count && (!i || piece->kind != PIECE_OPTIMISED_OUT); i++)
		if (!step(&state, &ops[i]) || (state.has_operand && i + 1 == count))
			return (struct dwarf_fact){ DWARF_PIECE, PIECE_COMPUTED };
	/* One place for the whole function holds only once the prologue has filled it. */
	if (moment->in_prologue && !is_list(attribute) &&
	    (piece->kind == PIECE_MEMORY || piece->kind == PIECE_INDIRECT) &&
	    piece->type != BASE_FILE && (piece->type != BASE_CFA || (s64)piece->value < 0))
		piece->kind = PIECE_IN_PROLOGUE;
	return *piece;
}

void inquiry_tell_pieces(struct inquiry *inquiry, Dwarf_Die *variable, const struct moment *moment)
{
	struct dwarf_fact piece = nothing;
	Dwarf_Attribute attribute;
	size_t count = 0, first = 0, told = 0;
	Dwarf_Op *ops;
	int found;

	if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute)) {
		if (die_constant(variable, &piece.value))
			piece = (struct dwarf_fact){ DWARF_PIECE, PIECE_VALUE, .type = BASE_ZERO,
						     .value = piece.value };
		else if (dwarf_hasattr(variable, DW_AT_declaration) ||
			 die_number(variable, DW_AT_external, 0))
			piece.kind = PIECE_DECLARED;
	} else if ((found = find_expression(&attribute, moment, &ops, &count)) <= 0) {
		piece.kind = found		? PIECE_COMPUTED
			     : moment->is_entry ? PIECE_IN_PROLOGUE
						: PIECE_OPTIMISED_OUT;
	} else {
		for (size_t i = 0; i < count && told < PIECES_MAX; i++) {
			if (ops[i].atom != DW_OP_piece)
				continue;
			piece = evaluate(&attribute, moment, ops + first, i - first);
			piece.size = ops[i].number;
			dwarf_fact_write(inquiry->out, piece);
			first = i + 1;
			told++;
		}
		if (told)
			return;
		piece = evaluate(&attribute, moment, ops, count);
	}
	dwarf_fact_write(inquiry->out, piece);
}
#endif
