// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The input is the memory of a JVM with a small layout. It starts with a `struct input`. */
#include "tests/fuzz/fuzz.h"

#include <sys/uio.h>

#include "common/runtime/hotspot.h"

#define STEPS 16

struct input {
	u64 major, pc, sp, fp;
	u64 symbols; /* if odd, where its tables of structs are described */
};

static const struct vm_info info = {
	.code_start = 512,
	.code_end = 4096,
	.layout.hotspot = {
		.heaps = { { 1024, 3072, 64 } }, .interpreter = 512, .interpreter_size = 512, .prologues = { { 0, 16 } },
		.segment_shift = 10, .frame_bcp = 64, .block_size = 16, .nmethod_size = 64, .block_used = 8,
		.blob_size = 4, .blob_frame_size = 8, .nmethod_compile_id = 12, .nmethod_stubs = 16, .nmethod_orig_pc = 20, .blob_name = 56,
		.const_pool = 8, .const_name = 16,
	},
};

static const struct hotspot fields = {
	.const_flags = 18,
	.const_code_size = 20,
	.const_size = 24,
	.pool_length = 8,
	.pool_source = { 12, 2 },
	.pool_size = 16,
	.symbol_length = 2,
	.symbol_body = 4,
	.pc_scope = 4,
	.pc_size = 8,
	.nmethod_method = 24,
	.code = { 32, 4 },
	.pcs = { 36, 4 },
	.pcs_end = { 40, 4 },
	.scopes = { 44, 4 },
	.metadata = { 48, 4 },
};

static u8 memory[STACK_PAGE_SIZE];

/* In place of the C library's. */
ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long nr_local,
			 const struct iovec *remote, unsigned long nr_remote, unsigned long flags)
{
	u64 address = (u64)remote->iov_base;

	if (local->iov_len > sizeof(memory) || address > sizeof(memory) - local->iov_len)
		return -1;
	memcpy(local->iov_base, memory + address, local->iov_len);
	return (ssize_t)local->iov_len;
}

static void read_structs(struct task_memory *pages, u64 address)
{
	struct hotspot_structs structs = {};
	u64 symbols[HOTSPOT_SYMBOLS];

	for (int i = 0; i < HOTSPOT_SYMBOLS; i++)
		symbols[i] = address + i * sizeof(u64);
	hotspot_structs_read(&structs, pages, symbols);
	hotspot_need(&structs, "a::b|c");
	dict_free(&structs.entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct runtime *runtime = runtimes[RUNTIME_HOTSPOT];
	struct unwinder unwinder = { .interrupted = true, .address_mask = ~0ULL };
	struct task_memory pages = { .tid = 1 };
	struct vm vm = { .info = info, .tid = 1 };
	struct vm_unwind step = { info };
	struct symbolizer symbolizer = {};
	struct hotspot *names;
	struct input input;

	memset(memory, 0, sizeof(memory));
	memcpy(memory, data, MIN(size, sizeof(memory)));
	memcpy(&input, memory, sizeof(input));
	if (input.symbols % 2)
		read_structs(&pages, input.symbols);
	vm.own = names = mem_dup(&fields, sizeof(fields));
	names->major = input.major;
	names->vm = &vm;
	names->layout = &vm.info.layout.hotspot;
	names->step = step;
	unwinder.regs[DWARF_PC] = input.pc;
	unwinder.regs[DWARF_SP] = input.sp;
	unwinder.regs[DWARF_FP] = input.fp;
	for (int i = 0; i < STEPS && step.end == END_NOT_YET; i++) {
		struct vm_frames frames = { &symbolizer, unwinder.regs[DWARF_PC] - (i > 0),
					    step.words };

		if (runtime->step(&step, &unwinder, NULL, &pages, &pages) != VM_FRAME_LEFT)
			break;
		REQUIRE(runtime->name(&vm, &frames) || frames.len == VM_FRAMES_MAX);
		REQUIRE(frames.len && *frames.at[0].name);
	}
	runtime->detach(&vm);
	vec_free(&vm.notes);
	dict_free(&symbolizer.strings);
	dict_free(&pages.pages);
	return 0;
}
