/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/process_key.h"

struct swapin_config {
	u32 bio_position; /* among block_bio_queue's arguments */
};
