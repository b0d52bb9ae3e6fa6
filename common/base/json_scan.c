// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/json_scan.h"

#include "common/base/escape.h"
#include "common/base/parse.h"

char json_peek(struct json_scan *scan)
{
	if (scan->failed)
		return 0;
	scan->at += strspn(scan->at, " \t\r\n");
	return *scan->at;
}

bool json_take(struct json_scan *scan, char character)
{
	if (json_peek(scan) != character)
		return false;
	scan->at++;
	return true;
}

static bool expect(struct json_scan *scan, char character)
{
	scan->failed |= !json_take(scan, character);
	return !scan->failed;
}

static bool take_null(struct json_scan *scan)
{
	if (json_peek(scan) != 'n' || !after_prefix(scan->at, "null"))
		return false;
	scan->at += strlen("null");
	return true;
}

static bool next_within(struct json_scan *scan, size_t *count, const char *brackets)
{
	if (!*count && (take_null(scan) || !expect(scan, brackets[0])))
		return false;
	return !json_take(scan, brackets[1]) && (!(*count)++ || expect(scan, ','));
}

bool json_next_item(struct json_scan *scan, size_t *count)
{
	return next_within(scan, count, "[]");
}

static u32 take_code_unit(struct json_scan *scan)
{
	char digits[5] = {};

	memcpy(digits, scan->at, strnlen(scan->at, 4));
	scan->at += strlen(digits);
	scan->failed |= strspn(digits, "0123456789abcdefABCDEF") != 4;
	return strtoul(digits, NULL, 16);
}

static void take_escape(struct json_scan *scan, struct buf *out)
{
	static const char letters[] = "\"\\/bfnrt", bytes[] = "\"\\/\b\f\n\r\t";
	const char *letter = *scan->at ? strchr(letters, *scan->at) : NULL;
	u32 code;

	scan->failed |= !letter && *scan->at != 'u';
	if (scan->failed)
		return;
	scan->at++;
	code = letter ? (u32)bytes[letter - letters] : take_code_unit(scan);
	if (code >> 10 == 0x36 && after_prefix(scan->at, "\\u")) {
		scan->at += 2;
		code = 0x10000 + ((code & 0x3ff) << 10 | (take_code_unit(scan) & 0x3ff));
	}
	utf8_add(out, code);
}

static const char *take_string(struct json_scan *scan, struct buf *out)
{
	out->len = 0;
	for (expect(scan, '"'); !scan->failed;) {
		size_t length = strcspn(scan->at, "\"\\\n");

		buf_add(out, scan->at, length);
		scan->at += length;
		scan->failed = *scan->at != '"' && *scan->at != '\\';
		if (scan->failed || *scan->at++ == '"')
			break;
		take_escape(scan, out);
	}
	return buf_str(out);
}

const char *json_next_key(struct json_scan *scan, size_t *count)
{
	const char *key = next_within(scan, count, "{}") ? take_string(scan, &scan->key) : NULL;

	return key && expect(scan, ':') ? key : NULL;
}

const char *json_string(struct json_scan *scan)
{
	return take_null(scan) ? NULL : take_string(scan, &scan->string);
}

u64 json_uint(struct json_scan *scan)
{
	u64 value = 0;

	if (!take_null(scan) && !scan->failed)
		scan->failed = !scan_u64(&scan->at, &value);
	return value;
}

/* It counts brackets, so that deep nesting needs no stack. */
bool json_skip(struct json_scan *scan)
{
	bool is_true = json_peek(scan) == 't';
	size_t depth = 0;

	do {
		char next = json_peek(scan);
		size_t length = strspn(scan->at, "0123456789+-.Eaeflnrstu");

		if (next == '"') {
			take_string(scan, &scan->string);
		} else if (next == '{' || next == '[' || (depth && next && strchr("}],:", next))) {
			depth += (next == '{' || next == '[') - (next == '}' || next == ']');
			scan->at++;
		} else {
			scan->failed |= !length;
			scan->at += length;
		}
	} while (depth && !scan->failed);
	return is_true;
}

void json_scan_free(struct json_scan *scan)
{
	buf_free(&scan->key);
	buf_free(&scan->string);
}
