// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * libbpf relocates a template like any program. Just before it would load it, its callback keeps
 * the instructions and leaves a stub in their place. A copy is those instructions with each marked
 * 64-bit load replaced by one of the instance's fields.
 */
#include "common/probes/instance.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>

#include "common/base/error.h"
#include "common/loader/object_find.h"
#include "common/probes/link.h"

#define LOG_SIZE (16 << 20)

/* As libbpf would have given it to the kernel. */
struct template
{
	struct bpf_insn *code;
	size_t length;
	struct bpf_prog_load_opts options;
};

/* By program. libbpf's callback has no other way to us. */
static struct dict templates;

static int set_aside(struct bpf_program *program, struct bpf_prog_load_opts *options, long unused)
{
	struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
				      { .code = BPF_JMP | BPF_EXIT } };
	struct template *template =
		dict_put(&templates, &program, sizeof(void *), sizeof(*template));

	template->length = bpf_program__insn_cnt(program);
	template->code =
		mem_dup(bpf_program__insns(program), template->length * sizeof(*template->code));
	template->options = (struct bpf_prog_load_opts){
		.sz = sizeof(template->options),
		.prog_btf_fd = options->prog_btf_fd,
		.func_info = mem_dup(options->func_info,
				     options->func_info_cnt * options->func_info_rec_size),
		.func_info_cnt = options->func_info_cnt,
		.func_info_rec_size = options->func_info_rec_size,
	};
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

static struct template *find_template(const struct object *object, bool on_return)
{
	const void *program = object_program_if_present(object, template_name(on_return));

	return dict_get(&templates, &program, sizeof(program));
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

static bool is_debugging(void)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);

	libbpf_set_print(print);
	return print;
}

static int load(const struct template *template, const struct instance *instance)
{
	struct bpf_insn *code = mem_dup(template->code, template->length * sizeof(*code));
	struct bpf_prog_load_opts options = template->options;
	char *log = is_debugging() ? mem_zalloc(LOG_SIZE) : NULL;
	int fd;

	fill_in(code, template->length, instance->fields);
	options.expected_attach_type = instance->attach_type;
	options.attach_btf_id = instance->attach_btf_id;
	options.log_buf = log;
	options.log_size = log ? LOG_SIZE : 0;
	fd = bpf_prog_load(instance->type, template_name(instance->on_return).text, "Dual BSD/GPL",
			   code, template->length, &options);
	if (fd < 0 && log)
		fprintf(stderr, "-- BEGIN PROG LOAD LOG --\n%s-- END PROG LOAD LOG --\n", log);
	free(log);
	free(code);
	return fd;
}

int instance_load(struct object *object, const struct instance *instance)
{
	const struct template *template = find_template(object, instance->on_return);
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

void templates_free(const struct object *object)
{
	for (int on_return = 0; on_return < 2; on_return++) {
		struct template *template = find_template(object, on_return);

		if (!template)
			continue;
		free(template->code);
		free((void *)template->options.func_info);
		dict_remove(&templates, template);
	}
}
