// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Finds functions and USDT probes in a file. */
#include "common/probes/attach_point_user.h"

#include <fnmatch.h>

#include "common/base/error.h"
#include "common/probes/semaphore.h"
#include "common/sym/clone.h"
#include "common/sym/usdt.h"

/* glibc 2.34 moved these libraries into libc. A wildcard keeps to what each of them had. */
static const struct merged_library {
	const char *name, *functions;
} merged_libraries[] = {
	{ "pthread", "?(_|__)@(pthread_|sem_|thrd_|mtx_|cnd_|tss_|call_once)*" },
	{ "dl", "dl[!_]*" },
	{ "rt", "@(aio_|lio_|mq_|shm_|timer_|clock_)*" },
	{ "util", "@(*pty|login|login_tty|logout|logwtmp)" },
	{ "anl", "@(getaddrinfo_a|gai_*)" },
	{ "resolv", "?(__)@(res_|ns_|dn_)*" },
};

/* Assembly keeps neither Go's registers for arguments, nor the goroutine's. */
bool attach_point_is_go(const struct binary *binary, const char *name)
{
	return binary->is_go && strchr(name, '.') && !has_suffix(name, ".abi0");
}

static bool is_library(const struct binary *binary)
{
	return strstr(base_name(binary->path), ".so");
}

/* Another file cannot inline a library's function, unless compilers know what it does. */
static bool may_be_inlined(struct binary *binary, const struct entry *entry)
{
	const struct symbol *symbol =
		symtab_find(&binary->functions, entry->address, entry->address);

	if (!symbol || !symbol->size)
		return false;
	return symbol->is_local || !is_library(binary) ||
	       !fnmatch("@(mem|str|_Z)*", entry->symbol, FNM_EXTMATCH);
}

static int find_locations(struct matching *matching, struct attach_point *point,
			  const struct entry *entry, struct family family)
{
	struct attach_points *points = matching->points;
	int err = binary_entry(point->binary, point->address, point->is_go, &point->offset);

	if (matching->is_raw && point->clone)
		return fail(ENOEXEC, "the arguments of its clone %s are not known", point->clone);
	if (!err && matching->with_return)
		err = attach_point_find_returns(points, point, entry, family,
						!matching->is_raw && !point->is_go);
	if (err || matching->is_raw)
		return err;
	if (!point->is_go)
		attach_point_find_marks(points, point, entry, family);
	if (entry->flags & CLONE_PART)
		attach_points_note_part(points, point);
	/* In a library another file may override a function, so compilers seldom clone it. */
	if (!point->binary->has_all_names && !is_library(point->binary))
		attach_points_caveat(
			points, CAVEAT_HIDDEN_CLONES,
			"calls that go to any clone of %s are missed, as %s is stripped and has no debug file",
			point->name, point->binary->path);
	point->may_be_inlined = may_be_inlined(point->binary, entry);
	return 0;
}

static void add_point(struct matching *matching, struct binary *binary, const struct entry *entry,
		      struct family family, u64 address)
{
	struct attach_point point = { .name = entry->name,
				      .symbol = entry->symbol,
				      .clone = entry->flags & CLONE_OWN_SIGNATURE ? entry->symbol
										  : NULL,
				      .address = address,
				      .binary = binary,
				      .is_go = attach_point_is_go(binary, entry->name) };

	if (!matching_admit(matching))
		return;
	if (!matching->points->only_listed && find_locations(matching, &point, entry, family)) {
		attach_point_free(&point);
		attach_points_leave_out(matching->points, entry->name);
	} else {
		matching_add(matching, point);
	}
}

static bool starts_calls(struct matching *matching, struct binary *binary,
			 const struct entry *entry, struct family family)
{
	if (matching->only_names && fnmatch(matching->only_names, entry->name, FNM_EXTMATCH))
		return false;
	if (entry->flags & CLONE_FRAGMENT)
		return streq(entry->name, entry->symbol);
	return matching->points->only_listed || !attach_point_entry_is_inner(binary, entry, family);
}

static void add_entry(struct matching *matching, struct binary *binary, const struct entry *entry,
		      struct family family, struct dict *added)
{
	u64_vec addresses = {};

	if (matching->points->only_listed)
		vec_push(&addresses, entry->address);
	else
		binary_implementations(binary, entry->address, &addresses);
	if (!addresses.len) {
		matching->count++;
		error_set("it is an IFUNC whose implementations cannot be told from its resolver");
		attach_points_leave_out(matching->points, entry->name);
	}
	vec_for_each(address, &addresses) {
		if (!dict_get(added, address, sizeof(*address)))
			add_point(matching, binary, entry, family, *address);
		dict_put(added, address, sizeof(*address), 0);
	}
	vec_free(&addresses);
}

static int by_name(const void *left, const void *right)
{
	const struct entry *a = *(const struct entry *const *)left,
			   *b = *(const struct entry *const *)right;

	if (!streq(a->name, b->name))
		return strcmp(a->name, b->name);
	return COMPARE(a->flags, b->flags) ?: COMPARE(a->address, b->address);
}

