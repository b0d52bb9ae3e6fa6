/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Hides the passwords and keys that mounts are given. Each function appends to `out`. */
#pragma once

#include "common/base/buf.h"

/* "a=1,password=x" becomes "a=1,password=***". */
void mask_mount_options(struct buf *out, const char *options);
/* One option's value. With no key, it is taken for a secret. */
void mask_mount_value(struct buf *out, const char *key, const char *value);
/* "https://me:x@host" becomes "https://me:***@host". */
void mask_mount_source(struct buf *out, const char *source);
