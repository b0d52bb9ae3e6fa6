// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Random runs, in which some functions are not probed and some returns are missed. */
#include "tests/unit/unit.h"

#include "tools/probe/lib/call_tree.h"

#define FUNCTIONS 6
#define UNPROBED FUNCTIONS
#define CODE_SIZE 0x1000
#define DEPTH_MAX 6

struct truth {
	u32 parent;
	u64 duration_ns;
	bool missed;
};

struct simulation {
	struct call_tree tree;
	VEC(struct truth) calls;
	u64 time;
	u32 missed_percent;
	bool in_file;
};

static u32 below(u32 limit)
{
	return (random_u64() >> 8) % limit;
}

static u64 code_of(u32 id)
{
	return (1ULL + id) * CODE_SIZE;
}

static void run_call(struct simulation *run, u32 id, u32 caller, u32 parent, u64 frame, u32 depth)
{
	struct graph_step step = { ++run->time, .frame = frame, .id = id };
	u32 index = id == UNPROBED ? parent : run->calls.len;
	u64 inner = frame - 16ULL * (1 + id);

	if (run->in_file) {
		step.return_address = code_of(caller) + 1 + id;
		step.value = code_of(id);
	}
	if (id != UNPROBED) {
		vec_push(&run->calls, (struct truth){ parent });
		call_tree_add(&run->tree, &step);
	}
	for (u32 count = depth < DEPTH_MAX ? below(4) : 0; count; count--)
		run_call(run, 1 + below(FUNCTIONS), id, index, inner, depth + 1);
	if (id == UNPROBED)
		return;
	run->calls.at[index].duration_ns = ++run->time - step.time;
	run->calls.at[index].missed = depth && below(100) < run->missed_percent;
	step.time = run->time;
	step.kind = STEP_RETURN;
	if (!run->calls.at[index].missed)
		call_tree_add(&run->tree, &step);
}

/* A call is under a true caller, and under its nearest unless that one's return was missed. */
static void check_call(const struct simulation *run, u32 index)
{
	const struct call *call = &run->tree.calls.at[index];
	const struct truth *truth = &run->calls.at[index];
	u32 above = truth->parent;

	assert_int_equal(call->ending, truth->missed ? CALL_MISSED : CALL_RETURNED);
	assert_int_equal(call->duration_ns, truth->missed ? 0 : truth->duration_ns);
	for (; above != call->parent; above = run->calls.at[above].parent) {
		assert_int_not_equal(above, NO_CALL);
		assert_true(run->calls.at[above].missed && call->uncertain);
	}
	assert_int_equal(call->depth, index ? run->tree.calls.at[above].depth + 1 : 0);
}

TEST(a_missed_return_never_gives_a_call_a_false_caller_or_time)
{
	for (u32 round = 0; round < 3000; round++) {
		struct graph_function functions[FUNCTIONS];
		struct simulation run = { { functions },
					  .missed_percent = round % 3 * 20,
					  .in_file = round % 2 };

		for (u32 id = 0; id < FUNCTIONS; id++)
			functions[id] = (struct graph_function){ .size = run.in_file * CODE_SIZE,
								 .is_root = !id,
								 .in_file = run.in_file };
		run_call(&run, 0, UNPROBED, NO_CALL, 1 << 20, 0);
		call_tree_finish(&run.tree, 0);
		assert_int_equal(run.tree.calls.len, run.calls.len);
		for (u32 i = 0; i < run.calls.len; i++)
			check_call(&run, i);
		call_tree_free(&run.tree);
		vec_free(&run.calls);
	}
}

/* This would take minutes if each missed return looked at every later call. */
TEST(a_deep_recursion_may_miss_every_return)
{
	const struct graph_function functions[] = { { .is_root = true, .in_file = true },
						    { .size = CODE_SIZE, .in_file = true } };

	for (u32 is_proven = 0; is_proven < 2; is_proven++) {
		struct call_tree tree = { functions };

		for (u32 i = 0; i < 200000; i++)
			call_tree_add(&tree, &(struct graph_step){ .frame = ~0U - i,
								   .id = !!i,
								   .return_address = is_proven });
		call_tree_finish(&tree, 1);
		assert_int_equal(vec_last(&tree.calls)->depth, is_proven ? 199999 : 1);
		assert_int_equal(vec_last(&tree.calls)->uncertain, !is_proven);
		call_tree_free(&tree);
	}
}
