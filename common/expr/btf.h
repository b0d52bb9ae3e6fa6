/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading the kernel's types, through whoever has loaded them. */
#pragma once

#include <linux/btf.h>

#include "common/base/buf.h"

struct expr_btf_source {
	void *context;
	/* These two give NULL for what does not exist. */
	const struct btf_type *(*type)(void *context, u32 id);
	const char *(*text)(void *context, u32 offset);
	u32 (*find)(void *context, const char *name, u32 kind); /* 0 if there is none */
};

struct expr_btf_field {
	u32 type, bit_offset, bit_size; /* the size is 0 unless it is a bit field */
};

/* What is under any typedefs and qualifiers. It is void, of kind 0, if it does not exist. */
const struct btf_type *expr_btf_bare_type(const struct expr_btf_source *source, u32 *id);
const char *expr_btf_text(const struct expr_btf_source *source, u32 offset);
/* These two also look into unnamed members. */
bool expr_btf_find_field(const struct expr_btf_source *source, u32 id, const char *name,
			 struct expr_btf_field *field);
void expr_btf_visit_fields(const struct expr_btf_source *source, u32 id,
			   void (*visit)(void *context, const char *name,
					 struct expr_btf_field field),
			   void *context);
void expr_btf_visit_enumerators(const struct expr_btf_source *source, u32 id,
				void (*visit)(void *context, const char *name, u64 value),
				void *context);
/* A prototype's parameters. */
const struct btf_param *expr_btf_parameters(const struct expr_btf_source *source, u32 prototype,
					    u32 *count);
/* How many registers an argument of this type takes. */
u32 expr_btf_words(const struct expr_btf_source *source, u32 id);
/* As C declares it: "struct file *file". The name may be empty. */
void expr_btf_declare(const struct expr_btf_source *source, u32 id, const char *name,
		      struct buf *out);
