// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/kernel_preemption.h"

#include <bpf/bpf.h>
#include <sys/utsname.h>

#include "common/loader/object.h"

BPF_IMAGE(kernel_preemption);

/* The mode is chosen at boot. Only debugfs shows it, which is often missing or locked down. */
static bool dynamic_mode_may_preempt(const struct kernel *kernel)
{
	LIBBPF_OPTS(bpf_test_run_opts, verdict);
	struct shared_maps shared = {};
	struct object object = {};

	if (!object_open(&object, &kernel_preemption_image) && !object_adapt(&object, kernel) &&
	    !object_load(&object, &shared))
		bpf_prog_test_run_opts(object_program_fd(&object, PROG_never_preempts), &verdict);
	object_close(&object);
	shared_maps_close(&shared);
	return !verdict.retval;
}

bool kernel_may_preempt(const struct kernel *kernel)
{
	struct utsname names;

	if (uname(&names))
		return true;
	if (strstr(names.version, "PREEMPT_DYNAMIC"))
		return dynamic_mode_may_preempt(kernel);
	return strstr(names.version, "PREEMPT");
}
