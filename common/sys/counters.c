// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/counters.h"

#include "common/base/parse.h"

static const char *line_after(const char *text, const char *word)
{
	while (text) {
		const char *rest = after_prefix(text + strspn(text, " "), word);

		if (rest && (*rest == ' ' || *rest == '\t'))
			return rest + strspn(rest, " \t");
		text = strchr(text, '\n');
		text += !!text;
	}
	return NULL;
}

u64 counter_named(const char *text, const char *word)
{
	const char *rest = line_after(text, word);
	u64 value;

	return rest && scan_u64(&rest, &value) ? value : 0;
}
