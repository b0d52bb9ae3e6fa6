// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The input is the memory of CPython, PHP or Ruby. It starts with a `struct input`. */
#include "tests/fuzz/fuzz.h"

#include <sys/uio.h>

#include "common/runtime/interpreter.h"

#define DEPTH 16
#define PAGES_MAX 64

struct input {
	u64 id, address, thread_pointer, sp;
	union runtime_layout layout;
};

static const u8 *memory;
static size_t memory_size, pages_read;

/* In place of the C library's, so that nearly any pointer leads somewhere. */
ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long nr_local,
			 const struct iovec *remote, unsigned long nr_remote, unsigned long flags)
{
	u64 address = (u64)remote->iov_base;

	if (address >> 63 || pages_read++ >= PAGES_MAX)
		return -1;
	for (size_t done = 0, part; done < local->iov_len; done += part) {
		size_t at = (address + done) % memory_size;

		part = MIN(local->iov_len - done, memory_size - at);
		memcpy((char *)local->iov_base + done, memory + at, part);
	}
	return (ssize_t)local->iov_len;
}

/* A name as BPF could send it, whatever led to it. */
static void locate(const struct runtime *runtime, struct symbolizer *symbolizer)
{
	const struct location *location;
	struct runtime_name name;

	memcpy(&name, memory + memory_size - sizeof(name), sizeof(name));
	for (int part = 0; part < NAME_PARTS; part++)
		name.parts[part].truncated = name.parts[part].padding & 1;
	location = runtime->locate(symbolizer, &name);
	REQUIRE(!location || (*location->frame.name && *location->frame.file));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const enum runtime_id ids[] = { RUNTIME_RUBY, RUNTIME_PYTHON, RUNTIME_PHP };
	struct task_memory pages = { .tid = 1 };
	struct symbolizer symbolizer = {};
	struct unwind unwind = { &symbolizer, .memory = &pages, .depth = DEPTH };
	location_vec merged = {};
	struct runtime_info info;
	struct input input;

	if (size < sizeof(struct runtime_name))
		return 0;
	memory = data;
	memory_size = size;
	pages_read = 0;
	memcpy(&input, data, sizeof(input));
	info = (struct runtime_info){ .id = ids[input.id % ARRAY_SIZE(ids)],
				      .address = input.address,
				      .layout = input.layout };
	if (info.id == RUNTIME_RUBY)
		info.layout.ruby.length_in_flags = input.id & 1;
	vec_push(&unwind.native,
		 (struct unwound_location){ symbolizer_label(&symbolizer, "native"), input.sp });
	interpreter_unwind(&unwind, &info, input.thread_pointer);
	interpreter_match_frames(&unwind, END_COMPLETE);
	unwind_interleave(&unwind.native, &unwind.interpreted, &merged);
	REQUIRE(merged.len <= FRAMES_PER_DEPTH * DEPTH);
	vec_for_each(location, &merged)
		REQUIRE(*(*location)->frame.name);
	locate(runtimes[info.id], &symbolizer);
	vec_free(&merged);
	vec_free(&unwind.native);
	vec_free(&unwind.interpreted);
	dict_free(&pages.pages);
	symbolizer_free(&symbolizer);
	return 0;
}
