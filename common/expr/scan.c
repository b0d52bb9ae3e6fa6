// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The words of the language. */
#include "common/expr/compiler.h"

#include <ctype.h>

bool compiler_stop(struct compiler *compiler, const char *where)
{
	error_set_position(compiler->text, where - compiler->text);
	compiler->err = -EUSAGE;
	return true;
}

void compiler_note(struct compiler *compiler, char *text)
{
	vec_push(&compiler->program->notes, text);
}

const char *scan_position(struct compiler *compiler)
{
	if (compiler->err)
		compiler->at += strlen(compiler->at);
	while (isspace((u8)*compiler->at))
		compiler->at++;
	return compiler->at;
}

bool scan_accept(struct compiler *compiler, const char *symbol)
{
	const char *rest = after_prefix(scan_position(compiler), symbol);

	compiler->at = rest ?: compiler->at;
	return rest;
}

void scan_expect(struct compiler *compiler, const char *symbol)
{
	if (!scan_accept(compiler, symbol))
		complain(compiler, compiler->at, "'%s' is missing here", symbol);
}

static bool is_name_byte(char byte)
{
	return isalnum((u8)byte) || byte == '_';
}

bool scan_name(struct compiler *compiler, char name[NAME_SIZE])
{
	const char *start = scan_position(compiler), *end = start + (*start == '$');

	while (is_name_byte(*end) && !isdigit((u8)*start))
		end++;
	if (end - start >= NAME_SIZE) {
		complain(compiler, start, "a name may be at most %d bytes long", NAME_SIZE - 1);
		end = start;
	}
	memcpy(name, start, end - start);
	name[end - start] = 0;
	compiler->at = end;
	return *name;
}

static int digit_value(char digit)
{
	return isdigit((u8)digit) ? digit - '0' : tolower((u8)digit) - 'a' + 10;
}

/* One byte of a string or a character, which has not ended. */
static char scan_byte(struct compiler *compiler)
{
	static const char letters[] = "nrt\\\"'", bytes[] = "\n\r\t\\\"'";
	const char *start = compiler->at++, *letter;

	if (*start != '\\')
		return *start;
	if (start[1] == 'x' && isxdigit((u8)start[2]) && isxdigit((u8)start[3])) {
		compiler->at += 3;
		return (char)(digit_value(start[2]) << 4 | digit_value(start[3]));
	}
	letter = start[1] ? strchr(letters, start[1]) : NULL;
	if (!letter) {
		complain(compiler, start,
			 "the escapes are \\n, \\r, \\t, \\\\, \\\", \\' and \\xNN");
		return 0;
	}
	compiler->at++;
	return bytes[letter - letters];
}

bool scan_number(struct compiler *compiler, u64 *number)
{
	const char *start = scan_position(compiler);
	char *end;

	if (start[0] == '\'' && start[1]) {
		compiler->at++;
		*number = (u8)scan_byte(compiler);
		scan_expect(compiler, "'");
		return true;
	}
	if (!isdigit((u8)*start))
		return false;
	errno = 0;
	*number = strtoull(start, &end, 0);
	compiler->at = end + strspn(end, "uUlL");
	if (errno || is_name_byte(*compiler->at) || *compiler->at == '.')
		complain(compiler, start, "this is not an integer of 64 bits");
	return true;
}

void scan_string(struct compiler *compiler, struct buf *out)
{
	const char *start = scan_position(compiler);

	scan_expect(compiler, "\"");
	while (!compiler->err && *compiler->at && *compiler->at != '"')
		buf_putc(out, scan_byte(compiler));
	if (*compiler->at == '"')
		compiler->at++;
	else
		complain(compiler, start, "this string has no end");
}
