/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A page that is read in is a miss, and is fresh until its first use; any other use is a hit. The
 * kernel also adds pages to be overwritten: those are still fresh when dirtied, and are no misses.
 *
 * The includer defines current_counts(). With TIMES_PAGES, each fresh page has an entry to itself,
 * and its age at its first use goes into the plain histogram.
 */
#pragma once

#include "bpf/abi/page_cache.h"
#include "bpf/lib/file_syscall.h"
#include "bpf/lib/folio.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"

#ifdef TIMES_PAGES
#include "bpf/lib/hist.h"
#define WORD_PAGES 1
#define BATCH_WORDS 512
#define FRESH_WORDS 262144
#else
#define WORD_PAGES 64
#define BATCH_WORDS 64
#define FRESH_WORDS 65536
#endif

enum page_change {
	PAGES_USED,
	PAGES_ADDED,
	PAGES_DIRTIED,
};

struct fresh_pages {
	u64 bits;
#ifdef TIMES_PAGES
	u64 since;
#endif
};

struct word {
	u64 inode, number;
};

/* The kernel reports a long read once for each batch of its pages. */
struct last_read {
	u64 inode, first, last;
};

/* Where the current task's pages are counted, or NULL. */
static __always_inline struct cache_counts *current_counts(void);

MAP(fresh, LRU_HASH, struct word, struct fresh_pages, FRESH_WORDS);
/* Words added to it, less those deleted. Any more than it holds have been evicted. */
MAP(fresh_words, PERCPU_ARRAY, u32, u64, 1);
TASK_STATE(reading, struct last_read)

static __always_inline void count_words(s64 change)
{
	u32 zero = 0;
	u64 *words = bpf_map_lookup_elem(&fresh_words, &zero);

	if (words)
		add_to(words, change);
}

/* Makes one word's share of the pages fresh, or else not; returns how many of them were. */
GLOBAL u64 change_word(u64 inode, u64 number, u64 first, u64 last, u64 change)
{
	struct word word = { inode, number };
	u64 low = number * WORD_PAGES, mask = ~0ULL >> (64 - WORD_PAGES), found;
	struct fresh_pages none = {}, *pages = bpf_map_lookup_elem(&fresh, &word);
	bool add = change == PAGES_ADDED;

	if (!pages && add) {
		/* A word that finds no room is as good as evicted. */
		if (map_insert(&fresh, &word, &none) != -EEXIST)
			count_words(1);
		pages = bpf_map_lookup_elem(&fresh, &word);
	}
	if (!pages)
		return 0;
	if (first > low)
		mask &= ~0ULL << (first - low);
	if (last - low < WORD_PAGES - 1)
		mask &= (2ULL << (last - low)) - 1;
	found = pages->bits & mask;
	pages->bits = add ? pages->bits | mask : pages->bits & ~mask;
#ifdef TIMES_PAGES
	if (add)
		pages->since = bpf_ktime_get_ns();
	else if (found && change == PAGES_USED)
		hist_add(bpf_ktime_get_ns() - pages->since);
#endif
	if (!pages->bits && !bpf_map_delete_elem(&fresh, &word))
		count_words(-1);
	return __builtin_popcountll(found);
}

GLOBAL u64 change_batch(u64 inode, u64 number, u64 first, u64 last, u64 change)
{
	u64 found = 0;

#pragma nounroll
	for (u64 i = 0; i < BATCH_WORDS && (number + i) * WORD_PAGES <= last; i++)
		found += change_word(inode, number + i, first, last, change);
	return found;
}

/* It looks at the first GiB of them. */
GLOBAL u64 change_pages(u64 inode, u64 first, u64 last, u64 change)
{
	u64 found = 0, number = first / WORD_PAGES;

#pragma nounroll
	for (u64 i = 0; i < BATCH_WORDS * BATCH_WORDS && (number + i) * WORD_PAGES <= last;
	     i += BATCH_WORDS)
		found += change_batch(inode, number + i, first, last, change);
	return found;
}

static __always_inline u64 use_pages(struct cache_counts *counts, struct inode *inode, u64 first,
				     u64 last)
{
	u64 found = change_pages((u64)inode, first, last, PAGES_USED);

	if (found)
		add_to(&counts->first_uses, found);
	return found;
}

/* NULL, without a read, unless the current task is in scope. */
#define IN_SCOPE(inode) (scope_has_task(current_task()) ? (inode) : NULL)

