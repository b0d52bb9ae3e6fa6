// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/parse.h"

struct unit {
	const char *suffix;
	u64 factor;
};

bool scan_u64(const char **cursor, u64 *value)
{
	const char *first = *cursor;

	for (*value = 0; **cursor >= '0' && **cursor <= '9'; (*cursor)++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **cursor - '0', value))
			return false;
	return *cursor != first;
}

static int hex_digit(char character)
{
	if (character >= '0' && character <= '9')
		return character - '0';
	character |= 0x20;
	return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

bool scan_hex(const char **cursor, u64 *value)
{
	const char *first = *cursor, *at = first;
	u64 result = 0;

	for (int digit; (digit = hex_digit(*at)) >= 0; at++) {
		if (result >> 60)
			return false;
		result = result << 4 | digit;
	}
	*cursor = at;
	*value = result;
	return at != first;
}

bool parse_u64(const char *text, u64 *value)
{
	return scan_u64(&text, value) && !*text;
}

static bool parse_with_unit(const char *text, const struct unit *unit, u64 *result)
{
	u64 whole = 0, fraction = 0, denominator = 1;

	if (*text != '.' && !scan_u64(&text, &whole))
		return false;
	if (*text == '.') {
		const char *digits = ++text;

		if (!scan_u64(&text, &fraction) || text - digits > 18)
			return false;
		while (digits++ < text)
			denominator *= 10;
	}
	while (unit->suffix && !streq(text, unit->suffix))
		unit++;
	fraction = (unsigned __int128)fraction * unit->factor / denominator;
	return unit->suffix && !__builtin_mul_overflow(whole, unit->factor, result) &&
	       !__builtin_add_overflow(*result, fraction, result);
}

bool parse_duration(const char *text, u64 *ns)
{
	static const struct unit units[] = {
		{ "", NS_PER_SEC },	    { "ns", 1 },
		{ "us", NS_PER_US },	    { "ms", NS_PER_MS },
		{ "s", NS_PER_SEC },	    { "m", 60 * NS_PER_SEC },
		{ "h", 3600 * NS_PER_SEC }, {},
	};

	return parse_with_unit(text, units, ns);
}

bool parse_size(const char *text, u64 *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	  { "K", 1 << 10 }, { "k", 1 << 10 },
		{ "M", 1 << 20 }, { "G", 1 << 30 }, {},
	};

	return parse_with_unit(text, units, bytes);
}

void list_split(const char *list, string_vec *items)
{
	const char *start = list;
	char quote = 0;
	int depth = 0;

	for (const char *at = list; *list; at++) {
		if (!*at || (*at == ',' && !depth && !quote)) {
			vec_push(items, str_format("%.*s", (int)(at - start), start));
			start = at + 1;
		}
		if (!*at)
			return;
		if (*at == '\\' && at[1])
			at++;
		else if (quote ? *at == quote : *at == '"' || *at == '\'')
			quote = (char)(quote ? 0 : *at);
		else if (!quote)
			depth += !!strchr("([", *at) - !!strchr(")]", *at);
	}
}
