/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Page cache pages, whatever the kernel calls them. A folio is read as its first page. */
#pragma once

#include "bpf/lib/base.h"

#define PAGE_FLAG(name) (1ULL << bpf_core_enum_value(enum pageflags, name))
/* Set in `mapping` when that is not a file's. */
#define MAPPING_KIND_BITS 0x3

/* The first word, whose type has changed. */
static __always_inline u64 page_flags(struct page *page)
{
	u64 flags;

	bpf_probe_read_kernel(&flags, sizeof(flags), page);
	return flags;
}

static __always_inline struct page *page_folio(struct page *page)
{
	struct page___head *old = (void *)page;
	struct page___info *new = (void *)page;
	u64 link = bpf_core_field_exists(old->compound_head) ? BPF_CORE_READ(old, compound_head)
							     : BPF_CORE_READ(new, compound_info);

	if (!(link & 1))
		return page;
	/* It is the first page's address, or on newer kernels a mask that gives it. */
	return (struct page *)(~link >> 32 ? link - 1 : (u64)page & (link - 1));
}

static __always_inline u64 folio_index(struct page *folio)
{
	struct page___index *old = (void *)folio;
	struct page___folio_index *new = (void *)folio;

	return bpf_core_field_exists(old->index) ? BPF_CORE_READ(old, index)
						 : BPF_CORE_READ(new, __folio_index);
}

static __always_inline u64 folio_pages(struct page *folio)
{
	struct folio___order *with_order = (void *)folio;
	struct folio___flags *with_flags = (void *)folio;
	struct page___order *second = (void *)folio + bpf_core_type_size(struct page);

	if (!(page_flags(folio) & PAGE_FLAG(PG_head)))
		return 1;
	if (bpf_core_field_exists(with_order->_folio_order))
		return 1ULL << BPF_CORE_READ(with_order, _folio_order);
	if (bpf_core_field_exists(second->compound_order))
		return 1ULL << BPF_CORE_READ(second, compound_order);
	return 1ULL << (BPF_CORE_READ(with_flags, _flags_1) & 0xff);
}

/* NULL for anonymous memory. */
static __always_inline struct inode *folio_inode(struct page *folio)
{
	struct address_space *mapping = BPF_CORE_READ(folio, mapping);

	return !mapping || (u64)mapping & MAPPING_KIND_BITS ? NULL : BPF_CORE_READ(mapping, host);
}
