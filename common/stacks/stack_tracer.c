// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Setting the tracer up, and taking it down. */
#include "common/stacks/stack_tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "common/base/error.h"
#include "common/sys/file.h"

#define COPY_BYTES_MIN (256 << 10)
#define COPY_BYTES_PER_FRAME 512

static bool name_kernel_address(const void *object, u64 address, struct kernel_name *name)
{
	u32 zero = 0;

	return object_run_program(object, PROG_name_kernel_address, address) &&
	       !bpf_map_lookup_elem(object_map_fd(object, DATA_name), &zero, name);
}

/* What kallsyms hides from this process stays hidden. */
static void choose_kernel_names(struct symbolizer *symbolizer, struct object *object,
				const struct kernel *kernel)
{
	if (symbolizer->ask_kernel ||
	    kernel_enum_value(kernel, "bpf_func_id", "BPF_FUNC_snprintf") < 0 ||
	    kernel_avoids("snprintf") || kallsyms_check())
		return;
	object_enable(object, PROG_name_kernel_address, true);
	symbolizer->ask_kernel = name_kernel_address;
	symbolizer->ask_context = object;
}

/* A bit for each runtime whose stack BPF should read. */
static u64 interpreters(void)
{
	u64 bits = 0;

	for (int id = 0; id < RUNTIME_IDS; id++)
		if (runtimes[id]->unwind || runtimes[id]->step)
			bits |= 1ULL << id;
	return bits;
}

int stack_tracer_configure(struct stack_tracer *tracer, struct object *object,
			   const struct kernel *kernel, struct stack_config config, u64 ring_size)
{
	if (object->load_config.job >= STACK_JOBS_MAX)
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
	config.runtimes = config.user ? interpreters() : 0;
	config.address_mask = unwind_address_mask();
	tracer->jobs[object->load_config.job].config = config;
	if (config.kernel)
		choose_kernel_names(&tracer->symbolizer, object, kernel);

	ring_configure(
		object, MAP_shared_stack_ring,
		ring_size
			?: ring_size_for_cpus(object,
					      RING_BYTES * (config.mode == UNWIND_COPY ? 2 : 1)));
	object_grow_values(object, MAP_capture_scratch,
			   FRAMES_PER_DEPTH * config.depth * sizeof(struct raw_frame));
	if (!config.user && !config.kernel)
		object_resize(object, MAP_capture_scratch, 0);
	if (config.timing == TIMING_STREAM)
		object_resize(object, MAP_stack_totals, 1);
	if (config.mode != UNWIND_KERNEL || !config.user) {
		object_resize_if_present(object, MAP_shared_rows, 1);
		object_resize_if_present(object, MAP_shared_rules, 1);
	}
	return object_set_constants(object, RODATA_stacks, &config, sizeof(config));
}

static bool finds_code_at(const struct object *object, const void *address)
{
	return object_run_program(object, PROG_vma_self_test, (u64)address);
}

/* The tree's layout is private to the kernel, so see that BPF reads our own mappings right. */
static int test_vma_tree(struct stack_tracer *tracer, const struct object *object)
{
	u32 zero = 0, unusable = true;

	if (finds_code_at(object, test_vma_tree) && finds_code_at(object, bpf_map_update_elem) &&
	    !finds_code_at(object, &zero) && !finds_code_at(object, NULL) &&
	    !kernel_avoids("vma-tree"))
		return 0;
	tracer->vma_tree_unusable = true;
	if (bpf_map_update_elem(object_map_fd(object, DATA_vma), &zero, &unusable, BPF_ANY))
		return fail_errno("cannot configure the unwinder");
	return 0;
}

/* With the map full, the process's stacks are copied, which is slower and just as right. */
static void publish_vm(void *context, const struct vm_key *key, const struct vm_info *info)
{
	const struct stack_tracer *tracer = context;

	if (info) {
		bpf_map_update_elem(tracer->vms_fd, key, info, BPF_ANY);
	} else {
		bpf_map_delete_elem(tracer->vms_fd, key);
		bpf_map_delete_elem(tracer->sent_fd, &key->started);
	}
}

int stack_tracer_start(struct stack_tracer *tracer, struct object *object,
		       const struct shared_maps *shared)
{
	int err = test_vma_tree(tracer, object);

	if (err || tracer->ring.buffer)
		return err;
	tracer->sent_fd = shared_map_fd(shared, MAP_shared_sent);
	tracer->vms_fd = shared_map_fd(shared, MAP_shared_vms);
	tracer->vms = (struct vms){ .publish = publish_vm, .context = tracer };
	if (!file_read_number("/proc/sys/kernel/perf_event_max_stack", &tracer->kernel_depth) ||
	    tracer->kernel_depth > KERNEL_DEPTH_MAX)
		tracer->kernel_depth = KERNEL_DEPTH_MAX;
	tracer->symbolizer.modules.detector = &runtimes_detector;
	tracer->unwind.processes = &tracer->processes;
	tracer->unwind.vms = &tracer->vms;
	tracer->unwind.symbolizer = &tracer->symbolizer;
	stack_files_start(&tracer->files, &tracer->symbolizer, shared);
	return ring_open(&tracer->ring, shared_map_fd(shared, MAP_shared_stack_ring),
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
	vms_free(&tracer->vms);
	processes_free(&tracer->processes);
	stack_store_free(&tracer->store);
	stack_store_free(&tracer->retired);
	dict_free(&tracer->runtime_names);
	for (size_t i = 0; i < STACK_JOBS_MAX; i++) {
		dict_free(&tracer->jobs[i].totals[0]);
		dict_free(&tracer->jobs[i].totals[1]);
		vec_free(&tracer->jobs[i].timed[0]);
		vec_free(&tracer->jobs[i].timed[1]);
	}
	vec_free(&tracer->unwind.native);
	vec_free(&tracer->unwind.interpreted);
	vec_free(&tracer->locations);
	free(tracer);
}
