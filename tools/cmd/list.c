// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cmd/table.h"
#include "tools/registry.h"

struct row {
	const char *name, *area, *summary, *cost;
	struct words aliases;
};

static const struct column columns[] = {
	COLUMN(struct row, name, COL_STRING, "name", "TOOL", -14),
	COLUMN(struct row, area, COL_STRING, "area", "AREA", -8),
	COLUMN(struct row, summary, COL_STRING, "summary", "WHAT IT SHOWS", 0),
	COLUMN(struct row, cost, COL_STRING, "cost", NULL, 0),
	COLUMN(struct row, aliases, COL_WORDS, "aliases", NULL, 0),
	{},
};

static int list_main(int argc, char *const *argv)
{
	struct table table = TABLE_OF_ROWS("list", columns);
	int err = command_parse(&list_command, &table.options, NULL, argc, argv);

	if (err)
		return MIN(err, 0);
	err = table_open(&table);
	for (const struct listed_tool *listed = registry_tools; !err && listed->tool; listed++) {
		const struct tool *tool = listed->tool;
		struct buf aliases = {};

		for (const char *const *alias = tool->aliases; alias && *alias; alias++)
			buf_add(&aliases, *alias, strlen(*alias) + 1);
		table_add(&table, &(struct row){ tool->name,
						 listed->area,
						 tool->summary,
						 tool->cost,
						 { aliases.data, aliases.len } });
		buf_free(&aliases);
	}
	return table_close(&table, err);
}

const struct command list_command = {
	.name = "list",
	.help = { .summary = "every tool, and what it shows" },
	.opts = table_opts,
	.main = list_main,
};
