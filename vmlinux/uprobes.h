/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

struct return_instance {
	unsigned long stack;
	unsigned long orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	unsigned long vaddr;
	void *active_uprobe;
	unsigned long xol_vaddr;
	struct return_instance *return_instances;
};

struct xol_area {
	unsigned long vaddr;
};

struct mm_struct___uprobes {
	struct {
		struct xol_area *xol_area;
	} uprobes_state;
};

struct task_struct___uprobes {
	struct uprobe_task *utask;
};
