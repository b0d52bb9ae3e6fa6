// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/runtime/process.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/sys/fds.h"
#include "common/sys/host.h"
#include "common/sys/proc.h"

u64 process_start(const struct process *process)
{
	return process->id.started + host_boot_shift();
}

bool process_has_own_pid(const struct process *process)
{
	return process_start(process) - proc_start_time(process->id.pid) <
	       NS_PER_SEC / sysconf(_SC_CLK_TCK);
}

bool process_check_exit(struct process *process)
{
	u64 start;

	if (process->has_exited)
		return true;
	if (process_has_own_pid(process) && !proc_has_exited(process->id.pid))
		return false;
	process->has_exited = !fds_exhausted();
	start = proc_start_time(process->id.pid);
	if (start > process_start(process))
		process->successor_started = start;
	return process->has_exited;
}

static void refresh(struct process *process)
{
	process->code.has_new_locations = false;
	process->runtime->refresh(process);
}

static const char *find(struct generated_code *code, u64 address, u32 round)
{
	struct process *process = (struct process *)code;

	/* Its last stacks can arrive later still. */
	if (code->is_closed)
		return NULL;
	if (process->round != round || code->has_new_locations)
		refresh(process);
	process->round = round;
	return process->runtime->find(process, address);
}

static const char *remedy(const struct generated_code *code)
{
	const struct process *process = (const struct process *)code;

	return process->runtime->remedy(process);
}

static struct process *open_process(struct processes *processes, struct process_id id,
				    const struct runtime *runtime)
{
	struct process *process =
		dict_put(&processes->by_id, &id, sizeof(id), runtime->process_size);

	*process = (struct process){ { find, remedy, .pid = id.pid }, id, runtime };
	runtime->open(process);
	vec_for_each(other, &processes->open)
		if ((*other)->runtime == runtime)
			runtime->meet(*other, process);
	vec_push(&processes->open, process);
	refresh(process);
	return process;
}

struct location *processes_locate(struct processes *processes, struct symbolizer *symbolizer,
				  struct process_id id, u64 address)
{
	struct process *process = dict_get(&processes->by_id, &id, sizeof(id));

	/* Any process can write a perf map. */
	if (!process)
		process = open_process(processes, id, runtimes[RUNTIME_JIT]);
	return symbolizer_generated(symbolizer, &process->code, address);
}

bool processes_poll(struct processes *processes)
{
	bool any_exited = false;

	vec_for_each(each, &processes->open) {
		struct process *process = *each;

		/* Read now, as the next owner of the pid may overwrite them before the report. */
		if (process_check_exit(process) || process->code.has_new_locations)
			refresh(process);
		any_exited |= process->code.is_finished = process->has_exited;
	}
	return any_exited;
}

void processes_close_exited(struct processes *processes, struct symbolizer *symbolizer,
			    void (*closed)(void *context, struct process_id id), void *context)
{
	symbolizer_name_finished(symbolizer);
	for (size_t i = processes->open.len; i--;) {
		struct process *process = processes->open.at[i];

		if (!process->code.is_finished)
			continue;
		process->runtime->close(process);
		process->code.is_closed = true;
		closed(context, process->id);
		processes->open.at[i] = processes->open.at[--processes->open.len];
	}
}

void processes_keep_only(struct processes *processes, const struct dict *used)
{
	for (size_t i = dict_len(&processes->by_id); i--;) {
		struct process *process = processes->by_id.values.at[i];

		if (process->code.is_closed && !dict_has_address(used, &process->code))
			dict_remove(&processes->by_id, process);
	}
}

void processes_free(struct processes *processes)
{
	vec_for_each(process, &processes->open)
		(*process)->runtime->close(*process);
	vec_free(&processes->open);
	dict_free(&processes->by_id);
}
