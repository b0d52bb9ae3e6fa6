// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/cfi.h"

#define REMEMBERED_MAX 16

enum {
	CFA_NOP = 0x00,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2 = 0x03,
	CFA_ADVANCE_LOC4 = 0x04,
	CFA_OFFSET_EXTENDED = 0x05,
	CFA_RESTORE_EXTENDED = 0x06,
	CFA_UNDEFINED = 0x07,
	CFA_SAME_VALUE = 0x08,
	CFA_REGISTER = 0x09,
	CFA_REMEMBER_STATE = 0x0a,
	CFA_RESTORE_STATE = 0x0b,
	CFA_DEF_CFA = 0x0c,
	CFA_DEF_CFA_REGISTER = 0x0d,
	CFA_DEF_CFA_OFFSET = 0x0e,
	CFA_DEF_CFA_EXPRESSION = 0x0f,
	CFA_EXPRESSION = 0x10,
	CFA_OFFSET_EXTENDED_SF = 0x11,
	CFA_DEF_CFA_SF = 0x12,
	CFA_DEF_CFA_OFFSET_SF = 0x13,
	CFA_VAL_OFFSET = 0x14,
	CFA_VAL_OFFSET_SF = 0x15,
	CFA_VAL_EXPRESSION = 0x16,
	CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
	CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE = 0x2e,
	/* These three carry an operand in their low six bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

enum {
	OP_DEREF = 0x06,
	OP_PLUS_UCONST = 0x23,
	OP_LIT0 = 0x30,
	OP_BREG0 = 0x70
};

struct machine {
	const struct cie *cie;
	struct cursor code;
	struct cfi_state state, remembered[REMEMBERED_MAX];
	size_t nr_remembered;
	struct saved_register ignored;
};

static struct saved_register *slot_of(struct machine *machine, struct cfi_state *state, u64 reg)
{
	if (reg == machine->cie->ra_register)
		return &state->ra;
	return reg == DWARF_FP ? &state->fp : reg == DWARF_BASE ? &state->base : &machine->ignored;
}

static void save(struct machine *machine, u64 reg, struct saved_register where)
{
	*slot_of(machine, &machine->state, reg) = where;
}

static void save_at_cfa(struct machine *machine, u64 reg, bool is_signed)
{
	u64 offset = cursor_leb(&machine->code, is_signed) * machine->cie->data_alignment;

	save(machine, reg, (struct saved_register){ SAVED_AT_CFA, offset });
}

static void restore(struct machine *machine, u64 reg)
{
	struct cfi_state initial = machine->cie->initial;

	save(machine, reg, *slot_of(machine, &initial, reg));
}

static struct cursor take_expression(struct machine *machine)
{
	return cursor_take(&machine->code, cursor_uleb(&machine->code));
}

/* The linker's: rsp + 8, plus 8 once the stub has pushed, which is from byte N of 16. */
static bool is_plt_expression(struct cursor rest, u64 *threshold)
{
	static const u8 before[] = { OP_BREG0 + DWARF_PC, 0, OP_LIT0 + 15, 0x1a };
	static const u8 after[] = { 0x2a, OP_LIT0 + 3, 0x24, 0x22 };

	if (cursor_left(&rest) != sizeof(before) + 1 + sizeof(after))
		return false;
	*threshold = (u64)rest.at[sizeof(before)] - OP_LIT0;
	return !memcmp(rest.at, before, sizeof(before)) &&
	       !memcmp(rest.at + sizeof(before) + 1, after, sizeof(after));
}

/* Understands REG + N, *(REG + N) + M as in realigned stacks and OpenSSL, and the PLT's. */
static void define_cfa_by_expression(struct cfi_state *state, struct cursor expression)
{
	state->reg = cursor_uint(&expression, 1) - OP_BREG0;
	state->offset = cursor_sleb(&expression);
	state->addend = 0;
	state->form = CFA_DIRECT;
	if (is_plt_expression(expression, &state->addend)) {
		state->form = CFA_PLT;
		return;
	}
	if (cursor_left(&expression))
		state->form =
			cursor_uint(&expression, 1) == OP_DEREF ? CFA_INDIRECT : CFA_UNSUPPORTED;
	if (cursor_left(&expression)) {
		if (cursor_uint(&expression, 1) != OP_PLUS_UCONST)
			state->form = CFA_UNSUPPORTED;
		state->addend = cursor_uleb(&expression);
	}
	if (cursor_left(&expression) || expression.failed)
		state->form = CFA_UNSUPPORTED;
}

static void save_by_expression(struct machine *machine, u64 reg, struct cursor expression)
{
	bool from_fp = cursor_uint(&expression, 1) == OP_BREG0 + DWARF_FP;
	u64 offset = cursor_sleb(&expression);

	from_fp &= !expression.failed && !cursor_left(&expression);
	save(machine, reg,
	     (struct saved_register){ from_fp ? SAVED_AT_FP : SAVED_SOMEHOW, offset });
}

/* The instructions whose first operand is a register. */
static void run_on_register(struct machine *machine, u8 op, u64 reg)
{
	struct cfi_state *state = &machine->state;
	struct cursor *code = &machine->code;

	switch (op) {
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		save_at_cfa(machine, reg, op == CFA_OFFSET_EXTENDED_SF);
		break;
	case CFA_RESTORE_EXTENDED:
		restore(machine, reg);
		break;
	case CFA_UNDEFINED:
	case CFA_SAME_VALUE:
		save(machine, reg,
		     (struct saved_register){ op == CFA_UNDEFINED ? SAVED_LOST : SAVED_NOWHERE });
		break;
	case CFA_REGISTER:
		save(machine, reg, (struct saved_register){ SAVED_IN_REGISTER, cursor_uleb(code) });
		break;
	case CFA_EXPRESSION:
		save_by_expression(machine, reg, take_expression(machine));
		break;
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
	case CFA_VAL_EXPRESSION:
		cursor_take(code, cursor_uleb(code) * (op == CFA_VAL_EXPRESSION));
		save(machine, reg, (struct saved_register){ SAVED_SOMEHOW });
		break;
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_SF:
	case CFA_DEF_CFA_REGISTER:
		if (op != CFA_DEF_CFA_REGISTER)
			state->offset = op == CFA_DEF_CFA
						? cursor_uleb(code)
						: cursor_sleb(code) * machine->cie->data_alignment;
		state->reg = reg;
		state->addend = 0;
		state->form = CFA_DIRECT;
		break;
	default:
		cursor_fail(code);
	}
}

/* Runs one instruction, and returns how far it advances the address. */
static u64 run_one(struct machine *machine)
{
	struct cursor *code = &machine->code;
	u8 op = cursor_uint(code, 1), operand = op & 0x3f;

	switch (op & 0xc0 ? op & 0xc0 : op) {
	case CFA_ADVANCE_LOC:
		return operand;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		return cursor_uint(code, 1 << (op - CFA_ADVANCE_LOC1));
	case CFA_OFFSET:
		save_at_cfa(machine, operand, false);
		break;
	case CFA_RESTORE:
		restore(machine, operand);
		break;
	case CFA_REMEMBER_STATE:
		if (machine->nr_remembered < REMEMBERED_MAX)
			machine->remembered[machine->nr_remembered++] = machine->state;
		else
			cursor_fail(code);
		break;
	case CFA_RESTORE_STATE:
		if (machine->nr_remembered)
			machine->state = machine->remembered[--machine->nr_remembered];
		else
			cursor_fail(code);
		break;
	case CFA_DEF_CFA_OFFSET:
		machine->state.offset = cursor_uleb(code);
		break;
	case CFA_DEF_CFA_OFFSET_SF:
		machine->state.offset = cursor_sleb(code) * machine->cie->data_alignment;
		break;
	case CFA_DEF_CFA_EXPRESSION:
		define_cfa_by_expression(&machine->state, take_expression(machine));
		break;
	case CFA_GNU_ARGS_SIZE:
		cursor_uleb(code);
		break;
	/* Every return address has its signature taken off, whether it has one or not. */
	case CFA_AARCH64_NEGATE_RA_STATE:
	case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
	case CFA_NOP:
		break;
	default:
		run_on_register(machine, op, cursor_uleb(code));
	}
	return 0;
}

static bool fits(u64 offset)
{
	return (s64)offset == (frame_offset)offset;
}

/*
 * A register that is saved in some other way keeps its value. That is right until the function
 * overwrites it, and after that unwinding ends at a bad address if a caller depends on it.
 */
static frame_offset offset_if(const struct saved_register *saved, bool applies)
{
	return (frame_offset)(applies && fits(saved->value) ? saved->value : 0);
}

static struct unwind_rule rule_of(const struct cie *cie, const struct cfi_state *state)
{
	const struct saved_register *ra = &state->ra, *fp = &state->fp;
	/* A link register holds it until it is saved. */
	u64 ra_register = ra->how == SAVED_NOWHERE ? cie->ra_register : ra->value;
	bool ra_in_register = (ra->how == SAVED_IN_REGISTER || ra->how == SAVED_NOWHERE) &&
			      ra_register < DWARF_PC;

