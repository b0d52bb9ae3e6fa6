/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A program in the section "template" is not loaded with its object. Copies of it are, afterwards,
 * each of the type that its attach point needs and with its own constants: see bpf/lib/hit.h.
 */
#pragma once

#include "bpf/abi/hit.h"
#include "common/loader/object.h"

struct instance {
	u32 on_return; /* which template */
	u32 type, attach_type, attach_btf_id;
	u32 fields[INSTANCE_FIELDS];
};

/* Call this before an object with templates is opened. */
void templates_register(void);
/* A file descriptor that the object owns, or a negative errno. Equal copies are loaded once. */
int instance_load(struct object *object, const struct instance *instance);
/* How often the kernel has skipped the copies of on_entry that are, or are not, kprobe.multi's. */
u64 instances_skipped(const struct object *object, bool multi_kprobes);
