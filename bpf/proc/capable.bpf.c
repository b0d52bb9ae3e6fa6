// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/capable.h"
#include "bpf/lib/event.h"
#include "bpf/lib/process.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/stack.h"

struct check {
	u64 kernel_stack; /* on older kernels, one taken in a return probe is broken */
	u32 capability, options;
	bool pending;
};

struct seen_key {
	u64 id, start_time;
	char comm[COMM_SIZE];
	u32 capability, allowed;
};

CONFIG(struct capable_config);
TASK_STATE(checks, struct check)
GROWING_MAP(seen, struct seen_key, u64, 65536);

/* With the table full, a check may be shown again. */
static __always_inline bool is_repeat(struct task_struct *task, const struct capable_event *event)
{
	struct seen_key key = { .capability = event->capability, .allowed = event->allowed };
	u64 zero = 0, *times;

	if (config.unique_by == NOT_UNIQUE)
		return false;
	if (config.unique_by == UNIQUE_BY_CGROUP) {
		key.id = cgroup_id(task_cgroup(task, &config.hierarchy));
	} else {
		key.id = KREAD(task, tgid);
		key.start_time = process_start_time(task);
		task_comm(KREAD(task, group_leader), key.comm);
	}
	times = map_entry(&seen, &key, &zero);
	if (!times)
		overflow(OVERFLOW_OWN);
	return times && (*times)++;
}

static __always_inline void report(void *ctx, struct task_struct *task, struct capable_event *event,
				   u64 kernel_stack)
{
	if ((config.only_denied && event->allowed) || is_repeat(task, event))
		return;
	event_begin(&event->header, task);
	event->uid = task_uid(task);
	if (stacks.user || stacks.kernel) {
		stack_name_owner(&event->owner, task);
		if (!stack_take(&event->owner, capture_slot(SLOT_FIRST), ctx, task))
			return;
		event->owner.kernel = kernel_stack ?: event->owner.kernel;
	}
	event_send(&event->header, sizeof(*event));
}

SEC("?tp_btf/cap_capable")
int BPF_PROG(checked, void *credentials, void *target_namespace, void *granting_namespace,
	     int capability, int result)
{
	struct capable_event event = { .capability = capability, .allowed = !result };
	struct task_struct *task = current_task();

	if (scope_has_task(task))
		report(ctx, task, &event, 0);
	return 0;
}

/* cap_capable(credentials, namespace, capability, options) */
SEC("?kprobe")
int entered(struct saved_regs *regs)
{
	struct task_struct *task = current_task();
	u32 capability = REGS_ARG(regs, 2), options = REGS_ARG(regs, 3);
	struct stack_owner owner = {};
	struct check *check;

	if ((options & CAP_OPT_NOAUDIT && !config.unaudited) || !scope_has_task(task))
		return 0;
	check = checks_create(task);
	if (!check)
		return 0;
	if (check->pending)
		lose(LOSS_UNMATCHED);
	check->pending =
		!stacks.kernel || stack_take(&owner, capture_slot(SLOT_SECOND), regs, NULL);
	check->kernel_stack = owner.kernel;
	check->capability = capability;
	check->options = options;
	return 0;
}

SEC("?kretprobe")
int returned(struct saved_regs *regs)
{
	struct task_struct *task = current_task();
	struct check *check = checks_find(task);

	if (!check || !check->pending)
		return 0;
	check->pending = false;
	report(regs, task,
	       &(struct capable_event){ .capability = check->capability,
					.allowed = !(int)REGS_RESULT(regs),
					.has_options = true,
					.audit = !(check->options & CAP_OPT_NOAUDIT),
					.in_setid = check->options & CAP_OPT_INSETID },
	       check->kernel_stack);
	return 0;
}
