// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/cxx_name.h"

#include <ctype.h>

#define NESTING_MAX 64

static bool ends_with_operator(const char *name, const char *at)
{
	size_t size = strlen("operator");

	return (size_t)(at - name) >= size && after_prefix(at - size, "operator");
}

static void strip(struct buf *out, const char *name, bool to_source)
{
	static const char anonymous[] = "(anonymous namespace)::";
	size_t depth = 0;

	for (const char *at = name; *at;) {
		size_t size = ends_with_operator(name, at) ? MAX(strspn(at, "<>=-"), 1) : 1;

		if (after_prefix(at, "[abi:") && strchr(at, ']'))
			size = strchr(at, ']') + 1 - at;
		else if (to_source && after_prefix(at, anonymous))
			size = strlen(anonymous);
		else if (to_source && *at == '<' && !ends_with_operator(name, at))
			depth++;
		else if (depth)
			depth -= *at == '>';
		else if (!to_source || !after_prefix(at, " <"))
			buf_add(out, at, size);
		at += size;
	}
}

void cxx_without_tags(struct buf *out, const char *name)
{
	strip(out, name, false);
}

void cxx_source_name(struct buf *out, const char *name)
{
	strip(out, name, true);
}

const char *cxx_parameters(const char *name)
{
	const char *at = strrchr(name, ')');
	size_t depth = 1;

	if (!at || at[1 + strspn(at + 1, " &abcdefghijklmnopqrstuvwxyz")])
		return NULL;
	while (depth && at > name) {
		at--;
		depth += (*at == ')') - (*at == '(');
	}
	return depth || at == name || ends_with_operator(name, at) ? NULL : at;
}

static bool is_among(const char *word, size_t size, const char *words)
{
	for (; *words; words += strcspn(words, " ") + 1)
		if (strcspn(words, " ") == size && !memcmp(words, word, size))
			return true;
	return false;
}

static size_t word_size(const char *at)
{
	size_t size = 0;

	while (isalnum((u8)at[size]) || at[size] == '_' || at[size] == ':')
		size++;
	return size;
}

/* Each is a whole type, with its words run together. */
static const char *const synonyms[][2] = {
	{ "unsigned", "unsignedint" },
	{ "signed", "int" },
	{ "longint", "long" },
	{ "shortint", "short" },
	{ "longlongint", "longlong" },
	{ "unsignedlongint", "unsignedlong" },
	{ "size_t", "unsignedlong" },
	{ "std::size_t", "unsignedlong" },
	{ "ssize_t", "long" },
	{ "int8_t", "signedchar" },
	{ "uint8_t", "unsignedchar" },
	{ "int16_t", "short" },
	{ "uint16_t", "unsignedshort" },
	{ "int32_t", "int" },
	{ "uint32_t", "unsignedint" },
	{ "int64_t", "long" },
	{ "uint64_t", "unsignedlong" },
	{ "std::string", "std::basic_string<char,std::char_traits<char>,std::allocator<char>>" },
	{ "std::string_view", "std::basic_string_view<char,std::char_traits<char>>" },
};

/* Moves the words that have been read to the output. */
static void end_type(struct buf *out, struct buf *words)
{
	const char *type = buf_str(words);
	const char *inner =
		after_prefix(type, "std::__cxx11::") ?: after_prefix(type, "std::__1::");

	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
		if (streq(type, synonyms[i][0]))
			type = synonyms[i][1];
	buf_printf(out, "%s%s", inner ? "std::" : "", inner ?: type);
	words->len = 0;
}

void cxx_normalise(struct buf *out, const char *parameters)
{
	static const char builtin[] = "char short int long double signed unsigned __int128 ";
	bool is_const[NESTING_MAX] = {}; /* at each level of brackets, until its star comes */
	bool has_type = false;		 /* so that another word is the parameter's name */
	const char *after_void = after_prefix(parameters, "(void)");
	struct buf words = {};
	size_t depth = 0;

	buf_puts(out, after_void ? "()" : "");
	for (const char *at = after_void ?: parameters; *at;) {
		size_t size = word_size(at);

		if (is_among(at, size, "const ")) {
			is_const[depth] = true;
		} else if (size && !is_among(at, size, "struct class enum union ")) {
			if (!has_type || !depth || *at == ':' || is_among(at, size, builtin))
				buf_add(&words, at, size);
			has_type = true;
		} else if (!size && !isspace((u8)*at)) {
			end_type(out, &words);
			/* That a parameter itself is constant is no part of a function's type. */
			if (is_const[depth] && *at != '<' && (depth != 1 || strchr("*&", *at)))
				buf_puts(out, " const");
			is_const[depth] &= *at == '<';
			depth += (strchr("(<", *at) && depth < NESTING_MAX - 1) -
				 (strchr(")>", *at) && depth);
			has_type = !strchr("(<,[", *at);
			buf_putc(out, *at);
		}
		at += size ?: 1;
	}
	end_type(out, &words);
	buf_puts(out, is_const[0] ? " const" : "");
	buf_free(&words);
}
