// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* trace -K and -U. It is an object of its own, so that other runs do not pay for the unwinder. */
#include "bpf/lib/hit_stack.h"

#define WITH_STACKS
#include "bpf/probe/trace.bpf.c" /* NOLINT(bugprone-suspicious-include) */
