// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Follows a binary's code from a function's start to each of its returns. */
#include "common/sym/binary.h"

#include "common/base/error.h"
#include "common/sym/eh_frame.h"
#include "common/sym/gopclntab.h"

#define FUNCTION_SIZE_MAX (1 << 20)
#define UNKNOWN_FUNCTION_SIZE 64
#define UNSIZED_MAX (64 << 10)
#define LABELS_MAX 256
#define STUB_SIZE 24
#define FOLLOWED_MAX 64
#define RETURNS_MAX 512

const struct unwind_table *binary_unwind_table(struct binary *binary)
{
	if (!binary->has_extents) {
		struct table_builder builder = { .segments = &binary->elf.segments };

		if (binary->is_go)
			gopclntab_add(&binary->elf, &builder, NULL);
		eh_frame_add(&binary->elf, &builder);
		unwind_builder_finish(&builder, &binary->extents);
		binary->has_extents = true;
	}
	return &binary->extents;
}

static struct extent stated_extent(struct binary *binary, u64 address)
{
	const struct symbol *symbol = symtab_find(&binary->functions, address, 0);
	const struct code_range *range;
	u64 offset;

	if (symbol && symbol->size)
		return (struct extent){ symbol->start, symbol->size };
	range = segments_offset(&binary->elf.segments, address, &offset)
			? unwind_table_function(binary_unwind_table(binary), offset)
			: NULL;
	if (!range)
		return (struct extent){ address };
	return (struct extent){ address - (offset - range->start), range->end - range->start };
}

static bool is_typed(const struct binary *binary, const struct symbol *symbol)
{
	return symbol->size || dict_get(&binary->unsized, &symbol->start, sizeof(u64));
}

/* It ends before the next symbol that is more than a local label. */
static u64 measure(struct binary *binary, const struct symbol *symbol)
{
	const struct symbol *last = vec_last(&binary->functions.symbols);
	u64 size = UNSIZED_MAX;
	struct buf code = {};

	for (const struct symbol *next = symbol + 1; next <= last && next - symbol < LABELS_MAX;
	     next++)
		if (!next->is_local || is_typed(binary, next))
			size = MIN(size, next->start - symbol->start);
	size = elffile_read_address(&binary->elf, symbol->start, size, &code)
		       ? code_measure(binary->decode, (const u8 *)code.data, code.len)
		       : 0;
	buf_free(&code);
	return size;
}

struct extent binary_extent(struct binary *binary, u64 address)
{
	struct extent extent = stated_extent(binary, address);
	const struct symbol *symbol =
		extent.size ? NULL : symtab_before(&binary->functions, address);

	if (symbol && symbol->start == address)
		extent.size = measure(binary, symbol);
	return extent;
}

static u64 stub_slot(const struct binary *binary, u64 address)
{
	struct buf code = {};
	u64 slot =
		(binary_is_stub(binary, address) || !binary->elf.sections.len) &&
				elffile_read_address(&binary->elf, address, STUB_SIZE, &code)
			? code_stub_slot(binary->decode, (const u8 *)code.data, code.len, address)
			: 0;

	buf_free(&code);
	return slot;
}

/* A retpoline stands for a branch by a register. */
static bool is_retpoline(struct binary *binary, u64 address)
{
	const struct symbol *symbol = symtab_before(&binary->functions, address);
	const char *name =
		symbol && symbol->start == address ? symbol_name(&binary->functions, symbol) : "";

	return after_prefix(name, "__x86_indirect_thunk") || after_prefix(name, "__llvm_retpoline");
}

static void resolve(struct binary *binary, struct branch *branch)
{
	bool is_call = branch_is_call(branch);
	bool is_direct = branch->kind == INSTRUCTION_CALL || branch->kind == INSTRUCTION_JUMP;
	u64 slot = is_direct ? stub_slot(binary, branch->target) : branch->target;
	const u64 *address = dict_get(&binary->slots, &slot, sizeof(slot));

	if (branch->kind == INSTRUCTION_JUMP_BY_TABLE ||
	    (is_direct && !slot && !binary_is_stub(binary, branch->target) &&
	     !is_retpoline(binary, branch->target)))
		return;
	branch->target = address ? *address : binary_import(binary, slot) ? slot : 0;
	if (address)
		branch->kind = is_call ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
	else if (branch->target)
		branch->kind = is_call ? INSTRUCTION_CALL_BY_SLOT : INSTRUCTION_JUMP_BY_SLOT;
	else
		branch->kind = is_call ? INSTRUCTION_CALL_ANYWHERE : INSTRUCTION_JUMP_ANYWHERE;
}

