// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/triage.h"

#include "common/base/escape.h"

static const char *keep(struct triage *triage, struct buf *text)
{
	const char *kept = words(triage, "%s", buf_str(text));

	buf_free(text);
	return kept;
}

const char *duration(struct triage *triage, u64 ns)
{
	struct buf text = {};

	write_amount(&text, ns, UNIT_NS);
	return keep(triage, &text);
}

const char *size(struct triage *triage, u64 bytes)
{
	struct buf text = {};

	write_amount(&text, bytes, UNIT_BYTES);
	return keep(triage, &text);
}

const char *quoted(struct triage *triage, const char *word)
{
	struct buf text = {};

	escape_shell(&text, word, strlen(word), false);
	return keep(triage, &text);
}

const char *cut(struct triage *triage, const char *raw, size_t width)
{
	struct buf text = {};

	escape_text(&text, raw, strlen(raw));
	if (utf8_length(text.data, text.len) > width) {
		text.len = utf8_prefix(buf_str(&text), width - 1);
		buf_putc(&text, '>');
	}
	return keep(triage, &text);
}

const char *fitted(struct triage *triage, const char *raw, size_t width)
{
	const char *text = cut(triage, raw, width);

	return words(triage, "%s%*s", text, (int)(width - utf8_length(text, strlen(text))), "");
}

double per_second(const struct triage *triage, u64 count)
{
	return (double)count * NS_PER_SEC / (double)triage->window;
}
