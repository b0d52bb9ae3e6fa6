// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Before V8 14, Maglev's code has no table of positions. But each check and each call has an exit,
 * by which the code would be deoptimized, and its relocations give the inlining for each of those.
 * A check jumps to its exit, and the table of safepoints has those of the calls.
 */
#include "common/runtime/v8_heap.h"

#include <elf.h>
#include <endian.h>

#include "bpf/abi/unwind.h"
#include "common/base/cursor.h"
#include "common/runtime/code_path.h"

#define HEADER_RELOCATIONS 16
#define EXIT_SIZE 4
#define SAFEPOINTS_MAX 16384
/* Indexes into deoptimization data, from that of the inlinings. */
#define DEOPT_EXITS 1
#define DEOPT_NR_CHECKS 2
#define DEOPT_NR_CALLS 3

/* It follows the instructions. */
struct safepoints_head {
	u32 stack_slots, count;
	u32 has_exits : 1, registers_size : 3, pc_size : 3, index_size : 3;
	u32 tagged_slots;
};

/* The four relocations of an exit. They are written backwards, and are the last. */
struct __attribute__((packed)) exit_relocations {
	u32 index;
	u8 index_delta, index_tag;
	u8 reason, reason_delta, reason_tag;
	u32 inlining;
	u8 inlining_delta, inlining_tag;
	u32 position;
	u8 position_delta, position_tag;
};

/* Each call's return address, and its exit. */
static void read_calls(const struct v8_heap *heap, const struct v8_code *code, u32_vec *calls,
		       u32_vec *exits)
{
	u64 table = code->start + code->size;
	struct safepoints_head head;
	struct buf bytes = {};
	struct cursor cursor;
	size_t size;

	if (!heap->read(heap->context, &head, sizeof(head), table) || !head.has_exits ||
	    !head.count || head.count > SAFEPOINTS_MAX)
		return;
	size = head.count * (2UL * head.pc_size + head.index_size + 1 + head.registers_size);
	cursor = cursor_over(buf_reserve(&bytes, size), size, 0);
	if (!heap->read(heap->context, bytes.data, size, table + sizeof(head)))
		cursor_fail(&cursor);
	while (cursor_left(&cursor)) {
		u32 pc = cursor_uint(&cursor, head.pc_size), exit_plus_one;

		cursor_take(&cursor, head.index_size);
		exit_plus_one = cursor_uint(&cursor, head.pc_size);
		cursor_take(&cursor, 1 + head.registers_size);
		if (exit_plus_one) {
			vec_push(calls, pc);
			vec_push(exits, exit_plus_one - 1);
		}
	}
	buf_free(&bytes);
}

/* Moves `place` to the exit that describes it. */
static enum path_end find_exit(const struct v8_heap *heap, const struct v8_code *code, u32 first,
			       u32 *place)
{
	u32_vec calls = {}, exits = {};
	struct code_path path = {
		heap->read, heap->context, code->start, code->size, &calls, first
	};
	enum path_end end = PATH_AT_POINT;
	size_t next;

	read_calls(heap, code, &calls, &exits);
	/* A caller's address is just before its return address. */
	next = code_point_from(&calls, *place + 1);
	if (next >= calls.len || calls.at[next] != *place + 1) {
		end = code_path_follow(&path, place);
		next = code_point_from(&calls, *place);
	}
	if (*place < first && next < exits.len)
		*place = exits.at[next];
	vec_free(&calls);
	vec_free(&exits);
	return end;
}

bool v8_inlining_by_exits(const struct v8_heap *heap, const struct v8_code *code, u32 offset,
			  u32 *number)
{
	const u64 *deopt = code->deopt + heap->is.deopt_inlinings;
	struct exit_relocations exit;
	s64 first, count, index;
	enum path_end end;

	if (ELF_MACHINE != EM_X86_64 ||
	    heap->is.deopt_inlinings + DEOPT_NR_CALLS >= V8_DEOPT_INDEXES)
		return false;
	first = v8_integer(deopt[DEOPT_EXITS]);
	count = v8_integer(deopt[DEOPT_NR_CHECKS]) + v8_integer(deopt[DEOPT_NR_CALLS]);
	if (first <= 0 || count <= 0 || first + count * EXIT_SIZE > code->size)
		return false;
	end = find_exit(heap, code, first, &offset);
	if (end != PATH_AT_POINT)
		return end == PATH_RETURNS;
	index = (offset - first) / EXIT_SIZE;
	if (offset < first || index >= count ||
	    !v8_read(heap, &exit, sizeof(exit), v8_field(heap, code->header, HEADER_RELOCATIONS),
		     V8_ARRAY_DATA + (count - 1 - index) * sizeof(exit)) ||
	    be32toh(exit.index) != index || exit.index_delta || exit.inlining_delta ||
	    exit.inlining_tag != exit.position_tag + 4)
		return false;
	*number = be32toh(exit.inlining) + 1;
	return true;
}
