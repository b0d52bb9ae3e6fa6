/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One step over a frame of HotSpot's on x86-64, for BPF and for user space. The includer first
 * defines read_memory(), as for unwind_step.h.
 *
 * The interpreter keeps a frame pointer, and compiled code has a frame of fixed size. Neither
 * holds while a frame is being built or taken down, nor in most stubs; there the registers and
 * instructions tell. What is found must return to generated code, or the stack ends here.
 */
#pragma once

#include "bpf/abi/unwind_step.h"
#include "bpf/abi/vm.h"

#define HOTSPOT_RAX 0
#define HOTSPOT_RBX 3  /* the Method, on the way into the interpreter */
#define HOTSPOT_R13 13 /* the caller's stack pointer on that way, and then the bcp */

/* Below an interpreted frame's pointer. */
#define HOTSPOT_SENDER_SP 8
#define HOTSPOT_LAST_SP 16
#define HOTSPOT_METHOD 24

/* Each goes back by up to 254 segments, of 64 bytes or more. */
#define HOTSPOT_HOPS_MAX 48
#define HOTSPOT_STUB_WORDS_MAX 8
#define HOTSPOT_STUB_FRAME_MAX 4096
#define HOTSPOT_BYTECODES_MAX (1 << 17)

/* The first 8 bytes of blobs' names. */
#define HOTSPOT_VTABLE 0x6320656c62617476	  /* "vtable chunks" */
#define HOTSPOT_INLINE_CACHE 0x6143656e696c6e49	  /* "InlineCacheBuffer" */
#define HOTSPOT_ADAPTERS 0x204932432f433249	  /* "I2C/C2I adapters" */
#define HOTSPOT_METHOD_HANDLES 0x6148646f6874654d /* "MethodHandles adapters" */

/* What cannot be read is 0. That spares the verifier a branch, and then fails some check. */
SHARED u64 hotspot_read(struct vm_unwind *vm, void *memory, u32 size, u64 address)
{
	vm->scratch.hotspot.word = 0;
	read_memory(memory, &vm->scratch.hotspot.word, size, address);
	return vm->scratch.hotspot.word;
}

SHARED u64 hotspot_word(struct vm_unwind *vm, void *memory, u64 address)
{
	return hotspot_read(vm, memory, sizeof(u64), address);
}

SHARED bool hotspot_is_code(const struct vm_unwind *vm, u64 address)
{
	return address - vm->info.code_start < vm->info.code_end - vm->info.code_start;
}

/* Tells a method from another that had its address, before that one's class was unloaded. */
SHARED u64 hotspot_fingerprint(struct vm_unwind *vm, void *heap, u64 const_method)
{
	const struct hotspot_layout *layout = &vm->info.layout.hotspot;
	u64 at = hotspot_word(vm, heap, const_method + layout->const_pool);

	at = hotspot_word(vm, heap, at + layout->pool_holder);
	at = hotspot_word(vm, heap, at + layout->class_name);
	at = hotspot_read(vm, heap, 2, at + layout->symbol_hash);
	return at << 16 | hotspot_read(vm, heap, 2, const_method + layout->const_name);
}

/* Sets `blob` to the CodeBlob at an address. Its heap's segment map leads back to its start. */
SHARED bool hotspot_find_blob(struct vm_unwind *vm, void *heap, u64 address)
{
	const struct hotspot_layout *layout = &vm->info.layout.hotspot;
	u64 start = 0, map = 0, segment, back = 1;

	for (int i = 0; i < HOTSPOT_HEAPS_MAX; i++) {
		if (address - layout->heaps[i].start < layout->heaps[i].size) {
			start = layout->heaps[i].start;
			map = layout->heaps[i].segment_map;
		}
	}
	segment = (address - start) >> (layout->segment_shift & 63);
	for (int hop = 0; hop < HOTSPOT_HOPS_MAX && back; hop++) {
		back = hotspot_read(vm, heap, 1, map + segment);
		segment -= back;
	}
	start += segment << (layout->segment_shift & 63);
	vm->scratch.hotspot.blob = start + layout->block_size;
	return !back && hotspot_read(vm, heap, 1, start + layout->block_used) == 1;
}

SHARED void hotspot_set_caller(struct vm_unwind *vm, u64 sp, u64 pc)
{
	vm->scratch.hotspot.sp = sp;
	vm->scratch.hotspot.pc = pc;
}

/* The caller's frame pointer and the return address are the two words at `record`. */
SHARED void hotspot_pop_record(struct vm_unwind *vm, void *stack, u64 record)
{
	hotspot_set_caller(vm, record + 16, 0);
	read_memory(stack,
		    (char *)&vm->scratch.hotspot + __builtin_offsetof(struct hotspot_scratch, fp),
		    2 * sizeof(u64), record);
}

