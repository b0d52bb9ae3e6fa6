// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* No tracepoint sees a read from swap as such. Without kprobes, those that reach a disk show there.
 */
#include "bpf/abi/swapin.h"
#include "bpf/lib/folio.h"
#include "bpf/lib/regs.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"
#include "bpf/mem/process_key.h"

#define OPERATION_MASK 0xff /* of bi_opf: a read is 0 */

CONFIG(struct swapin_config);
TABLE_BY_KEY(struct process_key, u64)

static __always_inline int count(struct page *folio)
{
	struct process_key key = current_process_key();
	u64 *pages = table_entry(&key);

	if (pages)
		add_to(pages, folio_pages(folio));
	return 0;
}

SEC("?kprobe")
int swap_read(struct saved_regs *regs)
{
	return scope_has_task(current_task()) ? count((void *)REGS_ARG(regs, 0)) : 0;
}

/* Direct I/O also reads into such pages, but those are up to date. A clone has no vectors of its
 * own. */
SEC("?tp_btf/block_bio_queue")
int bio_queued(u64 *ctx)
{
	struct bio *bio = tracepoint_arg(ctx, config.bio_position);
	struct page *folio;
	u64 flags;

	if (!scope_has_task(current_task()) || BPF_CORE_READ(bio, bi_opf) & OPERATION_MASK ||
	    !BPF_CORE_READ(bio, bi_max_vecs))
		return 0;
	folio = page_folio(BPF_CORE_READ(bio, bi_io_vec, bv_page));
	flags = page_flags(folio);
	return flags & PAGE_FLAG(PG_swapbacked) && !(flags & PAGE_FLAG(PG_uptodate)) ? count(folio)
										     : 0;
}
