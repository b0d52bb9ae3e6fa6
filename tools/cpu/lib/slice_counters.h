/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For the tools that count perf events by task. Each calls slice_counters_choose() to prepare. */
#pragma once

#include "common/loader/slice_counters.h"
#include "common/run/tool.h"
#include "common/sys/counted.h"

DECLARE_PART(slice_counters, struct slice_counters);