	if (cie->is_signal)
		return (struct unwind_rule){ .kind = RULE_SIGNAL };
	if (ra->how == SAVED_LOST)
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (state->form == CFA_UNSUPPORTED || state->reg >= DWARF_REGS ||
	    (s64)state->offset != (s32)state->offset || !fits(state->addend) ||
	    !(ra_in_register || (ra->how == SAVED_AT_CFA && fits(ra->value))))
		return (struct unwind_rule){ .kind = RULE_UNSUPPORTED };
	return (struct unwind_rule){
		.kind = state->form == CFA_PLT ? RULE_PLT : RULE_CFA,
		.flags = (state->form == CFA_INDIRECT) * RULE_CFA_INDIRECT |
			 (fp->how == SAVED_AT_FP) * RULE_FP_FROM_FP |
			 ra_in_register * RULE_RA_IN_REG,
		.cfa_reg = state->reg,
		.cfa_offset = (s32)state->offset,
		.cfa_addend = (frame_offset)state->addend,
		.ra_reg = ra_in_register ? ra_register : 0,
		.ra_offset = offset_if(ra, !ra_in_register),
		.fp_offset = offset_if(fp, fp->how == SAVED_AT_CFA || fp->how == SAVED_AT_FP),
		.base_offset = offset_if(&state->base, state->base.how == SAVED_AT_CFA),
	};
}

bool cfi_run_initial(struct cie *cie, struct cursor instructions)
{
	struct machine machine = { .cie = cie, .code = instructions };

	while (cursor_left(&machine.code))
		run_one(&machine);
	cie->initial = machine.state;
	return !machine.code.failed;
}

void cfi_run(const struct cie *cie, struct cursor instructions, u64 address,
	     struct table_builder *builder)
{
	struct machine machine;
	u64 advance;

	/* Not an initializer, which would clear the remembered states for every function. */
	machine.cie = cie;
	machine.code = instructions;
	machine.state = cie->initial;
	machine.nr_remembered = 0;
	do {
		struct unwind_rule rule;

		for (advance = 0; !advance && cursor_left(&machine.code);)
			advance = run_one(&machine);
		rule = machine.code.failed ? (struct unwind_rule){ .kind = RULE_UNSUPPORTED }
					   : rule_of(cie, &machine.state);
		if (!unwind_builder_rule(builder, address, &rule))
			return;
		address += advance * cie->code_alignment;
	} while (advance);
}
