// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A program's own types, from its DWARF. Each is asked for when it is first used, and is laid out
 * here as BTF, beside the kernel's: so an untrusted answer can give a wrong type, but no broken
 * one.
 */
#include "common/expr/compiler.h"

#define OWN_BIT (1U << 30) /* in an id, and in a name's offset */
#define OWN_BYTES_MAX (64 << 20)
#define BIT_FIELD_OFFSET_MAX 0xffffff
#define OWN_SIZE_MAX (1U << 28)

struct own_type {
	struct buf record;
	u32 flags;
};

bool own_ask(struct compiler *compiler, u32 topic, u32 number, const char *name,
	     struct dwarf_answer *answer)
{
	const struct expr_point *point = compiler->point;
	struct dwarf_question question = dwarf_question(topic, point->address, number, name);
	struct own *own = compiler->own;

	if (!own || own->bytes > OWN_BYTES_MAX)
		return false;
	own->failure = point->ask((void *)point->context, &question, answer) ?: own->failure;
	own->bytes += answer->bytes.len;
	return answer->facts.len;
}

u32 own_id(u32 id)
{
	return id && id < OWN_BIT ? id | OWN_BIT : 0;
}

bool own_has_id(u32 id)
{
	return id & OWN_BIT;
}

static u32 add_text(struct own *own, const char *text)
{
	return *text ? dict_index(dict_put(&own->texts, text, strlen(text), 0)) | OWN_BIT : 0;
}

/* BTF has 24 bits for the offsets in a struct that has bit fields. */
static u32 add_members(struct own *own, const struct dwarf_answer *answer, struct buf *record)
{
	u32 count = 0, has_bits = 0;

	vec_for_each(fact, &answer->facts)
		has_bits |= fact->tag == DWARF_MEMBER && fact->size;
	vec_for_each(fact, &answer->facts) {
		struct btf_member member = { add_text(own, fact->name), own_id(fact->type),
					     fact->value | fact->size << 24 };

		if (fact->tag != DWARF_MEMBER ||
		    fact->value > (has_bits ? BIT_FIELD_OFFSET_MAX : ~0U) ||
		    (fact->size && fact->value % 8 + fact->size > 64))
			continue;
		buf_add(record, &member, sizeof(member));
		count++;
	}
	return count | has_bits << 31;
}

static u32 add_enumerators(struct own *own, const struct dwarf_answer *answer, struct buf *record)
{
	u32 count = 0;

	vec_for_each(fact, &answer->facts) {
		struct btf_enum64 item = { add_text(own, fact->name), fact->value,
					   fact->value >> 32 };

		if (fact->tag != DWARF_ENUMERATOR)
			continue;
		buf_add(record, &item, sizeof(item));
		count++;
	}
	return count;
}

static void lay_out(struct own *own, const struct dwarf_answer *answer, struct own_type *type)
{
	const struct dwarf_fact *fact = answer->facts.at;
	struct btf_type head = { add_text(own, fact->name), .size = MIN(fact->size, OWN_SIZE_MAX) };
	u32 kind = fact->kind, is_signed = fact->flags & DWARF_SIGNED;

	type->flags = fact->flags;
	buf_fill(&type->record, 0, sizeof(head));
	switch (kind) {
	case BTF_KIND_INT:
		buf_add(&type->record, &(u32){ is_signed * BTF_INT_SIGNED << 24 }, sizeof(u32));
		break;
	case BTF_KIND_ARRAY:
		buf_add(&type->record, &(struct btf_array){ own_id(fact->type), 0, fact->value },
			sizeof(struct btf_array));
		break;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		head.info = add_members(own, answer, &type->record);
		break;
	case BTF_KIND_ENUM64:
		head.info = add_enumerators(own, answer, &type->record) | is_signed << 31;
		break;
	case BTF_KIND_PTR:
	case BTF_KIND_TYPEDEF:
	case BTF_KIND_CONST:
	case BTF_KIND_VOLATILE:
	case BTF_KIND_FUNC_PROTO:
		head.type = own_id(fact->type);
		break;
	default:
		kind = kind == BTF_KIND_FLOAT && head.size ? kind : BTF_KIND_UNKN;
	}
	head.info |= kind << 24;
	memcpy(type->record.data, &head, sizeof(head));
}

