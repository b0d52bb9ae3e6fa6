// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A breadth-first search along direct calls and jumps. The kernel's code is read from /proc/kcore,
 * and a table stands in for its best-known calls through pointers.
 */
#include "common/probes/callees.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "common/base/error.h"
#include "common/sym/clone.h"
#include "common/sym/demangle.h"
#include "common/sys/file.h"

#define SCANNED_MAX 20000
#define KERNEL_FUNCTION_SIZE_MAX (64 << 10)
#define KERNEL_PROLOGUE_SIZE 12
#define LANDING_PAD_SIZE 4 /* endbr64, or bti */

struct place {
	struct binary *binary;
	u64 address;
};

struct function {
	struct place place;
	const char *name; /* NULL if it has none */
	u32 depth;
};

struct search {
	struct callees *callees;
	struct attach_points *points;
	VEC(struct function) queue;
	struct dict seen, texts;
	struct elf kcore;
};

/* Checks, error paths, and helpers so small and hot that a probe would be most of their time. */
static const char *const dull_in_kernel[] = {
	"_raw_*",	 "*rcu_*",	 "*cond_resched*",  "*preempt_*",     "__x86_*",
	"*_thunk*",	 "__stack_chk*", "mem[cms][pmoe]*", "__mem*",	      "str*",
	"*printk*",	 "__warn*",	 "panic",	    "*fortify*",      "__traceiter_*",
	"__SCT__*",	 "*bpf_*",	 "*ftrace_*",	    "__fentry__",     "ktime_get*",
	"migrate_*able", "__ubsan_*",	 "__list_*",	    "refcount_warn*", "__switch_to*",
	"*queued_spin*", "dump_stack*",	 "__might_*",	    "*sched_clock*",  NULL
};
/* Every task is in these, and what they call says little about any. */
static const char *const leaves_in_kernel[] = {
	"schedule",	"io_schedule",	  "*kmalloc*", "kfree",
	"kmem_cache_*", "mutex_*lock*",	  "down_*",    "up_*",
	"__wake_up*",	"try_to_wake_up", NULL
};
static const char *const dull_in_files[] = { "__stack_chk*",	       "_Unwind_*",   "__cxa_*",
					     "__clang_call_terminate", "__aarch64_*", NULL };
static const char *const dull_in_go[] = { "runtime.*", "runtime/internal/*", "internal/runtime/*",
					  "*.abi0", NULL };

/* A name that starts with a star stands for all that end so. */
static const struct pointer_call {
	const char *callers[5], *callees[9];
} pointer_calls[] = {
	{ { "vfs_read", "vfs_readv", "do_iter_readv_writev" },
	  { "*_file_read_iter", "pipe_read", "anon_pipe_read", "sock_read_iter", "tty_read",
	    "blkdev_read_iter", "seq_read_iter" } },
	{ { "vfs_write", "vfs_writev", "do_iter_readv_writev" },
	  { "*_file_write_iter", "pipe_write", "anon_pipe_write", "sock_write_iter", "tty_write",
	    "blkdev_write_iter" } },
	{ { "vfs_fsync", "vfs_fsync_range", "do_fsync", "*_sys_fsync" },
	  { "*_sync_file", "*_file_fsync", "blkdev_fsync" } },
	{ { "sock_write_iter", "*sock_sendmsg", "__sys_sendto", "____sys_sendmsg" },
	  { "tcp_sendmsg", "udp_sendmsg", "udpv6_sendmsg", "unix_stream_sendmsg",
	    "unix_dgram_sendmsg" } },
	{ { "sock_recvmsg" },
	  { "tcp_recvmsg", "udp_recvmsg", "udpv6_recvmsg", "unix_stream_recvmsg",
	    "unix_dgram_recvmsg" } },
	{ { "__sys_connect", "__sys_connect_file" },
	  { "inet_stream_connect", "unix_stream_connect", "tcp_v4_connect", "tcp_v6_connect" } },
	{ { "__do_fault" }, { "filemap_fault", "shmem_fault" } },
	{ { "do_writepages" }, { "*_writepages" } },
};

static bool matches_any(const char *name, const char *const *globs)
{
	while (*globs && fnmatch(*globs, name, 0))
		globs++;
	return *globs;
}

bool callees_exclude(const struct callees *callees, const char *name)
{
	vec_for_each(glob, callees->excluded)
		if (streq(*glob, name) || !fnmatch(*glob, name, 0))
			return true;
	return false;
}

static bool is_new(struct search *search, struct place place)
{
	size_t known = dict_len(&search->seen);

	dict_put(&search->seen, &place, sizeof(place), 0);
	return dict_len(&search->seen) > known;
}

