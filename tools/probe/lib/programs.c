// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/probe/lib/programs.h"

#include "common/base/clock.h"
#include "common/expr/record.h"

#define MAPPINGS_FRESH_NS NS_PER_SEC
#define LATE_OPS 32 /* on average, for each attach point that --follow may add */

static u64 find_symbol(const void *binary, const char *name)
{
	return binary_find_symbol(binary, name);
}

static u64 find_slot(const void *context, u64 variable)
{
	const struct binary *binary = context;
	const u64 *slot = dict_get(&binary->variable_slots, &variable, sizeof(variable));

	return slot ? *slot : 0;
}

static void add_dwarf(const struct attach_point *point, struct expr_point *expr_point)
{
	const struct unwind_rule *rule;

	expr_point->ask = binary_ask_dwarf;
	expr_point->find_slot = find_slot;
	expr_point->topic = point->operands ? ASK_AT_OFFSET : point->site;
	expr_point->line = point->line;
	expr_point->source_name = point->source_name;
	expr_point->has_own_signature = point->clone;
	expr_point->is_inner = point->is_inner || point->operands;
	segments_address(&point->binary->elf.segments, point->offset, &expr_point->probe_address);
	if (!expr_point->is_inner || point->binary->no_dwarf)
		return;
	rule = unwind_table_rule(binary_unwind_table(point->binary), point->offset);
	expr_point->has_cfa = rule->kind == RULE_CFA && !(rule->flags & RULE_CFA_INDIRECT);
	expr_point->cfa_register = rule->cfa_reg;
	expr_point->cfa_offset = rule->cfa_offset;
}

struct expr_point programs_expr_point(const struct attach_point *point)
{
	const struct expr_btf_source *types = &point->types->source;
	struct expr_point expr_point = {
		.name = point->name,
		.kind = point->kind,
		.on_return = point->with_return,
		.types = types,
		.prototype = point->prototype,
		.operands = point->operands,
		.address = point->address,
		.find_symbol = find_symbol,
		.context = point->binary,
#ifdef __TARGET_ARCH_arm64
		.is_arm64 = true,
#endif
		.is_go = point->is_go,
		.is_go_assembly = point->binary && has_suffix(point->name, ".abi0"),
		.is_clone = point->clone && !streq(point->clone, point->name),
	};

	if (point->binary)
		add_dwarf(point, &expr_point);
	/* The same text must compile for a clone as for its function. */
	if (expr_point.is_clone && !point->binary && !expr_point.prototype)
		expr_point.prototype = kernel_types_prototype(
			point->types, types->find(types->context, point->name, BTF_KIND_FUNC));
	return expr_point;
}

void programs_note_clone(struct job *job, const struct attach_point *point)
{
	if (!streq(point->clone, point->name))
		job_note(
			job,
			"%s is a clone, whose arguments and result the compiler may have moved or dropped, so they are [unreadable] in its calls: probe it by that name for its registers",
			point->clone);
	else
		job_note(
			job,
			"%s is a clone, whose arguments and result the compiler may have moved or dropped: these are its registers, and may not be what the source has",
			point->clone);
}

static bool has_only_clones(const struct attach_points *points, u32 spec_index)
{
	vec_for_each(point, &points->list)
		if (point->spec_index == spec_index &&
		    (!point->clone || streq(point->clone, point->name)))
			return false;
	return true;
}

/* This comes before any other mistake, as the kernel's BTF may have no types for a clone. */
static int check_clone(const struct attach_points *points, const struct attach_point *point,
		       const struct expr_program *program)
{
	if (!point->clone || !program->reads_call || !has_only_clones(points, point->spec_index))
		return 0;
	return with_fix(
		fail(ENOEXEC,
		     "%s exists only as a clone, whose arguments and result the compiler may have moved or dropped",
		     point->name),
		"probe its caller, or %s by that name for its registers", point->clone);
}

/* One clone stands for those of a probe, as a pattern may match hundreds. */
static void tell_doubts(struct programs *programs, struct job *job,
			const struct attach_points *points)
{
	u32 told = ~0U;

	vec_for_each(point, &points->list) {
		const struct expr_program *program = &programs->by_point.at[point->id];

		vec_for_each(note, &program->notes)
			job_note(job, "%s", *note);
		if (!point->clone || !program->reads_call || told == point->spec_index)
			continue;
		programs_note_clone(job, point);
		told = point->spec_index;
	}
}

static int compile_by_record(struct expr_program *program, const struct expr_request *request,
			     struct expr_point expr_point, struct attach_points *points,
			     struct attach_point *point)
{
	char *format = attach_point_record_format(points, point);
	int err = -ENOENT;

	if (format) {
		program_free(program);
		expr_point.format = format;
		err = program_compile(program, request, &expr_point);
	}
	if (!err)
		point->record_id = record_id(format);
	free(format);
	return err;
}

static int compile_by_arguments(struct expr_program *program, const struct expr_request *request,
				const struct expr_point *expr_point)
{
	program_free(program);
	return program_compile(program, request, expr_point);
}

/*
 * A tracepoint has raw arguments, which are cheaper and need no tracefs, and a record that is made
 * from them. "args" means the record's fields if they have every name that is used.
 */
static int compile_tracepoint(struct expr_program *program, const struct expr_request *request,
			      struct expr_point expr_point, struct attach_points *points,
			      struct attach_point *point)
{
	bool prefers_record = expr_request_mentions(request, "args");
	int err;

