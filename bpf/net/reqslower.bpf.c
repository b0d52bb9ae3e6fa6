// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/lib/event.h"
#include "bpf/net/turns.h"

static __always_inline void turn_deliver(struct turn *turn)
{
	event_send(&turn->header, sizeof(*turn));
}
