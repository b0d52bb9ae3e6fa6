// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/mem/lib/allocators.h"

#include "common/base/error.h"

static const struct {
	struct allocator allocator;
	const char *names;
} user_functions[] = {
	{ { RETURNS_BLOCK, .size = 1 }, "malloc valloc pvalloc mallocx" },
	{ { RETURNS_BLOCK, .size = 2, .count = 1 }, "calloc" },
	{ { RETURNS_BLOCK, .size = 2 }, "memalign aligned_alloc" },
	{ { STORES_BLOCK, .size = 3 }, "posix_memalign" },
	{ { RESIZES_BLOCK, .address = 1, .size = 2 }, "realloc rallocx" },
	{ { FREES_BLOCK, .address = 1 }, "free free_sized free_aligned_sized dallocx sdallocx" },
	{ { MAPS_PAGES }, "mmap mmap64" },
	{ { REMAPS_PAGES }, "mremap" },
	{ { UNMAPS_PAGES }, "munmap" },
	/* Each operator new, and each operator delete. */
	{ { RETURNS_BLOCK, .size = 1 },
	  "_Zn[wa]m _Zn[wa]mRKSt9nothrow_t _Zn[wa]mSt11align_val_t*" },
	{ { FREES_BLOCK, .address = 1 },
	  "_Zd[la]Pv _Zd[la]Pvm _Zd[la]PvRKSt9nothrow_t _Zd[la]Pv*St11align_val_t*" },
};

/* By which allocators go that are linked into a program. */
static const char *const usual_prefixes[] = { "", "je_", "_rjem_", "tc_", "mi_", NULL };
/* A wrapper may preload these for a command, after we have looked. */
static const char *const preloadable[] = { "jemalloc", "tcmalloc", "tcmalloc_minimal", "mimalloc",
					   NULL };

static size_t add_names(struct attach_points *points, struct binary *binary, const char *prefix,
			u32 id)
{
	char *names = str_dup(user_functions[id].names), *rest = names;
	size_t count = 0;

	for (const char *name; (name = strsep(&rest, " "));) {
		char *whole = str_format("%s%s", *name == '_' ? "" : prefix, name);

		count += attach_points_add_function(
			points, binary, whole, id, user_functions[id].allocator.kind < FREES_BLOCK);
		free(whole);
	}
	free(names);
	return count;
}

/* In the order of attaching: in a file that comes late, no block must be seen whose end is not. */
static const enum allocator_kind kinds[] = { FREES_BLOCK,   UNMAPS_PAGES,  REMAPS_PAGES,
					     RESIZES_BLOCK, RETURNS_BLOCK, STORES_BLOCK,
					     MAPS_PAGES };

/* A file without a malloc() of its own, such as libstdc++, gets its memory from one that has. */
void allocators_add_file(struct attach_points *points, struct binary *binary, const char *prefix)
{
	const char *const *prefixes =
		prefix ? (const char *const[]){ prefix, NULL } : usual_prefixes;
	VEC(const char *) used = {};

	/* The loader has one of its own, for the moments before libc's can be called. */
	if (after_prefix(base_name(binary->path), "ld-linux"))
		return;
	for (; *prefixes; prefixes++) {
		char *name = str_format("%smalloc", *prefixes);

		if (binary_find_symbol(binary, name))
			vec_push(&used, *prefixes);
		free(name);
	}
	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++)
		for (u32 id = 0; id < ARRAY_SIZE(user_functions); id++)
			for (size_t i = 0;
			     user_functions[id].allocator.kind == kinds[kind] && i < used.len; i++)
				add_names(points, binary, used.at[i], id);
	vec_free(&used);
}

int allocators_add_user(struct attach_points *points, const char *library, const char *prefix,
			bool waits, struct allocator *allocators)
{
	binary_vec binaries = {};
	int err = attach_points_find_binaries(points, library ?: "*", &binaries);

	for (const char *const *name = preloadable; points->command && !library && *name; name++)
		attach_points_find_binaries(points, *name, &binaries);
	strings_free(&points->notes);
	vec_for_each(binary, &binaries)
		allocators_add_file(points, *binary, prefix);
	vec_free(&binaries);
	for (u32 id = 0; id < ARRAY_SIZE(user_functions); id++)
		allocators[id] = user_functions[id].allocator;
	attach_points_drop_repeats(points);
	if (waits && (!err || err == -ENOENT))
		return 0;
	if (!err && !points->list.len)
		return with_fix(fail(ENOENT,
				     "no file in the scope has a %smalloc that can be probed",
				     prefix ?: ""),
				ALLOCATORS_ADVICE);
	return err;
}

static int add_tracepoint(struct attach_points *points, const char *name,
			  struct allocator allocator, struct allocator *allocators)
{
	struct probe_spec spec = { PROBE_TRACEPOINT, .group = "*", .pattern = name,
				   .text = (char *)name };
	int err;

	/* Up to 6.0 some have a second form, for a chosen NUMA node. */
	if (has_suffix(name, "_node") && !kernel_has_tracepoint(points->kernel, name))
		return 0;
	err = attach_points_add(points, &spec, false);
	if (!err)
		allocators[vec_last(&points->list)->id] = allocator;
	return err;
}

/* 6.0 added the cache to the arguments, before the sizes; 6.1 kept either it or them. */
static int add_slab_tracepoint(struct attach_points *points, const char *name,
			       struct allocator *allocators)
{
	bool has_cache = kernel_tracepoint_arg(points->kernel, name, "kmem_cache");
	bool by_cache = has_cache && after_prefix(name, "kmem_cache");

	return add_tracepoint(points, name,
			      (struct allocator){ by_cache ? REPORTS_OBJECT : REPORTS_BLOCK, 2,
						  by_cache ? 3 : 4 + has_cache },
			      allocators);
}

/* Frees come first, so that none is missed of a block that was seen. */
int allocators_add_kernel(struct attach_points *points, enum kernel_memory memory,
			  struct allocator *allocators)
{
	static const char *const slabs[] = { "kmalloc", "kmalloc_node", "kmem_cache_alloc",
					     "kmem_cache_alloc_node" };
	/* 5.19 added the caller's address as the first argument, and two more at the end. */
	u8 shift = kernel_tracepoint_args(points->kernel, "percpu_alloc_percpu") > 7;
	int err;

	if (memory == KERNEL_PAGES)
		return add_tracepoint(points, "mm_page_free", (struct allocator){ FREES_BLOCK, 1 },
				      allocators)
			       ?: add_tracepoint(points, "mm_page_alloc",
						 (struct allocator){ REPORTS_PAGES, 1, 2 },
						 allocators);
	if (memory == KERNEL_PER_CPU)
		return add_tracepoint(points, "percpu_free_percpu",
				      (struct allocator){ FREES_BLOCK, 3 }, allocators)
			       ?: add_tracepoint(
					  points, "percpu_alloc_percpu",
					  (struct allocator){ REPORTS_BLOCK, 7 + shift, 3 + shift },
					  allocators);
	err = add_tracepoint(points, "kfree", (struct allocator){ FREES_BLOCK, 2 }, allocators)
		      ?: add_tracepoint(points, "kmem_cache_free",
					(struct allocator){ FREES_BLOCK, 2 }, allocators);
	for (size_t i = 0; !err && i < ARRAY_SIZE(slabs); i++)
		err = add_slab_tracepoint(points, slabs[i], allocators);
	return err;
}
