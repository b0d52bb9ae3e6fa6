/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The runtimes, as BPF and user space both know them. Each has an id here, and one whose stack BPF
 * reads has a member in the union. common/runtime/runtime.h tells how to add one.
 */
#pragma once

#include "bpf/abi/php.h"
#include "bpf/abi/python.h"
#include "bpf/abi/ruby.h"

enum runtime_id {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_PHP,
	RUNTIME_RUBY,
	RUNTIME_JIT,
	RUNTIME_HOTSPOT,
	RUNTIME_V8,
	RUNTIME_UNREAD,
	RUNTIME_IDS
};

/* Where one version keeps things. */
union runtime_layout {
	struct python_layout python;
	struct php_layout php;
	struct ruby_layout ruby;
};

/* What it takes to read an interpreter's own stack. */
struct runtime_info {
	u64 id; /* RUNTIME_NONE if there is none, or if its version is unknown */
	/* Of its global state. For a file, from where offset 0 would be mapped. */
	u64 address;
	union runtime_layout layout;
};

/*
 * A runtime's frame that ends one native call of the interpreter has an anchor: an address inside
 * that call's stack frame, or this if it is known only that there is such a call. Others have 0.
 */
#define ANCHOR_UNKNOWN 1
/* Given in user space, to frames that no native call runs yet. */
#define ANCHOR_LEAF 2
