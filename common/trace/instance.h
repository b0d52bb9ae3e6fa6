/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A program in the section "template" is not loaded with its object. Copies of it are, afterwards,
 * each of the type that its hook needs and with its own constants: see bpf/lib/hit.h.
 */
#pragma once

#include "bpf/lib/shared/hit.h"
#include "common/trace/probe.h"

struct instance {
	u32 on_return; /* which template */
	u32 type, attach_type, attach_btf_id;
	u32 fields[INSTANCE_FIELDS];
};

/* Call this before an object with templates is opened. */
void templates_register(void);
/* A descriptor that the probe owns, or a negative errno. Equal copies are loaded once. */
int instance_load(struct probe *probe, const struct instance *instance);
void templates_free(const struct probe *probe);
