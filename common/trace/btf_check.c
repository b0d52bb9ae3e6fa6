// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/btf_check.h"

#include <bpf/bpf.h>

#include "common/base/error.h"
#include "common/trace/probe.h"

BPF_IMAGE(btf_check);

int btf_check(const struct kernel *kernel, const char *path)
{
	LIBBPF_OPTS(bpf_test_run_opts, verdict);
	struct shared_maps shared = {};
	struct kernel untyped = *kernel;
	struct probe probe = {};
	int err;

	/* Plain reads return garbage where typed ones would fail to load. */
	untyped.typed_tasks = untyped.task_storage = false;
	err = probe_open(&probe, &btf_check_image) ?: probe_settle(&probe, &untyped) ?: probe_load(&probe, &shared);
	if (err == -EINVAL ||
	    (!err && !bpf_prog_test_run_opts(probe_program_fd(&probe, "offsets_fit"), &verdict) &&
	     !verdict.retval))
		err = with_fix(
			fail(EINVAL, "%s does not describe the running kernel", path),
			"make it from this very build's vmlinux: pahole --btf_encode_detached FILE vmlinux");
	probe_close(&probe);
	shared_maps_close(&shared);
	return err;
}
