// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/runtime/code_path.h"

#include "common/sym/code.h"

#define INSTRUCTIONS_MAX 2048
#define INSTRUCTION_SIZE_MAX 15
#define LOOPS_MAX 16
#define PUSH_FP 0x55
#define POP_FP 0x5d
#define TRAP 0xcc

struct follower {
	struct code_path *path;
	u8 bytes[512];
	u32 held, nr_held;
	u32 loops[LOOPS_MAX], nr_loops; /* the branches back that have been taken */
};

size_t code_point_from(const u32_vec *points, u32 place)
{
	size_t low = 0, high = points->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (points->at[middle] < place)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_exit(const struct code_path *path, u64 place)
{
	return path->exits && place >= path->exits && place < path->size;
}

static bool is_point(const struct code_path *path, u32 place)
{
	size_t index = code_point_from(path->points, place);

	return (index < path->points->len && path->points->at[index] == place) ||
	       is_exit(path, place);
}

static bool decode(struct follower *follower, u32 place, struct instruction *instruction)
{
	const struct code_path *path = follower->path;
	u32 left = path->size - place;

	if (place < follower->held ||
	    place - follower->held + MIN(left, INSTRUCTION_SIZE_MAX) > follower->nr_held) {
		follower->held = place;
		follower->nr_held = MIN(left, sizeof(follower->bytes));
		if (!path->read(path->context, follower->bytes, follower->nr_held,
				path->start + place))
			return false;
	}
	return x86_decode(follower->bytes + (place - follower->held),
			  follower->nr_held - (place - follower->held), place, instruction);
}

static bool is_taken(struct follower *follower, u32 place, const struct instruction *jump)
{
	if (!jump->conditional || is_exit(follower->path, jump->target))
		return true;
	if (jump->target > place || follower->nr_loops == LOOPS_MAX)
		return false;
	for (u32 i = 0; i < follower->nr_loops; i++) {
		if (follower->loops[i] == place) {
			follower->path->left_loop = true;
			return false;
		}
	}
	follower->loops[follower->nr_loops++] = place;
	return true;
}

enum path_end code_path_follow(struct code_path *path, u32 *place)
{
	struct follower follower = { path };
	struct instruction instruction;
	u64 at = *place;
	u8 first;

	for (int i = 0; i < INSTRUCTIONS_MAX && at < path->size; i++) {
		if (is_point(path, at)) {
			*place = at;
			return PATH_AT_POINT;
		}
		if (!decode(&follower, at, &instruction))
			break;
		first = follower.bytes[at - follower.held];
		path->pushed_fp |= first == PUSH_FP;
		path->popped_fp |= first == POP_FP;
		if (instruction.kind == INSTRUCTION_RETURN)
			return PATH_RETURNS;
		if (instruction.kind == INSTRUCTION_JUMP_BY_SLOT)
			return PATH_JUMPS_OUT;
		if (first == TRAP || instruction.kind == INSTRUCTION_JUMP_BY_TABLE ||
		    instruction.kind == INSTRUCTION_JUMP_ANYWHERE)
			break;
		if (instruction.kind == INSTRUCTION_JUMP && is_taken(&follower, at, &instruction))
			at = instruction.target;
		else
			at += instruction.size;
	}
	return PATH_LOST;
}
