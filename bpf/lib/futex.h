/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The commands of futex() that wait. linux/futex.h may be older than the running kernel. */
#pragma once

#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define FUTEX_WAIT_REQUEUE_PI 11
#define FUTEX_LOCK_PI2 13
