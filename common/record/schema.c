// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/record/schema.h"

const char *unit_name(enum unit unit)
{
	static const char *const names[] = {
		[UNIT_SAMPLES] = "samples", [UNIT_NS] = "ns",	      [UNIT_BYTES] = "bytes",
		[UNIT_TASKS] = "tasks",	    [UNIT_EVENTS] = "events", [UNIT_NONE] = "value",
	};

	return names[unit];
}

const char *loss_key(enum loss_reason reason)
{
	static const char *const keys[LOSS_REASONS] = {
		[LOSS_RING_FULL] = "ring_full", [LOSS_MAP_FULL] = "map_full",
		[LOSS_NO_MEMORY] = "no_memory", [LOSS_UNMATCHED] = "unmatched",
		[LOSS_RECURSION] = "recursion", [LOSS_THROTTLED] = "throttled",
	};

	return keys[reason];
}

u64 summary_lost(const struct summary *summary)
{
	u64 lost = summary->lost_in_input;

	for (int reason = 0; reason < LOSS_REASONS; reason++)
		lost += summary->lost_by[reason];
	return lost;
}
