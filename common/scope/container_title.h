/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What to call a cgroup in a sentence. */
#pragma once

#include "common/scope/container_cache.h"

/*
 * "container NAME" or "pod NAMESPACE/NAME", to free, if the cgroup is all of one that has a name;
 * else NULL. It ages the cache.
 */
char *container_title(struct container_cache *containers, const char *cgroup);
