// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/memleak.h"
#include "bpf/lib/activation.h"
#include "bpf/lib/hit_stack.h"
#include "bpf/lib/scope.h"

#define ALLOCATOR_ARGUMENTS 3

CONFIG(struct memleak_config);
GROWING_MAP(blocks, struct block_key, struct block, 262144);
/* When each process last replaced its memory. */
MAP(exec_times, LRU_HASH, u32, u64, 16384);

static __always_inline struct block_key key_of(u64 address)
{
	return (struct block_key){ address, config.in_kernel ? 0 : task_pid(current_task()) };
}

/* User space keeps a copied stack for as long as its one block may need it. */
GLOBAL int release_stack(u64 id)
{
	u32 role = id & COPY_ID_BIT ? claim_role() : CLAIM_ROLES;
	struct stack_key *key = role < CLAIM_ROLES ? stack_key(capture_slot(role)) : NULL;

	if (key) {
		key->task.user = id;
		stack_add(capture_slot(role), 0);
	}
	if (role < CLAIM_ROLES)
		claim_release(role);
	return 0;
}

static __always_inline void forget(const struct block_key *key)
{
	struct block *block = bpf_map_lookup_elem(&blocks, key);
	u64 stack = block ? block->stack : 0;

	if (block && !bpf_map_delete_elem(&blocks, key))
		release_stack(stack);
}

static __always_inline void move(const struct block_key *from, const struct block_key *to)
{
	struct block *block = bpf_map_lookup_elem(&blocks, from);

	if (block) {
		map_store(&blocks, to, block);
		bpf_map_delete_elem(&blocks, from);
	}
}

/* An allocator may call another: the outer returns last, and its block replaces the inner's. */
static __always_inline void remember(void *ctx, u64 address, u64 size)
{
	struct task_struct *task = current_task();
	struct block_key key = key_of(address);
	struct block block = { size, bpf_ktime_get_ns() };
	struct stack_owner owner = {};

	forget(&key);
	if (!address || size < config.min_size || size > config.max_size ||
	    (config.sample_rate > 1 && bpf_get_prandom_u32() % config.sample_rate) ||
	    !hit_take_stacks(&owner, ctx, task))
		return;
	block.stack = config.in_kernel ? owner.kernel : owner.user;
	if (!config.in_kernel)
		task_comm(KREAD(task, group_leader), block.comm);
	if (!map_store(&blocks, &key, &block))
		release_stack(block.stack);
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
	return allocator.kind == REPORTS_PAGES ? 1ULL << (runtime.page_shift + size % 32) : size;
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
	else if (in_scope)
		activation_begin(&hit, ALLOCATOR_ARGUMENTS);
	if (allocator.kind == RESIZES_BLOCK)
		in_scope ? move(&key, &parked) : forget(&key);
	return 0;
}

SEC("template")
int on_return(void *ctx)
{
	struct block_key key, parked;
	struct allocator allocator;
	struct activation call;
	struct hit hit;
	u64 address, size, count;

	hit_read(&hit, ctx);
	if (!window.open || !activation_end(&hit, &call))
		return 0;
	allocator = allocator_of(&hit);
	address = hit_result(&hit);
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
		map_store(&exec_times, &pid, &now);
	return 0;
}
