// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/allocators.h"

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

static size_t add_names(struct targets *targets, struct binary *binary, const char *prefix, u32 id)
{
	char *names = str_dup(user_functions[id].names), *rest = names;
	size_t count = 0;

	for (const char *name; (name = strsep(&rest, " "));) {
		char *whole = str_format("%s%s", *name == '_' ? "" : prefix, name);

		count += targets_add_function(targets, binary, whole, id,
					      user_functions[id].allocator.kind < FREES_BLOCK);
		free(whole);
	}
	free(names);
	return count;
}

/* A file without a malloc() of its own, such as libstdc++, gets its memory from one that has. */
static void add_file(struct targets *targets, struct binary *binary, const char *const *prefixes)
{
	/* The loader has one of its own, for the moments before libc's can be called. */
	if (after_prefix(base_name(binary->path), "ld-linux"))
		return;
	for (; *prefixes; prefixes++) {
		char *name = str_format("%smalloc", *prefixes);
		bool has_malloc = binary_find_symbol(binary, name);

		for (u32 id = 0; has_malloc && id < ARRAY_SIZE(user_functions); id++)
			add_names(targets, binary, *prefixes, id);
		free(name);
	}
}

int allocators_add_user(struct targets *targets, const char *library, const char *prefix,
			struct allocator *allocators)
{
	binary_vec binaries = {};
	int err = targets_find_binaries(targets, library ?: "*", &binaries);

	for (const char *const *name = preloadable; targets->command && !library && *name; name++)
		targets_find_binaries(targets, *name, &binaries);
	strings_free(&targets->notes);
	vec_for_each(binary, &binaries)
		add_file(targets, *binary,
			 prefix ? (const char *const[]){ prefix, NULL } : usual_prefixes);
	vec_free(&binaries);
	for (u32 id = 0; id < ARRAY_SIZE(user_functions); id++)
		allocators[id] = user_functions[id].allocator;
	targets_drop_repeats(targets);
	if (!err && !targets->list.len)
		return with_fix(
			fail(ENOENT, "no file in the scope has a %smalloc that can be probed",
			     prefix ?: ""),
			"name the allocator's file with -O, and any prefix of its functions with -S; Go and Java have heaps of their own");
	return err;
}

static int add_tracepoint(struct targets *targets, const char *name, struct allocator allocator,
			  struct allocator *allocators)
{
	struct probe_spec spec = { PROBE_TRACEPOINT, .group = "*", .pattern = name,
				   .text = (char *)name };
	int err;

	/* Up to 6.0 some have a second form, for a chosen NUMA node. */
	if (has_suffix(name, "_node") && !kernel_has_tracepoint(targets->kernel, name))
		return 0;
	err = targets_add(targets, &spec, false);
	if (!err)
		allocators[vec_last(&targets->list)->id] = allocator;
	return err;
}

/* 6.0 added the cache to the arguments, before the sizes; 6.1 kept either it or them. */
static int add_slab_tracepoint(struct targets *targets, const char *name,
			       struct allocator *allocators)
{
	bool has_cache = kernel_tracepoint_arg(targets->kernel, name, "kmem_cache");
	bool by_cache = has_cache && after_prefix(name, "kmem_cache");

	return add_tracepoint(targets, name,
			      (struct allocator){ by_cache ? REPORTS_OBJECT : REPORTS_BLOCK, 2,
						  by_cache ? 3 : 4 + has_cache },
			      allocators);
}

/* Frees come first, so that none is missed of a block that was seen. */
int allocators_add_kernel(struct targets *targets, enum kernel_memory memory,
			  struct allocator *allocators)
{
	static const char *const slabs[] = { "kmalloc", "kmalloc_node", "kmem_cache_alloc",
					     "kmem_cache_alloc_node" };
	/* 5.19 added the caller's address as the first argument, and two more at the end. */
	u8 shift = kernel_tracepoint_args(targets->kernel, "percpu_alloc_percpu") > 7;
	int err;

	if (memory == KERNEL_PAGES)
		return add_tracepoint(targets, "mm_page_free", (struct allocator){ FREES_BLOCK, 1 },
				      allocators)
			       ?: add_tracepoint(targets, "mm_page_alloc",
						 (struct allocator){ REPORTS_PAGES, 1, 2 },
						 allocators);
	if (memory == KERNEL_PER_CPU)
		return add_tracepoint(targets, "percpu_free_percpu",
				      (struct allocator){ FREES_BLOCK, 3 }, allocators)
			       ?: add_tracepoint(
					  targets, "percpu_alloc_percpu",
					  (struct allocator){ REPORTS_BLOCK, 7 + shift, 3 + shift },
					  allocators);
	err = add_tracepoint(targets, "kfree", (struct allocator){ FREES_BLOCK, 2 }, allocators)
		      ?: add_tracepoint(targets, "kmem_cache_free",
					(struct allocator){ FREES_BLOCK, 2 }, allocators);
	for (size_t i = 0; !err && i < ARRAY_SIZE(slabs); i++)
		err = add_slab_tracepoint(targets, slabs[i], allocators);
	return err;
}
