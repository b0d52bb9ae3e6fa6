/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A probe that has fired, whatever its kind. The programs "on_entry" and "on_return" in the section
 * "template" are copied for each way of attaching, with constants of their own.
 */
#pragma once

#include "bpf/abi/argument.h"
#include "bpf/lib/task.h"

#define INSTANCE(field)                                                                   \
	({                                                                                \
		u64 value_;                                                               \
		asm volatile("%0 = %1 ll" : "=r"(value_) : "i"(INSTANCE_MARK + (field))); \
		value_;                                                                   \
	})

/* Offsets in struct pt_regs, in words; the list has a byte for each argument, from the lowest. */
#if defined(__TARGET_ARCH_x86)
#define REGISTER_RESULT 10
#define REGISTER_PC 16
#define REGISTER_SP 19
#define REGISTER_GOROUTINE 1
#define C_ARGUMENTS 0x08090b0c0d0eULL
#define RETURN_ADDRESS_SIZE 8 /* on the stack */
#else
#define REGISTER_RESULT 0
#define REGISTER_SP 31
#define REGISTER_PC 32
#define REGISTER_GOROUTINE 28
#define REGISTER_LINK 30
#define C_ARGUMENTS 0x050403020100ULL
#define RETURN_ADDRESS_SIZE 0
#endif

struct hit {
	u64 context;
	u32 id, tag;
	u16 form, words;
};

/*
 * From 6.13 the kernel may give a program one stack for each CPU. A uprobe's can be preempted, and
 * another task's hit would overwrite it. A program that has a tail call keeps the task's stack,
 * even if the verifier then drops that call as dead code.
 */
static __always_inline void keep_own_stack(void)
{
	if (INSTANCE(INSTANCE_FORM) > FORM_GO_REGISTERS)
		asm volatile("call %0"
			     :
			     : "i"(BPF_FUNC_tail_call)
			     : "r0", "r1", "r2", "r3", "r4", "r5");
}

static __always_inline void hit_read(struct hit *hit, void *ctx)
{
	u64 tag = INSTANCE(INSTANCE_TAG);

	keep_own_stack();
	hit->context = address_of(ctx);
	hit->tag = tag == TAG_BY_COOKIE ? bpf_get_attach_cookie(ctx) : tag;
	hit->id = hit->tag & TAG_MASK;
	hit->form = INSTANCE(INSTANCE_FORM);
	hit->words = INSTANCE(INSTANCE_WORDS);
}

/*
 * What a template returns. With 0, a tracepoint would hide its record from perf's other users; with
 * 1, some kernels would remove a uprobe.
 */
static __always_inline int hit_done(void)
{
	return INSTANCE(INSTANCE_FORM) == FORM_RECORD;
}

static __always_inline u64 hit_word(const struct hit *hit, u64 index)
{
	u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)(hit->context + index * sizeof(word)));
	return word;
}

/* Addresses of the kernel's have their top bit set. */
static __always_inline bool read_anywhere(void *to, u32 size, u64 address, bool from_user)
{
	if ((s64)address < 0 && !from_user)
		return !bpf_probe_read_kernel(to, size, (void *)address);
	return !bpf_probe_read_user(to, size, (void *)address);
}

/* At an entry, if they are all pointers or integers: of a C function, one of its first six. */
static __always_inline void hit_argument(const struct hit *hit, u64 index, u64 *value)
{
	*value = hit_word(hit, hit->form == FORM_WORDS ? index : (u8)(C_ARGUMENTS >> 8 * index));
}

/* At an entry, any argument. False if it is in memory that cannot be read. */
static __always_inline bool hit_fetch(const struct hit *hit, struct argument_source source,
				      u64 *value)
{
	u64 base = hit->context;

	if (source.area == IN_SAVED_REGISTERS)
		hit_argument(hit, 0, &base);
	else if (hit->form == FORM_WORDS)
		source.offset = source.word * sizeof(u64);
	else if (source.area == IN_STACK)
		base = hit_word(hit, REGISTER_SP);
	return read_anywhere(value, sizeof(*value), base + source.offset,
			     source.area == IN_STACK && hit->form >= FORM_USER_REGISTERS);
}

static __always_inline u64 hit_result(const struct hit *hit)
{
	return hit_word(hit, hit->form == FORM_WORDS ? hit->words : REGISTER_RESULT);
}

/* At an entry or a return instruction in user space. arm64 signs it in the bits above. */
static __always_inline u64 hit_return_address(const struct hit *hit)
{
	u64 address = 0;

#ifdef REGISTER_LINK
	address = hit_word(hit, REGISTER_LINK) << 16 >> 16;
#else
	bpf_probe_read_user(&address, sizeof(address), (void *)hit_word(hit, REGISTER_SP));
#endif
	return address;
}
