/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What every BPF object starts from: kernel types, helpers, its configuration, loss counters. */
#pragma once

#include "vmlinux/vmlinux.h"

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>

#include "bpf/abi/load_config.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct load_config load_config SEC(".rodata.load_config");
volatile struct window window SEC(".data.window");

/* A tool's load-time constants, which object_configure() fills in. */
#define CONFIG(type) const volatile type config SEC(".rodata.config")

/*
 * The verifier checks a global function once, however often it is called, but knows nothing
 * of its arguments: they must be scalars, so pointers pass as addresses.
 */
#define GLOBAL __attribute__((noinline))

#define MAP(name, kind, key_type, value_type, entries) \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_##kind);     \
		__type(key, key_type);                 \
		__type(value, value_type);             \
		__uint(max_entries, entries);          \
	} name SEC(".maps")

/* A hash that takes memory as it fills, on kernels where that is safe in any context. */
#define GROWING_MAP(name, key_type, value_type, entries) \
	struct {                                         \
		__uint(type, BPF_MAP_TYPE_HASH);         \
		__uint(map_flags, BPF_F_NO_PREALLOC);    \
		__type(key, key_type);                   \
		__type(value, value_type);               \
		__uint(max_entries, entries);            \
	} name SEC(".maps")

/* Reads a chain of fields from a task or a tracepoint's argument, by plain loads where possible. */
#define KREAD(from, ...)                                          \
	(load_config.typed_tasks ? KREAD_CHAIN(from, __VA_ARGS__) \
				 : BPF_CORE_READ(from, __VA_ARGS__))
#define KREAD_CHAIN(from, ...) ___arrow((from), __VA_ARGS__)
/* With `typed` false, from one that is known only by its address. */
#define KREAD_IF(typed, from, ...) \
	((typed) ? KREAD(from, __VA_ARGS__) : BPF_CORE_READ(from, __VA_ARGS__))

/* The address of the struct that holds a member. */
#define CONTAINER(pointer, type, member) \
	((type *)((char *)(pointer)-__builtin_preserve_field_info(((type *)0)->member, 0)))

/* The verifier lets a typed pointer become a plain number only by way of memory. */
static __always_inline u64 address_of(const void *pointer)
{
	u64 address;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

/* Returns the size with its NUL, or a negative errno. Older kernels give 0 for an empty string. */
static __always_inline long read_user_string(void *to, u32 size, u64 address)
{
	return bpf_probe_read_user_str(to, size, (void *)address) ?: 1;
}

/* min(), in a form whose bound the verifier sees. */
static __always_inline u64 at_most(u64 value, u64 limit)
{
	barrier_var(value);
	if (value > limit)
		value = limit;
	barrier_var(value);
	return value;
}

/* 0 if a word of text has no NUL; else its lowest bit is in the first. */
static __always_inline u64 text_nuls(u64 word)
{
	return (word - 0x0101010101010101) & ~word & 0x8080808080808080;
}

/* The bytes of a word of text up to its first NUL, that included. */
static __always_inline u64 text_mask(u64 word)
{
	u64 nuls = text_nuls(word);

	return nuls ^ (nuls - 1);
}

/* Compares eight bytes of two strings, whatever follows their ends. */
static __always_inline bool text_starts_as(u64 word, u64 wanted)
{
	return !((word ^ wanted) & text_mask(wanted));
}

MAP(losses, PERCPU_ARRAY, u32, u64, LOSS_REASONS);

static __always_inline void lose_many(enum loss_reason reason, u64 events)
{
	u32 index = reason;
	u64 *count = bpf_map_lookup_elem(&losses, &index);

	if (count)
		__sync_fetch_and_add(count, events);
}

static __always_inline void lose(enum loss_reason reason)
{
	lose_many(reason, 1);
}

/* The entry for a key, made from `initial` if there is none. NULL when the map is full. */
static __always_inline void *map_entry(void *map, const void *key, const void *initial)
{
	void *value = bpf_map_lookup_elem(map, key);

	if (value)
		return value;
	/* Losing a race to insert it is as good as winning. */
	bpf_map_update_elem(map, key, initial, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

/* Stores a value; a failure counts as a lost event. */
static __always_inline bool map_store(void *map, const void *key, const void *value)
{
	if (!bpf_map_update_elem(map, key, value, BPF_ANY))
		return true;
	lose(LOSS_MAP_FULL);
	return false;
}

/* A tracepoint argument whose position the loader found in BTF: one of the first three. */
static __always_inline void *tracepoint_arg(const u64 *ctx, u32 position)
{
	u64 arg;

	/* Compiled from C, the loads would fold into one that the verifier refuses. */
	if (position == 2)
		asm volatile("%0 = *(u64 *)(%1 + 16)" : "=r"(arg) : "r"(ctx));
	else if (position == 1)
		asm volatile("%0 = *(u64 *)(%1 + 8)" : "=r"(arg) : "r"(ctx));
	else
		asm volatile("%0 = *(u64 *)(%1 + 0)" : "=r"(arg) : "r"(ctx));
	return (void *)arg;
}

/*
 * Defines name(slot), which calls the global function step(slot) until it returns false, at most
 * `limit` times (rounded up to 32). It returns false at the limit. Nested loops verify quickly, and
 * need no bpf_loop().
 */
#define DEFINE_LOOP(name, step, limit)                                                          \
	GLOBAL int name##_batch(u32 slot)                                                       \
	{                                                                                       \
		_Pragma("nounroll") for (int i = 0; i < 32; i++) if (!step(slot)) return false; \
		return true;                                                                    \
	}                                                                                       \
	static __always_inline bool name(u32 slot)                                              \
	{                                                                                       \
		_Pragma("nounroll") for (u32 i = 0; i < (limit);                                \
					 i += 32) if (!name##_batch(slot)) return true;         \
		return false;                                                                   \
	}
