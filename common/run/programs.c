// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/programs.h"

#include "common/base/clock.h"
#include "common/expr/record.h"

#define MAPPINGS_FRESH_NS NS_PER_SEC

static u64 find_symbol(const void *binary, const char *name)
{
	return binary_find_symbol(binary, name);
}

static int compile_by_record(struct expr_program *program, const struct expr_request *request,
			     struct expr_place place, struct targets *targets,
			     struct target *target)
{
	char *format = target_record_format(targets, target);
	int err = -ENOENT;

	if (format) {
		program_free(program);
		place.format = format;
		err = program_compile(program, request, &place);
	}
	if (!err)
		target->record_id = record_id(format);
	free(format);
	return err;
}

static int compile_by_arguments(struct expr_program *program, const struct expr_request *request,
				const struct expr_place *place)
{
	program_free(program);
	return program_compile(program, request, place);
}

static bool mentions(const struct expr_request *request, const char *word)
{
	return strstr(request->text + spec_length(request->text), word) ||
	       strstr(request->keys ?: "", word) || strstr(request->measure ?: "", word);
}

/*
 * A tracepoint has raw arguments, which are cheaper and need no tracefs, and a record that is made
 * from them. "args" means the record's fields if they have every name that is used.
 */
static int compile_tracepoint(struct expr_program *program, const struct expr_request *request,
			      struct expr_place place, struct targets *targets,
			      struct target *target)
{
	bool prefers_record = mentions(request, "args");
	int err;

	if (target->record_id)
		return compile_by_record(program, request, place, targets, target);
	if (prefers_record && !compile_by_record(program, request, place, targets, target))
		return 0;

	place.prototype = kernel_types_of_tracepoint(target->types, targets->kernel, target->event);
	if (!compile_by_arguments(program, request, &place))
		return 0;
	err = compile_by_record(program, request, place, targets, target);
	/* The mistake is told in the terms that were meant. */
	return !err || (prefers_record && err == -EUSAGE)
		       ? err
		       : compile_by_arguments(program, request, &place);
}

int programs_compile(struct programs *programs, struct job *job, struct expr_request request)
{
	struct targets *targets = &((struct probes *)job->state)->targets;
	int err = 0;

	for (size_t i = 0; !err && i < targets->list.len; i++) {
		struct target *target = &targets->list.at[i];
		struct expr_place place = { target->name,	 target->kind,
					    target->with_return, &target->types->source,
					    target->prototype,	 NULL,
					    target->operands,	 target->address,
					    find_symbol,	 target->binary };

		target->id = i;
		request.text = job->operands.at[target->origin];
		vec_push(&programs->by_target, (struct expr_program){});
		err = target->kind == PROBE_TRACEPOINT
			      ? compile_tracepoint(vec_last(&programs->by_target), &request, place,
						   targets, target)
			      : program_compile(vec_last(&programs->by_target), &request, &place);
	}
	return err;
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
	return (struct fetched){ &programs->by_target.at[record->target], (const u8 *)(record + 1),
				 record->failed, name_address, programs };
}

void programs_free(struct programs *programs)
{
	vec_for_each(program, &programs->by_target)
		program_free(program);
	vec_free(&programs->by_target);
	symtab_free(&programs->kallsyms.table);
	modules_free(&programs->modules);
	vec_free(&programs->mappings);
}