bool binary_scan(struct binary *binary, struct extent extent, struct code_facts *facts)
{
	struct buf code = {};
	bool sound =
		extent.size && extent.size <= FUNCTION_SIZE_MAX &&
		elffile_read_address(&binary->elf, extent.start, extent.size, &code) &&
		code.len == extent.size &&
		code_scan(binary->decode, (const u8 *)code.data, code.len, extent.start, facts);

	vec_for_each(branch, &facts->branches)
		resolve(binary, branch);
	buf_free(&code);
	return sound;
}

static bool is_called(struct binary *binary, u64 address)
{
	const struct branch *branch, *end;

	for (binary_references(binary, address, &branch, &end); branch != end; branch++)
		if (branch_is_call(branch))
			return true;
	return false;
}

bool binary_is_function(struct binary *binary, const struct symbol *symbol, bool is_named)
{
	struct extent extent;

	/* Go marks the ends of its code as functions. */
	if (is_typed(binary, symbol))
		return symbol->size || !binary->is_go || is_named;
	extent = stated_extent(binary, symbol->start);
	if (extent.size && extent.start != symbol->start)
		return false;
	return ((is_named && (extent.size || !symbol->is_local)) ||
		is_called(binary, symbol->start)) &&
	       binary_extent(binary, symbol->start).size;
}

/*
 * Only running a resolver would tell its choice, and it is not ours to run. It can choose only
 * among the functions whose addresses it takes, and calls reach none but the chosen one.
 */
void binary_implementations(struct binary *binary, u64 address, u64_vec *addresses)
{
	struct code_facts facts = {};

	if (!dict_get(&binary->resolvers, &address, sizeof(address))) {
		vec_add_once(addresses, address);
		return;
	}
	binary_scan(binary, binary_extent(binary, address), &facts);
	for (size_t i = 0; i < MIN(facts.addresses.len, FOLLOWED_MAX); i++) {
		struct extent extent = binary_extent(binary, facts.addresses.at[i]);

		if (extent.size && extent.start == facts.addresses.at[i] && extent.start != address)
			vec_add_once(addresses, extent.start);
	}
	code_facts_free(&facts);
}

int binary_entry(struct binary *binary, u64 function, bool is_go, u64 *offset)
{
	struct extent extent = binary_extent(binary, function);
	u64 size = extent.size ? extent.start + extent.size - function : UNKNOWN_FUNCTION_SIZE,
	    entry;
	struct buf code = {};
	bool found =
		elffile_read_address(&binary->elf, function, MIN(size, FUNCTION_SIZE_MAX), &code) &&
		code_find_entry(binary->decode, (const u8 *)code.data, code.len, function, is_go,
				&entry) &&
		segments_offset(&binary->elf.segments, entry, offset);

	buf_free(&code);
	return found ? 0 : fail(ENOEXEC, "its first instructions cannot be probed safely");
}

/* A function's cold part may jump back to the instruction after a nop. */
static int find_inner(struct binary *binary, struct extent extent, const u8 *code, u64 wanted,
		      u64 *offset)
{
	const struct branch *first, *end;
	u64 at = wanted;
	int err = code_find_inner(binary->decode, code, extent.size, &at);

	if (!err && at != wanted &&
	    (!binary_references(binary, extent.start + at, &first, &end) || first != end))
		return code_refuse_nop(wanted, at);
	*offset += at - wanted;
	return err;
}

