/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the loader tells every BPF object, and what each reports back. */
#pragma once

#include "bpf/abi/types.h"

enum loss_reason {
	LOSS_RING_FULL,
	LOSS_MAP_FULL,
	LOSS_NO_MEMORY,
	LOSS_UNMATCHED,
	LOSS_RECURSION,
	LOSS_THROTTLED,
	LOSS_REASONS,
};

/* Values of cgroup_hierarchy.controller that are not the index of a v1 controller. */
#define HIERARCHY_V2 (-1)
#define HIERARCHY_NAMED (-2)

struct cgroup_hierarchy {
	s32 controller;
	u32 id;
};

/* One each for --cgroup, --unit and --container. */
#define SCOPE_CGROUPS_MAX 3

struct scope_config {
	struct {
		struct cgroup_hierarchy hierarchy;
		u64 id;
	} cgroups[SCOPE_CGROUPS_MAX];
	char comm[COMM_SIZE]; /* aligned, to be compared by words */
	u32 nr_cgroups;
	u32 uid;
	u32 skipped_pid;
	bool narrowed; /* some task is left out at the user's request */
	bool by_pid, by_tid, by_tree, by_command, by_uid, by_comm;
};

/* Bits of a task's entry in the map of descendants. */
#define DESCENDS_FROM_TREE 1
#define DESCENDS_FROM_COMMAND 2

/* Constant at load time, so the verifier drops the code that a run does not use. */
struct load_config {
	struct scope_config scope;
	u32 pidns;	  /* inode of our pid namespace, or 0 in the initial one */
	u32 wakeup_bytes; /* ring buffer backlog that is worth waking the reader for */
	u32 job;	  /* this object's index in the runner's list */
	u32 hist_scale;	  /* values per unit of a text row */
	u32 page_shift;
	u32 scratch_slots; /* on each CPU; 0 for as many as the map declares */
	u32 stack_padding; /* above a task's saved registers; known only without typed_tasks */
	/* the kernel has no BTF, so a tracepoint's pointers are plain addresses */
	bool raw_tracepoints;
	bool unlisted;	   /* and so the object's iterators were left out */
	bool typed_tasks;  /* task pointers from helpers can be dereferenced */
	bool task_storage; /* task storage exists, and is safe under scheduler locks */
};

struct window {
	u32 open;	/* operations that start now are traced */
	u32 generation; /* 0 or 1: the half of each summary map that is being written */
};
