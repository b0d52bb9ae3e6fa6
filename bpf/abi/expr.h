/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The fetch-and-compare programs that common/expr/ makes and bpf/probe/expr.h runs. */
#pragma once

#include "bpf/abi/argument.h"
#include "bpf/abi/event.h"
#include "bpf/abi/hist.h"
#include "bpf/abi/stack.h"

#define EXPR_OPS_MAX 256
#define EXPR_REGISTERS 16
#define EXPR_ITEMS_MAX 16
#define EXPR_MEASURES_MAX 8
#define EXPR_DATA_SIZE 4096
#define EXPR_STRING_MAX 1024
#define EXPR_LITERAL_MAX 120

/*
 * An operation works on register `at`, and takes any second operand from the next. One that fails
 * taints the expression, up to the operation that uses its value.
 */
enum expr_code {
	OP_END,
	OP_CONSTANT,
	OP_FACT,     /* `value` is an enum expr_fact */
	OP_ARGUMENT, /* from `source` */
	OP_KEPT,     /* `value` counts the arguments that the entry kept */
	OP_LOAD,     /* `size` bytes, from `value` bytes further on */
	OP_FIELD,    /* keeps `size` bits from bit `value` */
	OP_FAIL,
	OP_DOUBT_SIGN, /* notes what may be a negative int; with OP_SIGNED, see expr_guess_sign() */
	OP_JUMP_IF_ZERO, /* over `value` operations */
	OP_JUMP_UNLESS_ZERO,
	OP_FETCH_TEXT, /* `size` bytes at most, for OP_MATCH */
	OP_MATCH,      /* clears it unless `size` bytes of that text, at `offset`, are `value` */
	OP_FILTER,
	OP_PUT_NUMBER, /* item `value`, at `offset` in the data */
	OP_PUT_TEXT,
	OP_MEASURE, /* number `value` */
	OP_COPY,    /* to the next register */
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_EQUAL,
	OP_UNEQUAL,
	OP_LESS,
	OP_AT_LEAST,
	OP_GREATER,
	OP_AT_MOST,
};

enum expr_fact {
	FACT_CONTEXT,
	FACT_RESULT,
	FACT_LATENCY,
	FACT_PID,
	FACT_TID,
	FACT_PPID,
	FACT_UID,
	FACT_GID,
	FACT_CPU,
	FACT_TIME,
	FACT_TASK,
	FACT_COMM,
};

#define OP_SIGNED 1
#define OP_USER 2    /* a process gave the address, so it must not lead into the kernel */
#define OP_BOUNDED 4 /* the next register has the text's length */

struct expr_op {
	u8 code, at, flags, padding;
	u16 size, offset;
	union {
		u64 value;
		struct argument_source source;
	};
};

/* The data follows. An event is all of it, and a key is from `slot` on. */
struct expr_record {
	struct event_header header;
	struct stack_owner owner;
	u64 cpu;
	struct hist_slot slot;
	u16 point_id, shard;
	u32 failed; /* a bit for each item */
};

SHARED u64 expr_field(u64 value, u64 low, u64 bits, bool is_signed)
{
	value <<= (64 - low - bits) & 63;
	return is_signed ? (u64)((s64)value >> ((64 - bits) & 63)) : value >> ((64 - bits) & 63);
}

/*
 * A negative int fills only half of its register, and then looks like a size of 2 to 4 GiB.
 * With no type to go by, it is taken for an int if that would be small, as errors are.
 */
#define GUESSED_INT_BITS 28

SHARED u64 expr_guess_sign(u64 value)
{
	return value >> GUESSED_INT_BITS == ~0U >> GUESSED_INT_BITS ? (u64)(s32)value : value;
}

/* BPF cannot divide signed numbers. */
SHARED u64 expr_divide(u64 left, u64 right, bool is_signed, bool wants_remainder)
{
	u64 left_sign = is_signed ? -(left >> 63) : 0, right_sign = is_signed ? -(right >> 63) : 0;
	u64 sign = wants_remainder ? left_sign : left_sign ^ right_sign;

	left = (left ^ left_sign) - left_sign;
	right = (right ^ right_sign) - right_sign;
	return ((wants_remainder ? left % right : left / right) ^ sign) - sign;
}

/* The operations from OP_ADD on. A divisor is not 0. */
SHARED u64 expr_compute(u32 code, u64 left, u64 right, bool is_signed)
{
	u64 bias = (u64)is_signed << 63;

	switch (code) {
	case OP_ADD:
		return left + right;
	case OP_SUBTRACT:
		return left - right;
	case OP_MULTIPLY:
		return left * right;
	case OP_DIVIDE:
	case OP_REMAINDER:
		return expr_divide(left, right, is_signed, code == OP_REMAINDER);
	case OP_AND:
		return left & right;
	case OP_OR:
		return left | right;
	case OP_XOR:
		return left ^ right;
	case OP_SHIFT_LEFT:
		return left << (right & 63);
	case OP_SHIFT_RIGHT:
		return is_signed ? (u64)((s64)left >> (right & 63)) : left >> (right & 63);
	case OP_EQUAL:
	case OP_UNEQUAL:
		return (left == right) == (code == OP_EQUAL);
	case OP_LESS:
	case OP_AT_LEAST:
		return ((left ^ bias) < (right ^ bias)) == (code == OP_LESS);
	default:
		return ((left ^ bias) > (right ^ bias)) == (code == OP_GREATER);
	}
}
