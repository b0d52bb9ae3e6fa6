// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Calling conventions: where each of a function's parameters is as it starts. These are the
 * System V ABI of x86-64, AAPCS64, Go's two, and the registers that a system call saves.
 */
#include "common/expr/compiler.h"

#define WORD 8U
#define PAIR (2 * WORD)

struct convention {
	enum argument_area area;
	u32 nr_registers, nr_real_registers;
	u8 registers[16]; /* offsets in struct pt_regs, in words */
	u32 stack_start;  /* above the return address, or the room for it */
};

static const struct convention conventions[][2] = {
	[CONVENTION_C] = { { IN_REGISTERS, 6, 8, { 14, 13, 12, 11, 9, 8 }, WORD },
			   { IN_REGISTERS, 8, 8, { 0, 1, 2, 3, 4, 5, 6, 7 }, 0 } },
	[CONVENTION_GO] = { { IN_REGISTERS, 9, 15, { 10, 5, 11, 14, 13, 9, 8, 7, 6 } },
			    { IN_REGISTERS,
			      16,
			      16,
			      { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 } } },
	[CONVENTION_GO_ASSEMBLY] = { { .stack_start = WORD }, { .stack_start = WORD } },
	[CONVENTION_SYSCALL] = { { IN_SAVED_REGISTERS, 6, 0, { 14, 13, 12, 7, 9, 8 } },
				 { IN_SAVED_REGISTERS, 6, 0, { 0, 1, 2, 3, 4, 5 } } },
	[CONVENTION_SYSCALL_32] = { { IN_SAVED_REGISTERS, 6, 0, { 5, 11, 12, 13, 14, 4 } },
				    { IN_SAVED_REGISTERS, 6, 0, { 0, 1, 2, 3, 4, 5 } } },
};

const struct obstacle in_real_register = {
	"is in a floating-point register, which the kernel does not show a probe",
	"read it where it is in memory, as in *(double *)arg1"
};

static const struct obstacle
	mixed_registers = { "comes at or after a struct that may be in floating-point registers",
			    "probe a line of the function's body, as FILE:LINE" },
	size_unknown = { "comes at or after a value whose layout is not known",
			 "in the signature, give that value as a long or a double for each register that it takes; a struct of over 16 bytes takes none on x86-64, and one on arm64" },
	compilers_differ = { "comes at or after an __int128 past the registers, which compilers place differently",
			     "give each word from there on as a long" },
	go_stack = { "is past Go's registers, where a C signature cannot tell its place",
		     "probe a function that gets it in a register" },
	not_a_syscall_word = { "comes at or after a value that fits no register of a system call",
			       "give each register as a long: there are six" },
	too_far = { "is over 64 KiB up the stack", "probe a function that gets a pointer to it" };

/* What the parameters so far have taken. */
struct allocation {
	const struct compiler *compiler;
	const struct convention *convention;
	u32 registers, real_registers, stack, words;
	const struct obstacle *obstacle; /* to every later parameter */
};

static u32 align_up(u32 number, u32 alignment)
{
	return (number + alignment - 1) / alignment * alignment;
}

static u32 words_of(const struct type *type)
{
	return align_up(type->size, WORD) / WORD;
}

static void take_registers(struct allocation *taken, struct parameter *parameter, u32 count)
{
	const struct convention *convention = taken->convention;

	for (u32 i = 0; i < count; i++)
		parameter->sources[i] =
			(struct argument_source){ convention->registers[taken->registers++] * WORD,
						  convention->area };
}

static bool has_registers(const struct allocation *taken, u32 count)
{
	return taken->registers + count <= taken->convention->nr_registers;
}

static void take_stack(struct allocation *taken, struct parameter *parameter, u32 size,
		       u32 alignment)
{
	u32 offset = align_up(taken->stack, alignment);

	if (size > STACK_OFFSET_MAX || offset + size > STACK_OFFSET_MAX) {
		taken->obstacle = &too_far;
		return;
	}
	parameter->sources[0] =
		(struct argument_source){ taken->convention->stack_start + offset, IN_STACK };
	taken->stack = offset + size;
}

struct alignment_check {
	const struct expr_btf_source *types;
	bool is_packed;
};

static void check_alignment(void *context, const char *name, struct expr_btf_field field)
{
	struct alignment_check *check = context;
	const struct btf_type *type = expr_btf_bare_type(check->types, &field.type);
	u32 kind = BTF_INFO_KIND(type->info);
	u32 size = kind == BTF_KIND_PTR ? WORD : kind == BTF_KIND_INT ? type->size : 1;

	check->is_packed |= !field.bit_size && size && field.bit_offset % (8 * size);
}

/* Whether x86-64 copies it to the stack, or returns it through a pointer. */
static bool is_memory_class(const struct compiler *compiler, const struct type *type)
{
	struct alignment_check check = { compiler->point->types };

	if (type->kind == TYPE_RECORD)
		expr_btf_visit_fields(check.types, type->id, check_alignment, &check);
	return type->size > PAIR || type->by_reference || check.is_packed;
}

/* A long double and an __int128 have that of their size. */
static u32 stack_alignment(const struct type *type)
{
	return type->kind != TYPE_RECORD && type->size == PAIR ? PAIR : WORD;
}

