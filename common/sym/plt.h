/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* PLT stubs, which have no symbols of their own. */
#pragma once

#include "common/sym/elf.h"
#include "common/sym/symtab.h"

/* Gives each stub the symbol of the function that it leads to. `functions` names the IFUNCs. */
void plt_add_names(const struct elf *elf, struct symtab *functions, struct symtab *stubs);
