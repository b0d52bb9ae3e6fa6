/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The working memory of one stack capture, and the maps that all of its steps use.
 *
 * A chain of BPF calls has 8 levels and 512 bytes of stack in all, and the unwinder uses nearly all
 * of both. So its state is here, in a scratch slot. Its steps are global functions, which the
 * verifier checks once each; older kernels pass them only numbers, so each gets the slot's.
 * A capture belongs to one run of a program, and only its caches mean anything afterwards.
 */
#pragma once

#include "bpf/lib/path.h"
#include "bpf/lib/ring.h"
#include "bpf/lib/scratch.h"
#include "bpf/abi/stack.h"
#include "bpf/lib/task.h"

#define MAPLE_SLOTS 16
#define CACHED_RULES 256
#define CACHED_NAMES 256
#define CACHED_SPACES 4
#define CACHED_MAPPINGS 8
#define CACHED_STACKS 16
#define TRAIL_WORDS 80
#define WINDOW_WORDS 64
#define NO_WINDOW 1
#define STAMP_WORDS 5

const volatile struct stack_config stacks SEC(".rodata.stacks");
/* Set by the loader if the kernel's VMA tree is not laid out as vma.h expects. */
volatile u32 vma_tree_unusable SEC(".data.vma");

struct vma_search {
	u64 mm;
	u64 vma, last; /* the result: a VMA or 0 for a gap, and its last address */
	/* The maple node in hand, which covers `low` to `high`. */
	u64 node, low, high;
	u64 pivots[MAPLE_SLOTS], slots[MAPLE_SLOTS];
	u32 nr_pivots;
	bool is_leaf;
};

/* A file's rules never change, so a stale entry is still right. */
struct cached_rule {
	u64 file, offset;
	struct unwind_rule rule;
};

struct cached_name {
	u64 key, name;
};

/* What it takes to see that a mapping's file is still the same. */
struct mapped_inode {
	u64 id;	     /* its key in shared_files */
	u64 address; /* 0 if there is no file */
	u64 stamp;
};

struct cached_mapping {
	struct mapping mapping;
	struct code_info info;
	struct mapped_inode inode;
	u64 checked_in; /* the last capture that found it right */
};

/* The executable mappings that stacks have met in one version of an address space. */
struct cached_space {
	u64 process, version, nr_added;
	u64 changed_in; /* the last capture that added or dropped one */
	struct cached_mapping mappings[CACHED_MAPPINGS];
};

/* A stack's id, and the trail of words that its unwinding depended on. */
struct cached_stack {
	u64 key, id;
	u64 hash; /* of those words */
	u16 nr_words;
	u16 mappings; /* a bit for each of its cached_space's that it entered */
	bool starts_by_fp;
	u16 places[TRAIL_WORDS] __attribute__((aligned(8))); /* in bytes from the stack pointer */
};

/* The state of making a cached_stack, or of comparing the stack with one. */
struct trail {
	u64 key, hash;
	u64 nr_words, mappings;
	u64 fp_address; /* where the frame pointer was read, or 0 while it is the leaf's */
	bool starts_by_fp, is_broken;
};

/* One read of the stack serves several frames. It is aligned, so it lies within a page. */
struct stack_window {
	u64 start;
	u64 words[WINDOW_WORDS];
};

