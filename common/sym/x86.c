// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/x86.h"

#define INSTRUCTION_MAX 15
#define OPERAND_SIZE_PREFIX 0x66
#define ADDRESS_SIZE_PREFIX 0x67
#define ESCAPE 0x0f
#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62

/*
 * What follows each opcode:
 *   .  nothing     r  nothing, and it returns     p  it is a prefix     x  it is not known
 *   b, w, e  1, 2, 3 bytes     z  2 or 4     v  2, 4 or 8     o  an address     c  a call's target
 *   m  ModRM     B, Z  ModRM, then b or z     f, F  the same, but only for TEST
 *   j, J  a jump's distance, in 1 or 4 bytes     s, t  another opcode, then m or B
 */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
				  "mmmmbzxxmmmmbzxx"
				  "mmmmbzpxmmmmbzpx"
				  "mmmmbzpxmmmmbzpx"
				  "xxxxxxxxxxxxxxxx"
				  "................"
				  "xxxmppppzZbB...."
				  "jjjjjjjjjjjjjjjj"
				  "BZxBmmmmmmmmmmmm"
				  "..........x....."
				  "oooo....bz......"
				  "bbbbbbbbvvvvvvvv"
				  "BBwrxxBZe.w..bx."
				  "mmmmxxx.mmmmmmmm"
				  "jjjjbbbbcJxj...."
				  "p.pp..fF......mm";
static const char escaped_forms[] = "mmmmx.....x.xm.x"
				    "mmmmmmmmmmmmmmmm"
				    "xxxxxxxxmmmmmmmm"
				    "......x.sxtxxxxx"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "BBBBmmm.xxxxmmmm"
				    "JJJJJJJJJJJJJJJJ"
				    "mmmmmmmmmmmmmmmm"
				    "...mBmxx...mBmmm"
				    "mmmmmmmmmmBmmmmm"
				    "mmBmBBBm........"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm";

_Static_assert(sizeof(plain_forms) == 257 && sizeof(escaped_forms) == 257, "one for each opcode");

struct decoder {
	const u8 *code;
	size_t size, at; /* `at` may pass the end, where bytes read as 0 */
	bool narrow, wide, short_address;
};

static u8 next_byte(struct decoder *decoder)
{
	return decoder->at++ < decoder->size ? decoder->code[decoder->at - 1] : 0;
}

static char read_vector_opcode(struct decoder *decoder, u8 first)
{
	u8 map = next_byte(decoder), opcode;

	map = first == VEX2 ? 1 : map & (first == VEX3 ? 0x1f : 0x0f);
	decoder->at += first == VEX2 ? 0 : first == VEX3 ? 1 : 2;
	opcode = next_byte(decoder);
	if (map == 1 && strchr("mB.", escaped_forms[opcode]))
		return escaped_forms[opcode];
	return (char)(map == 2 ? 'm' : map == 3 ? 'B' : 'x');
}

/* Reads up to the end of the opcode, and returns its form. */
static char read_opcode(struct decoder *decoder)
{
	u8 byte = next_byte(decoder);
	char form;

	decoder->narrow = decoder->wide = decoder->short_address = false;
	for (; plain_forms[byte] == 'p'; byte = next_byte(decoder)) {
		decoder->narrow |= byte == OPERAND_SIZE_PREFIX;
		decoder->short_address |= byte == ADDRESS_SIZE_PREFIX;
	}
	if (byte >> 4 == 4) { /* REX */
		decoder->wide = byte & 8;
		decoder->narrow &= !decoder->wide;
		byte = next_byte(decoder);
	}
	if (byte == VEX2 || byte == VEX3 || byte == EVEX)
		return read_vector_opcode(decoder, byte);
	if (byte != ESCAPE)
		return plain_forms[byte];
	form = escaped_forms[next_byte(decoder)];
	if (form != 's' && form != 't')
		return form;
	decoder->at++;
	return form == 's' ? 'm' : 'B';
}

/* Skips ModRM and the address after it, and returns its middle field. */
static u8 read_modrm(struct decoder *decoder)
{
	u8 modrm = next_byte(decoder), mode = modrm >> 6, base = modrm & 7;

	if (mode != 3 && base == 4)
		base = next_byte(decoder) & 7;
	decoder->at += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
	return modrm >> 3 & 7;
}

static size_t immediate_size(const struct decoder *decoder, char form)
{
	if (form == 'v' && decoder->wide)
		return 8;
	if (form == 'o')
		return decoder->short_address ? 4 : 8;
	if (strchr("zZFv", form))
		return decoder->narrow ? 2 : 4;
	if (strchr("bBfj", form))
		return 1;
	return form == 'w' ? 2 : form == 'e' ? 3 : strchr("cJ", form) ? 4 : 0;
}

/* Returns the form, and for a jump sets its target. */
static char read_instruction(struct decoder *decoder, u64 *target)
{
	size_t start = decoder->at;
	char form = read_opcode(decoder);
	s32 distance;

	if (strchr("mBZfF", form) && read_modrm(decoder) > 1 && strchr("fF", form))
		form = 'm';
	decoder->at += immediate_size(decoder, form);
	/* Processors disagree about the length of a narrow branch. */
	if (decoder->at > decoder->size || decoder->at - start > INSTRUCTION_MAX ||
	    (decoder->narrow && strchr("cJ", form)))
		return 'x';
	if (form == 'j')
		*target = decoder->at + (signed char)decoder->code[decoder->at - 1];
	if (form == 'J') {
		memcpy(&distance, decoder->code + decoder->at - sizeof(distance), sizeof(distance));
		*target = decoder->at + distance;
	}
	return form;
}

bool x86_find_returns(const u8 *code, size_t size, u64_vec *offsets)
{
	enum {
		STARTS = 1,
		JUMPED_TO = 2
	};
	struct decoder decoder = { code, size };
	u8 *marks = mem_zalloc(size + 1);
	bool sound = true;

	while (sound && decoder.at < size) {
		u64 start = decoder.at, target = size;
		char form = read_instruction(&decoder, &target);

		marks[start] |= STARTS;
		marks[MIN(target, size)] |= JUMPED_TO;
		if (form == 'r')
			vec_push(offsets, start);
		sound = form != 'x';
	}
	for (size_t at = 0; sound && at < size; at++)
		sound = marks[at] != JUMPED_TO;
	free(marks);
	return sound;
}
