// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Finds functions and USDT probes in a file. */
#include "common/trace/target.h"

#include "common/base/error.h"
#include "common/sym/usdt.h"

/* Assembly keeps neither Go's registers for arguments, nor the goroutine's. */
static bool is_go_function(const struct binary *binary, const char *name)
{
	return binary->is_go && strchr(name, '.') && !has_suffix(name, ".abi0");
}

static void add_place(struct matching *matching, struct binary *binary, const char *name,
		      u64 address)
{
	struct target target = { .name = name,
				 .address = address,
				 .binary = binary,
				 .is_go = is_go_function(binary, name) };
	int err = 0;

	if (!matching_admit(matching))
		return;
	if (!matching->targets->only_listed)
		err = binary_entry(binary, address, target.is_go, &target.offset);
	if (!err && matching->with_return)
		err = binary_returns(binary, address, &target.returns);
	if (err) {
		vec_free(&target.returns);
		targets_leave_out(matching->targets, name);
	} else {
		matching_add(matching, target);
	}
}

static bool is_wanted(struct matching *matching, struct binary *binary, const struct symbol *symbol,
		      bool demangles, struct buf *name)
{
	const char *raw = symbol_name(&binary->functions, symbol),
		   *version = matching->spec->version;
	bool is_plain = !strchr(raw, '@') &&
			!(demangles && (after_prefix(raw, "_Z") || after_prefix(raw, "_R")));
	bool wanted = (is_plain || !matching->nearest) && matching_offer(matching, raw);

	name->len = 0;
	if (wanted || !is_plain)
		binary_name(binary, symbol, name);
	wanted = wanted || (!is_plain && matching_offer(matching, buf_str(name)));
	return wanted && binary_is_function(binary, symbol) &&
	       (!version || binary_has_version(binary, symbol, version));
}

/* Of aliases, the one that a programmer would have called. */
static bool is_better_name(const char *name, const char *other)
{
	size_t underscores = strspn(name, "_"), others = strspn(other, "_");

	return underscores != others ? underscores < others : strlen(name) < strlen(other);
}

static void choose_names(struct matching *matching, struct binary *binary, bool demangles,
			 struct dict *chosen)
{
	struct buf name = {};

	vec_for_each(symbol, &binary->functions.symbols) {
		const char **best;

		if (!is_wanted(matching, binary, symbol, demangles, &name))
			continue;
		best = dict_put(chosen, &symbol->start, sizeof(symbol->start), sizeof(*best));
		if (!*best || is_better_name(buf_str(&name), *best))
			*best = dict_intern(&matching->targets->texts, buf_str(&name));
	}
	buf_free(&name);
}

/* `demangles` is slow in a large C++ program, so a name that is found without it is spared that. */
static void match_functions(struct matching *matching, struct binary *binary, bool demangles)
{
	bool is_exact = !spec_has_wildcards(matching->spec) && !matching->nearest;
	struct dict chosen = {}, added = {};
	const char **name;

	if (is_exact || !demangles)
		choose_names(matching, binary, false, &chosen);
	if (!dict_len(&chosen) && demangles)
		choose_names(matching, binary, true, &chosen);
	dict_for_each(name, &chosen) {
		u64_vec addresses = {};

		if (matching->targets->only_listed)
			vec_push(&addresses, *(const u64 *)dict_key(name));
		else
			binary_implementations(binary, *(const u64 *)dict_key(name), &addresses);
		if (!addresses.len) {
			matching->count++;
			error_set(
				"it is an IFUNC whose implementations cannot be told from its resolver");
			targets_leave_out(matching->targets, *name);
		}
		vec_for_each(address, &addresses) {
			if (!dict_get(&added, address, sizeof(*address)))
				add_place(matching, binary, *name, *address);
			dict_put(&added, address, sizeof(*address), 0);
		}
		vec_free(&addresses);
	}
	dict_free(&chosen);
	dict_free(&added);
}

size_t targets_add_function(struct targets *targets, struct binary *binary, const char *name,
			    u32 id, bool with_return)
{
	struct probe_spec spec = { PROBE_USER_FUNCTION, .pattern = name };
	struct matching matching = { targets, &spec, with_return };
	size_t first = targets->list.len;

	match_functions(&matching, binary, false);
	for (size_t i = first; i < targets->list.len; i++)
		targets->list.at[i].id = id;
	return targets->list.len - first;
}

struct usdt_matching {
	struct matching *matching;
	struct binary *binary;
};

static void match_usdt(void *context, const struct usdt *usdt)
{
	const struct usdt_matching *in_file = context;
	struct matching *matching = in_file->matching;

	if ((matching->nearest || spec_matches_group(matching->spec, usdt->provider)) &&
	    matching_offer(matching, usdt->name) && matching_admit(matching))
		matching_add(matching,
			     (struct target){ .name = usdt->name,
					      .address = usdt->address,
					      .group = usdt->provider,
					      .binary = in_file->binary,
					      .offset = usdt->offset,
					      .semaphore = usdt->semaphore,
					      .operands = dict_intern(&matching->targets->texts,
								      usdt->operands) });
}

int match_in_binaries(struct matching *matching)
{
	binary_vec binaries = {};
	int err = targets_find_binaries(matching->targets, matching->spec->library, &binaries);

	vec_for_each(binary, &binaries) {
		if (matching->spec->kind == PROBE_USDT)
			usdt_visit(&(*binary)->elf, match_usdt,
				   &(struct usdt_matching){ matching, *binary });
		else
			match_functions(matching, *binary, true);
	}
	vec_free(&binaries);
	return err;
}