struct capture {
	u64 task, regs_address;
	struct saved_regs saved;
	u64 hash;
	u64 copies;    /* made so far */
	u64 listed_mm; /* whose mappings an iterator sent last */
	u64 cursor, limit;
	u64 depth;	 /* native frames so far */
	u64 vm_stack_at; /* when a VM's stack last woke user space */
	bool busy, asleep, only_runtimes, has_jit, has_vm, awaits_vm, failed;
	struct vma_search search;
	struct mapping mapping;
	struct code_info info;
	struct mapped_inode inode;
	u64 inode_words[STAMP_WORDS];
	u64 serial;    /* of this capture */
	u64 nr_spaces; /* that have been taken so far */
	u64 space;     /* picks one of `cached_spaces` */
	struct trail trail;
	struct stack_window window;
	struct unwind_rule rule;
	struct unwinder unwinder;
	struct interpreter_unwind interpreter; /* its `info` is the last that was met */
	u64 name_hashes[NAME_PARTS];
	struct vm_key vm_key;
	struct vm_unwind vm;
	struct path_cursor path;
	struct cached_space cached_spaces[CACHED_SPACES];
	struct cached_stack cached_stacks[CACHED_STACKS];
	struct cached_rule cached_rules[CACHED_RULES];
	struct cached_name cached_names[CACHED_NAMES];
	struct total_record total;
	union { /* each is sent as soon as it is filled in */
		struct kernel_stack_record kernel;
		struct file_record file;
	};
	struct name_record name;
	struct copy_record copy;
	struct user_stack_record user; /* the loader adds room for the frames */
};

/* One for each program that takes stacks. An object with more defines CAPTURE_SLOTS first. */
enum {
	SLOT_FIRST,
	SLOT_SECOND,
};

#ifndef CAPTURE_SLOTS
#define CAPTURE_SLOTS 2
#endif

SCRATCH(capture, CAPTURE_SLOTS)
RING(shared_stack_ring);
MAP(shared_sent, HASH, u64, u8, 32768);
MAP(shared_files, HASH, u64, struct file_info, 8192);

/* `memory` is a stack_window, or NULL. */
static __always_inline bool read_memory(void *memory, void *to, u32 size, u64 address)
{
	struct stack_window *held = memory;
	u64 start = address & -sizeof(held->words);

	if (!held || size != sizeof(u64) || address % sizeof(u64))
		return !bpf_probe_read_user(to, size, (void *)address);
	if (held->start != start) {
		held->start = NO_WINDOW;
		if (bpf_probe_read_user(held->words, sizeof(held->words), (void *)start))
			return false;
		held->start = start;
	}
	*(u64 *)to = held->words[address / sizeof(u64) % WINDOW_WORDS];
	return true;
}

static __always_inline u64 hash_add(u64 hash, u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* Never reserved, and never a copy's. */
static __always_inline u64 hash_to_id(u64 hash)
{
	return hash >> 2 | 1ULL << 62;
}

static __always_inline void set_head(struct record_head *head, u32 type, u32 slot, u64 id)
{
	*head = (struct record_head){ type, load_config.job << SOURCE_JOB_SHIFT | slot, id };
}

/* With the map full, things are merely sent again. */
static __always_inline bool mark_sent(u64 id)
{
	u8 sent = true;

	return !bpf_map_update_elem(&shared_sent, &id, &sent, BPF_NOEXIST);
}

static __always_inline bool send_record(struct record_head *record, u64 size, bool urgent)
{
	return urgent ? ring_try_send_now(&shared_stack_ring, record, size)
		      : ring_try_send(&shared_stack_ring, record, size);
}

/* Sends what an id stands for, unless user space knows. */
static __always_inline bool send_once(struct record_head *record, u64 size, bool urgent)
{
	if (bpf_map_lookup_elem(&shared_sent, &record->id))
		return true;
	if (!send_record(record, size, urgent))
		return false;
	mark_sent(record->id);
	return true;
}

/* The place for another frame, or NULL past `limit` in all. */
static __always_inline struct raw_frame *next_frame(struct capture *capture, u32 limit)
{
	u64 index = capture->user.nr_frames;

	barrier_var(index);
	if (index >= limit)
		return NULL;
	capture->user.nr_frames++;
	return (struct raw_frame *)(&capture->user + 1) + index;
}

static __always_inline void add_frame(struct capture *capture, struct raw_frame *frame, u64 file,
				      u64 offset, u64 sp)
{
	*frame = (struct raw_frame){ file, offset, sp };
	capture->hash = hash_add(hash_add(capture->hash, file), offset);
}

static __always_inline u64 user_record_size(const struct capture *capture)
{
	return sizeof(capture->user) +
	       at_most(capture->user.nr_frames, FRAMES_PER_DEPTH * stacks.depth) *
		       sizeof(struct raw_frame);
}
