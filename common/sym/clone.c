// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/clone.h"

#include "common/sym/symtab.h"

static const struct suffix {
	const char *word;
	u32 flags;
} suffixes[] = {
	/* GCC's. */
	{ "constprop", CLONE_OWN_SIGNATURE },
	{ "isra", CLONE_OWN_SIGNATURE },
	{ "clone", CLONE_OWN_SIGNATURE },
	{ "part", CLONE_OWN_SIGNATURE | CLONE_PART },
	{ "cold", CLONE_FRAGMENT },
	{ "lto_priv" },
	{ "localalias" },
	/* LLVM's. */
	{ "specialized", CLONE_OWN_SIGNATURE },
	{ "argprom", CLONE_OWN_SIGNATURE },
	{ "argelim", CLONE_OWN_SIGNATURE },
	{ "retelim", CLONE_OWN_SIGNATURE },
	{ "llvm" },
	{ "__uniq" },
	{ "memprof" },
	{ "cfi" },
	{ "__part", CLONE_FRAGMENT },
	{ "eh", CLONE_FRAGMENT },
	{ "resume", CLONE_FRAGMENT },
	{ "destroy", CLONE_FRAGMENT },
	{ "cleanup", CLONE_FRAGMENT },
};

static const struct suffix *find_suffix(const char *word, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (strlen(suffixes[i].word) == length && !memcmp(suffixes[i].word, word, length))
			return &suffixes[i];
	return NULL;
}

/* A word that is not known, as in main._omp_fn.0, belongs to the name, with its number. */
size_t clone_parse(const char *symbol, u32 *flags)
{
	size_t length = strnlen(symbol, SYMBOL_NAME_MAX), end = length;

	*flags = 0;
	for (const char *dot; (dot = memrchr(symbol, '.', end)) && dot > symbol;
	     end = dot - symbol) {
		size_t size = symbol + end - (dot + 1);
		const struct suffix *suffix = find_suffix(dot + 1, size);

		if (suffix) {
			*flags |= suffix->flags;
			length = dot - symbol;
		} else if (!size || strspn(dot + 1, "0123456789") != size) {
			break;
		}
	}
	return length;
}
