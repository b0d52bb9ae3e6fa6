// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * libbpf relocates a template like any program. Just before it would load it, its callback keeps
 * the instructions and leaves a stub in their place. A copy is those instructions with each marked
 * 64-bit load replaced by one of the instance's fields.
 */
#include "common/probes/instance.h"

#include "common/base/error.h"
#include "common/loader/object_find.h"
#include "common/loader/program_copy.h"
#include "common/probes/link.h"

static int set_aside(struct bpf_program *program, struct bpf_prog_load_opts *options, long unused)
{
	struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
				      { .code = BPF_JMP | BPF_EXIT } };

	program_keep(program);
	program_relocated(program, options);
	options->func_info = options->line_info = NULL;
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, nothing, ARRAY_SIZE(nothing));
}

void templates_register(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = set_aside);
	static bool registered;

	if (!registered)
		libbpf_register_prog_handler("template", BPF_PROG_TYPE_KPROBE, 0, &options);
	registered = true;
}

static struct program_name template_name(bool on_return)
{
	return on_return ? PROG_on_return : PROG_on_entry;
}

static void fill_in(struct bpf_insn *code, size_t length, const u32 *fields)
{
	for (size_t i = 0; i + 1 < length; i++) {
		u64 field = ((u64)(u32)code[i + 1].imm << 32 | (u32)code[i].imm) - INSTANCE_MARK;

		if (code[i].code == (BPF_LD | BPF_IMM | BPF_DW) && !code[i].src_reg &&
		    field < INSTANCE_FIELDS) {
			code[i].imm = (s32)fields[field];
			code[i + 1].imm = 0;
		}
	}
}

static int load(const struct program_code *template, const struct instance *instance)
{
	struct program_target target = { instance->type, instance->attach_type,
					 instance->attach_btf_id };
	struct program_code code = *template;
	int fd;

	code.insns = mem_dup(code.insns, code.length * sizeof(*code.insns));
	fill_in(code.insns, code.length, instance->fields);
	fd = program_load_copy(&code, template_name(instance->on_return).text, target);
	free(code.insns);
	return fd;
}

int instance_load(struct object *object, const struct instance *instance)
{
	const struct program_code *template =
		program_code(object_program_if_present(object, template_name(instance->on_return)));
	int *fd = dict_put(&object->instances, instance, sizeof(*instance), sizeof(*fd));

	if (!*fd)
		*fd = template ? load(template, instance) : -ENOENT;
	return *fd;
}

u64 instances_skipped(const struct object *object, bool multi_kprobes)
{
	const int *fd;
	u64 count = 0;

	dict_for_each(fd, &object->instances) {
		const struct instance *instance = dict_key(fd);
		struct bpf_prog_info info = {};
		u32 size = sizeof(info);

		if (!instance->on_return &&
		    (instance->attach_type == ATTACH_KPROBE_MULTI) == multi_kprobes &&
		    !bpf_obj_get_info_by_fd(*fd, &info, &size))
			count += info.recursion_misses;
	}
	return count;
}