/* While arguments are moved about, the return address is on top of the stack, or else in rax. */
SHARED u64 hotspot_loose_return(struct vm_unwind *vm, const u64 *regs, void *stack)
{
	u64 top = hotspot_word(vm, stack, regs[DWARF_SP]);

	return hotspot_is_code(vm, top) ? top : regs[HOTSPOT_RAX];
}

SHARED bool hotspot_in_prologue(const struct hotspot_layout *layout, u64 pc)
{
	u64 offset = pc - layout->interpreter;

	for (int i = 0; i < HOTSPOT_PROLOGUES_MAX; i++)
		if (offset - layout->prologues[i].start < layout->prologues[i].size)
			return true;
	return false;
}

/*
 * Whether an interrupted interpreter's frame pointer is its own, and not that of a frame further
 * out. Those are all in a call, and have saved their stack pointer for it.
 */
SHARED bool hotspot_owns_fp(struct vm_unwind *vm, const u64 *regs, void *stack)
{
	u64 fp = regs[DWARF_FP], sp = regs[DWARF_SP];
	u64 last_sp = hotspot_word(vm, stack, fp - HOTSPOT_LAST_SP);

	if (!last_sp || sp > fp - HOTSPOT_LAST_SP)
		return true;
	/* From 22, it counts words from the frame pointer. */
	if ((s64)last_sp < 0)
		last_sp = fp + last_sp * 8;
	/* It is making that call, or the call has just returned. */
	return last_sp - sp <= 8 || regs[DWARF_PC] - hotspot_word(vm, stack, sp - 8) < 16;
}

/* After `leave`, a return is: pop r13; mov rsp, rbx; jmp r13. */
SHARED bool hotspot_leave_epilogue(struct vm_unwind *vm, const u64 *regs, void *stack, void *heap)
{
	u64 code = hotspot_word(vm, heap, regs[DWARF_PC]);

	if (code << 24 == 0xe38b485d41ULL << 24)
		hotspot_set_caller(vm, regs[HOTSPOT_RBX], hotspot_word(vm, stack, regs[DWARF_SP]));
	else if (code << 40 == 0xe38b48ULL << 40 && hotspot_is_code(vm, regs[HOTSPOT_R13]))
		hotspot_set_caller(vm, regs[HOTSPOT_RBX], regs[HOTSPOT_R13]);
	else if (hotspot_is_code(vm, regs[HOTSPOT_R13]) && regs[HOTSPOT_RBX] == regs[DWARF_SP])
		hotspot_set_caller(vm, regs[DWARF_SP], regs[HOTSPOT_R13]);
	else
		return false;
	return true;
}

SHARED void hotspot_leave_interpreted(struct vm_unwind *vm, const struct unwinder *unwinder,
				      void *stack, void *heap)
{
	const struct hotspot_layout *layout = &vm->info.layout.hotspot;
	const u64 *regs = unwinder->regs;
	u64 fp = regs[DWARF_FP], sp = regs[DWARF_SP], method, bcp;

	if (unwinder->interrupted && hotspot_in_prologue(layout, regs[DWARF_PC])) {
		vm->words[0] = regs[HOTSPOT_RBX];
		hotspot_set_caller(vm, regs[HOTSPOT_R13], hotspot_loose_return(vm, regs, stack));
	} else if (fp < sp ||
		   (unwinder->interrupted && (hotspot_leave_epilogue(vm, regs, stack, heap) ||
					      !hotspot_owns_fp(vm, regs, stack)))) {
		return;
	} else {
		/* The frame's first words may be yet to be pushed. */
		hotspot_pop_record(vm, stack, fp);
		vm->scratch.hotspot.sp = sp > fp - HOTSPOT_SENDER_SP
						 ? regs[HOTSPOT_R13]
						 : hotspot_word(vm, stack, fp - HOTSPOT_SENDER_SP);
		vm->words[0] = sp > fp - HOTSPOT_METHOD
				       ? regs[HOTSPOT_RBX]
				       : hotspot_word(vm, stack, fp - HOTSPOT_METHOD);
	}
	method = hotspot_word(vm, heap, vm->words[0] + layout->method_const);
	bcp = unwinder->interrupted ? regs[HOTSPOT_R13]
				    : hotspot_word(vm, stack, fp - layout->frame_bcp);
	vm->words[1] = bcp - method < HOTSPOT_BYTECODES_MAX ? bcp - method : 0;
	vm->words[1] |= hotspot_fingerprint(vm, heap, method) << 32;
}

/*
 * For interrupted compiled code, finds the caller if the frame is not whole. Frames are multiples
 * of 16 bytes, so the stack pointer is odd, in words, just when it points to the return address.
 */
