// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/syscall/mount_secrets.h"

#define MASK "***"

static bool names_secret(const char *key)
{
	static const char *const parts[] = { "pass", "secret", "key", "token" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strcasestr(key, parts[i]))
			return true;
	return false;
}

/* SMB's clients take "user=NAME%PASSWORD". */
static bool names_user(const char *key)
{
	return strcasestr(key, "user");
}

void mask_mount_source(struct buf *out, const char *source)
{
	const char *user = strstr(source, "//"), *at = strrchr(source, '@');
	const char *password = user ? strpbrk(user, ":%") : NULL;

	if (password && at && password < at)
		buf_printf(out, "%.*s" MASK "%s", (int)(password + 1 - source), source, at);
	else
		buf_puts(out, source);
}

void mask_mount_value(struct buf *out, const char *key, const char *value)
{
	const char *percent = key && names_user(key) ? strchr(value, '%') : NULL;

	if (!key || names_secret(key))
		buf_puts(out, MASK);
	else if (percent)
		buf_printf(out, "%.*s" MASK, (int)(percent + 1 - value), value);
	else
		mask_mount_source(out, value);
}

/* A secret runs on past a separator that is between quotes or, as cifs has it, doubled. */
static size_t secret_length(const char *value, char separator)
{
	bool quoted = false;
	size_t length = 0;

	for (; value[length]; length++) {
		quoted ^= value[length] == '"';
		if (value[length] != separator)
			continue;
		if (value[length + 1] == separator)
			length++;
		else if (!quoted)
			break;
	}
	return length;
}

void mask_mount_options(struct buf *out, const char *options)
{
	/* cifs lets the first option choose another separator. */
	const char *chosen = after_prefix(options, "sep=");
	char ends[] = { '=', (char)(chosen && *chosen ? *chosen : ','), 0 };
	char *copy = str_dup(options), *key = copy;

	if (chosen && *chosen) {
		key += chosen + 1 - options;
		buf_add(out, copy, key - copy);
	}
	while (*key) {
		char *end = key + strcspn(key, ends), next = *end;

		buf_add(out, key, end - key);
		if (next == '=') {
			char *value = end + 1;

			*end = 0;
			end = strchrnul(value, ends[1]);
			if (names_secret(key) ||
			    (names_user(key) && memchr(value, '%', end - value)))
				end = value + secret_length(value, ends[1]);
			next = *end;
			*end = 0;
			buf_putc(out, '=');
			mask_mount_value(out, key, value);
		}
		if (!next)
			break;
		buf_putc(out, next);
		key = end + 1;
	}
	free(copy);
}
