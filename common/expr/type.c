// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Types, from the kernel's BTF and from C as the user writes it. */
#include "common/expr/compiler.h"

#include <ctype.h>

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
	return type->element == &type_char || type->is_string;
}

const struct type *type_narrow(struct compiler *compiler, const struct type *type)
{
	const struct type *narrowed = type;

	/* Each copy is the last of the compiler's types, and gets a narrow element in turn. */
	for (const struct type **link = &narrowed; *link;) {
		struct type copy = **link;

		if (copy.kind != TYPE_POINTER && copy.kind != TYPE_UNTYPED && !copy.is_long)
			break;
		copy.size = sizeof(u32);
		*link = type_make(compiler, copy);
		link = &(*vec_last(&compiler->types))->element;
	}
	return narrowed;
}

static const struct type *integer_of(struct compiler *compiler, u32 size, bool is_signed,
				     bool is_long)
{
	if (size > sizeof(u64))
		return type_make(compiler, (struct type){ TYPE_INT128, size, is_signed });
	return type_make(compiler, (struct type){ TYPE_INTEGER, MAX(size, 1), is_signed,
						  .is_long = is_long });
}

/* A program's DWARF may only declare one. */
static const struct type *record_from_btf(struct compiler *compiler, const struct btf_type *type,
					  u32 id, const char *name)
{
	u32 flags = own_flags(compiler, id);
	bool is_own = own_has_id(id);

	return type_make(
		compiler,
		(struct type){ TYPE_RECORD, type->size,
			       .id = is_own && !type->size && !compiler->point->is_go ? 0 : id,
			       .is_string = is_own && type->size == 2 * sizeof(u64) &&
					    streq(name, compiler->point->is_go ? "string" : "&str"),
			       .has_real = flags & DWARF_HAS_REAL,
			       .by_reference = flags & DWARF_BY_REFERENCE });
}

/* Before Linux 6.0 the BTF does not say that an enum is signed. */
static const struct type *plain_from_btf(struct compiler *compiler, const struct btf_type *type,
					 u32 id)
{
	const char *name = expr_btf_text(compiler->point->types, type->name_off);

	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
		if (streq(name, "char"))
			return &type_char;
		return integer_of(compiler, type->size,
				  BTF_INT_ENCODING(*(const u32 *)(type + 1)) & BTF_INT_SIGNED,
				  strstr(name, "long") && !strstr(name, "long long"));
	case BTF_KIND_FLOAT:
		return type_make(compiler, (struct type){ TYPE_REAL, type->size });
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return type_make(
			compiler,
			(struct type){ TYPE_INTEGER, MIN(MAX(type->size, 1), sizeof(u64)),
				       BTF_INFO_KFLAG(type->info) ||
					       (type->size == sizeof(int) && !own_has_id(id)),
				       id });
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return record_from_btf(compiler, type, id, name);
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
		bare = expr_btf_bare_type(compiler->point->types, &id);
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
	return compiler->point->types->find(compiler->point->types->context, name, kind);
}

/* As in C, a pointer to it can still be passed on. */
static const struct type opaque = { TYPE_RECORD };

static bool is_in_program(const struct compiler *compiler)
{
	return compiler->point->kind >= PROBE_USER_FUNCTION;
}

/* In a program, a signature speaks of its own types; a cast may well mean the kernel's. */
static const struct type *internal_type(struct compiler *compiler, u32 id)
{
	const struct type *type = type_from_btf(compiler, id);

	if (!is_in_program(compiler))
		return type;
	if (compiler->in_signature)
		return &opaque;
	return type->kind == TYPE_RECORD
		       ? type_make(compiler, (struct type){ TYPE_RECORD, type->size, .id = type->id,
							    .is_internal = true })
		       : type;
}

static const struct type *parse_tagged(struct compiler *compiler, const char *keyword)
{
	const char *where = scan_position(compiler);
	bool sees_user_memory =
		is_in_program(compiler) || compiler->convention >= CONVENTION_SYSCALL;
	const char *shared;
	char name[NAME_SIZE];
	u32 id;

	if (!scan_name(compiler, name))
		complain(compiler, where, "the name of a %s is missing here", keyword);
	id = own_find_type(compiler, name,
			   streq(keyword, "enum")    ? BTF_KIND_ENUM64
			   : streq(keyword, "union") ? BTF_KIND_UNION
						     : BTF_KIND_STRUCT);
	if (!id && streq(keyword, "enum") && !is_in_program(compiler))
		id = find(compiler, name, BTF_KIND_ENUM);
	if (id)
		return type_from_btf(compiler, id);
	if (streq(keyword, "enum"))
		return type_integer(compiler, sizeof(int), true);
	shared = sees_user_memory ? user_types_shared_struct(name) : NULL;
	id = find(compiler, shared ?: name,
		  streq(keyword, "union") ? BTF_KIND_UNION : BTF_KIND_STRUCT);
	if (!id)
		return type_make(compiler, (struct type){ TYPE_RECORD, .missing_at = where });
	return shared ? type_from_btf(compiler, id) : internal_type(compiler, id);
}

