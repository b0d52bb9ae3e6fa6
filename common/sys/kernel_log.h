/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's own recent errors. */
#pragma once

#include "common/base/vec.h"

/* Messages of priority "error" or worse that are at most `age` old, oldest first. Sets errno. */
bool kernel_log_errors(u64 age_ns, string_vec *messages);