/* False if there is no room for it. */
static bool choose(struct callees *callees, const char *name, u32 depth)
{
	if (dict_len(&callees->names) < callees->limit)
		dict_put(&callees->names, name, strlen(name), 0);
	if (dict_get(&callees->names, name, strlen(name)))
		return true;
	callees->cut_at = callees->cut_at ?: depth;
	return false;
}

static const char *base_name_of(struct search *search, const char *symbol, bool is_go)
{
	u32 flags;
	char *base = str_format("%.*s", is_go ? -1 : (int)clone_parse(symbol, &flags), symbol);
	const char *kept = dict_intern(&search->texts, base);

	free(base);
	return kept;
}

static bool is_wanted_in_file(struct search *search, struct binary *binary, const char *name)
{
	struct buf plain = {};
	bool wanted;

	demangle_symbol(&plain, name, &binary->demangling_timeouts);
	wanted = !matches_any(name, binary->is_go ? dull_in_go : dull_in_files) &&
		 !callees_exclude(search->callees, buf_str(&plain)) &&
		 !(strstr(base_name(binary->path), ".so") &&
		   attach_points_too_busy(search->points, name + strspn(name, "_")));
	buf_free(&plain);
	return wanted;
}

/* A function's own parts are at its depth. */
static void reach_in_file(struct search *search, const struct function *from, u64 address)
{
	struct binary *binary = from->place.binary;
	struct function callee = { { binary, binary_extent(binary, address).start },
				   NULL,
				   from->depth + 1 };
	const struct symbol *symbol =
		symtab_find(&binary->functions, callee.place.address, callee.place.address);

	if (symbol)
		callee.name = base_name_of(search, symbol_name(&binary->functions, symbol),
					   binary->is_go);
	if (callee.name && callee.name == from->name)
		callee.depth--;
	if (!is_new(search, callee.place))
		return;
	search->callees->unnamed += !symbol;
	if (!callee.name || callee.depth == from->depth ||
	    (is_wanted_in_file(search, binary, callee.name) &&
	     choose(search->callees, callee.name, callee.depth)))
		vec_push(&search->queue, callee);
}

static void scan_in_file(struct search *search, const struct function *function)
{
	struct binary *binary = function->place.binary;
	struct code_facts facts = {};
	const char *import;

	if (!binary_scan(binary, binary_extent(binary, function->place.address), &facts))
		facts.branches.len = 0;
	vec_for_each(branch, &facts.branches) {
		if (branch->kind == INSTRUCTION_CALL || branch->kind == INSTRUCTION_JUMP)
			reach_in_file(search, function, branch->target);
		else if (branch->kind == INSTRUCTION_CALL_ANYWHERE)
			search->callees->calls_by_pointer = true;
		else if ((import = binary_import(binary, branch->target)) && *import != '_')
			dict_put(&search->callees->imports, import, strlen(import), 0);
	}
	code_facts_free(&facts);
}

static decode_fn *kernel_decoder(const struct search *search)
{
	return search->kcore.header.e_machine == EM_X86_64 ? x86_decode : arm64_decode;
}

/* Whether it starts with what Ftrace turns into a call. One that is being traced has that call. */
static bool is_traceable(const struct search *search, u64 address)
{
	static const struct {
		u16 machine, size;
		const char *bytes;
	} sites[] = { { EM_X86_64, 5, "\x0f\x1f\x44\0\0" },
		      { EM_X86_64, 5, "\x66\x66\x66\x66\x90" },
		      { EM_AARCH64, 4, "\xe9\x03\x1e\xaa" } }; /* mov x9, x30 */
	struct instruction call = {};
	const char *target, *module;
	struct buf code = {};
	bool found = false;

	elffile_read_address(&search->kcore, address, KERNEL_PROLOGUE_SIZE, &code);
	for (size_t i = 0; code.len && i < ARRAY_SIZE(sites); i++)
		found |= sites[i].machine == search->kcore.header.e_machine &&
			 memmem(code.data, code.len, sites[i].bytes, sites[i].size);
	for (size_t at = 0; !found && at < code.len && at <= LANDING_PAD_SIZE;
	     at += LANDING_PAD_SIZE) {
		if (!kernel_decoder(search)((const u8 *)code.data + at, code.len - at, address + at,
					    &call) ||
		    call.kind != INSTRUCTION_CALL)
			continue;
		target = kallsyms_find(&search->points->kallsyms, call.target, &module);
		found = !target || strstr(target, "ftrace_") || strstr(target, "bpf_trampoline");
	}
	buf_free(&code);
	return found;
}

