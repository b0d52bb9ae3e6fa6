// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Setting the tracer up, and taking it down. */
#include "common/trace/stack_tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "common/base/error.h"
#include "common/sys/file.h"

#define COPY_BYTES_MIN (256 << 10)
#define COPY_BYTES_PER_FRAME 512
#define RING_BYTES_MIN (4 << 20)
#define RING_BYTES_PER_CPU (256 << 10)
#define RING_BYTES_MAX (16 << 20)

static u64 default_ring_size(const struct stack_config *config)
{
	u64 size = MAX(RING_BYTES_MIN, (u64)libbpf_num_possible_cpus() * RING_BYTES_PER_CPU);

	return MIN(size * (config->mode == UNWIND_COPY ? 2 : 1), RING_BYTES_MAX);
}

static bool name_kernel_address(const void *probe, u64 address, struct kernel_name *name)
{
	u32 zero = 0;

	return probe_run_program(probe, "name_kernel_address", address) &&
	       !bpf_map_lookup_elem(probe_map_fd(probe, ".data.name"), &zero, name);
}

/* What kallsyms hides from this process stays hidden. */
static void choose_kernel_names(struct symbolizer *symbolizer, struct probe *probe,
				const struct kernel *kernel)
{
	if (symbolizer->ask_kernel ||
	    kernel_enum_value(kernel, "bpf_func_id", "BPF_FUNC_snprintf") < 0 ||
	    kernel_avoids("snprintf") || kallsyms_check())
		return;
	probe_enable(probe, "name_kernel_address", true);
	symbolizer->ask_kernel = name_kernel_address;
	symbolizer->ask_context = probe;
}

int stack_tracer_configure(struct stack_tracer *tracer, struct probe *probe,
			   const struct kernel *kernel, struct stack_config config, u64 ring_size)
{
	if (probe->runtime.job >= STACK_JOBS_MAX)
		return fail(E2BIG, "a run has room for the stacks of its first %d tools",
			    STACK_JOBS_MAX);
	if (config.mode == UNWIND_KERNEL && !KERNEL_UNWIND)
		return with_fix(fail(EOPNOTSUPP, "this build leaves out the in-kernel unwinder"),
				"use --unwind copy");
	if (config.mode == UNWIND_AUTO)
		config.mode = KERNEL_UNWIND ? UNWIND_KERNEL : UNWIND_COPY;
	/* Room for user frames is most of what each CPU's working memory takes. */
	if (!config.user)
		config.depth = 1;
	config.copy_pages =
		MAX(COPY_BYTES_MIN, config.depth * COPY_BYTES_PER_FRAME) / STACK_PAGE_SIZE;
	config.address_mask = user_address_mask();
	tracer->jobs[probe->runtime.job].config = config;
	if (config.kernel)
		choose_kernel_names(&tracer->symbolizer, probe, kernel);

	ring_configure(probe, "shared_stack_ring",
		       ring_size ? ring_size : default_ring_size(&config));
	probe_grow_values(probe, "capture_scratch",
			  FRAMES_PER_DEPTH * config.depth * sizeof(struct raw_frame));
	if (!config.user && !config.kernel)
		probe_resize(probe, "capture_scratch", 0);
	if (config.mode != UNWIND_KERNEL || !config.user) {
		probe_resize(probe, "shared_rows", 1);
		probe_resize(probe, "shared_rules", 1);
	}
	return probe_set_constants(probe, ".rodata.stacks", &config, sizeof(config));
}

static bool finds_code_at(const struct probe *probe, const void *place)
{
	return probe_run_program(probe, "vma_self_test", (u64)place);
}

/* The tree's layout is private to the kernel, so see that BPF reads our own mappings right. */
static int test_vma_tree(struct stack_tracer *tracer, const struct probe *probe)
{
	u32 zero = 0, unusable = true;

	if (finds_code_at(probe, test_vma_tree) && finds_code_at(probe, bpf_map_update_elem) &&
	    !finds_code_at(probe, &zero) && !finds_code_at(probe, NULL) &&
	    !kernel_avoids("vma-tree"))
		return 0;
	tracer->vma_tree_unusable = true;
	if (bpf_map_update_elem(probe_map_fd(probe, ".data.vma"), &zero, &unusable, BPF_ANY))
		return fail_errno("cannot configure the unwinder");
	return 0;
}

int stack_tracer_start(struct stack_tracer *tracer, struct probe *probe,
		       const struct shared_maps *shared)
{
	int err = test_vma_tree(tracer, probe);

	if (err || tracer->ring.buffer)
		return err;
	tracer->sent_fd = shared_map_fd(shared, "shared_sent");
	if (!read_number("/proc/sys/kernel/perf_event_max_stack", &tracer->kernel_depth) ||
	    tracer->kernel_depth > KERNEL_DEPTH_MAX)
		tracer->kernel_depth = KERNEL_DEPTH_MAX;
	tracer->walk.symbolizer = &tracer->symbolizer;
	stack_files_start(&tracer->files, &tracer->symbolizer, shared);
	return ring_open(&tracer->ring, shared_map_fd(shared, "shared_stack_ring"),
			 stack_tracer_consume, tracer);
}

void stack_tracer_drain(void *context)
{
	struct stack_tracer *tracer = context;

	ring_drain(&tracer->ring);
}

void stack_tracer_free(struct stack_tracer *tracer)
{
	ring_close(&tracer->ring);
	stack_copies_free(tracer);
	stack_files_free(&tracer->files);
	symbolizer_free(&tracer->symbolizer);
	stack_store_free(&tracer->store);
	stack_store_free(&tracer->retired);
	dict_free(&tracer->python_names);
	for (size_t i = 0; i < STACK_JOBS_MAX; i++) {
		dict_free(&tracer->jobs[i].totals[0]);
		dict_free(&tracer->jobs[i].totals[1]);
	}
	vec_free(&tracer->walk.native);
	vec_free(&tracer->walk.python);
	vec_free(&tracer->sites);
	free(tracer);
}
