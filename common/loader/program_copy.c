// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/program_copy.h"

#include <pthread.h>
#include <stdio.h>

#include "common/base/dict.h"

#define LOG_SIZE (16 << 20)

/* By program. libbpf's callback has no other way to us. */
static struct dict kept;
/* That callback runs on the threads of objects_load(). An entry never moves. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct program_code *find(const struct bpf_program *program)
{
	struct program_code *code;

	pthread_mutex_lock(&lock);
	code = dict_get(&kept, &program, sizeof(void *));
	pthread_mutex_unlock(&lock);
	return code;
}

void program_keep(const struct bpf_program *program)
{
	pthread_mutex_lock(&lock);
	dict_put(&kept, &program, sizeof(void *), sizeof(struct program_code));
	pthread_mutex_unlock(&lock);
}

void program_relocated(const struct bpf_program *program, const struct bpf_prog_load_opts *options)
{
	struct program_code *code = find(program);

	if (!code)
		return;
	code->length = bpf_program__insn_cnt(program);
	code->insns = mem_dup(bpf_program__insns(program), code->length * sizeof(*code->insns));
	code->options = (struct bpf_prog_load_opts){
		.sz = sizeof(code->options),
		.prog_btf_fd = options->prog_btf_fd,
		.func_info = mem_dup(options->func_info,
				     options->func_info_cnt * options->func_info_rec_size),
		.func_info_cnt = options->func_info_cnt,
		.func_info_rec_size = options->func_info_rec_size,
	};
}

const struct program_code *program_code(const struct bpf_program *program)
{
	const struct program_code *code = find(program);

	return code && code->insns ? code : NULL;
}

void program_forget(const struct bpf_program *program)
{
	struct program_code *code = find(program);

	if (!code)
		return;
	free(code->insns);
	free((void *)code->options.func_info);
	dict_remove(&kept, code);
}

static bool is_debugging(void)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);

	libbpf_set_print(print);
	return print;
}

int program_load_copy(const struct program_code *code, const char *name,
		      struct program_target target)
{
	struct bpf_prog_load_opts options = code->options;
	char *log = is_debugging() ? mem_zalloc(LOG_SIZE) : NULL;
	int fd;

	options.expected_attach_type = target.attach_type;
	options.attach_btf_id = target.attach_btf_id;
	options.log_buf = log;
	options.log_size = log ? LOG_SIZE : 0;
	fd = bpf_prog_load(target.type, name, "Dual BSD/GPL", code->insns, code->length, &options);
	if (fd < 0 && log)
		fprintf(stderr, "-- BEGIN PROG LOAD LOG --\n%s-- END PROG LOAD LOG --\n", log);
	free(log);
	return fd;
}
