// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Without stacks, which are slow to load. */
#include "bpf/lock/waitchain.h"
