// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Chooses the symbols of a file that a probe's name means: functions, with their clones and
 * parts.
 */
#include "common/probes/attach_point_user.h"

#include <ctype.h>

#include "common/base/error.h"
#include "common/sym/clone.h"
#include "common/sym/cxx_name.h"
#include "common/sym/demangle.h"

#define OVERLOADS_SHOWN 8

struct chooser {
	struct matching *matching;
	struct binary *binary;
	struct dict *chosen;
	const char *needle; /* only names that contain it are demangled; with NULL, none is */
	struct buf base, full, name, source;
};

static const char *keep(struct chooser *chooser, const char *text)
{
	return dict_intern(&chooser->matching->points->texts, text);
}

static bool is_mangled(const char *symbol)
{
	return after_prefix(symbol, "_Z") || after_prefix(symbol, "_R");
}

/* The symbol without a clone's suffixes, valid until the next call. */
static const char *base_of(struct chooser *chooser, const char *symbol, u32 *flags)
{
	size_t length;

	*flags = 0;
	if (chooser->binary->is_go || !strchr(symbol, '.') ||
	    !symbol[length = clone_parse(symbol, flags)])
		return symbol;
	chooser->base.len = 0;
	buf_add(&chooser->base, symbol, length);
	return buf_str(&chooser->base);
}

/* The name to report the symbol by, if it is wanted; valid until the next call. */
static const char *wanted_name(struct chooser *chooser, const char *symbol)
{
	struct matching *matching = chooser->matching;
	bool is_plain = !strchr(symbol, '@') &&
			!(chooser->needle && is_mangled(symbol) && strstr(symbol, chooser->needle));
	bool wanted = (is_plain || !matching->nearest) && matching_offer(matching, symbol);

	if (is_plain && !wanted)
		return NULL;
	chooser->full.len = chooser->name.len = chooser->source.len = 0;
	demangle_symbol(&chooser->full, symbol, &chooser->binary->demangling_timeouts);
	cxx_without_tags(&chooser->name, buf_str(&chooser->full));
	if (wanted || matching_offer(matching, buf_str(&chooser->name)))
		return buf_str(&chooser->name);
	if (matching->nearest)
		return NULL;
	if (chooser->full.len != chooser->name.len &&
	    matching_offer(matching, buf_str(&chooser->full)))
		return buf_str(&chooser->full);
	if (!strpbrk(buf_str(&chooser->name), "<("))
		return NULL;
	cxx_source_name(&chooser->source, buf_str(&chooser->name));
	return matching_offer(matching, buf_str(&chooser->source)) ? buf_str(&chooser->name) : NULL;
}

/* Of aliases, the one that a programmer would have called. */
static bool is_better(const struct entry *entry, const struct entry *other)
{
	size_t underscores = strspn(entry->name, "_"), others = strspn(other->name, "_");

	if (entry->flags != other->flags)
		return entry->flags < other->flags;
	return underscores != others ? underscores < others
				     : strlen(entry->name) < strlen(other->name);
}

static struct entry *entry_at(struct chooser *chooser, u64 address)
{
	return dict_put(chooser->chosen, &address, sizeof(address), sizeof(struct entry));
}

static void consider(struct chooser *chooser, const struct symbol *symbol)
{
	const struct matching *matching = chooser->matching;
	const char *raw = symbol_name(&chooser->binary->functions, symbol);
	struct entry entry = { symbol->start, .symbol = raw }, *best;
	bool is_named = !spec_has_wildcards(matching->spec);
	const char *base = base_of(chooser, raw, &entry.flags);

	entry.name = wanted_name(chooser, base);
	/* A clone can be named by itself, and is listed so. */
	if (base != raw && !matching->nearest &&
	    (!entry.name || (matching->points->only_listed && !is_mangled(raw)))) {
		entry.name = spec_matches(matching->spec, raw) ? raw : NULL;
		base = raw;
	}
	if (!entry.name ||
	    (entry.flags & CLONE_FRAGMENT && (base != raw || !is_named || strstr(raw, ".cold"))) ||
	    !binary_is_function(chooser->binary, symbol, is_named) ||
	    (matching->spec->version &&
	     !binary_has_version(chooser->binary, symbol, matching->spec->version)))
		return;
	best = entry_at(chooser, symbol->start);
	if (best->name && !is_better(&entry, best))
		return;
	entry.name = keep(chooser, entry.name);
	entry.base = keep(chooser, base);
	*best = entry;
}

