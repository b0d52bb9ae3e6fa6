// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Follows each function's instructions, and tracks what they do to the stack pointer.
 *
 * A stripped file does not say where functions start, which calls return, or where a switch jumps.
 * So code that nothing has reached yet is tried with each frame that it could have, and a trial is
 * kept only if it agrees with itself: it returns with an empty frame, and joins other code with the
 * frame that that has. Code for which no trial holds gets no rule.
 */
#include "common/sym/inferred.h"

#include "common/base/cursor.h"
#include "common/sym/code.h"

#define FILE_BYTES_MAX (4 << 20)
#define GAP_MIN 16 /* a smaller one is padding */
#define STEPS_PER_BYTE 8
#define FRAME_MAX (1 << 30)
#define SAVED_FP_MAX 32000

#define REX_W 8
#define REX_R 4
#define REX_B 1
#define REG_SP 4
#define REG_FP 5

/* mov $SYS_rt_sigreturn, %rax; syscall */
static const u8 sigreturn[] = { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 };

/* The frame before an instruction runs. */
struct frame_state {
	s32 size;     /* between the stack pointer and the return address */
	u16 saved_fp; /* the size just after %rbp was pushed, or 0 */
	enum __attribute__((packed)) {
		BY_SP,
		BY_FP, /* %rbp points to where it was pushed, and `size` is not kept up */
		LOST,
		OUTERMOST,
		SIGNAL,
	} kind;
};

/* One for each byte. */
struct place {
	struct frame_state state;
	u32 trial; /* 1 + where the trial began that reached an instruction here, or 0 */
	bool is_start, is_unknown;
};

struct follower {
	const u8 *code;
	size_t size;
	struct place *places;
	u64 steps_left;
	struct dict never_return;     /* functions, by where they are */
	struct frame_state at_switch; /* at the function's last indirect jump */
	bool has_switch;
	bool is_lost; /* since the last code that was certain */
};

struct trial {
	struct follower *follower;
	u32 id;
	bool calls_return;
	u32_vec reached; /* also the queue */
	bool failed, is_confirmed, joins;
	bool has_aligned_call, has_other_call;
};

static bool decode(const struct follower *follower, size_t at, struct instruction *instruction)
{
	return x86_decode(follower->code + at, follower->size - at, at, instruction);
}

static bool is_empty(struct frame_state state)
{
	return state.kind == BY_SP && !state.size;
}

static void grow(struct frame_state *state, s64 bytes)
{
	s64 size = state->size + bytes;

	if (state->kind != BY_SP)
		return;
	state->size = size < 0 || size > FRAME_MAX ? -1 : (s32)size;
	if (state->size < state->saved_fp)
		state->saved_fp = 0;
}

static void lose(struct frame_state *state)
{
	if (state->kind == BY_SP)
		state->kind = LOST;
}

static s64 last_operand(const u8 *end, bool is_byte)
{
	u32 size = is_byte ? 1 : 4;
	struct cursor operand = cursor_over(end - size, size, 0);

	return (s64)sign_extend(cursor_uint(&operand, size), 8 * size);
}

/* A 64-bit instruction with a ModRM byte. */
static void apply_wide(struct frame_state *state, u8 rex, const u8 *code, const u8 *end)
{
	u8 opcode = code[0], mode = code[1] >> 6, field = code[1] >> 3 & 7;
	int reg = field + (rex & REX_R ? 8 : 0);
	int other = mode == 3 ? (code[1] & 7) + (rex & REX_B ? 8 : 0) : -1;
	bool is_arithmetic = opcode < 0x38 && (opcode & 5) == 1;
	int to = opcode & 2 ? reg : other, from = opcode & 2 ? other : reg;

	if ((opcode == 0x81 || opcode == 0x83) && other == REG_SP) {
		if (field == 0 || field == 5) /* add, sub */
			grow(state, last_operand(end, opcode == 0x83) * (field ? 1 : -1));
		else if (field != 7) /* cmp */
			lose(state);
	} else if (opcode == 0x8d && reg == REG_SP) { /* lea */
		if (mode && end - code > 3 && (code[1] & 7) == REG_SP && code[2] == 0x24 &&
		    !(rex & REX_B))
			grow(state, -last_operand(end, mode == 1));
		else
			lose(state);
	} else if (is_arithmetic || opcode == 0x89 || opcode == 0x8b) { /* mov */
		if (to == REG_SP)
			lose(state);
		else if (!is_arithmetic && to == REG_FP && from == REG_SP && state->kind == BY_SP &&
			 state->saved_fp && state->saved_fp == state->size)
			state->kind = BY_FP;
	}
}

