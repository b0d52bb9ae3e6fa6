// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/cli/manual.h"
#include "common/out/stream.h"
#include "tools/registry.h"

static const struct {
	const char *name;
	void (*write)(struct buf *out, const struct usage *usages, size_t count);
} shells[] = {
	{ "bash", bash_write_completion },
	{ "zsh", zsh_write_completion },
	{ "fish", fish_write_completion },
};

static int print_completion(const char *shell)
{
	for (size_t i = 0; i < ARRAY_SIZE(shells); i++) {
		struct buf text = {};
		usage_vec usages;

		if (!streq(shells[i].name, shell))
			continue;
		usages = registry_usages();
		shells[i].write(&text, usages.at, usages.len);
		vec_free(&usages);
		return stream_print_all(&text);
	}
	return fail(EUSAGE, "completion takes one of bash, zsh and fish");
}

static int completion_main(int argc, char *const *argv)
{
	string_vec names = {};
	int err = command_parse(&completion_command, NULL, &names, argc, argv)
			  ?: print_completion(names.len == 1 ? names.at[0] : "");

	strings_free(&names);
	return MIN(err, 0);
}

const struct command completion_command = {
	.name = "completion",
	.help = { .summary = "a script that teaches a shell these tools and options",
		  .operands = "bash|zsh|fish" },
	.main = completion_main,
};
