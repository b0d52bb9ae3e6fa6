// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/memleak.h"
#include "bpf/lib/call_in_progress.h"
#include "bpf/lib/hit_stack.h"
#include "bpf/lib/ring.h"
#include "bpf/lib/scope.h"

#define ALLOCATOR_ARGUMENTS 3
#define PROT_NONE 0
#define MREMAP_DONTUNMAP 0x4

CONFIG(struct memleak_config);
GROWING_MAP(blocks, struct block_key, struct block, 262144);
/* When each process last replaced its memory. */
MAP(recent_execs, LRU_HASH, u32, u64, 16384);
/* Each thread's last outermost call of an allocator. */
MAP(recent_calls, LRU_HASH, u64, struct call_key, 16384);
RING(mapping_changes);

static __always_inline struct block_key key_of(u64 address)
{
	return (struct block_key){ address, config.in_kernel ? 0 : task_pid(current_task()) };
}

/* User space keeps a copied stack for as long as its one block may need it. */
GLOBAL int release_stack(u64 id)
{
	u32 cpu_slot = id & COPY_ID_BIT ? scratch_acquire() : ACQUIRABLE_SLOTS;
	struct stack_key *key =
		cpu_slot < ACQUIRABLE_SLOTS ? stack_key(capture_slot(cpu_slot)) : NULL;

	if (key) {
		key->task.user = id;
		stack_add(capture_slot(cpu_slot), 0);
	}
	if (cpu_slot < ACQUIRABLE_SLOTS)
		scratch_release(cpu_slot);
	return 0;
}

static __always_inline void forget(const struct block_key *key)
{
	struct block *block = bpf_map_lookup_elem(&blocks, key);
	u64 stack = block ? block->stack : 0;

	if (block && !bpf_map_delete_elem(&blocks, key))
		release_stack(stack);
}

static __always_inline void keep(const struct block_key *key, const struct block *block)
{
	if (map_try_store(&blocks, key, block, OVERFLOW_OWN))
		return;
	lose(LOSS_MAP_FULL);
	release_stack(block->stack);
}

static __always_inline void move(const struct block_key *from, const struct block_key *to)
{
	const struct block *found = bpf_map_lookup_elem(&blocks, from);
	struct block block;

	if (!found)
		return;
	/* In this order, so that a full table has room for it. */
	block = *found;
	bpf_map_delete_elem(&blocks, from);
	keep(to, &block);
}

/* False if the block is not to be followed. */
static __always_inline bool describe(struct block *block, void *ctx, u64 size)
{
	struct task_struct *task = current_task();
	struct stack_owner owner = {};

	if (size < config.min_size || size > config.max_size ||
	    (config.sample_rate > 1 && bpf_get_prandom_u32() % config.sample_rate) ||
	    !hit_take_stacks(&owner, ctx, task))
		return false;
	block->size = size;
	block->stack = config.in_kernel ? owner.kernel : owner.user;
	if (!config.in_kernel)
		typed_task_comm(KREAD(task, group_leader), block->comm);
	return true;
}

/* An allocator may call another: the outer returns last, and its block replaces the inner's. */
static __always_inline void remember(void *ctx, u64 address, u64 size)
{
	struct block_key key = key_of(address);
	struct block block = { .time = bpf_ktime_get_ns() };
	bool is_followed = address && describe(&block, ctx, size);

	/* Nearly always, the address is free. */
	if (is_followed && !map_insert(&blocks, &key, &block))
		return;
	forget(&key);
	if (is_followed)
		keep(&key, &block);
}

/*
 * Whether the thread is in an allocator, whose mappings are counted as the blocks in them. If not,
 * a call of an allocator becomes its outermost.
 */
static __always_inline bool is_allocating(const struct call_key *key, bool is_mapping)
{
	struct call_key *outer = bpf_map_lookup_elem(&recent_calls, &key->owner);

	if (outer && outer->frame > key->frame && bpf_map_lookup_elem(&calls_in_progress, outer))
		return true;
	if (outer && !is_mapping)
		*outer = *key;
	else if (!is_mapping)
		map_insert(&recent_calls, &key->owner, key);
	return false;
}

static __always_inline void begin_call(const struct hit *hit, bool is_mapping)
{
	struct call_key key;

	call_identify(&key, hit, false);
	if (!is_allocating(&key, is_mapping) || !is_mapping)
		call_begin(hit, ALLOCATOR_ARGUMENTS + is_mapping);
}

/* Returns the size to follow: none for address space that is only reserved, as for a thread's
 * stack. */