SHARED bool hotspot_leave_partial(struct vm_unwind *vm, const u64 *regs, void *stack, void *heap)
{
	u64 sp = regs[DWARF_SP], before, code;

	if (sp % 16) {
		hotspot_set_caller(vm, sp + 8, hotspot_word(vm, stack, sp));
		return hotspot_is_code(vm, vm->scratch.hotspot.pc);
	}
	before = hotspot_word(vm, heap, regs[DWARF_PC] - 8);
	code = hotspot_word(vm, heap, regs[DWARF_PC]);
	/* At pop rbp; or at mov rbp, rsp or sub rsp, after push rbp or that mov. */
	if ((code & 0xff) != 0x5d &&
	    ((code & 0xfff5ff) != 0xec8148 || (before >> 56 != 0x55 && before >> 32 != 0xec8b4855)))
		return false;
	hotspot_pop_record(vm, stack, sp);
	return hotspot_is_code(vm, vm->scratch.hotspot.pc);
}

SHARED void hotspot_leave_compiled(struct vm_unwind *vm, const struct unwinder *unwinder,
				   void *stack, void *heap)
{
	const struct hotspot_layout *layout = &vm->info.layout.hotspot;
	u64 blob = vm->scratch.hotspot.blob, sp = unwinder->regs[DWARF_SP];
	u64 offset = unwinder_address(unwinder) - blob, top;

	vm->words[0] = blob;
	vm->words[1] = hotspot_read(vm, heap, 4, blob + layout->nmethod_compile_id) << 32;
	if (unwinder->interrupted && hotspot_leave_partial(vm, unwinder->regs, stack, heap))
		return;
	/* A frame that awaits deoptimization returns to a stub, and has saved where it was. */
	if (!unwinder->interrupted &&
	    offset + 1 >= hotspot_read(vm, heap, 4, blob + layout->nmethod_stubs)) {
		offset = hotspot_read(vm, heap, 4, blob + layout->nmethod_orig_pc);
		offset = hotspot_word(vm, stack, sp + offset) - 1 - blob;
	}
	vm->words[1] |= (u32)offset;
	/* Code that has pushed a word or two, as around a check of a subtype, is past its size. */
	top = sp + sp % 16 + 8 * hotspot_read(vm, heap, 4, blob + layout->blob_frame_size);
	if (unwinder->interrupted && !hotspot_is_code(vm, hotspot_word(vm, stack, top - 8)))
		top += 16;
	hotspot_pop_record(vm, stack, top - 16);
	/* At mov [rsp + N], rbp after sub rsp, the slot is yet to be filled. */
	if (unwinder->interrupted &&
	    hotspot_read(vm, heap, 3, unwinder->regs[DWARF_PC] - 7) == 0xec8148 &&
	    (hotspot_read(vm, heap, 4, unwinder->regs[DWARF_PC]) & 0xff3fffff) == 0x242c8948)
		vm->scratch.hotspot.fp = unwinder->regs[DWARF_FP];
}

/* Whether the caller's pc follows a call into the blob: call rel32, or mov r10, imm64; call r10. */
SHARED bool hotspot_was_called(struct vm_unwind *vm, void *heap)
{
	const struct hotspot_scratch *scratch = &vm->scratch.hotspot;
	u64 code = hotspot_word(vm, heap, scratch->pc - 8), target = 0;

	if (code >> 40 == 0xd2ff41)
		target = hotspot_word(vm, heap, scratch->pc - 11);
	else if ((code >> 24 & 0xff) == 0xe8)
		target = scratch->pc + ((s64)code >> 32);
	return target - scratch->blob <
	       hotspot_read(vm, heap, 4, scratch->blob + vm->info.layout.hotspot.blob_size);
}

/* An adapter that has made room for arguments has the return address in rax too. */
SHARED void hotspot_leave_adapter(struct vm_unwind *vm, const u64 *regs, void *stack)
{
	u64 pc = hotspot_loose_return(vm, regs, stack), sp = regs[DWARF_SP];
	bool has_moved = pc == regs[HOTSPOT_RAX] && regs[HOTSPOT_R13] - sp < HOTSPOT_STUB_FRAME_MAX;

	hotspot_set_caller(vm, has_moved ? regs[HOTSPOT_R13] : (sp + 15) & ~15ULL, pc);
}

