/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Man pages and shell completion, from the option tables. */
#pragma once

#include "common/cli/help.h"

/* `usages` is every tool and command. */
void man_write_overview(struct buf *out, const struct usage *usages, size_t count);
void man_write(struct buf *out, const struct usage *usage);

void bash_write_completion(struct buf *out, const struct usage *usages, size_t count);
void zsh_write_completion(struct buf *out, const struct usage *usages, size_t count);
void fish_write_completion(struct buf *out, const struct usage *usages, size_t count);
