// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Runtimes whose functions we cannot read. They are detected only so that a note can say so. */
#include "common/runtime/runtime.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define LUA_CALLS LIST("lua_pcall", "lua_cpcall", "lua_call", "lua_resume", "lj_BC_", "lj_vm_")
#define DOTNET                                                                                                 \
	{                                                                                                      \
		.generates_code = true, .has_frameless_code = true,                                            \
		.remedy =                                                                                      \
			"it is .NET's, which is named only if the process starts with DOTNET_PerfMapEnabled=1" \
	}

struct language {
	const char *symbol; /* that only its file defines */
	const char *name, *profiler;
	struct runtime_file file;
};

/* LuaJIT has Lua's symbols too, so it comes first. */
static const struct language languages[] = {
	{ "Perl_runops_standard",
	  "Perl",
	  "Devel::NYTProf",
	  { .evaluators = LIST("Perl_runops_", "Perl_pp_", "perl_run", "Perl_call_sv") } },
	{ "luaJIT_setmode",
	  "LuaJIT",
	  "luajit -jp, or its jit.profile module,",
	  { .evaluators = LUA_CALLS, .generates_code = true, .skips_frames = true } },
	{ "lua_newstate", "Lua", "a profiler built on debug.sethook", { .evaluators = LUA_CALLS } },
	{ "erl_drv_thread_create",
	  .file = { .generates_code = true,
		    .skips_frames = true,
		    .remedy =
			    "it is Erlang's, which is named and unwound only if erl runs with +JPperf true" } },
	{ "coreclr_execute_assembly", .file = DOTNET },
	{ "DotNetRuntimeInfo", .file = DOTNET }, /* a program that was published as one file */
};

static bool may_be_file(u64 name)
{
	static const char starts[][sizeof(name) + 1] = { "luajit", "libluaji", "beam.",
							 "libcorec" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!memcmp(&name, starts[i], strlen(starts[i])))
			return true;
	return false;
}

static bool wants_symbol(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(languages); i++)
		if (*name == *languages[i].symbol && streq(name, languages[i].symbol))
			return true;
	return false;
}

static bool detect(struct runtime_file *file, const struct elf *elf, const struct dict *symbols)
{
	const struct runtime *runtime = file->runtime;

	for (size_t i = 0; i < ARRAY_SIZE(languages); i++) {
		if (!runtime_symbol(symbols, languages[i].symbol))
			continue;
		*file = languages[i].file;
		file->runtime = runtime;
		file->version = i;
		return true;
	}
	return false;
}

/* Many programs embed an interpreter that they seldom run. */
static char *advise(const struct runtime_file *file, const char *file_name)
{
	const struct language *language = &languages[file->version];

	if (!file->has_run || !language->name)
		return NULL;
	return str_format(
		"%s runs %s, whose functions bpflight cannot read: its stacks have native frames only, but %s would name them",
		file_name, language->name, language->profiler);
}

const struct runtime unread_runtime = {
	.may_be_file = may_be_file,
	.wants_symbol = wants_symbol,
	.detect = detect,
	.advise = advise,
};
