/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A process's executable mappings. */
#pragma once

#include "common/sym/modules.h"

struct code_mapping {
	u64 start, end, offset;
	struct module *module; /* borrowed from struct modules; NULL for anonymous memory */
};

typedef VEC(struct code_mapping) mapping_vec;

/* From /proc/TID/maps, for when BPF cannot list them. */
void mappings_from_proc(struct modules *modules, u32 tid, mapping_vec *mappings);
