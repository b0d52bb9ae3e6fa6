// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Which of a file's sample types is read, and whether it can be added to the earlier files'. */
#include "common/profile/archive.h"

#include "common/base/error.h"

#define LISTED_MAX 12

struct sample_type *archive_type(struct archive *archive, const char *name)
{
	const char *kept = name ? archive_text(archive, name) : NULL;
	size_t count = dict_len(&archive->types);
	struct sample_type *type = dict_put(&archive->types, &kept, sizeof(kept), sizeof(*type));

	if (dict_len(&archive->types) > count)
		*type = (struct sample_type){ kept, .unit = archive->folded_unit };
	return type;
}

/* All but one, in a text that lasts until the archive's key is used. */
static const char *list_types(struct archive *archive, const struct sample_type *except)
{
	const struct sample_type *type;
	size_t count = 0;

	archive->key.len = 0;
	dict_for_each(type, &archive->types) {
		if (type == except || !type->name || count++ > LISTED_MAX)
			continue;
		buf_join(&archive->key, ", ", count > LISTED_MAX ? "..." : type->name);
	}
	return buf_str(&archive->key);
}

/* 2 for its whole name; 1 without perf's modifiers or bpftrace's @, or for what it counts. */
static int closeness(const struct sample_type *type, const char *wanted)
{
	const char *rest =
		type->name ? after_prefix(type->name + (*type->name == '@'), wanted) : NULL;

	if (type->name && streq(type->name, wanted))
		return 2;
	return (rest && (!*rest || *rest == ':' || *rest == '/')) ||
	       (type->counts && streq(type->counts, wanted));
}

static int find_wanted(struct archive *archive, const char *name, struct sample_type **chosen)
{
	struct sample_type *type;
	int best = 0, ties = 0;

	dict_for_each(type, &archive->types) {
		int match = closeness(type, archive->wanted_type);

		ties = match > best ? 0 : ties + (match == best);
		*chosen = match > best ? type : *chosen;
		best = MAX(best, match);
	}
	if (best && !ties)
		return 0;
	return with_fix(fail(EINVAL, "%s has %s sample type %s", name,
			     best ? "more than one" : "no", archive->wanted_type),
			"it has: %s", list_types(archive, NULL));
}

/* The second is our own name for the first. */
static bool are_alike(const char *a, const char *b)
{
	return streq(a, b) || (streq(a, "inuse_space") && streq(b, "space"));
}

static int check_like(struct archive *archive, const char *name, const struct sample_type *type)
{
	const char *counts = type->counts, *before = archive->counts;

	if (archive->nr_typed_files && archive->unit != type->unit)
		return with_fix(
			fail(EINVAL, "%s counts %s, but the files before it count %s", name,
			     unit_name(type->unit), unit_name(archive->unit)),
			"--sample-type chooses among a file's types, and --folded-unit says what folded files count");
	if (counts && before && !are_alike(counts, before) && !are_alike(before, counts))
		return with_fix(fail(EINVAL, "%s counts %s, but the files before it count %s", name,
				     counts, before),
				"choose a type that all have with --sample-type; this one has: %s",
				list_types(archive, NULL));
	archive->periods_differ |=
		archive->period_ns && type->period_ns && archive->period_ns != type->period_ns;
	archive->period_ns = !archive->nr_typed_files++ || archive->period_ns == type->period_ns
				     ? type->period_ns
				     : 0;
	archive->unit = type->unit;
	archive->counts = before ?: counts;
	return 0;
}

int sample_type_choose(struct archive *archive, const char *name, struct sample_type **chosen)
{
	struct sample_type *type, *best = NULL;
	int err = 0;

	dict_for_each(type, &archive->types)
		if (!best || (COMPARE(type->is_default, best->is_default)
				      ?: COMPARE(type->nr_samples, best->nr_samples)) > 0)
			best = type;
	*chosen = best;
	if (!best)
		return 0;
	if (archive->wanted_type && (best->name || dict_len(&archive->types) > 1))
		err = find_wanted(archive, name, chosen);
	else if (archive->wanted_type)
		archive_note(archive, "%s names no sample types, so it is taken to hold %s", name,
			     archive->wanted_type);
	return err ?: check_like(archive, name, *chosen);
}

void sample_type_keep(struct archive *archive, const char *name, const struct sample_type *chosen)
{
	bool is_empty = !chosen || !chosen->nr_samples, has_others = false;
	const struct sample_type *type;

	archive_keep(archive, chosen);
	dict_for_each(type, &archive->types)
		has_others |=
			type != chosen && (is_empty || (type->nr_samples && !archive->wanted_type));
	if (chosen && has_others)
		archive_note(archive, "%s: %s %s; --sample-type chooses another: %s", name,
			     is_empty ? "there is nothing of type" : "read only",
			     chosen->name ?: "(unnamed)", list_types(archive, chosen));
	else if (is_empty)
		archive_note(archive, "%s holds no stacks", name);
	if (chosen && chosen->periods_vary && !archive->by_period)
		archive_note(
			archive,
			"%s: each sample counts once, though their periods differ; --by-period weighs them",
			name);
}