/* NULL unless this is a regular file with storage behind it. */
static __always_inline struct cache_counts *counts_for(struct inode *inode)
{
	if (!inode || inode_type(inode) != S_IFREG ||
	    BPF_CORE_READ(inode, i_sb, s_magic) == TMPFS_MAGIC)
		return NULL;
	return current_counts();
}

static __always_inline int count_folio(const u64 *ctx, bool added)
{
	struct page *folio = (void *)address_of((void *)ctx[0]);
	struct inode *inode = IN_SCOPE(folio_inode(folio));
	struct cache_counts *counts = counts_for(inode);
	u64 first, pages, were_fresh;

	if (!counts)
		return 0;
	first = folio_index(folio);
	pages = folio_pages(folio);
	were_fresh = change_pages((u64)inode, first, first + pages - 1,
				  added ? PAGES_ADDED : PAGES_DIRTIED);
	add_to(&counts->misses, added ? pages : -were_fresh);
	if (!added)
		add_to(&counts->dirtied, pages);
	return 0;
}

SEC("tp_btf/mm_filemap_add_to_page_cache")
int added(u64 *ctx)
{
	return count_folio(ctx, true);
}

SEC("?tp_btf/writeback_dirty_folio")
int dirtied_folio(u64 *ctx)
{
	return count_folio(ctx, false);
}

SEC("?tp_btf/writeback_dirty_page")
int dirtied_page(u64 *ctx)
{
	return count_folio(ctx, false);
}

SEC("?tp_btf/mm_filemap_get_pages")
int BPF_PROG(used_by_read, struct address_space *mapping, u64 first, u64 last)
{
	struct inode *inode = IN_SCOPE(BPF_CORE_READ(mapping, host));
	struct cache_counts *counts = counts_for(inode);
	struct last_read *before = counts ? reading_create(current_task()) : NULL;
	u64 end, asked;
	bool continues;

	if (!counts || !before)
		return 0;
	end = (u64)(BPF_CORE_READ(inode, i_size) - 1) >> PAGE_SHIFT;
	if (first > end)
		return 0;
	continues = before->inode == (u64)inode && before->last == last && before->first < first;
	*before = (struct last_read){ (u64)inode, first, last };
	last = last < end ? last : end;
	/* The first batch counts the whole read, before its later pages have been read in. */
	asked = continues ? 0 : last - first + 1;
	add_to(&counts->hits, asked - use_pages(counts, inode, first, last));
	return 0;
}

/* The range is what the kernel would like to map, and not what it has, so a fault is one hit. */
SEC("?tp_btf/mm_filemap_map_pages")
int BPF_PROG(used_by_mapping, struct address_space *mapping, u64 first, u64 last)
{
	struct inode *inode = IN_SCOPE(BPF_CORE_READ(mapping, host));
	struct cache_counts *counts = counts_for(inode);

	if (counts && !use_pages(counts, inode, first, last))
		add_to(&counts->hits, 1);
	return 0;
}

SEC("?tp_btf/mm_filemap_fault")
int BPF_PROG(used_by_fault, struct address_space *mapping, u64 index)
{
	struct inode *inode = IN_SCOPE(BPF_CORE_READ(mapping, host));
	struct cache_counts *counts = counts_for(inode);

	if (counts)
		use_pages(counts, inode, index, index);
	return 0;
}

/* For kernels without those three. */
SEC("?tp_btf/sys_exit")
int BPF_PROG(read_returned, struct pt_regs *regs, long result)
{
	struct cache_counts *counts;
	struct syscall call;
	struct inode *inode;
	struct file_op op;
	struct file *file;
	u64 first, last;

	if (result <= 0 || !syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	if (!file_op_find(&op, &call, result, false))
		return 0;
	file = file_underlying(op.file);
	inode = BPF_CORE_READ(file, f_inode);
	counts = counts_for(inode);
	/* Files in /proc and /sys have no pages. */
	if (!counts || BPF_CORE_READ(file, f_flags) & O_DIRECT ||
	    !BPF_CORE_READ(file, f_mapping, nrpages))
		return 0;
	first = file_op_offset(&op, &call);
	last = (first + op.bytes - 1) >> PAGE_SHIFT;
	first >>= PAGE_SHIFT;
	add_to(&counts->hits, last - first + 1 - use_pages(counts, inode, first, last));
	return 0;
}
