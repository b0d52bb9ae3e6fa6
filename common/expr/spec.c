// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/expr/spec.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/base/error.h"
#include "common/base/parse.h"

/* A Go method's name has its receiver in parentheses, after a dot. */
size_t spec_length(const char *text)
{
	size_t length = 0;

	while (text[length] && !isspace((u8)text[length]) && text[length] != '"' &&
	       (text[length] != '(' || (length && text[length - 1] == '.')))
		length++;
	return length;
}

static int refuse(const struct probe_spec *spec, const char *problem)
{
	return with_fix(fail(EUSAGE, "the probe '%s' %s", spec->text, problem),
			"write FUNCTION, LIBRARY:FUNCTION, t:CATEGORY:EVENT or u:LIBRARY:PROBE");
}

static void split_group(struct probe_spec *spec, char *rest)
{
	spec->group = rest && strchr(rest, ':') ? strsep(&rest, ":") : "*";
	spec->pattern = rest;
}

static void split_function(struct probe_spec *spec, char *rest, bool has_kind)
{
	char *version;

	if (strchr(rest, ':'))
		spec->library = strsep(&rest, ":");
	if (has_kind && spec->library && !*spec->library && *rest == ':')
		rest++;
	else if (has_kind && spec->library && !*spec->library)
		spec->library = NULL;
	spec->kind = spec->library ? PROBE_USER_FUNCTION : PROBE_KERNEL_FUNCTION;
	spec->pattern = rest;
	version = spec->library ? strchr(rest, '@') : NULL;
	if (version && (version[1] == '@' || isupper((u8)version[1]))) {
		spec->version = version + strspn(version, "@");
		*version = 0;
	}
}

/*
 * BCC may leave out the p of "p:LIBRARY:FUNCTION" and "p::FUNCTION". In ":FUNCTION", a function of
 * the traced program, any further colon is half of C++'s "::" or in an "[abi:tag]".
 */
static bool has_empty_kind(const char *text)
{
	const char *second = *text == ':' ? text + 1 + strcspn(text + 1, ":[") : "";

	return *second == ':' && (second == text + 1 || second[1] != ':');
}

/* "FILE:LINE" alone, or after a colon, is in the traced program. */
static int split_place(struct probe_spec *spec)
{
	char *pattern = (char *)spec->pattern, *colon = strrchr(pattern, ':'),
	     *plus = strrchr(pattern, '+'), *end;
	u64 line;

	if (parse_u64(colon ? colon + 1 : pattern, &line)) {
		if (!line || line > ~0U >> 1 || (colon ? colon == pattern : !*spec->library))
			return with_fix(fail(EUSAGE, "the probe '%s' names no line", spec->text),
					"write PROGRAM:FILE:LINE, with a line from 1 on");
		spec->line = line;
		if (colon) {
			*colon = 0;
		} else {
			spec->pattern = spec->library;
			spec->library = "";
		}
	} else if (plus && plus != pattern && isdigit((u8)plus[1])) {
		spec->offset = strtoull(plus + 1, &end, tolower((u8)plus[2]) == 'x' ? 16 : 10);
		if (*end)
			return with_fix(fail(EUSAGE,
					     "the probe '%s' has an offset that is no number",
					     spec->text),
					"write it as +26 or +0x1a");
		*plus = 0;
	}
	return 0;
}

static int compile_regex(struct probe_spec *spec)
{
	char *anchored = str_format("^(%s)", spec->pattern);

	spec->is_regex = !regcomp(&spec->regex, anchored, REG_EXTENDED | REG_NOSUB);
	free(anchored);
	return spec->is_regex ? 0 : fail(EUSAGE, "'%s' is not a regular expression", spec->pattern);
}

int spec_parse(struct probe_spec *spec, const char *text, size_t length, bool is_regex)
{
	char *rest, kind = 0;

	*spec = (struct probe_spec){ .text = str_format("%.*s", (int)MIN(length, SPEC_LENGTH_MAX),
							text) };
	if (length > SPEC_LENGTH_MAX)
		return fail(EUSAGE, "a probe may be at most %d bytes long", SPEC_LENGTH_MAX);
	rest = spec->parts = str_dup(spec->text);
	if (length > 1 && rest[1] == ':' && strchr("prtu", rest[0])) {
		kind = rest[0];
		rest += 2;
	} else if (has_empty_kind(rest)) {
		kind = 'p';
		rest++;
	}
	spec->on_return = kind == 'r';
	if (kind == 't') {
		spec->kind = PROBE_TRACEPOINT;
		split_group(spec, rest);
	} else if (kind == 'u') {
		spec->kind = PROBE_USDT;
		spec->library = strsep(&rest, ":");
		split_group(spec, rest);
	} else {
		split_function(spec, rest, kind);
	}
	if (!spec->pattern || !*spec->pattern)
		return refuse(spec, "names nothing");
	if (spec->kind == PROBE_KERNEL_FUNCTION && strchr(spec->pattern, '+') && !is_regex)
		return with_fix(
			fail(EUSAGE, "the probe '%s' has an offset", spec->text),
			"in the kernel, only entries and returns are probed, as any other address may be within an instruction");
	if (spec->kind == PROBE_USER_FUNCTION && !is_regex)
		return split_place(spec);
	return is_regex ? compile_regex(spec) : 0;
}

void spec_free(struct probe_spec *spec)
{
	if (spec->is_regex)
		regfree(&spec->regex);
	free(spec->text);
	free(spec->parts);
}

bool spec_has_wildcards(const struct probe_spec *spec)
{
	return spec->is_regex || strpbrk(spec->pattern, "*?[");
}

/* Some names have brackets or stars of their own. */
bool spec_matches(const struct probe_spec *spec, const char *name)
{
	if (spec->names)
		return dict_get(spec->names, name, strlen(name));
	if (spec->is_regex)
		return !regexec(&spec->regex, name, 0, NULL, 0);
	return streq(spec->pattern, name) ||
	       (spec_has_wildcards(spec) && !fnmatch(spec->pattern, name, 0));
}

bool spec_matches_group(const struct probe_spec *spec, const char *group)
{
	return !fnmatch(spec->group, group, 0);
}
