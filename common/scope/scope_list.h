/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The processes that a scope holds now, as /proc shows them. BPF alone decides what is traced. */
#pragma once

#include "common/scope/scope.h"

/* None for a command, which has not started; every process if there is no scope. */
void scope_list(const struct scope *scope, u32_vec *pids);