	if (point->record_id)
		return compile_by_record(program, request, expr_point, points, point);
	if (prefers_record && !compile_by_record(program, request, expr_point, points, point))
		return 0;

	expr_point.prototype =
		kernel_types_of_tracepoint(point->types, points->kernel, point->event);
	if (!compile_by_arguments(program, request, &expr_point))
		return 0;
	err = compile_by_record(program, request, expr_point, points, point);
	/* The mistake is told in the terms that were meant. */
	return !err || (prefers_record && err == -EUSAGE)
		       ? err
		       : compile_by_arguments(program, request, &expr_point);
}

/* A variable may be optimised out in only some copies of a function or a line. */
static int check_lacks(struct programs *programs, struct job *job, struct expr_request request,
		       const struct attach_points *points, size_t from)
{
	for (size_t first = from, end; first < points->list.len; first = end) {
		const struct attach_point *lacking = NULL;
		struct expr_point expr_point;
		size_t count = 0;

		for (end = first;
		     end < points->list.len &&
		     points->list.at[end].spec_index == points->list.at[first].spec_index;
		     end++) {
			count += !!programs->by_point.at[points->list.at[end].id].lack;
			if (!lacking && count)
				lacking = &points->list.at[end];
		}
		if (!lacking)
			continue;
		if (count < end - first) {
			job_note(
				job,
				"in %zu of the %zu attach points of %s, a value cannot be read: %s",
				count, end - first, points->spec_texts.at[lacking->spec_index],
				programs->by_point.at[lacking->id].lack);
			continue;
		}
		expr_point = programs_expr_point(lacking);
		request.text = job->operands.at[lacking->spec_index];
		if (programs->keys_by_operand)
			request.keys = programs->keys_by_operand[lacking->spec_index];
		request.tolerates_lack = false;
		return compile_by_arguments(&programs->by_point.at[lacking->id], &request,
					    &expr_point);
	}
	return 0;
}

int programs_compile(struct programs *programs, struct job *job, struct expr_request request,
		     size_t first)
{
	struct attach_points *points = &PART_STATE(job, probes)->points;
	int err = 0;

	for (size_t i = first; !err && i < points->list.len; i++) {
		struct attach_point *point = &points->list.at[i];
		struct expr_point expr_point = programs_expr_point(point);

		point->id = programs->by_point.len;
		request.tolerates_lack = true;
		request.text = job->operands.at[point->spec_index];
		if (programs->keys_by_operand)
			request.keys = programs->keys_by_operand[point->spec_index];
		vec_push(&programs->by_point, (struct expr_program){});
		err = point->kind == PROBE_TRACEPOINT
			      ? compile_tracepoint(vec_last(&programs->by_point), &request,
						   expr_point, points, point)
			      : program_compile(vec_last(&programs->by_point), &request,
						&expr_point);
		err = check_clone(points, point, vec_last(&programs->by_point)) ?: err;
	}
	err = err ?: check_lacks(programs, job, request, points, first);
	if (!err)
		tell_doubts(programs, job, points);
	return err;
}

void programs_truncate(struct programs *programs, size_t count)
{
	while (programs->by_point.len > count)
		program_free(&programs->by_point.at[--programs->by_point.len]);
}

u32 programs_op_capacity(const struct programs *programs, struct job *job)
{
	const struct probes *probes = PART_STATE(job, probes);
	u32 ops = (probes_capacity(probes) - probes->points.list.len) * LATE_OPS;

	vec_for_each(program, &programs->by_point)
		ops += program->ops.len;
	return ops;
}

static bool name_kernel_address(struct programs *programs, u64 address, struct buf *out)
{
	const char *module, *name;

	if (!programs->kallsyms.table.symbols.len && !programs->kallsyms.hidden)
		kallsyms_read(&programs->kallsyms);
	name = kallsyms_find(&programs->kallsyms, address, &module);
	if (name)
		buf_puts(out, name);
	return name;
}

static bool name_address(void *context, bool is_kernel, u64 address, struct buf *out)
{
	struct programs *programs = context;

	if (is_kernel)
		return name_kernel_address(programs, address, out);
	if (programs->pid != programs->mapped_pid ||
	    monotonic_ns() - programs->mapped_at > MAPPINGS_FRESH_NS) {
		mappings_from_proc(&programs->modules, programs->pid, &programs->mappings);
		programs->mapped_pid = programs->pid;
		programs->mapped_at = monotonic_ns();
	}
	vec_for_each(mapping, &programs->mappings) {
		if (address < mapping->start || address >= mapping->end || !mapping->module)
			continue;
		modules_load(&programs->modules, mapping->module);
		module_name(mapping->module, address - mapping->start + mapping->offset, out);
		return true;
	}
	return false;
}

struct fetched programs_fetched(struct programs *programs, const struct expr_record *record,
				u32 pid)
{
	programs->pid = pid;
	return (struct fetched){ &programs->by_point.at[record->point_id], (const u8 *)(record + 1),
				 record->failed, name_address, programs };
}

void programs_free(struct programs *programs)
{
	programs_truncate(programs, 0);
	vec_free(&programs->by_point);
	symtab_free(&programs->kallsyms.table);
	modules_free(&programs->modules);
	vec_free(&programs->mappings);
}
