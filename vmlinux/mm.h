/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

/* Indexes of rss_stat. */
#define MM_FILEPAGES 0
#define MM_ANONPAGES 1
#define MM_SHMEMPAGES 3

/* A folio starts with its first page. */
struct page {
	struct address_space *mapping;
};

struct page___index { /* before 6.15 */
	unsigned long index;
};

struct page___folio_index {
	unsigned long __folio_index;
};

struct page___head {
	unsigned long compound_head;
};

struct page___info {
	unsigned long compound_info;
};

struct page___order { /* of a folio's second page, before 6.1 */
	unsigned char compound_order;
};

struct folio___order { /* before 6.6 */
	unsigned char _folio_order;
};

struct folio___flags { /* the low byte is the order */
	unsigned long _flags_1;
};

enum pageflags {
	PG_writeback,
	PG_head,
	PG_swapbacked,
	PG_uptodate,
};

struct percpu_counter {
	__s64 count;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
	const void *vm_ops;
	void *vm_private_data;
};

struct vm_special_mapping {
	const char *name;
};

struct vm_area_struct___rbtree { /* before 6.1 */
	struct rb_node vm_rb;
};

struct maple_tree {
	void *ma_root;
};

struct maple_range_64 {
	unsigned long pivot[15];
	void *slot[16];
};

struct maple_arange_64 {
	unsigned long pivot[9];
	void *slot[10];
};

enum maple_type {
	maple_leaf_64,
	maple_arange_64,
};

struct rw_semaphore___counted {
	struct {
		__s64 counter;
	} count;
};

struct rw_semaphore___rt {
	struct {
		struct {
			struct task_struct *owner;
		} rtmutex;
	} rwbase;
};

struct mm_struct___counted_lock {
	struct rw_semaphore___counted mmap_lock;
};

struct mm_struct___rt_lock { /* with CONFIG_PREEMPT_RT */
	struct rw_semaphore___rt mmap_lock;
};

struct mm_struct {
	unsigned long total_vm;
	unsigned long exec_vm;
	unsigned long start_stack;
	unsigned long arg_start;
	unsigned long arg_end;
	struct {
		void *vdso;
	} context;
};

struct mm_struct___atomic_rss { /* before 6.2 */
	struct {
		struct {
			__s64 counter;
		} count[4];
	} rss_stat;
};

struct mm_struct___percpu_rss {
	struct percpu_counter rss_stat[4];
};

struct mm_struct___write_count { /* from 6.4, with a lock for each VMA */
	int mm_lock_seq;
};

struct mm_struct___write_seqcount { /* from 6.14 */
	struct {
		unsigned int sequence;
	} mm_lock_seq;
};

struct mm_struct___maple {
	struct maple_tree mm_mt;
};

struct mm_struct___rbtree {
	struct rb_root mm_rb;
};

struct vm_struct {
	unsigned long size;
};

struct kmem_cache {
	unsigned int size;
};

struct pglist_data {
	int node_id;
};

struct zone {
	unsigned long _watermark[1]; /* it starts with min, low and high */
	unsigned long watermark_boost;
	struct pglist_data *zone_pgdat;
	const char *name;
	struct {
		__s64 counter;
	} vm_stat[1]; /* the first is its free pages */
};
