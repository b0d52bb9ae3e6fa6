// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The types of value that an option can take. */
#include "common/cli/opt.h"

#include <limits.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/parse.h"

#define DURATION_MAX (NS_PER_SEC * 3600 * 24 * 3650)

static void store(const struct opt *opt, void *field, u64 value)
{
	if (opt->size == sizeof(u32))
		*(u32 *)field = value;
	else
		*(u64 *)field = value;
}

int opt_parse_flag(const struct opt *opt, const char *text, void *field)
{
	*(bool *)field = true;
	return 0;
}

int opt_parse_uint(const struct opt *opt, const char *text, void *field)
{
	u64 value;

	if (!parse_u64(text, &value) || value < opt->min || value > opt->max)
		return fail(EUSAGE, "an integer from %llu to %llu", opt->min, opt->max);
	store(opt, field, value);
	return 0;
}

int opt_parse_number(const struct opt *opt, const char *text, void *field)
{
	struct opt_number *number = field;

	number->given = true;
	return opt_parse_uint(opt, text, &number->value);
}

int opt_parse_duration(const struct opt *opt, const char *text, void *field)
{
	u64 *ns = field;

	if (!parse_duration(text, ns) || *ns < NS_PER_MS || *ns > DURATION_MAX)
		return fail(EUSAGE, "a time of 1ms or more, such as 10, 2.5s, 500ms or 5m");
	return 0;
}

int opt_parse_threshold(const struct opt *opt, const char *text, void *field)
{
	char *with_unit =
		str_format("%s%s", text, text[strspn(text, "0123456789.")] ? "" : opt->unit);
	bool valid = parse_duration(with_unit, field);

	free(with_unit);
	return valid ? 0 : fail(EUSAGE, "a number of %s, or a time such as 250us or 2s", opt->unit);
}

int opt_parse_size(const struct opt *opt, const char *text, void *field)
{
	u64 bytes;

	if (!parse_size(text, &bytes) || bytes < opt->min || bytes > opt->max)
		return fail(EUSAGE, "a size from %lluK to %lluM", opt->min >> 10, opt->max >> 20);
	store(opt, field, bytes);
	return 0;
}

int opt_parse_text(const struct opt *opt, const char *text, void *field)
{
	*(const char **)field = text;
	return *text ? 0 : fail(EUSAGE, "some text");
}

void *opt_keep(void *memory)
{
	static VEC(void *) kept;

	vec_push(&kept, memory);
	return memory;
}

static bool has_item(const string_vec *items, const char *wanted)
{
	vec_for_each(item, items)
		if (streq(*item, wanted))
			return true;
	return false;
}

int opt_parse_list(const struct opt *opt, const char *text, void *field)
{
	string_vec earlier = {}, later = {};
	const char **list = field;
	struct buf joined = {};

	if (!*list || !*text)
		return opt_parse_text(opt, text, field);
	list_split(*list, &earlier);
	list_split(text, &later);
	buf_puts(&joined, *list);
	vec_for_each(item, &later)
		if (!has_item(&earlier, *item))
			buf_printf(&joined, ",%s", *item);
	*list = opt_keep(buf_str(&joined));
	strings_free(&earlier);
	strings_free(&later);
	return 0;
}

int opt_parse_ids(const struct opt *opt, const char *text, void *field)
{
	u32_vec *ids = field;
	u64 id;

	while (scan_u64(&text, &id) && id && id <= INT_MAX) {
		vec_push(ids, id);
		if (!*text)
			return 0;
		if (*text++ != ',')
			break;
	}
	return fail(EUSAGE, "ids with commas between them, such as 812 or 812,813");
}

int opt_parse_choice(const struct opt *opt, const char *text, void *field)
{
	struct buf words = {};
	int err;

	for (u32 i = 0; opt->choices[i]; i++) {
		if (streq(text, opt->choices[i])) {
			store(opt, field, i);
			return 0;
		}
	}
	for (u32 i = 0; opt->choices[i]; i++)
		buf_join(&words, ", ", opt->choices[i]);
	err = fail(EUSAGE, "one of %s", buf_str(&words));
	buf_free(&words);
	return err;
}

bool opt_regex_matches(const struct opt_regex *regex, const char *text)
{
	return !regex->given || !regexec(&regex->compiled, text, 0, NULL, 0);
}

void opt_regex_free(struct opt_regex *regex)
{
	if (regex->given)
		regfree(&regex->compiled);
	regex->given = false;
}

int opt_parse_regex(const struct opt *opt, const char *text, void *field)
{
	struct opt_regex *regex = field;

	opt_regex_free(regex);
	regex->given = !regcomp(&regex->compiled, text, REG_EXTENDED | REG_NOSUB);
	return regex->given ? 0 : fail(EUSAGE, "a POSIX extended regular expression");
}
