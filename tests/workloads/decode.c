// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * decode x86|arm64: compares a decoder with the output of `objdump -dw`, on standard input. It
 * prints each instruction on which they differ, and then how many it compared and declined.
 */
#include <fnmatch.h>
#include <stdio.h>

#include "common/sym/code.h"

#define BYTES_MAX 32
#define X86_PREFIXES "*(lock |bnd |notrack |rep?(z|nz) |data16 |addr32 |[c-gs]s |rex*([.WRXB]) )"

struct listed {
	u64 address;
	u8 bytes[BYTES_MAX];
	u32 size;
	const char *text;
};

/* "ADDRESS:\tBYTES\tTEXT", where arm64's bytes are one word. */
static bool parse(char *line, struct listed *listed)
{
	char *at, *end;

	/* What follows must not be taken for a part of it. */
	memset(listed->bytes, 0xcc, sizeof(listed->bytes));
	listed->address = strtoull(line, &at, 16);
	if (!after_prefix(at, ":\t") || !(end = strchr(at += 2, '\t')))
		return false;
	*end = 0;
	listed->text = end + 1;
	for (listed->size = 0; *(at += strspn(at, " ")) && listed->size + 4 <= BYTES_MAX;
	     at = end) {
		u32 number = strtoul(at, &end, 16);

		if (end == at || end - at > 8)
			return false;
		memcpy(listed->bytes + listed->size, &number, (end - at) / 2);
		listed->size += (end - at) / 2;
	}
	return true;
}

static bool fits(const char *text, const char *glob)
{
	return !fnmatch(glob, text, FNM_EXTMATCH);
}

/* The kind without a way to its target, and the address that objdump puts before a symbol. */
static enum instruction_kind kind_of(const char *text, bool is_x86, u64 *target)
{
	const char *symbol = strstr(text, " <"), *number = symbol ?: text + strlen(text);
	char head[48];

	while (number > text && number[-1] == ' ')
		number--;
	while (number > text && !strchr(" \t", number[-1]))
		number--;
	*target = strtoull(number, NULL, 16);
	snprintf(head, sizeof(head), "%s ", text);
	if (is_x86 ? !strstr(head, "ret") && !strchr(head, 'j') && !strstr(head, "call") &&
			     !strstr(head, "loop")
		   : !strchr("bcrt", *head))
		return INSTRUCTION_PLAIN;
	if (fits(head, is_x86 ? X86_PREFIXES "ret?([qw]) *" : "ret?(a[ab])[ \t]*"))
		return INSTRUCTION_RETURN;
	if (fits(head, is_x86 ? X86_PREFIXES "call?([qw])+( )[*]*" : "blr?(a[ab]?(z))\t*"))
		return INSTRUCTION_CALL_ANYWHERE;
	if (fits(head, is_x86 ? X86_PREFIXES "jmp?([qw])+( )[*]*" : "br?(a[ab]?(z))\t*"))
		return INSTRUCTION_JUMP_ANYWHERE;
	if (fits(head, is_x86 ? X86_PREFIXES "call*" : "bl\t*"))
		return INSTRUCTION_CALL;
	return fits(head, is_x86 ? X86_PREFIXES "@(j|loop)*" : "@(b|b.*|bc.*|[ct]b?(n)z)\t*")
		       ? INSTRUCTION_JUMP
		       : INSTRUCTION_PLAIN;
}

static const char *compare(const struct listed *listed, const struct instruction *ours, bool is_x86)
{
	static const enum instruction_kind plainly[] = {
		INSTRUCTION_PLAIN,	   INSTRUCTION_RETURN,	      INSTRUCTION_JUMP,
		INSTRUCTION_JUMP_ANYWHERE, INSTRUCTION_JUMP_ANYWHERE, INSTRUCTION_JUMP_ANYWHERE,
		INSTRUCTION_CALL,	   INSTRUCTION_CALL_ANYWHERE, INSTRUCTION_CALL_ANYWHERE,
		INSTRUCTION_PLAIN,	   INSTRUCTION_PLAIN
	};
	u64 target;
	enum instruction_kind kind = kind_of(listed->text, is_x86, &target);
	bool has_target = kind == INSTRUCTION_JUMP || kind == INSTRUCTION_CALL ||
			  ours->kind == INSTRUCTION_CALL_BY_SLOT ||
			  ours->kind == INSTRUCTION_JUMP_BY_SLOT ||
			  (ours->kind == INSTRUCTION_ADDRESS &&
			   (is_x86 || after_prefix(listed->text, "adr\t")));

	if (ours->size != listed->size)
		return "size";
	if (plainly[ours->kind] != kind)
		return "kind";
	if (has_target && ours->target != target)
		return "target";
	if (kind == INSTRUCTION_JUMP &&
	    ours->conditional == fits(listed->text, is_x86 ? X86_PREFIXES "jmp*" : "b\t*"))
		return "condition";
	if (!is_x86 && *listed->text == 'l' &&
	    ours->starts_exclusive != fits(listed->text, "ld?(a)x[rp]*"))
		return "exclusive";
	return is_x86 && !ours->unprobeable && *listed->text == 'v' &&
			       !after_prefix(listed->text, "ver") &&
			       !after_prefix(listed->text, "vm")
		       ? "vector"
		       : NULL;
}

int main(int argc, char **argv)
{
	bool is_x86 = argc > 1 && streq(argv[1], "x86");
	u64 compared = 0, declined = 0;
	struct listed listed;
	char line[4096];

	while (fgets(line, sizeof(line), stdin)) {
		struct instruction ours;
		const char *difference;

		line[strcspn(line, is_x86 ? "\n" : "\n/")] = 0;
		if (!parse(line, &listed) || strstr(listed.text, "bad") || *listed.text == '.')
			continue;
		/* objdump lists fwait with the instruction after it, and a stray prefix alone. */
		if (is_x86 &&
		    ((strstr(listed.text, "rex") && fits(listed.text, "*rex*([.WRXB])")) ||
		     (memchr(listed.bytes, 0x9b, 4) && fits(listed.text, X86_PREFIXES "f*"))))
			continue;
		compared++;
		if (!(is_x86 ? x86_decode : arm64_decode)(listed.bytes, sizeof(listed.bytes),
							  listed.address, &ours)) {
			declined++;
			difference = argc > 2 ? "declined" : NULL;
		} else {
			difference = compare(&listed, &ours, is_x86);
		}
		if (difference)
			printf("%s: %llx: %02x %02x %02x %02x %s\n", difference, listed.address,
			       listed.bytes[0], listed.bytes[1], listed.bytes[2], listed.bytes[3],
			       listed.text);
	}
	printf("%llu %llu\n", compared, declined);
	return 0;
}