static const struct own_type *own_type(struct compiler *compiler, u32 id)
{
	struct own_type *type = dict_get(&compiler->own->types, &id, sizeof(id));
	struct dwarf_answer answer = {};

	if (type)
		return type;
	type = dict_put(&compiler->own->types, &id, sizeof(id), sizeof(*type));
	if (own_ask(compiler, ASK_TYPE, id & ~OWN_BIT, NULL, &answer))
		lay_out(compiler->own, &answer, type);
	dwarf_answer_free(&answer);
	return type;
}

u32 own_flags(struct compiler *compiler, u32 id)
{
	return own_has_id(id) ? own_type(compiler, id)->flags : 0;
}

static const struct btf_type *type_by_id(void *context, u32 id)
{
	struct compiler *compiler = context;
	const struct expr_btf_source *kernel = compiler->own->kernel;

	return own_has_id(id) ? (const struct btf_type *)own_type(compiler, id)->record.data
			      : kernel->type(kernel->context, id);
}

static const char *text_at(void *context, u32 offset)
{
	const struct own *own = ((struct compiler *)context)->own;

	return own_has_id(offset) ? dict_key(own->texts.values.at[offset & ~OWN_BIT])
				  : own->kernel->text(own->kernel->context, offset);
}

static u32 find_in_kernel(void *context, const char *name, u32 kind)
{
	const struct expr_btf_source *kernel = ((struct compiler *)context)->own->kernel;

	return kernel->find(kernel->context, name, kind);
}

u32 own_find_type(struct compiler *compiler, const char *name, u32 kind)
{
	struct dwarf_answer answer = {};
	u32 id = own_ask(compiler, ASK_TYPE_NAMED, kind, name, &answer)
			 ? own_id(answer.facts.at->type)
			 : 0;

	dwarf_answer_free(&answer);
	return id;
}

void own_open(struct compiler *compiler)
{
	struct own *own;

	if (!compiler->point->ask)
		return;
	own = compiler->own = mem_zalloc(sizeof(*own));
	own->kernel = compiler->point->types;
	own->source = (struct expr_btf_source){ compiler, type_by_id, text_at, find_in_kernel };
	own->point = *compiler->point;
	own->point.types = &own->source;
	compiler->point = &own->point;
}

void own_close(struct compiler *compiler)
{
	struct own *own = compiler->own;
	struct own_type *type;

	if (!own)
		return;
	dict_for_each(type, &own->types)
		buf_free(&type->record);
	dict_free(&own->types);
	dict_free(&own->texts);
	dwarf_answer_free(&own->scope);
	free(own);
}

const struct dwarf_fact *own_function(struct compiler *compiler)
{
	const struct expr_point *point = compiler->point;
	struct own *own = compiler->own;

	if (own && !own->has_scope)
		own_ask(compiler, point->topic, point->line, point->source_name, &own->scope);
	if (own)
		own->has_scope = true;
	return own && own->scope.facts.len ? own->scope.facts.at : NULL;
}

/* Each of its types has a name, and an unnamed variable's starts with a tilde. */
static void declare_in_go(const struct expr_btf_source *types, const struct dwarf_fact *fact,
			  struct buf *out)
{
	const struct btf_type *type = types->type(types->context, own_id(fact->type));

	if (*fact->name != '~')
		buf_printf(out, "%s ", fact->name);
	buf_puts(out, type ? expr_btf_text(types, type->name_off) : "?");
}

static void declare_all(struct compiler *compiler, u32 tag, struct buf *out)
{
	size_t start = out->len;

	vec_for_each(fact, &compiler->own->scope.facts) {
		if (fact->tag != tag)
			continue;
		buf_puts(out, out->len > start ? ", " : "");
		if (compiler->point->is_go)
			declare_in_go(compiler->point->types, fact, out);
		else
			expr_btf_declare(compiler->point->types, own_id(fact->type), fact->name,
					 out);
	}
}

bool expr_point_declare(const struct expr_point *point, struct buf *out)
{
	struct compiler compiler = { .point = point };
	const struct dwarf_fact *function;
	struct buf results = {};

	own_open(&compiler);
	function = own_function(&compiler);
	if (function) {
		if (point->is_go)
			buf_puts(out, point->name);
		else
			expr_btf_declare(compiler.point->types, own_id(function->type), point->name,
					 out);
		buf_putc(out, '(');
		declare_all(&compiler, DWARF_PARAMETER, out);
		buf_puts(out, function->flags & DWARF_VARIADIC ? ", ...)" : ")");
		declare_all(&compiler, DWARF_RESULT, &results);
		if (results.len)
			buf_printf(out, " (%s)", buf_str(&results));
	}
	buf_free(&results);
	own_close(&compiler);
	return function;
}
