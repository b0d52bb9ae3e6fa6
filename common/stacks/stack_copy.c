// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Puts copied stacks together and unwinds them. Their memory is freed at once, and goes nowhere. */
#include "common/stacks/stack_tracer.h"

#include "common/base/clock.h"
#include "common/sys/proc.h"

#define PROC_MAPS_FRESH_NS (250 * NS_PER_MS)

struct copy {
	u64 regs[DWARF_REGS];
	struct uretprobes uretprobes;
	u64 thread_pointer, switches;
	u32 tid, flags;
	struct task_memory memory;
	mapping_vec mappings;
	VEC(u64) files; /* BPF's id for each mapping's file */
	u32 proc_pid;	/* whose mappings were read from /proc, and when */
	u64 proc_read_at;
};

static void read_proc_mappings(struct stack_tracer *tracer, struct copy *copy,
			       const struct copy_record *record)
{
	copy->files.len = 0;
	if (copy->proc_pid == record->pid &&
	    monotonic_ns() - copy->proc_read_at < PROC_MAPS_FRESH_NS)
		return;
	mappings_from_proc(&tracer->symbolizer.modules, record->tid, &copy->mappings);
	copy->proc_pid = record->pid;
	copy->proc_read_at = monotonic_ns();
}

static void take_mappings(struct stack_tracer *tracer, struct copy *copy,
			  const struct copy_record *record)
{
	copy->mappings.len = copy->files.len = copy->proc_pid = 0;
	for (u32 i = 0; i < record->nr_mappings; i++) {
		const struct mapping *mapping = &record->mappings[i];
		/* A 32-bit process has a vDSO of its own. */
		u64 file = mapping->file == FILE_VDSO && record->flags & COPY_COMPAT
				   ? FILE_NONE
				   : mapping->file;

		vec_push(&copy->mappings,
			 (struct code_mapping){ mapping->start, mapping->end, mapping->offset,
						stack_files_module(&tracer->files, file) });
		vec_push(&copy->files, file);
	}
}

static void begin(struct stack_tracer *tracer, struct copy *copy, const struct copy_record *record)
{
	memcpy(copy->regs, record->regs, sizeof(copy->regs));
	copy->uretprobes = record->uretprobes;
	copy->thread_pointer = record->thread_pointer;
	copy->switches = record->switches;
	copy->tid = record->tid;
	copy->flags = record->flags;
	dict_free(&copy->memory.pages);
	copy->memory.tid = record->flags & COPY_REMOTE ? record->tid : 0;
	if (record->pending_file)
		stack_files_publish(&tracer->files, record->pending_file);
	if (record->flags & COPY_NO_MAPPINGS)
		read_proc_mappings(tracer, copy, record);
	else if (!(record->flags & COPY_SAME_MAPPINGS))
		take_mappings(tracer, copy, record);
}

/* The unwinder has loaded the files that it passed through, so BPF can have those. */
static void publish_loaded(struct stack_tracer *tracer, const struct copy *copy)
{
	for (size_t i = 0; i < copy->files.len; i++) {
		const struct module *module = copy->mappings.at[i].module;

		if (module && (module->state == MODULE_LOADED || module->state == MODULE_NOT_ELF))
			stack_files_publish(&tracer->files, copy->files.at[i]);
	}
}

/* A task that ran while we read its memory may have rewritten its stack. */
static bool has_run(const struct copy *copy, bool was_asleep)
{
	struct proc_status status;

	return !proc_status(copy->tid, &status) || status.switches != copy->switches ||
	       (was_asleep && status.state == 'R');
}

static void finish(struct stack_tracer *tracer, struct copy *copy,
		   const struct user_stack_record *record)
{
	struct unwind *unwind = &tracer->unwind;
	enum stack_end end;

	stack_begin_unwind(tracer, record);
	unwind->mappings = &copy->mappings;
	unwind->uretprobes = copy->uretprobes;
	unwind->memory = &copy->memory;
	unwind->by_fp |= copy->flags & COPY_COMPAT;
	end = unwind_native(unwind, copy->regs);
	if (copy->flags & COPY_COMPAT) {
		end = END_COMPAT;
		unwind->native.len = MIN(unwind->native.len, 1);
	} else if (copy->flags & COPY_REMOTE) {
		unwind_interpreter(unwind, copy->thread_pointer);
		if (has_run(copy, copy->flags & COPY_ASLEEP)) {
			end = END_WOKE;
			unwind->native.len = MIN(unwind->native.len, 1);
			unwind->interpreted.len = 0;
		}
	}
	dict_free(&copy->memory.pages);
	publish_loaded(tracer, copy);
	stack_store_unwind(tracer, record->head.id, end);
}

void stack_copy_consume(struct stack_tracer *tracer, const struct record_head *head)
{
	struct copy *copy =
		dict_put(&tracer->copies, &head->source, sizeof(head->source), sizeof(*copy));

	if (head->type == SENT_COPY_BEGIN)
		begin(tracer, copy, (const struct copy_record *)head);
	else if (head->type == SENT_COPY_PAGE)
		task_memory_add(&copy->memory, head->id, ((const struct page_record *)head)->bytes);
	else
		finish(tracer, copy, (const struct user_stack_record *)head);
}

void stack_copies_add_modules(const struct stack_tracer *tracer, struct dict *addresses)
{
	const struct copy *copy;

	dict_for_each(copy, &tracer->copies)
		vec_for_each(mapping, &copy->mappings)
			dict_add_address(addresses, mapping->module);
}

void stack_copies_free(struct stack_tracer *tracer)
{
	struct copy *copy;

	dict_for_each(copy, &tracer->copies) {
		dict_free(&copy->memory.pages);
		vec_free(&copy->mappings);
		vec_free(&copy->files);
	}
	dict_free(&tracer->copies);
}
