// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Just enough of x86-64 to find where a function starts, jumps and returns. */
#include "common/sym/code.h"

#include "common/base/cursor.h"

#define INSTRUCTION_MAX 15
#define OPERAND_SIZE_PREFIX 0x66
#define ADDRESS_SIZE_PREFIX 0x67
#define LOCK_PREFIX 0xf0
#define ESCAPE 0x0f
#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62
#define XOP 0x8f /* or pop, if no map of its own follows */
#define XOP_FIRST_MAP 8

/*
 * What follows each opcode:
 *   .  nothing     r  nothing, and it returns     p  it is a prefix     x  it is not known
 *   R  2 bytes, and it returns     D  ModRM, then 4 bytes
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
				  "BBRrxxBZe.w..bx."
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
	bool special; /* it is a vector instruction, or has a prefix that the kernel refuses */
	u8 opcode;    /* its first byte after any prefixes */
	bool is_nop;
	u8 modrm, sib;
	size_t displacement; /* where one from the next instruction lies, or 0 */
};

static u8 next_byte(struct decoder *decoder)
{
	return decoder->at++ < decoder->size ? decoder->code[decoder->at - 1] : 0;
}

static char read_vector_opcode(struct decoder *decoder, u8 first)
{
	u8 map = next_byte(decoder), opcode;

	map = first == VEX2 ? 1 : map & (first == EVEX ? 0x0f : 0x1f);
	decoder->at += first == VEX2 ? 0 : first == EVEX ? 2 : 1;
	opcode = next_byte(decoder);
	if (first == XOP)
		return (char)(map == 8 ? 'B' : map == 9 ? 'm' : map == 10 ? 'D' : 'x');
	/* AVX-512 has conversions where other instructions were, and two maps for half precision.
	 */
	if (first == EVEX && (map == 5 || map == 6 || (map == 1 && (opcode & 0xfc) == 0x78)))
		return 'm';
	if (map == 1 && strchr("mB.", escaped_forms[opcode]))
		return escaped_forms[opcode];
	return (char)(map == 2 ? 'm' : map == 3 ? 'B' : 'x');
}

/* Reads up to the end of the opcode, and returns its form. */
static char read_opcode(struct decoder *decoder)
{
	u8 byte = next_byte(decoder);
	char form;

	for (; plain_forms[byte] == 'p'; byte = next_byte(decoder)) {
		decoder->narrow |= byte == OPERAND_SIZE_PREFIX;
		decoder->short_address |= byte == ADDRESS_SIZE_PREFIX;
		decoder->special |= byte == LOCK_PREFIX || (byte & 0xe7) == 0x26;
	}
	if (byte >> 4 == 4) { /* REX */
		decoder->wide = byte & 8;
		decoder->narrow &= !decoder->wide;
		byte = next_byte(decoder);
	}
	decoder->opcode = byte;
	decoder->is_nop = byte == 0x90 || (byte == ESCAPE && decoder->at < decoder->size &&
					   decoder->code[decoder->at] == 0x1f);
	if (byte == VEX2 || byte == VEX3 || byte == EVEX ||
	    (byte == XOP && decoder->at < decoder->size &&
	     (decoder->code[decoder->at] & 0x1f) >= XOP_FIRST_MAP)) {
		decoder->special = true;
		return read_vector_opcode(decoder, byte);
	}
	/* No assembler puts a prefix after REX. */
	if (byte != ESCAPE)
		return (char)(plain_forms[byte] == 'p' ? 'x' : plain_forms[byte]);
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

	decoder->modrm = modrm;
	if (mode == 0 && base == 5)
		decoder->displacement = decoder->at;
	if (mode != 3 && base == 4) {
		decoder->sib = next_byte(decoder);
		base = decoder->sib & 7;
	}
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
	return strchr("wR", form) ? 2 : form == 'e' ? 3 : strchr("cJD", form) ? 4 : 0;
}

