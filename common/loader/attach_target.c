// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * To find those ids, libbpf reads and parses the kernel's whole BTF again for each object, a page
 * at a time. It skips that for a program whose target is another program. So the id goes in as that
 * program's descriptor, and our handler of the section moves it to its place just before the load.
 */
#include "common/loader/attach_target.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "common/base/error.h"
#include "common/loader/program_copy.h"

static int prepare_load(struct bpf_program *program, struct bpf_prog_load_opts *options,
			long cookie)
{
	program_relocated(program, options);
	options->attach_btf_id = options->attach_prog_fd;
	options->attach_prog_fd = 0;
	return 0;
}

static int attach(const struct bpf_program *program, long cookie, struct bpf_link **link)
{
	*link = bpf_program__attach_trace(program);
	return *link ? 0 : -errno;
}

int attach_targets_take_over(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = prepare_load,
		    .prog_attach_fn = attach);
	static bool done;

	if (!done && (libbpf_register_prog_handler("tp_btf+", BPF_PROG_TYPE_TRACING,
						   BPF_TRACE_RAW_TP, &handler) < 0 ||
		      libbpf_register_prog_handler("iter+", BPF_PROG_TYPE_TRACING, BPF_TRACE_ITER,
						   &handler) < 0))
		return fail_errno("cannot register with libbpf");
	done = true;
	return 0;
}

void attach_target_set(struct bpf_program *program, u32 btf_id)
{
	bpf_program__set_attach_target(program, (int)btf_id, NULL);
}