static void reach_in_kernel(struct search *search, const struct function *from, u64 address)
{
	struct symtab *table = &search->points->kallsyms.table;
	const struct symbol *symbol = symtab_before(table, address);
	struct function callee = { { NULL, address }, NULL, from->depth + 1 };

	/* A jump into the middle of something is one to a cold block. */
	if (!symbol || symbol->start != address || strstr(symbol_name(table, symbol), ".cold"))
		return;
	callee.name = base_name_of(search, symbol_name(table, symbol), false);
	callee.depth -= callee.name == from->name;
	if (!is_new(search, callee.place) || matches_any(callee.name, dull_in_kernel) ||
	    callees_exclude(search->callees, callee.name))
		return;
	if (callee.depth > from->depth &&
	    (search->callees->code_is_unreadable || is_traceable(search, address)) &&
	    !choose(search->callees, callee.name, callee.depth))
		return;
	if (!matches_any(callee.name, leaves_in_kernel))
		vec_push(&search->queue, callee);
}

static bool is_listed(const char *name, const char *const *list)
{
	while (*list && !(**list == '*' ? has_suffix(name, *list + 1) : streq(name, *list)))
		list++;
	return *list;
}

static void follow_pointers(struct search *search, const struct function *function)
{
	const struct symtab *table = &search->points->kallsyms.table;

	for (size_t i = 0; i < ARRAY_SIZE(pointer_calls); i++) {
		if (!is_listed(function->name, pointer_calls[i].callers))
			continue;
		vec_for_each(symbol, &table->symbols)
			if (is_listed(symbol_name(table, symbol), pointer_calls[i].callees))
				reach_in_kernel(search, function, symbol->start);
	}
}

/* Nothing is probed within the code, so what decodes will do, even if some of it does not. */
static void scan_in_kernel(struct search *search, const struct function *function)
{
	struct symtab *table = &search->points->kallsyms.table;
	u64 start = function->place.address;
	const struct symbol *next = symtab_before(table, start);
	struct code_facts facts = {};
	struct buf code = {};

	while (next && next < vec_last(&table->symbols) && next->start <= start)
		next++;
	if (next && elffile_read_address(&search->kcore, start,
					 MIN(next->start - start, KERNEL_FUNCTION_SIZE_MAX), &code))
		code_scan(kernel_decoder(search), (const u8 *)code.data, code.len, start, &facts);
	vec_for_each(branch, &facts.branches)
		if (branch->kind == INSTRUCTION_CALL || branch->kind == INSTRUCTION_JUMP)
			reach_in_kernel(search, function, branch->target);
	follow_pointers(search, function);
	code_facts_free(&facts);
	buf_free(&code);
}

/* Without the code: the functions whose names start with the same word as the root's. */
static void guess_by_name(struct search *search, const char *root)
{
	size_t underscores = strspn(root, "_"), length = strcspn(root + underscores, "_") + 1;
	const void *id;

	dict_for_each(id, kernel_types_functions(&search->points->types)) {
		const char *name = dict_key(id);

		if (!strncmp(name + strspn(name, "_"), root + underscores, length) &&
		    !matches_any(name, dull_in_kernel) && !callees_exclude(search->callees, name))
			choose(search->callees, name, 1);
	}
}

static int open_kcore(struct search *search)
{
	int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	struct callees *callees = search->callees;

	callees->code_is_unreadable = kernel_avoids("kcore") ||
				      !elffile_open_fd(&search->kcore, fd) ||
				      search->points->kallsyms.hidden;
	/* Where a thread slept. Every sleeper on the host would use up a kprobe's returns. */
	if (search->points->has_safe_fentry && !search->points->avoids_fentry &&
	    !callees_exclude(callees, "schedule"))
		choose(callees, "schedule", 1);
	return fd;
}

void callees_find(struct callees *callees, struct attach_points *points)
{
	struct search search = { callees, points };
	bool in_kernel = !points->list.at[0].binary;
	int kcore = in_kernel ? open_kcore(&search) : -1;

	vec_for_each(root, &points->list) {
		struct function function = { { root->binary, root->address },
					     base_name_of(&search, root->symbol, root->is_go) };

		if (is_new(&search, function.place))
			vec_push(&search.queue, function);
	}
	for (size_t i = 0; i < MIN(search.queue.len, SCANNED_MAX) && !callees->cut_at; i++) {
		struct function function = search.queue.at[i];

		if (function.depth < callees->depth)
			(in_kernel ? scan_in_kernel : scan_in_file)(&search, &function);
	}
	if (callees->code_is_unreadable)
		guess_by_name(&search, points->list.at[0].name);
	elffile_close(&search.kcore);
	file_close_if_open(&kcore);
	vec_free(&search.queue);
	dict_free(&search.seen);
	dict_free(&search.texts);
}

void callees_free(struct callees *callees)
{
	dict_free(&callees->names);
	dict_free(&callees->imports);
}