static s32 distance_at(const struct decoder *decoder, size_t at)
{
	s32 distance;

	memcpy(&distance, decoder->code + at, sizeof(distance));
	return distance;
}

static enum instruction_kind classify(const struct decoder *decoder, char form)
{
	u8 operation = decoder->modrm >> 3 & 7;

	if (form == 'r' || form == 'R')
		return INSTRUCTION_RETURN;
	if (form == 'j' || form == 'J')
		return INSTRUCTION_JUMP;
	if (form == 'c')
		return INSTRUCTION_CALL;
	if (decoder->opcode == 0xff && operation == 2)
		return decoder->displacement ? INSTRUCTION_CALL_BY_SLOT : INSTRUCTION_CALL_ANYWHERE;
	/* jmp *TABLE(,REGISTER,8) */
	if (decoder->opcode == 0xff && decoder->modrm == 0x24 && (decoder->sib & 0xc7) == 0xc5)
		return INSTRUCTION_JUMP_BY_TABLE;
	if (decoder->opcode == 0xff && operation == 4)
		return decoder->displacement ? INSTRUCTION_JUMP_BY_SLOT : INSTRUCTION_JUMP_ANYWHERE;
	if (decoder->opcode == 0x8d && decoder->displacement)
		return INSTRUCTION_ADDRESS;
	/* cmp 0x10(%r14), REGISTER */
	if (decoder->opcode == 0x3b && decoder->wide && (decoder->modrm & 0xc7) == 0x46 &&
	    decoder->code[decoder->at - 1] == 0x10)
		return INSTRUCTION_STACK_CHECK;
	return INSTRUCTION_PLAIN;
}

static void describe_branch(const struct decoder *decoder, struct instruction *instruction)
{
	bool by_register = decoder->modrm >> 6 == 3;
	u8 opcode = decoder->opcode;

	if (instruction->kind == INSTRUCTION_JUMP_BY_TABLE)
		instruction->target = (u64)(s64)distance_at(decoder, decoder->at - sizeof(s32));
	instruction->conditional =
		instruction->kind == INSTRUCTION_JUMP && opcode != 0xe9 && opcode != 0xeb;
	/* The kernel refuses loop, jrcxz, int3 and hlt. */
	instruction->unprobeable |= (opcode & 0xfc) == 0xe0 || opcode == 0xcc || opcode == 0xf4;
	instruction->sum =
		by_register && decoder->wide && opcode == 0x01 ? (decoder->modrm & 7) + 1 : 0;
	instruction->pointer = by_register && opcode == 0xff ? (decoder->modrm & 7) + 1 : 0;
}

/*
 * Some kernels take a vector instruction for the branch that has the same opcode, and "emulate" it,
 * so none of those may be probed.
 */
bool x86_decode(const u8 *code, size_t size, u64 address, struct instruction *instruction)
{
	struct decoder decoder = { code, size };
	char form = read_opcode(&decoder);
	s64 distance = 0;

	if (strchr("mBZDfF", form) && read_modrm(&decoder) > 1 && strchr("fF", form))
		form = 'm';
	decoder.at += immediate_size(&decoder, form);
	/* Processors disagree about the length of a narrow branch. */
	if (form == 'x' || decoder.at > size || decoder.at > INSTRUCTION_MAX ||
	    (decoder.narrow && strchr("cJ", form)))
		return false;
	if (form == 'j')
		distance = (s64)sign_extend(code[decoder.at - 1], 8);
	else if (form == 'J' || form == 'c' || decoder.displacement)
		distance = distance_at(&decoder, decoder.displacement ?: decoder.at - sizeof(s32));
	*instruction = (struct instruction){ .kind = classify(&decoder, form),
					     .size = decoder.at,
					     .target = address + decoder.at + distance,
					     .unprobeable = decoder.special };
	instruction->may_become_call = decoder.is_nop && (decoder.at == 5 || decoder.at == 10);
	describe_branch(&decoder, instruction);
	return true;
}