/* A pair that finds one register left goes to the stack, and leaves it to the next. */
static void place_on_x86(struct allocation *taken, struct parameter *parameter)
{
	const struct type *type = parameter->type;

	if (type->kind != TYPE_REAL && !is_memory_class(taken->compiler, type) &&
	    has_registers(taken, words_of(type)))
		take_registers(taken, parameter, words_of(type));
	else if (type->kind == TYPE_INT128)
		taken->obstacle = &compilers_differ;
	else
		take_stack(taken, parameter, type->size, stack_alignment(type));
}

/* Here such a pair uses that register up. */
static void place_on_arm64(struct allocation *taken, struct parameter *parameter)
{
	const struct type *type = parameter->type;
	u32 count;

	parameter->is_indirect = type->size > PAIR;
	count = parameter->is_indirect ? 1 : words_of(type);
	if (type->kind == TYPE_INT128)
		taken->registers = align_up(taken->registers, 2);
	if (type->kind != TYPE_REAL && has_registers(taken, count)) {
		take_registers(taken, parameter, count);
		return;
	}
	if (type->kind != TYPE_REAL)
		taken->registers = taken->convention->nr_registers;
	take_stack(taken, parameter, count * WORD, stack_alignment(type));
}

static void place_reference(struct allocation *taken, struct parameter *parameter)
{
	parameter->is_indirect = true;
	if (has_registers(taken, 1))
		take_registers(taken, parameter, 1);
	else
		take_stack(taken, parameter, WORD, WORD);
}

/* Go and system calls give each number or pointer one register. */
static void place_in_one_register(struct allocation *taken, struct parameter *parameter,
				  u32 register_size, const struct obstacle *obstacle)
{
	const struct type *type = parameter->type;

	if (type->kind != TYPE_REAL && type->size <= register_size && has_registers(taken, 1))
		take_registers(taken, parameter, 1);
	else
		taken->obstacle = obstacle;
}

static bool takes_real_register(struct allocation *taken, const struct type *type)
{
	bool is_x87 = type->size == PAIR && !taken->compiler->point->is_arm64;

	return type->kind == TYPE_REAL && !is_x87 &&
	       taken->real_registers++ < taken->convention->nr_real_registers;
}

static void assign(struct allocation *taken, struct parameter *parameter)
{
	const struct compiler *compiler = taken->compiler;
	const struct type *type = parameter->type;
	bool is_go = compiler->convention == CONVENTION_GO ||
		     compiler->convention == CONVENTION_GO_ASSEMBLY;

	if (type->kind == TYPE_VOID || (type->kind == TYPE_RECORD && (!type->id || is_go)))
		taken->obstacle = &size_unknown;
	else if (type->by_reference)
		place_reference(taken, parameter);
	else if (type->has_real && type->size <= (compiler->point->is_arm64 ? 4 * PAIR : PAIR))
		taken->obstacle = &mixed_registers;
	else if (takes_real_register(taken, type))
		parameter->obstacle = &in_real_register;
	else if (compiler->convention == CONVENTION_GO)
		place_in_one_register(taken, parameter, WORD, &go_stack);
	else if (compiler->convention == CONVENTION_GO_ASSEMBLY)
		take_stack(taken, parameter, type->size, MIN(MAX(type->size, 1), WORD));
	else if (compiler->convention != CONVENTION_C)
		place_in_one_register(taken, parameter,
				      compiler->convention == CONVENTION_SYSCALL ? WORD
										 : sizeof(u32),
				      &not_a_syscall_word);
	else if (compiler->point->is_arm64)
		place_on_arm64(taken, parameter);
	else
		place_on_x86(taken, parameter);
}

void convention_place(struct compiler *compiler)
{
	struct allocation taken = { compiler,
				    &conventions[compiler->convention][compiler->point->is_arm64] };

	/* The caller passes the address for such a result first; arm64 has x8 for it. */
	taken.registers = compiler->convention == CONVENTION_C && !compiler->point->is_arm64 &&
			  compiler->result && is_memory_class(compiler, compiler->result);
	vec_for_each(parameter, &compiler->parameters) {
		if (!taken.obstacle)
			assign(&taken, parameter);
		parameter->obstacle = taken.obstacle ?: parameter->obstacle;
		parameter->position = taken.words;
		taken.words += words_of(parameter->type);
	}
}

enum convention_id convention_of_kernel_function(const char *name)
{
	static const struct {
		const char *prefix;
		enum convention_id id;
	} wrappers[] = {
		{ "__x64_sys_", CONVENTION_SYSCALL },
		{ "__x64_compat_sys_", CONVENTION_SYSCALL },
		{ "__x32_compat_sys_", CONVENTION_SYSCALL },
		{ "__arm64_sys_", CONVENTION_SYSCALL },
		{ "__ia32_sys_", CONVENTION_SYSCALL_32 },
		{ "__ia32_compat_sys_", CONVENTION_SYSCALL_32 },
		{ "__arm64_compat_sys_", CONVENTION_SYSCALL_32 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (after_prefix(name, wrappers[i].prefix))
			return wrappers[i].id;
	return CONVENTION_C;
}

struct argument_source convention_first_register(const struct expr_point *point)
{
	return (struct argument_source){ conventions[CONVENTION_C][point->is_arm64].registers[0] *
					 WORD };
}

struct argument_source convention_source(const struct parameter *parameter, u32 word)
{
	struct argument_source source = parameter->sources[0];

	if (source.area == IN_STACK)
		source.offset += word * WORD;
	else
		source = parameter->sources[MIN(word, 1)];
	/* fentry gets a wrapper's one argument, which leads to the rest. */
	source.word = source.area == IN_SAVED_REGISTERS ? 0 : parameter->position + word;
	return source;
}
