// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/lib/hist.h"
#include "bpf/net/turns.h"

HIST_BY_KEY(struct service)

static __always_inline void turn_deliver(struct turn *turn)
{
	struct service key = service_key(turn);
	u64 value = turn->latency_ns;

	if (config.measure == MEASURE_QUEUE)
		value = turn->queue_ns;
	else if (config.measure == MEASURE_SERVICE)
		value -= turn->queue_ns;
	if (turn->outcome == OUTCOME_ANSWERED)
		hist_add_keyed(&key, value);
}
