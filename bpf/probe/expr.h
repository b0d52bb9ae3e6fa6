/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs a fetch-and-compare program, which the loader has put in the map `ops`. */
#pragma once

#include "bpf/lib/scratch_acquire.h"
#include "bpf/lib/hit.h"
#include "bpf/lib/scratch.h"
#include "bpf/abi/expr.h"

struct machine {
	struct hit hit;
	u64 latency, arguments[CALL_ARGUMENTS]; /* of the call that is returning */
	u64 registers[EXPR_REGISTERS + 1];
	u64 measures[EXPR_MEASURES_MAX];
	u64 text[(EXPR_LITERAL_MAX + 2) / sizeof(u64) + 1];
	u32 next;
	u32 failed_measures; /* a bit for each */
	bool tainted, rejected, doubts_sign;
	struct expr_record record;
	u8 data[EXPR_DATA_SIZE + EXPR_STRING_MAX + 2]; /* the record's, and the verifier's margin */
};

SCRATCH(machine, ACQUIRABLE_SLOTS)
MAP(ops, ARRAY, u32, struct expr_op, 1);

static __always_inline u64 expr_fact(const struct machine *machine, u64 fact)
{
	struct task_struct *task = current_task();

	switch (fact) {
	case FACT_CONTEXT:
		return machine->hit.context;
	case FACT_RESULT:
		return hit_result(&machine->hit);
	case FACT_LATENCY:
		return machine->latency;
	case FACT_PID:
		return task_pid(task);
	case FACT_TID:
		return task_tid(task);
	case FACT_PPID:
		return untyped_task_pid(BPF_CORE_READ(task, real_parent));
	case FACT_UID:
		return (u32)bpf_get_current_uid_gid();
	case FACT_GID:
		return bpf_get_current_uid_gid() >> 32;
	case FACT_CPU:
		return bpf_get_smp_processor_id();
	case FACT_TIME:
		return bpf_ktime_get_ns();
	default:
		return bpf_get_current_task() +
		       (fact == FACT_COMM ? __builtin_preserve_field_info(task->comm, 0) : 0);
	}
}

static __always_inline bool read_text(void *to, u64 size, u64 address, bool from_user)
{
	/* An empty string of Go's has no address. */
	if (size == 1) {
		*(char *)to = 0;
		return true;
	}
	if ((s64)address < 0 && !from_user)
		return bpf_probe_read_kernel_str(to, size, (void *)address) >= 0;
	return read_user_string(to, size, address) >= 0;
}

static __always_inline u64 expr_text_size(const struct expr_op *op, const u64 *value)
{
	return op->flags & OP_BOUNDED && value[1] < op->size ? value[1] + 1 : op->size;
}

static __always_inline void expr_put(struct machine *machine, const struct expr_op *op,
				     const u64 *value)
{
	u8 *to = machine->data + (op->offset & (EXPR_DATA_SIZE - 1) & ~7);
	u64 size = expr_text_size(op, value);

	if (op->code == OP_PUT_NUMBER)
		*(u64 *)to = machine->tainted ? 0 : *value;
	else if (!machine->tainted)
		machine->tainted = !read_text(to, at_most(size, EXPR_STRING_MAX + 2), *value,
					      op->flags & OP_USER);
	machine->record.failed |= machine->tainted << (op->value & 31);
	machine->tainted = false;
}

GLOBAL int expr_step(u32 slot)
{
	struct machine *machine = machine_at(slot);
	const struct expr_op *op = machine ? bpf_map_lookup_elem(&ops, &machine->next) : NULL;
	u64 *value, address, size;

	if (!op || op->code == OP_END)
		return false;
	machine->next++;
	value = &machine->registers[op->at & (EXPR_REGISTERS - 1)];
	switch (op->code) {
	case OP_CONSTANT:
		*value = op->value;
		break;
	case OP_FACT:
		*value = expr_fact(machine, op->value);
		break;
	case OP_ARGUMENT:
		if (!hit_fetch(&machine->hit, op->source, value))
			machine->tainted = true;
		break;
	case OP_KEPT:
		*value = machine->arguments[at_most(op->value, CALL_ARGUMENTS - 1)];
		break;
	case OP_LOAD:
		address = *value + op->value;
		*value = 0;
		if (!machine->tainted)
			machine->tainted = !read_anywhere(value, at_most(op->size, sizeof(*value)),
							  address, op->flags & OP_USER);
		break;
	case OP_FIELD:
		*value = expr_field(*value, op->value, op->size, op->flags & OP_SIGNED);
		break;
	case OP_FAIL:
		machine->tainted = true;
		break;
	case OP_DOUBT_SIGN:
		machine->doubts_sign |= !machine->tainted && *value >> 31 == 1;
		if (op->flags & OP_SIGNED)
			*value = expr_guess_sign(*value);
		break;
	case OP_JUMP_IF_ZERO:
	case OP_JUMP_UNLESS_ZERO:
		if (!*value == (op->code == OP_JUMP_IF_ZERO))
			machine->next += op->value;
		break;
	case OP_FETCH_TEXT:
		if (!machine->tainted)
			machine->tainted = !read_text(
				machine->text,
				at_most(expr_text_size(op, value), sizeof(machine->text)), *value,
				op->flags & OP_USER);
		break;
	case OP_MATCH:
		size = (64 - 8 * op->size) & 63;
		if ((machine->text[at_most(op->offset / sizeof(u64),
					   ARRAY_SIZE(machine->text) - 1)] ^
		     op->value)
		    << size)
			*value = false;
		break;
	case OP_FILTER:
		machine->rejected = machine->tainted || !*value;
		return !machine->rejected;
	case OP_PUT_NUMBER:
	case OP_PUT_TEXT:
		expr_put(machine, op, value);
		break;
	case OP_MEASURE:
		machine->measures[op->value % EXPR_MEASURES_MAX] = *value;
		machine->failed_measures |= machine->tainted << op->value % EXPR_MEASURES_MAX;
		machine->tainted = false;
		break;
	case OP_COPY:
		value[1] = value[0];
		break;
	default:
		if (!value[1] && (op->code == OP_DIVIDE || op->code == OP_REMAINDER))
			machine->tainted = true;
		else
			*value = expr_compute(op->code, value[0], value[1], op->flags & OP_SIGNED);
	}
	return true;
}

DEFINE_LOOP(expr_steps, expr_step, EXPR_OPS_MAX)

/* False if the condition does not hold; `tainted` then tells that it could not be read. */
static __always_inline bool expr_run(struct machine *machine, u32 slot, u32 first_op)
{
	machine->next = first_op;
	machine->tainted = machine->rejected = machine->doubts_sign = false;
	machine->record.failed = machine->failed_measures = 0;
	expr_steps(slot);
	return !machine->rejected;
}
