// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* two-tools FIRST SECOND [options]: both tools in one run. The options go to the second. */
#include "common/run/run.h"
#include "tools/registry.h"

int main(int argc, char **argv)
{
	struct run run;
	int status;

	if (argc < 3 || !tool_named(argv[1]) || !tool_named(argv[2]))
		return 2;
	run_init(&run);
	run_add(&run, tool_named(argv[1]));
	status = run_parse(run_add(&run, tool_named(argv[2])), argc - 2, argv + 2);
	status = status ? error_report(status) : run_execute(&run);
	run_free(&run);
	return status;
}
