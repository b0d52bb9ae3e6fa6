// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/nearest.h"

#include <ctype.h>

/* Edits from `wanted` to `name`, where a wildcard is free. */
static u32 edit_distance(const char *wanted, const char *name, size_t length)
{
	u32 row[NEAREST_NAME_SIZE];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (size_t at = 0; wanted[at] && at < NEAREST_NAME_SIZE; at++) {
		u32 diagonal = row[0], cost = wanted[at] != '*';

		row[0] += cost;
		for (size_t i = 1; i <= length; i++) {
			u32 replaced = diagonal + (cost && tolower((u8)wanted[at]) !=
								   tolower((u8)name[i - 1]));

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + cost);
		}
	}
	return row[length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	size_t length = strnlen(name, NEAREST_NAME_SIZE), at;
	u32 distance;

	if (length == NEAREST_NAME_SIZE)
		return;
	distance = 8 * edit_distance(nearest->wanted, name, length);
	/* A name that has it whole, such as a compiler's clone, is as good as one edit away. */
	if (strstr(name, nearest->wanted))
		distance = 8 + distance / 64;
	for (at = 0; at < nearest->count && nearest->best[at].distance <= distance; at++)
		if (streq(nearest->best[at].name, name))
			return;
	if (at == NEAREST_KEPT)
		return;
	nearest->count = MIN(nearest->count + 1, NEAREST_KEPT);
	for (size_t i = nearest->count - 1; i > at; i--)
		nearest->best[i] = nearest->best[i - 1];
	memcpy(nearest->best[at].name, name, length + 1);
	nearest->best[at].distance = distance;
}

void nearest_write(const struct nearest *nearest, struct buf *out)
{
	for (size_t i = 0; i < nearest->count; i++)
		buf_printf(out, "%s%s", i ? ", " : "", nearest->best[i].name);
}
