// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/uprobe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/sym/x86.h"

#define FUNCTION_SIZE_MAX (1 << 20)
#define RETURNS_MAX 64
#define VERSIONS_MAX 8
#define CLOSERS_MAX 256
#define CLOSER_STACK_SIZE (64 << 10)
/* From 6.6, so older headers lack this and the request below. */
#define ATTACH_UPROBE_MULTI 48

struct multi_request {
	u32 program_fd, target_fd, attach_type, flags;
	u64 path, offsets, counter_offsets, cookies;
	u32 count, uprobe_flags;
};

static int link_many(int program_fd, const char *path, const u64 *offsets, size_t count)
{
	struct multi_request request = { .program_fd = program_fd,
					 .attach_type = ATTACH_UPROBE_MULTI,
					 .path = (unsigned long)path,
					 .offsets = (unsigned long)offsets,
					 .count = count };

	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

/* A kernel that has them gets as far as finding that the root is not a file. */
static bool has_multi_links(void)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, ARRAY_SIZE(code), &options);
	bool has = fd >= 0 && link_many(fd, "/", &(u64){ 0 }, 1) < 0 && errno == EBADF;

	if (fd >= 0)
		close(fd);
	return has;
}

void uprobes_configure(struct uprobes *uprobes, struct probe *probe)
{
	struct bpf_program *program;

	*uprobes = (struct uprobes){ probe, !kernel_avoids("uprobe-multi") && has_multi_links() };
	bpf_object__for_each_program(program, probe->object) {
		if (uprobes->multi && streq(bpf_program__section_name(program), "uprobe"))
			bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
	}
}

static void *close_link(void *fd)
{
	close(*(int *)fd);
	return NULL;
}

/* Each close waits for a grace period, which those that run at once can share. */
void uprobes_close(struct uprobes *uprobes)
{
	pthread_t closers[CLOSERS_MAX];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_SIZE);
	while (uprobes->links.len) {
		size_t count = 0;

		while (uprobes->links.len && count < CLOSERS_MAX) {
			int *fd = &uprobes->links.at[--uprobes->links.len];

			if (pthread_create(&closers[count], &attributes, close_link, fd))
				close_link(fd);
			else
				count++;
		}
		while (count)
			pthread_join(closers[--count], NULL);
	}
	pthread_attr_destroy(&attributes);
	vec_free(&uprobes->links);
}

/* An IFUNC's symbol is its resolver, which no call goes through. */
static void keep_function(void *functions, const Elf64_Sym *symbol, const char *name)
{
	if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symtab_bytes(functions) < ELF_READ_MAX)
		symtab_add(functions, symbol->st_value, symbol->st_size,
			   symtab_add_name(functions, name, strnlen(name, SYMBOL_NAME_MAX)), false);
}

static void add_functions(struct uprobe_file *file, u32 section_type)
{
	struct symtab all = {};

	elf_add_symbols(&file->elf, section_type, &all, keep_function, &file->functions);
	symtab_free(&all);
}

int uprobe_file_open(struct uprobe_file *file, int fd)
{
	*file = (struct uprobe_file){};
	if (!elf_open_fd(&file->elf, fd))
		return fail(ENOEXEC, "it is not an ELF file");
	if (!file->elf.is_64 || file->elf.header.e_machine != EM_X86_64)
		return fail(ENOEXEC, "it is not 64-bit x86 code");
	add_functions(file, SHT_DYNSYM);
	add_functions(file, SHT_SYMTAB);
	return 0;
}

void uprobe_file_close(struct uprobe_file *file)
{
	elf_close(&file->elf);
	symtab_free(&file->functions);
}

static int refuse_attach(void)
{
	return with_fix(fail_errno("cannot attach a uprobe"),
			"it needs root or CAP_SYS_ADMIN, and a kernel with CONFIG_UPROBE_EVENTS=y");
}

static int attach_at(struct uprobes *uprobes, const struct uprobe_file *file, const char *name,
		     const u64 *offsets, size_t count)
{
	struct bpf_program *program =
		bpf_object__find_program_by_name(uprobes->probe->object, name);
	char path[32];

	/* By descriptor, it is the file that was read, even if it is deleted or in a container. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->elf.fd);
	if (uprobes->multi) {
		int fd = link_many(bpf_program__fd(program), path, offsets, count);

		if (fd < 0)
			return refuse_attach();
		vec_push(&uprobes->links, fd);
		return 0;
	}
	for (size_t i = 0; i < count; i++) {
		struct bpf_link *link =
			bpf_program__attach_uprobe(program, false, -1, path, offsets[i]);

		if (!link)
			return refuse_attach();
		vec_push(&uprobes->probe->links, link);
	}
	return 0;
}

static bool find_returns(const struct uprobe_file *file, const struct symbol *symbol,
			 u64_vec *returns)
{
	struct buf code = {};
	bool found = symbol->size && symbol->size <= FUNCTION_SIZE_MAX &&
		     elf_read_address(&file->elf, symbol->start, symbol->size, &code) &&
		     code.len == symbol->size &&
		     x86_find_returns((const u8 *)code.data, code.len, returns);

	buf_free(&code);
	return found && returns->len <= RETURNS_MAX;
}

static int attach_version(struct uprobes *uprobes, const struct uprobe_file *file,
			  const struct symbol *symbol, const char *on_entry, const char *on_return)
{
	u64_vec returns = {};
	u64 offset = 0;
	int err = 0;

	if (!segments_offset(&file->elf.segments, symbol->start, &offset) ||
	    (on_return && !find_returns(file, symbol, &returns)))
		err = fail(ENOEXEC, "the code of %s cannot be decoded for certain",
			   symbol_name(&file->functions, symbol));
	vec_for_each(at, &returns)
		*at += offset;
	/* Returns come first, so that every call that is seen to start is seen to end. */
	if (!err && returns.len)
		err = attach_at(uprobes, file, on_return, returns.at, returns.len);
	vec_free(&returns);
	return err ?: attach_at(uprobes, file, on_entry, &offset, 1);
}

int uprobes_attach(struct uprobes *uprobes, const struct uprobe_file *file, const char *function,
		   const char *on_entry, const char *on_return)
{
	u64 starts[VERSIONS_MAX];
	int count = 0;

	vec_for_each(symbol, &file->functions.symbols) {
		const char *rest = after_prefix(symbol_name(&file->functions, symbol), function);
		bool is_new = rest && (!*rest || *rest == '@');
		int err;

		for (int i = 0; is_new && i < count; i++)
			is_new = starts[i] != symbol->start;
		if (!is_new)
			continue;
		if (count == VERSIONS_MAX)
			return fail(ENOEXEC, "%s has more than %d versions", function,
				    VERSIONS_MAX);
		starts[count++] = symbol->start;
		err = attach_version(uprobes, file, symbol, on_entry, on_return);
		if (err)
			return err;
	}
	return count;
}