static void apply(struct frame_state *state, const u8 *code, const u8 *end)
{
	u8 rex = *code >> 4 == 4 ? *code++ : 0, opcode = *code;
	u8 field = end - code > 1 ? code[1] >> 3 & 7 : 0;
	bool is_fp = (opcode & 7) == REG_FP && !(rex & REX_B);

	if (opcode == 0xc9 || (opcode >> 3 == 0x0b && is_fp && state->kind == BY_FP)) { /* leave */
		if (state->kind == BY_FP)
			*state = (struct frame_state){ state->saved_fp - 8 };
		else
			lose(state);
	} else if (opcode >> 3 == 0x0a) { /* push */
		grow(state, 8);
		if (is_fp && state->kind == BY_SP && !state->saved_fp && state->size < SAVED_FP_MAX)
			state->saved_fp = state->size;
	} else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
		   (opcode == 0xff && field == 6)) {
		grow(state, 8);
	} else if (opcode >> 3 == 0x0b || opcode == 0x8f || opcode == 0x9d) { /* pop */
		grow(state, -8);
	} else if (rex & REX_W && end - code > 1) {
		apply_wide(state, rex, code, end);
	}
}

/* In clone(), the new thread clears %rbp: "syscall; test %eax, %eax; jnz; xor %ebp, %ebp". */
static bool starts_thread(const struct follower *follower, size_t at)
{
	const u8 *code = follower->code + at;

	return at >= 6 && at + 2 <= follower->size && !memcmp(code, "\x31\xed", 2) &&
	       !memcmp(code - 6, "\x0f\x05\x85\xc0\x75", 5);
}

/* int3 and ud2. */
static bool traps(const u8 *code, const struct instruction *instruction)
{
	return *code == 0xcc || (instruction->size == 2 && *code == 0x0f && code[1] == 0x0b);
}

static bool is_padding(const u8 *code, const struct instruction *instruction)
{
	const u8 *last = code + instruction->size - 1;

	while (code < last && (*code == 0x66 || *code == 0x2e))
		code++;
	return *code == 0x90 || *code == 0xcc || (code < last && *code == 0x0f && code[1] == 0x1f);
}

static bool is_call(const struct instruction *instruction)
{
	return instruction->kind >= INSTRUCTION_CALL &&
	       instruction->kind <= INSTRUCTION_CALL_ANYWHERE;
}

/* musl crashes by a hlt, after which the compiler expects to go on, as after a call. */
static bool may_stop(const u8 *code, const struct instruction *instruction)
{
	return is_call(instruction) || *code == 0xf4;
}

static bool may_return(const struct follower *follower, const struct instruction *call)
{
	return call->kind != INSTRUCTION_CALL ||
	       !dict_get(&follower->never_return, &call->target, sizeof(u64));
}

static bool is_indirect_jump(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_JUMP_BY_TABLE ||
	       instruction->kind == INSTRUCTION_JUMP_ANYWHERE;
}

static bool goes_on(const u8 *code, const struct instruction *instruction)
{
	if (instruction->kind >= INSTRUCTION_RETURN &&
	    instruction->kind <= INSTRUCTION_JUMP_ANYWHERE)
		return instruction->conditional;
	return !traps(code, instruction);
}

static void require(struct trial *trial, struct frame_state state, struct frame_state wanted)
{
	if (state.kind > BY_FP || wanted.kind > BY_FP)
		return;
	trial->failed |= state.kind != wanted.kind || state.size != wanted.size;
}

/* By a return, or a jump to another function. */
static void leave(struct trial *trial, struct frame_state state)
{
	require(trial, state, (struct frame_state){});
	trial->is_confirmed |= is_empty(state);
}

static void reach(struct trial *trial, size_t at, struct frame_state state)
{
	struct place *place = &trial->follower->places[at];

	if (!place->trial) {
		place->state = state;
		place->trial = trial->id;
		vec_push(&trial->reached, at);
		return;
	}
	require(trial, state, place->state);
	if (place->trial != trial->id && place->state.kind <= BY_FP && state.kind <= BY_FP)
		trial->is_confirmed = trial->joins = true;
}

static bool is_elsewhere(const struct follower *follower, u64 at)
{
	return at >= follower->size || follower->places[at].is_start;
}

