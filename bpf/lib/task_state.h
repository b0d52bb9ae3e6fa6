/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * State that lives as long as a task. Clear it in place: that is far cheaper than inserting and
 * deleting. The loader keeps either the storage map, or the map and program named *_fallback.
 */
#pragma once

#include "bpf/lib/overflow.h"

static __always_inline void lose_for_task_state(void)
{
	lose(load_config.task_storage ? LOSS_NO_MEMORY : LOSS_MAP_FULL);
}

/* If so, a task that has no state at the end of an operation may have asked for it at the start. */
static __always_inline bool task_state_ran_out(void)
{
	return overflowed[OVERFLOW_TASK_STATE];
}

/*
 * Defines name_find(task) and name_create(task), for state that another object frees. A failure to
 * create is one lost event. Where it is not, use name_try_create(), and count when that is known.
 */
#define BORROWED_TASK_STATE(name, state_type)                                                     \
	struct {                                                                                  \
		__uint(type, BPF_MAP_TYPE_TASK_STORAGE);                                          \
		__uint(map_flags, BPF_F_NO_PREALLOC);                                             \
		__type(key, int);                                                                 \
		__type(value, state_type);                                                        \
	} name##_storage SEC(".maps");                                                            \
	MAP(name##_fallback, HASH, u64, state_type, 32768);                                       \
                                                                                                  \
	static __always_inline                                                                    \
		__attribute__((unused)) typeof(state_type) *name##_find(struct task_struct *task) \
	{                                                                                         \
		u64 key = (u64)task;                                                              \
                                                                                                  \
		if (load_config.task_storage)                                                     \
			return bpf_task_storage_get(&name##_storage, task, 0, 0);                 \
		return bpf_map_lookup_elem(&name##_fallback, &key);                               \
	}                                                                                         \
                                                                                                  \
	static __always_inline typeof(state_type) *name##_try_create(struct task_struct *task)    \
	{                                                                                         \
		static const typeof(state_type) zero;                                             \
		typeof(state_type) *state;                                                        \
		u64 key = (u64)task;                                                              \
                                                                                                  \
		if (load_config.task_storage)                                                     \
			state = bpf_task_storage_get(&name##_storage, task, 0,                    \
						     BPF_LOCAL_STORAGE_GET_F_CREATE);             \
		else                                                                              \
			state = map_entry(&name##_fallback, &key, &zero);                         \
		if (!state)                                                                       \
			overflow(OVERFLOW_TASK_STATE);                                            \
		return state;                                                                     \
	}                                                                                         \
                                                                                                  \
	static __always_inline __attribute__((unused)) typeof(state_type) *name##_create(         \
		struct task_struct *task)                                                         \
	{                                                                                         \
		typeof(state_type) *state = name##_try_create(task);                              \
                                                                                                  \
		if (!state)                                                                       \
			lose_for_task_state();                                                    \
		return state;                                                                     \
	}

#define TASK_STATE(name, state_type)                         \
	BORROWED_TASK_STATE(name, state_type)                \
	SEC("tp_btf/sched_process_free")                     \
	int name##_free_fallback(u64 *ctx)                   \
	{                                                    \
		u64 key = ctx[0];                            \
                                                             \
		bpf_map_delete_elem(&name##_fallback, &key); \
		return 0;                                    \
	}
