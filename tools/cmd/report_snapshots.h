/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* `report DIR`: a recorder's snapshots, each with its first finding. */
#pragma once

#include "common/out/output.h"

/* `path` is a recorder's directory, or one snapshot. */
int report_snapshots(const char *path, const struct output_options *options);
