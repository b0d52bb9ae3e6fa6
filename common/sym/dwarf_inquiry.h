/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Answers a probe's questions from DWARF. Use it only in a sandbox. */
#pragma once

#include "common/record/dwarf_facts.h"
#include "common/sym/scopes.h"

struct inquiry;

/* It borrows the scopes, which must have their locations. */
struct inquiry *inquiry_open(struct scopes *scopes);
/* Appends the facts. There are none for what the file does not have. */
enum reader_status inquiry_answer(struct inquiry *inquiry, const struct dwarf_question *question,
				  struct buf *out);
void inquiry_close(struct inquiry *inquiry);
