/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Signals, errors and capabilities by name, as libc and the system's headers know them. */
#pragma once

#include "common/base/base.h"

#define SIGNALS_MAX 64

/* "SIGTERM", or "SIGRT2" for the kernel's third real-time signal; NULL if there is none. */
const char *signal_name(int number);
/* "CAP_CHOWN", or NULL. */
const char *capability_name(int number);

/* Each takes a number, or a name in either case; a signal's may lack "SIG". -1 if it is neither. */
int signal_parse(const char *text);
int errno_parse(const char *text);