/* These are the same in every program, and not all are in every kernel. */
static const struct type *standard_type(struct compiler *compiler, const char *name)
{
	static const struct {
		const char *name;
		struct type type;
	} types[] = {
		{ "bool", { TYPE_INTEGER, 1 } },
		{ "float", { TYPE_REAL, 4 } },
		{ "double", { TYPE_REAL, 8 } },
		{ "size_t", { TYPE_INTEGER, 8, .is_long = true } },
		{ "ssize_t", { TYPE_INTEGER, 8, true, .is_long = true } },
		{ "uintptr_t", { TYPE_INTEGER, 8, .is_long = true } },
		{ "uint8_t", { TYPE_INTEGER, 1 } },
		{ "int8_t", { TYPE_INTEGER, 1, true } },
		{ "uint16_t", { TYPE_INTEGER, 2 } },
		{ "int16_t", { TYPE_INTEGER, 2, true } },
		{ "uint32_t", { TYPE_INTEGER, 4 } },
		{ "int32_t", { TYPE_INTEGER, 4, true } },
		{ "uint64_t", { TYPE_INTEGER, 8 } },
		{ "int64_t", { TYPE_INTEGER, 8, true } },
		{ "_Bool", { TYPE_INTEGER, 1 } },
		{ "__int128_t", { TYPE_INT128, 16, true } },
		{ "__uint128_t", { TYPE_INT128, 16 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (streq(types[i].name, name))
			return &types[i].type;
	return streq(name, "void") ? &type_void : NULL;
}

struct words_so_far {
	const struct type *type;
	u32 size; /* of an integer, once one of its keywords has come */
	u32 longs;
	bool has_sign, is_unsigned;
};

static bool take_integer_word(struct words_so_far *words, const char *name)
{
	if (streq(name, "signed") || streq(name, "unsigned")) {
		words->has_sign = true;
		words->is_unsigned = *name == 'u';
	} else if (streq(name, "char") || streq(name, "short")) {
		words->size = *name == 'c' ? 1 : 2;
	} else if (streq(name, "long")) {
		words->size = 8;
		words->longs++;
	} else if (streq(name, "__int128")) {
		words->size = 16;
	} else if (!streq(name, "int")) {
		return false;
	}
	words->size = words->size ?: sizeof(int);
	return true;
}

/* Skips the rest of a C++ name such as std::vector<int>, if that is what it is. */
static bool skip_qualified_name(struct compiler *compiler)
{
	const char *at = compiler->at;
	int depth = 0;

	if (!after_prefix(at, "::") && *at != '<')
		return false;
	for (; *at && (depth > 0 || isalnum((u8)*at) || strchr("_:<", *at)); at++)
		depth += (*at == '<') - (*at == '>');
	if (depth)
		return false;
	compiler->at = at;
	return true;
}

/* In a signature, a name that is nothing else is a type if a parameter's name or a * follows. */
static const struct type *find_typedef(struct compiler *compiler, const char *name, bool trusting)
{
	const struct type *type =
		is_in_program(compiler) ? user_types_typedef(compiler->point, name) : NULL;
	u32 id = type ? 0 : find(compiler, name, BTF_KIND_TYPEDEF);
	char next;
	u32 own;

	if (compiler->in_signature && skip_qualified_name(compiler))
		return &opaque;
	next = *scan_position(compiler);
	/* In an expression, a name that an operator follows is a variable. */
	if (!type && (compiler->in_signature || next == '*' || next == ')') &&
	    (own = own_find_type(compiler, name, BTF_KIND_TYPEDEF)
			   ?: own_find_type(compiler, name, BTF_KIND_STRUCT)))
		return type_from_btf(compiler, own);
	if (id)
		return user_types_is_shared(name) ? type_from_btf(compiler, id)
						  : internal_type(compiler, id);
	if (!type && compiler->in_signature &&
	    (trusting || isalpha((u8)next) || next == '*' || next == '&'))
		return &opaque;
	return type;
}

static bool take_word(struct compiler *compiler, struct words_so_far *words, const char *name,
		      bool trusting)
{
	static const struct type long_double = { TYPE_REAL, 16 };

	if (streq(name, "const") || streq(name, "volatile") || streq(name, "restrict") ||
	    streq(name, "__restrict") || streq(name, "__user"))
		return true;
	if (streq(name, "_Complex") &&
	    complain(compiler, compiler->at, "a complex number cannot be placed"))
		error_set_fix("give it as its two parts");
	if (words->type ? words->type->kind == TYPE_REAL && streq(name, "long")
			: words->longs && streq(name, "double")) {
		words->type = &long_double;
		return true;
	}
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
	if (!words->type && (trusting || !expr_name_is_known(compiler, name)))
		words->type = find_typedef(compiler, name, trusting);
	return words->type;
}

static const struct type *integer_of_words(struct compiler *compiler,
					   const struct words_so_far *words)
{
	return integer_of(compiler, words->size, !words->is_unsigned, words->longs == 1);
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
			words.type = words.size == 1 && !words.has_sign
					     ? &type_char
					     : integer_of_words(compiler, &words);
		/* A reference of C++'s is passed as a pointer. */
		if (!words.type || !(scan_accept(compiler, "*") ||
				     (compiler->in_signature &&
				      (scan_accept(compiler, "&&") || scan_accept(compiler, "&")))))
			break;
		words.type = type_pointer(compiler, words.type);
	}
	if (!words.type && words.size)
		words.type = integer_of_words(compiler, &words);
	compiler->at = words.type ? end : start;
	return words.type;
}