static void step(struct trial *trial, size_t at)
{
	struct follower *follower = trial->follower;
	struct frame_state state = follower->places[at].state;
	const u8 *code = follower->code + at;
	struct instruction instruction;

	if (!follower->steps_left || !decode(follower, at, &instruction)) {
		trial->failed = true;
		return;
	}
	follower->steps_left--;
	if (starts_thread(follower, at))
		state.kind = OUTERMOST;
	apply(&state, code, code + instruction.size);
	trial->failed |= state.size < 0;
	if (is_call(&instruction)) {
		/* The ABI has the stack aligned at a call, but for a callee that does not mind. */
		bool is_aligned = state.kind != BY_SP || state.size % 16 == 8;

		trial->has_aligned_call |= is_aligned;
		trial->has_other_call |= !is_aligned;
	} else if (instruction.kind == INSTRUCTION_RETURN ||
		   instruction.kind == INSTRUCTION_JUMP_BY_SLOT) {
		leave(trial, state);
	} else if (instruction.kind == INSTRUCTION_JUMP) {
		if (!is_elsewhere(follower, instruction.target))
			reach(trial, instruction.target, state);
		else if (!instruction.conditional)
			leave(trial, state);
	}
	if (may_stop(code, &instruction) &&
	    !(trial->calls_return && may_return(follower, &instruction)))
		return;
	if (goes_on(code, &instruction) && !is_elsewhere(follower, at + instruction.size))
		reach(trial, at + instruction.size, state);
}

/* Code that never returns has less to show for itself. */
static bool is_credible(const struct trial *trial, struct frame_state first)
{
	const struct follower *follower = trial->follower;

	if (trial->failed)
		return false;
	if (trial->is_confirmed || follower->places[trial->id - 1].is_start)
		return true;
	return !follower->is_lost && !trial->has_other_call &&
	       (trial->has_aligned_call || !is_empty(first));
}

static bool try_frame(struct follower *follower, size_t at, struct frame_state state,
		      bool calls_return)
{
	struct trial trial = { follower, at + 1, calls_return };
	bool holds;

	reach(&trial, at, state);
	for (size_t next = 0; next < trial.reached.len && !trial.failed; next++)
		step(&trial, trial.reached.at[next]);
	holds = is_credible(&trial, state);
	if (!holds)
		vec_for_each(each, &trial.reached)
			follower->places[*each].trial = 0;
	else if (is_empty(state) && !trial.joins)
		follower->places[at].is_start = true;
	vec_free(&trial.reached);
	return holds;
}

/* `at_call` is the frame of a call just before, or NULL. */
static void guess_frame(struct follower *follower, size_t at, const struct frame_state *at_call)
{
	struct frame_state guesses[3];
	size_t count = 0;

	if (at_call && at_call->kind <= BY_FP && !follower->places[at].is_start)
		guesses[count++] = *at_call;
	if (follower->has_switch && !follower->places[at].is_start)
		guesses[count++] = follower->at_switch;
	guesses[count++] = (struct frame_state){};
	for (int calls_return = 1; calls_return >= 0; calls_return--)
		for (size_t i = 0; i < count; i++)
			if (try_frame(follower, at, guesses[i], calls_return))
				return;
	follower->places[at].is_unknown = follower->is_lost = true;
}

/* A function that is only ever jumped to was reached from one that began before the last. */
static bool is_tail_called(const struct place *place, size_t function)
{
	return place->trial && place->trial - 1 < function && is_empty(place->state);
}

static void sweep(struct follower *follower)
{
	const struct frame_state *at_call = NULL;
	struct instruction instruction;
	bool falls_here = false;
	size_t function = 0;

	for (size_t at = 0; at < follower->size; at += instruction.size) {
		struct place *place = &follower->places[at];
		const u8 *code = follower->code + at;

		if (!decode(follower, at, &instruction)) {
			place->is_unknown = follower->is_lost = true;
			instruction.size = 1;
			continue;
		}
		if (!place->is_start && is_padding(code, &instruction))
			continue;
		place->is_start |= !falls_here && is_tail_called(place, function);
		if (!place->trial && (place->is_start || !falls_here || at_call))
			guess_frame(follower, at, at_call);
		if (place->is_start && place->trial) {
			function = at;
			follower->has_switch = follower->is_lost = false;
		}
		if (place->trial && is_indirect_jump(&instruction) && place->state.kind <= BY_FP &&
		    !is_empty(place->state)) {
			follower->at_switch = place->state;
			follower->has_switch = true;
		}
		falls_here = goes_on(code, &instruction) && may_return(follower, &instruction) &&
			     place->state.kind != SIGNAL;
		at_call = place->trial && falls_here && may_stop(code, &instruction) ? &place->state
										     : NULL;
	}
}

