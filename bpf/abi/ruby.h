/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where Ruby keeps its call stack, and the state of unwinding it. */
#pragma once

#include "bpf/abi/types.h"

/* How far from the thread pointer the execution context's variable is looked for. */
#define RUBY_TLS_WORDS 512

/* A name's detail. */
#define RUBY_SINGLETON_METHOD 1

/* How a class keeps its name, and a singleton class its object. */
enum ruby_class_format {
	RUBY_CLASS_HAS_TABLE, /* among its instance variables, in a hash table */
	RUBY_CLASS_HAS_ARRAY, /* the same, in an array */
	RUBY_CLASS_HAS_FIELDS,
};

struct ruby_layout {
	/* Addresses in the file; 0 if unknown. */
	u32 symbols, object_class;
	u16 frame_size, thread_context;
	u16 class_name, class_object, singleton_flag;
	u8 class_format;
	bool length_in_flags; /* of an embedded string */
	s32 tls_step;	      /* from one word of thread-local storage to the next */
} __attribute__((aligned(8)));

struct ruby_unwind {
	u64 stack_end;
	u64 code, environment; /* of the frame in hand */
	u64 definition, owner; /* of its method, or 0 */
	u64 name_key;	       /* in a class's table */
	u32 slots_left;
};

/* Whether a file's name, of which this is the first 8 bytes, starts with "ruby" or "libruby". */
SHARED bool ruby_may_be_file(u64 name)
{
	return (u32)name == 0x79627572 || name << 8 == 0x7962757262696c00;
}
