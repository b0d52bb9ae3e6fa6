// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/version.h"
#include "common/out/stream.h"
#include "tools/registry.h"

/* Otherwise a map or an output file could take the number of a closed stdout or stderr. */
static void occupy_standard_fds(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static int print_version(void)
{
	struct buf text = {};
	int err;

	buf_puts(&text, "bpflight " BPFLIGHT_VERSION "\n");
	err = stream_print_all(&text);
	return err ? error_report(err) : 0;
}

int main(int argc, char **argv)
{
	occupy_standard_fds();
	if (argc && tool_named(base_name(argv[0]))) {
		argv[0] = (char *)base_name(argv[0]);
		return registry_dispatch(argc, argv);
	}
	if (argc < 2)
		return help_print_guide();
	if (streq(argv[1], "--version") || streq(argv[1], "-V"))
		return print_version();
	if (streq(argv[1], "--help") || streq(argv[1], "-h"))
		argv[1] = "help";
	return registry_dispatch(argc - 1, argv + 1);
}
