/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells libbpf the BTF id of each tracepoint and iterator, so that it need not look for them. */
#pragma once

#include "bpf/abi/types.h"

struct bpf_program;

/* Before any object is opened. Every tp_btf or iter program then needs attach_target_set(). */
int attach_targets_take_over(void);
void attach_target_set(struct bpf_program *program, u32 btf_id);