static __always_inline u64 read_change(struct mapping_change *change, u32 kind,
				       const struct call_in_progress *call)
{
	change->since = call->since;
	change->pid = task_pid(current_task());
	change->old_address = kind == MAPS_PAGES ? change->address : call->arguments[0];
	change->old_size = call->arguments[1];
	change->is_move = kind == REMAPS_PAGES && !(call->arguments[3] & MREMAP_DONTUNMAP);
	if (kind == MAPS_PAGES)
		return (u32)call->arguments[2] == PROT_NONE ? 0 : call->arguments[1];
	if (change->is_move)
		change->block.size = call->arguments[2];
	else if (kind == REMAPS_PAGES)
		change->old_size = 0;
	return 0;
}

static __always_inline int change_mappings(void *ctx, u32 kind, u64 result,
					   const struct call_in_progress *call)
{
	struct mapping_change *change;
	u64 size;

	if (kind == UNMAPS_PAGES ? (u32)result : result == ~0ULL)
		return 0;
	/* Taking a stack leaves no room for it on ours. */
	change = ring_try_reserve(&mapping_changes, sizeof(*change));
	if (!change) {
		lose(LOSS_RING_FULL);
		return 0;
	}
	*change = (struct mapping_change){ .block.time = bpf_ktime_get_ns(), .address = result };
	size = read_change(change, kind, call);
	if (size)
		describe(&change->block, ctx, size);
	ring_commit(&mapping_changes, change, sizeof(*change), true);
	return 0;
}

static __always_inline u64 argument(const struct hit *hit, u32 number)
{
	u64 value = 0;

	hit_argument(hit, number - 1, &value);
	return value;
}

static __always_inline u64 reported_size(const struct hit *hit, struct allocator allocator)
{
	u64 size = argument(hit, allocator.size);

	if (allocator.kind == REPORTS_OBJECT)
		return BPF_CORE_READ((struct kmem_cache *)size, size);
	return allocator.kind == REPORTS_PAGES ? 1ULL << (load_config.page_shift + size % 32)
					       : size;
}

static __always_inline struct allocator allocator_of(const struct hit *hit)
{
	const volatile struct allocator *allocator = &config.allocators[hit->id % ALLOCATORS_MAX];

	return (struct allocator){ allocator->kind, allocator->address, allocator->size,
				   allocator->count };
}

/* Any task may free what one in the scope has allocated. */
SEC("template")
int on_entry(void *ctx)
{
	bool in_scope = scope_has_task(current_task());
	struct block_key key, parked;
	struct allocator allocator;
	struct hit hit;

	if (!window.open)
		return 0;
	hit_read(&hit, ctx);
	allocator = allocator_of(&hit);
	if (allocator.address)
		key = parked = key_of(argument(&hit, allocator.address));
	else
		key = parked = (struct block_key){};
	parked.resized_by = bpf_get_current_pid_tgid();
	if (allocator.kind == FREES_BLOCK || (allocator.kind > FREES_BLOCK && !in_scope))
		forget(&key);
	else if (config.in_kernel)
		remember(ctx, key.address, reported_size(&hit, allocator));
	else if (in_scope || (allocator.kind == UNMAPS_PAGES && load_config.scope.by_tid))
		begin_call(&hit, allocator.kind >= MAPS_PAGES);
	if (allocator.kind == RESIZES_BLOCK)
		in_scope ? move(&key, &parked) : forget(&key);
	return 0;
}

SEC("template")
int on_return(void *ctx)
{
	struct block_key key, parked;
	struct allocator allocator;
	struct call_in_progress call;
	struct hit hit;
	u64 address, size, count;

	hit_read(&hit, ctx);
	if (!window.open || !call_end(&hit, &call))
		return 0;
	allocator = allocator_of(&hit);
	address = hit_result(&hit);
	if (allocator.kind >= MAPS_PAGES)
		return change_mappings(ctx, allocator.kind, address, &call);
	size = allocator.size == 3   ? call.arguments[2]
	       : allocator.size == 2 ? call.arguments[1]
				     : call.arguments[0];
	count = allocator.count == 2 ? call.arguments[1] : allocator.count ? call.arguments[0] : 1;
	if (allocator.kind == STORES_BLOCK &&
	    ((u32)address || !read_anywhere(&address, sizeof(address), call.arguments[0], true)))
		return 0;
	if (allocator.kind == RESIZES_BLOCK) {
		key = parked = key_of(call.arguments[0]);
		parked.resized_by = bpf_get_current_pid_tgid();
		/* A realloc() that fails leaves the block as it was. */
		if (!address && size && count)
			move(&parked, &key);
		else
			forget(&parked);
	}
	if (address)
		remember(ctx, address, size * count);
	return 0;
}

SEC("?tp_btf/sched_process_exec")
int BPF_PROG(replaced, struct task_struct *task)
{
	u64 now = bpf_ktime_get_ns();
	u32 pid = task_pid(task);

	if (scope_covers_task(task))
		map_store(&recent_execs, &pid, &now);
	return 0;
}
