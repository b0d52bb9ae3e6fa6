// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Types, from the kernel's BTF and from C as the user writes it. */
#include "common/expr/compiler.h"

#define LEVELS_MAX 8 /* of pointers and arrays */

const struct type type_void = { TYPE_VOID, 1 };
const struct type type_untyped = { TYPE_UNTYPED, 8, true };
const struct type type_long = { TYPE_INTEGER, 8, true };
const struct type type_unsigned_long = { TYPE_INTEGER, 8 };
const struct type type_char = { TYPE_INTEGER, 1, true };

const struct type *type_make(struct compiler *compiler, struct type type)
{
	vec_push(&compiler->types, mem_dup(&type, sizeof(type)));
	return *vec_last(&compiler->types);
}

const struct type *type_pointer(struct compiler *compiler, const struct type *element)
{
	return type_make(compiler, (struct type){ TYPE_POINTER, sizeof(u64), .element = element });
}

const struct type *type_integer(struct compiler *compiler, u32 size, bool is_signed)
{
	return type_make(compiler,
			 (struct type){ TYPE_INTEGER, MIN(MAX(size, 1), sizeof(u64)), is_signed });
}

bool type_is_text(const struct type *type)
{
	return type->element == &type_char;
}

/* Before Linux 6.0 the BTF does not say that an enum is signed. */
static const struct type *plain_from_btf(struct compiler *compiler, const struct btf_type *type,
					 u32 id)
{
	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
		if (streq(btf_text(compiler->place->types, type->name_off), "char"))
			return &type_char;
		return type_integer(compiler, type->size,
				    BTF_INT_ENCODING(*(const u32 *)(type + 1)) & BTF_INT_SIGNED);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return type_integer(compiler, type->size,
				    BTF_INFO_KFLAG(type->info) || type->size == sizeof(int));
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return type_make(compiler, (struct type){ TYPE_RECORD, type->size, .id = id });
	default:
		return &type_void;
	}
}

const struct type *type_from_btf(struct compiler *compiler, u32 id)
{
	const struct btf_type *levels[LEVELS_MAX], *bare;
	const struct type *type;
	size_t count = 0;

	for (;; count++) {
		bare = btf_bare_type(compiler->place->types, &id);
		if (count < LEVELS_MAX && BTF_INFO_KIND(bare->info) == BTF_KIND_PTR)
			id = bare->type;
		else if (count < LEVELS_MAX && BTF_INFO_KIND(bare->info) == BTF_KIND_ARRAY)
			id = ((const struct btf_array *)(bare + 1))->type;
		else
			break;
		levels[count] = bare;
	}
	for (type = plain_from_btf(compiler, bare, id); count--;) {
		const struct btf_array *array = (const struct btf_array *)(levels[count] + 1);

		type = BTF_INFO_KIND(levels[count]->info) == BTF_KIND_PTR
			       ? type_pointer(compiler, type)
			       : type_make(compiler,
					   (struct type){ TYPE_ARRAY, array->nelems * type->size,
							  .element = type });
	}
	return type;
}

static u32 find(const struct compiler *compiler, const char *name, u32 kind)
{
	return compiler->place->types->find(compiler->place->types->context, name, kind);
}

static const struct type *parse_tagged(struct compiler *compiler, const char *keyword)
{
	const char *where = scan_place(compiler);
	char name[NAME_SIZE];
	u32 id;

	if (!scan_name(compiler, name))
		complain(compiler, where, "the name of a %s is missing here", keyword);
	if (streq(keyword, "enum"))
		return type_integer(compiler, sizeof(int), true);
	id = find(compiler, name, streq(keyword, "union") ? BTF_KIND_UNION : BTF_KIND_STRUCT);
	/* As in C, a pointer to one that is unknown can still be passed on. */
	return type_make(compiler,
			 (struct type){ TYPE_RECORD,
					.size = id ? type_from_btf(compiler, id)->size : 0,
					.id = id });
}

/* These are the same in every program, and not all are in every kernel. */
static const struct type *standard_type(struct compiler *compiler, const char *name)
{
	static const struct {
		const char *name;
		struct type type;
	} types[] = {
		{ "bool", { TYPE_INTEGER, 1 } },	  { "float", { TYPE_REAL, 4 } },
		{ "double", { TYPE_REAL, 8 } },		  { "size_t", { TYPE_INTEGER, 8 } },
		{ "ssize_t", { TYPE_INTEGER, 8, true } }, { "uintptr_t", { TYPE_INTEGER, 8 } },
		{ "uint8_t", { TYPE_INTEGER, 1 } },	  { "int8_t", { TYPE_INTEGER, 1, true } },
		{ "uint16_t", { TYPE_INTEGER, 2 } },	  { "int16_t", { TYPE_INTEGER, 2, true } },
		{ "uint32_t", { TYPE_INTEGER, 4 } },	  { "int32_t", { TYPE_INTEGER, 4, true } },
		{ "uint64_t", { TYPE_INTEGER, 8 } },	  { "int64_t", { TYPE_INTEGER, 8, true } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (streq(types[i].name, name))
			return &types[i].type;
	return streq(name, "void") ? &type_void : NULL;
}

struct words_so_far {
	const struct type *type;
	u32 size; /* of an integer, once one of its keywords has come */
	bool has_sign, is_unsigned;
};

static bool take_integer_word(struct words_so_far *words, const char *name)
{
	if (streq(name, "signed") || streq(name, "unsigned")) {
		words->has_sign = true;
		words->is_unsigned = *name == 'u';
	} else if (streq(name, "char") || streq(name, "short") || streq(name, "long")) {
		words->size = *name == 'c' ? 1 : *name == 's' ? 2 : 8;
	} else if (!streq(name, "int")) {
		return false;
	}
	words->size = words->size ?: sizeof(int);
	return true;
}

static bool take_word(struct compiler *compiler, struct words_so_far *words, const char *name,
		      bool trusting)
{
	u32 id;

	if (streq(name, "const") || streq(name, "volatile") || streq(name, "__user"))
		return true;
	if (words->type)
		return false;
	if (take_integer_word(words, name))
		return true;
	if (words->size)
		return false;
	if (streq(name, "struct") || streq(name, "union") || streq(name, "enum"))
		words->type = parse_tagged(compiler, name);
	else
		words->type = standard_type(compiler, name);
	if (!words->type && (trusting || !name_is_known(compiler, name)) &&
	    (id = find(compiler, name, BTF_KIND_TYPEDEF)))
		words->type = type_from_btf(compiler, id);
	return words->type;
}

const struct type *type_parse(struct compiler *compiler, bool trusting)
{
	const char *start = compiler->at, *end = start;
	struct words_so_far words = {};
	char name[NAME_SIZE];

	for (;; end = compiler->at) {
		if (scan_name(compiler, name)) {
			if (!take_word(compiler, &words, name, trusting))
				break;
			continue;
		}
		if (!words.type && words.size)
			words.type =
				words.size == 1 && !words.has_sign
					? &type_char
					: type_integer(compiler, words.size, !words.is_unsigned);
		if (!words.type || !scan_accept(compiler, "*"))
			break;
		words.type = type_pointer(compiler, words.type);
	}
	if (!words.type && words.size)
		words.type = type_integer(compiler, words.size, !words.is_unsigned);
	compiler->at = words.type ? end : start;
	return words.type;
}