/* What is called, or has its address taken, or has a symbol. */
static void find_starts(struct follower *follower, u64 address, struct symtab *symbols)
{
	const struct symbol *symbol = symtab_before(symbols, address + follower->size - 1);
	size_t count = symbol ? symbol - symbols->symbols.at + 1 : 0;
	struct instruction instruction;

	for (size_t at = 0; at < follower->size; at += instruction.size) {
		if (!decode(follower, at, &instruction))
			instruction.size = 1;
		else if ((instruction.kind == INSTRUCTION_CALL ||
			  instruction.kind == INSTRUCTION_ADDRESS) &&
			 instruction.target < follower->size)
			follower->places[instruction.target].is_start = true;
	}
	while (count-- && (symbol = &symbols->symbols.at[count])->start >= address) {
		const char *name = symbol_name(symbols, symbol);

		if (symbol->size && !memmem(name, strnlen(name, SYMBOL_NAME_MAX), ".cold", 5))
			follower->places[symbol->start - address].is_start = true;
	}
}

/* A call that is the last instruction before another function does not return. */
static void find_never_returning(struct follower *follower)
{
	struct instruction instruction, last = {};

	for (size_t at = 0; at < follower->size; at += instruction.size) {
		if (follower->places[at].is_start && last.kind == INSTRUCTION_CALL)
			dict_put(&follower->never_return, &last.target, sizeof(u64), 0);
		if (!decode(follower, at, &instruction))
			instruction = (struct instruction){ .size = 1 };
		if (!is_padding(follower->code + at, &instruction))
			last = instruction;
	}
}

/* It starts a byte early, as a return address is looked up less one. */
static void find_signal_trampolines(struct follower *follower)
{
	for (size_t at = 1; at + sizeof(sigreturn) <= follower->size; at++) {
		if (memcmp(follower->code + at, sigreturn, sizeof(sigreturn)) != 0)
			continue;
		for (size_t i = at - 1; i < at + sizeof(sigreturn); i++)
			follower->places[i] = (struct place){ { .kind = SIGNAL }, at, i < at };
	}
}

static struct unwind_rule rule_for(struct frame_state state)
{
	static const u8 kinds[] = { [BY_SP] = RULE_CFA,
				    [BY_FP] = RULE_CFA,
				    [LOST] = RULE_NONE,
				    [OUTERMOST] = RULE_OUTERMOST,
				    [SIGNAL] = RULE_SIGNAL };
	struct unwind_rule rule = { .kind = kinds[state.kind] };

	if (rule.kind == RULE_CFA) {
		rule.cfa_reg = state.kind == BY_FP ? DWARF_FP : DWARF_SP;
		rule.cfa_offset = state.size + 8;
		rule.ra_offset = -8;
		rule.fp_offset = (frame_offset)(state.saved_fp ? -state.saved_fp - 8 : 0);
	}
	return rule;
}

static void add_functions(const struct follower *follower, u64 address,
			  struct table_builder *builder)
{
	const struct place *places = follower->places;

	for (size_t start = 0, end; start < follower->size; start = end) {
		for (end = start + 1; places[start].trial && end < follower->size; end++)
			if (places[end].is_start || (places[end].is_unknown && !places[end].trial))
				break;
		if (!places[start].trial ||
		    !unwind_builder_begin(builder, address + start, end - start))
			continue;
		for (size_t at = start; at < end; at++) {
			struct unwind_rule rule = rule_for(places[at].state);

			if (places[at].trial)
				unwind_builder_rule(builder, address + at, &rule);
		}
	}
}

void inferred_parse(const u8 *code, size_t size, u64 address, struct symtab *symbols,
		    struct table_builder *builder)
{
	struct follower follower = { code, size, .steps_left = STEPS_PER_BYTE * size };

	if (!size || size > FILE_BYTES_MAX || address + size < address)
		return;
	follower.places = mem_zalloc(size * sizeof(struct place));
	find_starts(&follower, address, symbols);
	find_never_returning(&follower);
	find_signal_trampolines(&follower);
	sweep(&follower);
	add_functions(&follower, address, builder);
	free(follower.places);
	dict_free(&follower.never_return);
}

void inferred_add(const struct elf *elf, struct symtab *symbols, struct table_builder *builder)
{
	u64 bytes_left = FILE_BYTES_MAX, address;
	code_range_vec gaps = {};
	struct buf code = {};

	unwind_builder_find_gaps(builder, elf, &gaps);
	vec_for_each(gap, &gaps) {
		code.len = 0;
		if (gap->end - gap->start < GAP_MIN || gap->end - gap->start > bytes_left ||
		    !segments_address(&elf->segments, gap->start, &address) ||
		    !elffile_read(elf, gap->start, gap->end - gap->start, &code))
			continue;
		bytes_left -= code.len;
		inferred_parse((const u8 *)code.data, code.len, address, symbols, builder);
	}
	vec_free(&gaps);
	buf_free(&code);
}
