/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "common/loader/kernel.h"

/* Whether a task can lose its CPU anywhere in kernel code. True also if that is not known. */
bool kernel_may_preempt(const struct kernel *kernel);