static void consider_all(struct chooser *chooser, const char *needle)
{
	chooser->needle = needle;
	vec_for_each(symbol, &chooser->binary->functions.symbols)
		consider(chooser, symbol);
}

/* Demangling is slow in a large program, and most symbols have their last identifier as it is. */
static void consider_likely(struct chooser *chooser)
{
	const char *pattern = chooser->matching->spec->pattern, *start = strrchr(pattern, ':');
	size_t length = 0;
	char *needle;

	start = start ? start + 1 : pattern;
	while (isalnum((u8)start[length]) || start[length] == '_')
		length++;
	needle = str_format("%.*s", after_prefix(start, "operator") ? 0 : (int)length, start);
	consider_all(chooser, needle);
	free(needle);
}

/* False if its symbol has none. */
static bool read_parameters(struct chooser *chooser, const struct entry *entry, const char **list)
{
	chooser->full.len = 0;
	demangle_with_parameters(&chooser->full, entry->base,
				 &chooser->binary->demangling_timeouts);
	*list = cxx_parameters(buf_str(&chooser->full));
	return *list;
}

static bool takes(struct chooser *chooser, const struct entry *entry, const char *parameters,
		  bool with_qualifiers)
{
	const char *list;

	if (!read_parameters(chooser, entry, &list))
		return false;
	if (!with_qualifiers)
		strrchr(buf_str(&chooser->full), ')')[1] = 0;
	chooser->name.len = chooser->source.len = 0;
	cxx_normalise(&chooser->name, list);
	cxx_normalise(&chooser->source, parameters);
	return streq(buf_str(&chooser->name), buf_str(&chooser->source));
}

/* Keeps those with these parameters. If there is none it keeps all, and is false. */
static bool keep_overload(struct chooser *chooser, const char *parameters, bool with_qualifiers)
{
	VEC(struct entry *) others = {};
	struct entry *entry;
	bool found;

	dict_for_each(entry, chooser->chosen)
		if (!takes(chooser, entry, parameters, with_qualifiers))
			vec_push(&others, entry);
	found = others.len < dict_len(chooser->chosen);
	for (size_t i = 0; found && i < others.len; i++)
		dict_remove(chooser->chosen, others.at[i]);
	vec_free(&others);
	return found;
}

/* Returns how many different parameter lists that is. */
static size_t list_overloads(struct chooser *chooser, struct buf *out)
{
	const struct entry *entry;
	struct dict seen = {};
	const char *list;
	size_t count;

	dict_for_each(entry, chooser->chosen) {
		if (!read_parameters(chooser, entry, &list) || dict_get(&seen, list, strlen(list)))
			continue;
		dict_put(&seen, list, strlen(list), 0);
		if (dict_len(&seen) <= OVERLOADS_SHOWN + 1)
			buf_join(out, " or ", dict_len(&seen) > OVERLOADS_SHOWN ? "others" : list);
	}
	count = dict_len(&seen);
	dict_free(&seen);
	return count;
}

