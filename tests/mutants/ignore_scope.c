// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Linked in with --wrap, this hides the scope from every BPF program. Such a build traces the
 * whole machine whatever it is told, so it refuses to run outside a guest.
 */
#include "bpf/abi/load_config.h"

#include <bpf/libbpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_bpf_map__set_initial_value(struct bpf_map *map, const void *data, size_t size);

int __wrap_bpf_map__set_initial_value(struct bpf_map *map, const void *data, size_t size)
{
	struct load_config config;

	if (!getenv("IN_GUEST")) {
		fputs("this build ignores scopes, and runs only in a guest\n", stderr);
		exit(1);
	}
	if (strcmp(bpf_map__name(map), ".rodata.load_config") != 0 || size != sizeof(config))
		return __real_bpf_map__set_initial_value(map, data, size);
	memcpy(&config, data, size);
	config.scope = (struct scope_config){ .narrowed = config.scope.narrowed,
					      .skipped_pid = config.scope.skipped_pid };
	return __real_bpf_map__set_initial_value(map, &config, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
