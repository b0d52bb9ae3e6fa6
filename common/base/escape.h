/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Escapes untrusted bytes for each format. The output is always valid UTF-8. */
#pragma once

#include "common/base/buf.h"

/* Control characters, direction overrides and invalid UTF-8 become \n, \t, \r or \xNN. */
void escape_text(struct buf *out, const char *text, size_t size);
/* As text, and so does the frame separator. */
void escape_folded(struct buf *out, const char *text, size_t size);
/* As text, then markup characters become entities. */
void escape_xml(struct buf *out, const char *text, size_t size);
/* As text, then quoted as needed, with an apostrophe before what could be a formula. */
void escape_csv(struct buf *out, const char *text, size_t size);
/* A quoted JSON string; a byte that is not UTF-8 becomes the four characters \xNN. */
void escape_json(struct buf *out, const char *text, size_t size);
/* One word that bash reads back as these bytes; plain words stay bare unless `always_quote`. */
void escape_shell(struct buf *out, const char *text, size_t size, bool always_quote);

/* The number of characters in valid UTF-8. */
size_t utf8_length(const char *text, size_t size);
/* The bytes of its first characters. */
size_t utf8_prefix(const char *text, size_t characters);
void utf8_add(struct buf *out, u32 code_point);
