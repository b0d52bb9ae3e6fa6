/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A report needs a few file descriptors, and what a trace holds open grows with what it meets. So
 * some low numbers are set aside at the start, and are only ever used briefly.
 */
#pragma once

#include "common/base/base.h"

/* Holds the spare numbers while everything that lasts for the whole run is opened. */
void fds_reserve(void);
void fds_release(void);
/* For one that will stay open: moves it off a spare number. If it cannot, close it soon. */
bool fd_keep(int *fd);
/* Whether too few are left to open a traced file and what goes with it. */
bool fds_exhausted(void);
