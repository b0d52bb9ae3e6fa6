/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#define PAGE_SHIFT 12

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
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

struct rw_semaphore {
	struct {
		__s64 counter;
	} count;
};

struct mm_struct {
	struct rw_semaphore mmap_lock;
	unsigned long exec_vm;
	unsigned long start_stack;
	unsigned long arg_start;
	unsigned long arg_end;
	struct {
		void *vdso;
	} context;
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
