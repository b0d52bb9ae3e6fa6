// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/kernel_btf_check.h"

#include <bpf/bpf.h>

#include "common/base/error.h"
#include "common/loader/object.h"

BPF_IMAGE(kernel_btf_check);

int kernel_btf_check(const struct kernel *kernel, const char *path)
{
	LIBBPF_OPTS(bpf_test_run_opts, verdict);
	struct shared_maps shared = {};
	struct kernel untyped = *kernel;
	struct object object = {};
	int err;

	/* Plain reads return garbage where typed ones would fail to load. */
	untyped.typed_tasks = untyped.task_storage = false;
	err = object_open(&object, &kernel_btf_check_image);
	err = err ?: object_adapt(&object, &untyped);
	err = err ?: object_load(&object, &shared);
	if (err == -EINVAL ||
	    (!err &&
	     !bpf_prog_test_run_opts(object_program_fd(&object, PROG_offsets_fit), &verdict) &&
	     !verdict.retval))
		err = with_fix(
			fail(EINVAL, "%s does not describe the running kernel", path),
			"make it from this very build's vmlinux: pahole --btf_encode_detached FILE vmlinux");
	object_close(&object);
	shared_maps_close(&shared);
	return err;
}