static void match_functions(struct matching *matching, struct binary *binary)
{
	struct dict chosen = {}, added = {};
	const struct entry *const *entries;
	struct family family = {};

	if (matching->spec->line) {
		if (!matching->nearest)
			matching_add_from_dwarf(matching, binary);
		return;
	}
	symtab_before(&binary->functions, 0); /* which sorts it, before it is walked */
	matching->has_stripped |= !binary->has_all_names;
	matching_choose_entries(matching, binary, &chosen);
	entries = (const struct entry *const *)dict_sorted(&chosen, by_name);
	for (size_t first = 0; first < dict_len(&chosen); first += family.count) {
		family = (struct family){ entries + first };
		while (first + family.count < dict_len(&chosen) &&
		       family.entries[family.count]->name == entries[first]->name)
			family.count++;
		for (size_t i = 0; i < family.count; i++)
			if (matching->spec->offset &&
			    (family.count == 1 || !family.entries[i]->flags))
				matching_add_offset(matching, binary, family.entries[i]);
			else if (!matching->spec->offset &&
				 starts_calls(matching, binary, family.entries[i], family))
				add_entry(matching, binary, family.entries[i], family, &added);
	}
	free((void *)entries);
	dict_free(&chosen);
	dict_free(&added);
}

size_t attach_points_add_function(struct attach_points *points, struct binary *binary,
				  const char *name, u32 id, bool with_return)
{
	struct probe_spec spec = { PROBE_USER_FUNCTION, .pattern = name };
	struct matching matching = { points, &spec, with_return, .is_raw = true };
	size_t first = points->list.len;

	match_functions(&matching, binary);
	for (size_t i = first; i < points->list.len; i++)
		points->list.at[i].id = id;
	return points->list.len - first;
}

struct usdt_matching {
	struct matching *matching;
	struct binary *binary;
};

/* True if the file is one that the command starts with, whose probes can wait for its loader. */
static bool check_semaphore(struct attach_points *points, struct binary *binary, u64 semaphore)
{
	if (points->only_listed || !semaphore ||
	    !semaphore_is_mapped_twice(&binary->elf, semaphore))
		return false;
	if (!points->caveats[CAVEAT_SEMAPHORE].count)
		attach_points_caveat(
			points, CAVEAT_SEMAPHORE,
			"as %s is linked, the kernel cannot raise its USDT semaphores in a process that loads it later: they work in those that run now, in a command that starts with it, and in their forks",
			binary->path);
	if (!points->command)
		return false;
	vec_for_each(file, attach_points_neighbours(points))
		if (*file == binary)
			return true;
	return false;
}

static void match_usdt(void *context, const struct usdt *usdt)
{
	const struct usdt_matching *in_file = context;
	struct matching *matching = in_file->matching;

	if ((matching->nearest || spec_matches_group(matching->spec, usdt->provider)) &&
	    matching_offer(matching, usdt->name) && matching_admit(matching))
		matching_add(matching,
			     (struct attach_point){
				     .name = usdt->name,
				     .address = usdt->address,
				     .group = usdt->provider,
				     .binary = in_file->binary,
				     .offset = usdt->offset,
				     .semaphore = usdt->semaphore,
				     .awaits_loader = check_semaphore(
					     matching->points, in_file->binary, usdt->semaphore),
				     .operands = dict_intern(&matching->points->texts,
							     usdt->operands) });
}

/* Where glibc has moved a library's functions into libc, a stub is left with one such symbol. */
static bool is_stub(const struct binary *binary, const struct merged_library *merged)
{
	char *name = str_format("__lib%s_version_placeholder", merged->name);
	bool has = binary_find_symbol(binary, name);

	free(name);
	return has;
}

static bool may_name_inlined(const struct matching *matching)
{
	const struct probe_spec *spec = matching->spec;

	return spec->kind == PROBE_USER_FUNCTION && !spec->line && !spec->offset &&
	       !spec->version && (!spec_has_wildcards(spec) || strstr(spec->pattern, ".(*")) &&
	       !matching->nearest && !matching->points->only_listed;
}

static int match_in_library(struct matching *matching, const char *library,
			    const struct merged_library *merged)
{
	binary_vec binaries = {};
	int err = attach_points_find_binaries(matching->points, library, &binaries);

	vec_for_each(binary, &binaries) {
		if (merged && is_stub(*binary, merged))
			continue;
		if (matching->spec->kind == PROBE_USDT)
			usdt_visit(&(*binary)->elf, match_usdt,
				   &(struct usdt_matching){ matching, *binary });
		else
			match_functions(matching, *binary);
	}
	if (!matching->count && !merged && may_name_inlined(matching))
		vec_for_each(binary, &binaries)
			matching_add_from_dwarf(matching, *binary);
	vec_free(&binaries);
	return err;
}

static const struct merged_library *find_merged(const char *library)
{
	for (size_t i = 0; i < ARRAY_SIZE(merged_libraries); i++) {
		const char *rest = after_prefix(after_prefix(library, "lib") ?: library,
						merged_libraries[i].name);

		if (rest && (!*rest || after_prefix(rest, ".so")))
			return &merged_libraries[i];
	}
	return NULL;
}

bool library_may_be_in_libc(const char *library)
{
	return find_merged(library);
}

int match_in_binaries(struct matching *matching)
{
	const struct merged_library *merged = find_merged(matching->spec->library);
	string_vec *notes = &matching->points->notes;
	size_t said = notes->len;
	int err = match_in_library(matching, matching->spec->library, merged);

	if (!merged || matching->count)
		return err;
	while (notes->len > said)
		free(notes->at[--notes->len]);
	matching->only_names = spec_has_wildcards(matching->spec) ? merged->functions : NULL;
	err = match_in_library(matching, "c", NULL);
	if (matching->count)
		vec_push(notes, str_format("libc has taken over from lib%s, so that is probed",
					   merged->name));
	return err;
}