int binary_instruction(struct binary *binary, u64 address, u64 *offset)
{
	struct extent extent = binary_extent(binary, address);
	struct code_facts facts = {};
	struct buf code = {};
	int err;

	if (address - extent.start < extent.size && binary_scan(binary, extent, &facts) &&
	    elffile_read_address(&binary->elf, extent.start, extent.size, &code) &&
	    code.len == extent.size && segments_offset(&binary->elf.segments, address, offset))
		err = find_inner(binary, extent, (const u8 *)code.data, address - extent.start,
				 offset);
	else
		err = fail(
			ENOEXEC,
			"the code around it cannot be decoded for certain, so it may be within an instruction");
	code_facts_free(&facts);
	buf_free(&code);
	return err;
}

/* A switch's table leads into the function, and a table of functions to their starts. */
static bool is_switch_table(struct binary *binary, u64 table)
{
	struct buf bytes = {};
	u64 first = 0;

	if (elffile_read_address(&binary->elf, table, sizeof(first), &bytes) &&
	    bytes.len == sizeof(first))
		memcpy(&first, bytes.data, sizeof(first));
	buf_free(&bytes);
	return stated_extent(binary, first).start != first;
}

/* Compilers for arm64 often leave epilogues out of the unwind table. */
static bool has_frame(struct binary *binary, u64 address)
{
	const struct unwind_rule *rule;
	u64 offset;

	if (binary->decode != x86_decode ||
	    !segments_offset(&binary->elf.segments, address, &offset))
		return false;
	rule = unwind_table_rule(binary_unwind_table(binary), offset);
	return rule->kind == RULE_CFA &&
	       (rule->cfa_reg != DWARF_SP || rule->cfa_offset != sizeof(u64));
}

static void follow_jump(struct binary *binary, const struct branch *jump, u64_vec *functions,
			struct exits *exits)
{
	u64_vec targets = {};

	if (jump->kind == INSTRUCTION_JUMP_BY_SLOT) {
		vec_add_once(&exits->imports, jump->target);
	} else if (jump->kind == INSTRUCTION_JUMP) {
		binary_implementations(binary, jump->target, &targets);
		exits->has_unknown |= !targets.len;
	} else if (!binary->is_go && (jump->kind != INSTRUCTION_JUMP_BY_TABLE ||
				      !is_switch_table(binary, jump->target))) {
		exits->has_unknown |= !has_frame(binary, jump->address);
	}
	vec_for_each(target, &targets)
		vec_add_once(functions, binary_extent(binary, *target).start);
	vec_free(&targets);
}

static bool add_exits(struct binary *binary, u64 function, u64_vec *functions, struct exits *exits)
{
	struct code_facts facts = {};
	bool sound = binary_scan(binary, binary_extent(binary, function), &facts);
	u64 offset;

	for (size_t i = 0; sound && i < facts.returns.len && exits->returns.len <= RETURNS_MAX; i++)
		if (segments_offset(&binary->elf.segments, facts.returns.at[i], &offset))
			vec_add_once(&exits->returns, offset);
	for (size_t i = 0, jumps = 0; sound && i < facts.branches.len; i++) {
		if (branch_is_call(&facts.branches.at[i]))
			continue;
		if (jumps++ >= RETURNS_MAX || functions->len > FOLLOWED_MAX ||
		    exits->imports.len > FOLLOWED_MAX)
			exits->has_unknown = true;
		else
			follow_jump(binary, &facts.branches.at[i], functions, exits);
	}
	code_facts_free(&facts);
	return sound;
}

int binary_exits(struct binary *binary, u64 function, struct exits *exits)
{
	u64_vec functions = {};
	bool sound;

	vec_push(&functions, function);
	sound = add_exits(binary, function, &functions, exits);
	for (size_t i = 1; sound && i < functions.len; i++)
		if (!add_exits(binary, functions.at[i], &functions, exits))
			exits->has_unknown = true;
	vec_free(&functions);
	if (!sound)
		return fail(
			ENOEXEC,
			"its code cannot be decoded for certain, so its returns cannot be probed safely");
	if (exits->returns.len > RETURNS_MAX)
		return fail(ENOEXEC, "it has more than %d returns", RETURNS_MAX);
	return 0;
}

void binary_exits_free(struct exits *exits)
{
	vec_free(&exits->returns);
	vec_free(&exits->imports);
}
