/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A probe that has fired, whatever its kind. The programs "on_entry" and "on_return" in the section
 * "template" are copied for each way of attaching, with constants of their own.
 */
#pragma once

#include "bpf/lib/shared/hit.h"
#include "bpf/lib/task.h"

#define INSTANCE(field)                                                                   \
	({                                                                                \
		u64 value_;                                                               \
		asm volatile("%0 = %1 ll" : "=r"(value_) : "i"(INSTANCE_MARK + (field))); \
		value_;                                                                   \
	})

/* Places in struct pt_regs, in words; the lists have a byte for each argument, from the lowest. */
#if defined(__TARGET_ARCH_x86)
#define REGISTER_RESULT 10
#define REGISTER_SP 19
#define REGISTER_GOROUTINE 1
#define REGISTER_ARGUMENTS 6
#define C_ARGUMENTS 0x08090b0c0d0eULL
#define GO_ARGUMENTS 0x0708090d0e0b050aULL
#define RETURN_ADDRESS_SIZE 8 /* on the stack */
#else
#define REGISTER_RESULT 0
#define REGISTER_SP 31
#define REGISTER_GOROUTINE 28
#define REGISTER_LINK 30
#define REGISTER_ARGUMENTS 8
#define C_ARGUMENTS 0x0706050403020100ULL
#define GO_ARGUMENTS C_ARGUMENTS
#define RETURN_ADDRESS_SIZE 0
#endif

struct hit {
	u64 context;
	u32 id;
	u16 form, words;
};

static __always_inline void hit_read(struct hit *hit, void *ctx)
{
	u64 id = INSTANCE(INSTANCE_ID);

	hit->context = address_of(ctx);
	hit->id = id == ID_BY_COOKIE ? bpf_get_attach_cookie(ctx) : id;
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

/* At an entry. False if it is on the stack, and that cannot be read. */
static __always_inline bool hit_argument(const struct hit *hit, u64 index, u64 *value)
{
	bool is_go = hit->form == FORM_GO_REGISTERS;
	u64 in_registers = is_go ? sizeof(u64) : REGISTER_ARGUMENTS;

	if (hit->form != FORM_WORDS && index >= in_registers)
		return !is_go && read_anywhere(value, sizeof(*value),
					       hit_word(hit, REGISTER_SP) + RETURN_ADDRESS_SIZE +
						       (index - in_registers) * sizeof(u64),
					       hit->form != FORM_KERNEL_REGISTERS);
	*value = hit_word(hit, hit->form == FORM_WORDS
				       ? index
				       : (u8)((is_go ? GO_ARGUMENTS : C_ARGUMENTS) >> 8 * index));
	return true;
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
