// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/kallsyms.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/host.h"

#define KALLSYMS "/proc/kallsyms"
#define LINE_MAX_SIZE 4096
#define FILE_MAX_SIZE (256 << 20)
/* No sizes are given, so a function reaches to the next symbol, but not across an empty region. */
#define FUNCTION_SIZE_MAX (128 << 10)

/*
 * "ADDRESS TYPE NAME", then a tab and "[MODULE]" for a module's. Each
 * name has its module after it.
 */
static int add_line(void *context, char *line, size_t size)
{
	struct kallsyms *kallsyms = context;
	struct symtab *table = &kallsyms->table;
	const char *at = line, *name, *module;
	size_t length, offset;
	u64 address;

	if (!scan_hex(&at, &address) || at[0] != ' ' || !at[1] || at[2] != ' ' || !address)
		return 0;
	kallsyms->hidden = false;
	name = at + 3;
	if (!strchr("tTwW", at[1]) || after_prefix(name, "__pfx_"))
		return 0;
	length = strcspn(name, "\t");
	module = after_prefix(name + length, "\t[") ?: "";
	offset = symtab_add_name(table, name, length);
	symtab_add_name(table, module, strcspn(module, "]"));
	symtab_add(table, address, 0, offset, at[1] == 't');
	return 0;
}

void kallsyms_parse(struct kallsyms *kallsyms, int fd)
{
	symtab_free(&kallsyms->table);
	kallsyms->hidden = true;
	file_read_lines(fd, LINE_MAX_SIZE, FILE_MAX_SIZE, add_line, kallsyms);
}

void kallsyms_read(struct kallsyms *kallsyms)
{
	int fd = open(KALLSYMS, O_RDONLY | O_CLOEXEC);

	kallsyms_parse(kallsyms, fd);
	file_close_if_open(&fd);
}

const char *kallsyms_find(struct kallsyms *kallsyms, u64 address, const char **module)
{
	const struct symbol *symbol = symtab_before(&kallsyms->table, address);
	const char *name;

	*module = "kernel";
	if (!symbol || address - symbol->start >= FUNCTION_SIZE_MAX)
		return NULL;
	name = symbol_name(&kallsyms->table, symtab_find(&kallsyms->table, address, symbol->start));
	if (streq(name, "_etext") || streq(name, "_einittext"))
		return NULL;
	if (name[strlen(name) + 1])
		*module = name + strlen(name) + 1;
	return name;
}

static int stop_at_function(void *context, char *line, size_t size)
{
	u64 *address = context;
	const char *at = line;

	return scan_hex(&at, address) && (after_prefix(at, " T") || after_prefix(at, " t"));
}

int kallsyms_check(void)
{
	int fd = open(KALLSYMS, O_RDONLY | O_CLOEXEC), err;
	u64 address = 0, restriction = 0;

	if (fd < 0)
		return with_fix(fail_errno("kernel frames have no names: cannot read " KALLSYMS),
				"use a kernel built with CONFIG_KALLSYMS=y");
	file_read_lines(fd, LINE_MAX_SIZE, FILE_MAX_SIZE, stop_at_function, &address);
	close(fd);
	if (address)
		return 0;
	file_read_number("/proc/sys/kernel/kptr_restrict", &restriction);
	if (restriction >= 2) {
		err = fail(
			EPERM,
			"kernel frames have no names, as kernel.kptr_restrict=2 hides their addresses");
		return with_fix(err, "sysctl kernel.kptr_restrict=1");
	}
	return with_fix(fail(EPERM, "kernel frames have no names, as " KALLSYMS
				    " hides their addresses from this process"),
			"run it with sudo, or grant CAP_SYSLOG");
}
