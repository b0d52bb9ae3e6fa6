// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sys/limit_files.h"
#include "common/sys/mounts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = memcpy(mem_zalloc(size + 1), data, size);
	struct mounts mounts = {};
	struct process_stat stat;
	struct tcp_line socket;
	u32 major, minor;
	u64 value;

	parse_limit(text, &value);
	parse_rlimit(text, "Max open files", &value);
	parse_conntrack_column(text, "drop", &value);
	REQUIRE(ports_outside_list(text, 100, 199) <= 100);
	for (const char *cursor = text; scan_device_line(&cursor, &major, &minor);)
		parse_device_value(text, major, minor, size % 2 ? "riops=" : "", &value);
	REQUIRE(!parse_process_stat(text, &stat) || strlen(stat.comm) < sizeof(stat.comm));
	REQUIRE(!parse_tcp_line(text, &socket) || socket.local_port <= 65535);
	mounts_parse(&mounts, text);
	vec_for_each(mount, &mounts.list)
		REQUIRE(strlen(mount->path) < size && !options_have(mount->options, ","));
	mounts_free(&mounts);
	return 0;
}