/* A list that is part of the name must fit. A signature need not, as it may use other types. */
static void choose_overload(struct chooser *chooser, const char *parameters, bool is_signature)
{
	struct matching *matching = chooser->matching;
	struct buf overloads = {};
	struct entry *entry;
	const char *list;

	if (keep_overload(chooser, parameters, true) || keep_overload(chooser, parameters, false)) {
		dict_for_each(entry, chooser->chosen) {
			if (is_signature || !read_parameters(chooser, entry, &list))
				continue;
			chooser->name.len = 0;
			buf_printf(&chooser->name, "%s%s", entry->name, list);
			entry->name = keep(chooser, buf_str(&chooser->name));
		}
	} else if (!is_signature) {
		if (list_overloads(chooser, &overloads))
			error_set("it takes %s", buf_str(&overloads));
		else
			error_set("only a C++ function is named with its parameters");
		matching->count++;
		dict_free(chooser->chosen);
		*chooser->chosen = (struct dict){};
	} else if (list_overloads(chooser, &overloads) > 1) {
		attach_points_caveat(
			matching->points, CAVEAT_OVERLOADS,
			"%s means all its overloads, whose arguments differ: a signature can choose %s",
			matching->spec->text, buf_str(&overloads));
	}
	buf_free(&overloads);
}

/* A library's clones go by an inner name of their function, such as __GI__IO_fflush for fflush. */
static void list_bases(struct chooser *chooser, struct dict *bases)
{
	struct entry *entry;
	u32 flags;

	vec_for_each(symbol, &chooser->binary->functions.symbols) {
		const char *raw = symbol_name(&chooser->binary->functions, symbol);

		entry = dict_get(chooser->chosen, &symbol->start, sizeof(symbol->start));
		if (entry && !entry->flags && *raw == '_' && !is_mangled(raw) &&
		    base_of(chooser, raw, &flags) == raw)
			*(struct entry **)dict_put(bases, raw, strlen(raw), sizeof(void *)) = entry;
	}
	dict_for_each(entry, chooser->chosen)
		if (!dict_get(bases, entry->base, strlen(entry->base)))
			*(struct entry **)dict_put(bases, entry->base, strlen(entry->base),
						   sizeof(void *)) = entry;
}

static void add_relatives(struct chooser *chooser)
{
	struct dict bases = {};

	list_bases(chooser, &bases);
	vec_for_each(symbol, &chooser->binary->functions.symbols) {
		const char *raw = symbol_name(&chooser->binary->functions, symbol);
		struct entry relative = { symbol->start, .symbol = raw }, **kin, *entry;
		const char *base = base_of(chooser, raw, &relative.flags);

		kin = base == raw ? NULL : dict_get(&bases, base, strlen(base));
		if (!kin || !symbol->size ||
		    (relative.flags & CLONE_FRAGMENT && !strstr(raw, ".cold") &&
		     !strstr(raw, ".eh")))
			continue;
		relative.name = (*kin)->name;
		relative.base = (*kin)->base;
		entry = entry_at(chooser, symbol->start);
		if (!entry->name || entry->symbol == raw)
			*entry = relative;
	}
	dict_free(&bases);
}

void matching_choose_entries(struct matching *matching, struct binary *binary, struct dict *chosen)
{
	const struct probe_spec *spec = matching->spec;
	const char *list = spec->is_regex ? NULL : cxx_parameters(spec->pattern);
	char *pattern = str_format("%.*s", list ? (int)(list - spec->pattern) : -1, spec->pattern);
	struct chooser chooser = { matching, binary, chosen };
	struct probe_spec bare = *spec;

	bare.pattern = pattern;
	matching->spec = list ? &bare : spec;
	if (matching->is_raw)
		consider_all(&chooser, NULL);
	else if (!spec_has_wildcards(matching->spec) && !matching->nearest)
		consider_likely(&chooser);
	if (!matching->is_raw && !dict_len(chosen))
		consider_all(&chooser, "");
	matching->spec = spec;
	if (dict_len(chosen) && (list || spec->signature))
		choose_overload(&chooser, list ?: spec->signature, !list);
	if (dict_len(chosen) && !matching->points->only_listed && !spec->version)
		add_relatives(&chooser);
	free(pattern);
	buf_free(&chooser.base);
	buf_free(&chooser.full);
	buf_free(&chooser.name);
	buf_free(&chooser.source);
}