/* Tries each place where a stub may have its return address. The interpreter calls by register. */
SHARED bool hotspot_search_stub(struct vm_unwind *vm, const struct unwinder *unwinder, void *stack,
				void *heap)
{
	const struct hotspot_layout *layout = &vm->info.layout.hotspot;
	struct hotspot_scratch *scratch = &vm->scratch.hotspot;
	u64 fp = unwinder->regs[DWARF_FP], sp = unwinder->regs[DWARF_SP];

	if (fp - sp < HOTSPOT_STUB_FRAME_MAX) {
		hotspot_pop_record(vm, stack, fp);
		if (hotspot_was_called(vm, heap))
			return true;
	}
	scratch->fp = fp;
	for (u64 i = 0; i < HOTSPOT_STUB_WORDS_MAX && unwinder->interrupted; i++) {
		hotspot_set_caller(vm, sp + 8 * i + 8, hotspot_word(vm, stack, sp + 8 * i));
		if (!hotspot_was_called(vm, heap))
			continue;
		/* C1 pushes two classes for its check of a subtype, and then pops them. */
		if ((hotspot_read(vm, heap, 1, scratch->pc) & 0xf8) == 0x58 ||
		    (hotspot_read(vm, heap, 2, scratch->pc) & 0xf8ff) == 0x5841)
			scratch->sp += 16;
		return true;
	}
	hotspot_pop_record(vm, stack, fp);
	return fp - sp < 64 && hotspot_is_interpreter(layout, scratch->pc);
}

/* Returns whether the caller is native code. */
SHARED bool hotspot_leave_stub(struct vm_unwind *vm, const struct unwinder *unwinder, void *stack,
			       void *heap)
{
	const struct hotspot_layout *layout = &vm->info.layout.hotspot;
	u64 blob = vm->scratch.hotspot.blob, sp = unwinder->regs[DWARF_SP];
	u64 fp = unwinder->regs[DWARF_FP], name, size;

	vm->words[0] = HOTSPOT_STUB;
	vm->words[1] = hotspot_word(vm, heap, blob + layout->blob_name);
	name = hotspot_word(vm, heap, vm->words[1]);
	size = 8 * (s64)(s32)hotspot_read(vm, heap, 4, blob + layout->blob_frame_size);
	/* The VM enters Java code through the call stub, and a foreign function by an upcall's. */
	if (unwinder->regs[DWARF_PC] == layout->call_stub_return ||
	    (!unwinder->interrupted && name == 0x74536c6c61637055 /* "UpcallSt" */)) {
		if (fp >= sp)
			hotspot_pop_record(vm, stack, fp);
		return fp >= sp;
	}
	if (!unwinder->interrupted && (s64)size > 0)
		hotspot_pop_record(vm, stack, sp + size - 16);
	else if (unwinder->interrupted && (name == HOTSPOT_VTABLE || name == HOTSPOT_INLINE_CACHE))
		hotspot_set_caller(vm, sp + 8, hotspot_word(vm, stack, sp));
	else if (unwinder->interrupted &&
		 (name == HOTSPOT_ADAPTERS || name == HOTSPOT_METHOD_HANDLES))
		hotspot_leave_adapter(vm, unwinder->regs, stack);
	else if (!hotspot_search_stub(vm, unwinder, stack, heap))
		vm->scratch.hotspot.pc = 0;
	return false;
}

SHARED enum vm_frame hotspot_step(struct vm_unwind *vm, struct unwinder *unwinder,
				  struct unwind_rule *rule, void *stack, void *heap)
{
	const struct hotspot_layout *layout = &vm->info.layout.hotspot;
	struct hotspot_scratch *caller = &vm->scratch.hotspot;
	u64 address = unwinder_address(unwinder);
	bool to_native = false;

	if (ELF_MACHINE != 62 || !hotspot_is_code(vm, address))
		return VM_FRAME_OTHER;
	caller->fp = unwinder->regs[DWARF_FP];
	hotspot_set_caller(vm, unwinder->regs[DWARF_SP] + 8, 0);
	if (hotspot_is_interpreter(layout, address))
		hotspot_leave_interpreted(vm, unwinder, stack, heap);
	else if (!hotspot_find_blob(vm, heap, address))
		vm->words[0] = HOTSPOT_STUB;
	else if (hotspot_read(vm, heap, 2, caller->blob + layout->blob_header_size) ==
		 layout->nmethod_size)
		hotspot_leave_compiled(vm, unwinder, stack, heap);
	else
		to_native = hotspot_leave_stub(vm, unwinder, stack, heap);
	if (!to_native && !hotspot_is_code(vm, caller->pc)) {
		vm->end = read_memory(stack, &caller->word, sizeof(u64), caller->sp - 8)
				  ? END_NO_TABLE
				  : END_UNREADABLE;
		return VM_FRAME_LEFT;
	}
	unwinder->regs[DWARF_FP] = caller->fp;
	unwinder->known = REG_BIT(DWARF_FP);
	unwinder_enter_caller(unwinder, caller->sp, caller->pc);
	return VM_FRAME_LEFT;
}
