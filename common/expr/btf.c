// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/expr/btf.h"

#define NESTING_MAX 16
#define FIELDS_VISITED_MAX (1 << 17) /* as a program's struct may claim to contain itself */

static const struct btf_type *type_of(const struct expr_btf_source *source, u32 id)
{
	static const struct btf_type nothing;

	return source->type(source->context, id) ?: &nothing;
}

const char *expr_btf_text(const struct expr_btf_source *source, u32 offset)
{
	return source->text(source->context, offset) ?: "";
}

static bool is_qualifier(u32 kind)
{
	return kind == BTF_KIND_CONST || kind == BTF_KIND_VOLATILE || kind == BTF_KIND_RESTRICT ||
	       kind == BTF_KIND_TYPE_TAG;
}

const struct btf_type *expr_btf_bare_type(const struct expr_btf_source *source, u32 *id)
{
	for (int i = 0; i < NESTING_MAX; i++) {
		const struct btf_type *type = type_of(source, *id);
		u32 kind = BTF_INFO_KIND(type->info);

		if (kind == BTF_KIND_FWD)
			*id = source->find(source->context, expr_btf_text(source, type->name_off),
					   BTF_INFO_KFLAG(type->info) ? BTF_KIND_UNION
								      : BTF_KIND_STRUCT);
		else if (kind == BTF_KIND_TYPEDEF || is_qualifier(kind))
			*id = type->type;
		else
			return type;
	}
	return type_of(source, *id = 0);
}

static bool is_record(const struct btf_type *type)
{
	return BTF_INFO_KIND(type->info) == BTF_KIND_STRUCT ||
	       BTF_INFO_KIND(type->info) == BTF_KIND_UNION;
}

void expr_btf_visit_fields(const struct expr_btf_source *source, u32 id,
			   void (*visit)(void *context, const char *name,
					 struct expr_btf_field field),
			   void *context)
{
	struct {
		const struct btf_type *type;
		u32 next, bit_offset;
	} open[NESTING_MAX] = { { expr_btf_bare_type(source, &id) } };

	for (int depth = 0, steps = 0; depth >= 0 && steps < FIELDS_VISITED_MAX; steps++) {
		const struct btf_type *type = open[depth].type;
		const struct btf_member *member = (const struct btf_member *)(type + 1);
		struct expr_btf_field field;

		if (!is_record(type) || open[depth].next == BTF_INFO_VLEN(type->info)) {
			depth--;
			continue;
		}
		member += open[depth].next++;
		field = (struct expr_btf_field){ member->type, member->offset };
		if (BTF_INFO_KFLAG(type->info))
			field = (struct expr_btf_field){ member->type,
							 BTF_MEMBER_BIT_OFFSET(member->offset),
							 BTF_MEMBER_BITFIELD_SIZE(member->offset) };
		field.bit_offset += open[depth].bit_offset;
		if (member->name_off)
			visit(context, expr_btf_text(source, member->name_off), field);
		else if (depth + 1 < NESTING_MAX)
			open[++depth] = (typeof(*open)){ expr_btf_bare_type(source, &field.type), 0,
							 field.bit_offset };
	}
}

void expr_btf_visit_enumerators(const struct expr_btf_source *source, u32 id,
				void (*visit)(void *context, const char *name, u64 value),
				void *context)
{
	const struct btf_type *type = expr_btf_bare_type(source, &id);
	const struct btf_enum64 *wide = (const struct btf_enum64 *)(type + 1);
	const struct btf_enum *narrow = (const struct btf_enum *)(type + 1);

	for (u32 i = 0; i < BTF_INFO_VLEN(type->info); i++) {
		if (BTF_INFO_KIND(type->info) == BTF_KIND_ENUM)
			visit(context, expr_btf_text(source, narrow[i].name_off),
			      (s64)narrow[i].val);
		else if (BTF_INFO_KIND(type->info) == BTF_KIND_ENUM64)
			visit(context, expr_btf_text(source, wide[i].name_off),
			      (u64)wide[i].val_hi32 << 32 | wide[i].val_lo32);
	}
}

struct search {
	const char *name;
	struct expr_btf_field *field;
	bool found;
};

static void match_field(void *context, const char *name, struct expr_btf_field field)
{
	struct search *search = context;

	if (!search->found && streq(name, search->name)) {
		*search->field = field;
		search->found = true;
	}
}

bool expr_btf_find_field(const struct expr_btf_source *source, u32 id, const char *name,
			 struct expr_btf_field *field)
{
	struct search search = { name, field };

	expr_btf_visit_fields(source, id, match_field, &search);
	return search.found;
}

const struct btf_param *expr_btf_parameters(const struct expr_btf_source *source, u32 prototype,
					    u32 *count)
{
	const struct btf_type *type = type_of(source, prototype);
	const struct btf_param *parameters = (const struct btf_param *)(type + 1);

	*count = BTF_INFO_KIND(type->info) == BTF_KIND_FUNC_PROTO ? BTF_INFO_VLEN(type->info) : 0;
	/* "..." is a last parameter with no type. */
	*count -= *count && !parameters[*count - 1].type;
	return parameters;
}

u32 expr_btf_words(const struct expr_btf_source *source, u32 id)
{
	const struct btf_type *type = expr_btf_bare_type(source, &id);

	return is_record(type) || BTF_INFO_KIND(type->info) == BTF_KIND_INT ? (type->size + 7) / 8
									    : 1;
}

void expr_btf_declare(const struct expr_btf_source *source, u32 id, const char *name,
		      struct buf *out)
{
	static const char *const keywords[32] = {
		[BTF_KIND_UNKN] = "void",	   [BTF_KIND_STRUCT] = "struct ",
		[BTF_KIND_UNION] = "union ",	   [BTF_KIND_FWD] = "struct ",
		[BTF_KIND_ENUM] = "enum ",	   [BTF_KIND_ENUM64] = "enum ",
		[BTF_KIND_FUNC_PROTO] = "function"
	};
	const struct btf_type *type = type_of(source, id);
	bool is_const = false;
	size_t stars = 0;

	for (int i = 0; i < NESTING_MAX; i++, type = type_of(source, type->type)) {
		u32 kind = BTF_INFO_KIND(type->info);

		if (kind != BTF_KIND_PTR && !is_qualifier(kind))
			break;
		stars += kind == BTF_KIND_PTR;
		is_const = kind == BTF_KIND_CONST || (is_const && kind != BTF_KIND_PTR);
	}
	buf_printf(out, "%s%s%s%s", is_const ? "const " : "",
		   keywords[BTF_INFO_KIND(type->info)] ?: "", expr_btf_text(source, type->name_off),
		   stars || *name ? " " : "");
	buf_fill(out, '*', stars);
	buf_puts(out, name);
}
