// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define CAPTURE_SLOTS 1

#include "bpf/abi/futexctn.h"
#include "bpf/lib/in_flight.h"
#include "bpf/abi/futex.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/stack.h"
#include "bpf/lib/syscall.h"

/* An entry of futex_waitv's list, which is the same in every ABI. */
struct waitv_entry {
	u64 value, address;
	u32 flags, reserved;
};

struct wait {
	u64 since;
	u64 address;
	u32 op;
	bool may_resume;
};

CONFIG(struct futexctn_config);
TASK_STATE(waits, struct wait)
HIST_BY_KEY(struct futex_key)

static __always_inline enum futex_op wait_op(const struct syscall *call)
{
	if (call->kind != SYSCALL_FUTEX)
		return call->kind == SYSCALL_WAITV ? OP_FUTEX_WAITV : OP_FUTEX_WAIT;
	switch (call->args[1] & FUTEX_COMMAND_MASK) {
	case FUTEX_WAIT:
		return OP_WAIT;
	case FUTEX_WAIT_BITSET:
		return OP_WAIT_BITSET;
	case FUTEX_LOCK_PI:
		return OP_LOCK_PI;
	case FUTEX_LOCK_PI2:
		return OP_LOCK_PI2;
	case FUTEX_WAIT_REQUEUE_PI:
		return OP_WAIT_REQUEUE_PI;
	default:
		return OP_NO_WAIT;
	}
}

static __always_inline enum futex_result result_of(long result)
{
	int error = syscall_error(result);

	if (!error)
		return RESULT_WOKEN;
	if (error == ETIMEDOUT)
		return RESULT_TIMEOUT;
	if (error == EINTR || (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK))
		return RESULT_SIGNAL;
	return RESULT_NO_WAIT;
}

/* Of the futex that woke the thread, or else the first in the list. */
static __always_inline u64 listed_address(u64 list, long result)
{
	const struct waitv_entry *entry = (struct waitv_entry *)list + (result > 0 ? result : 0);
	u64 address = 0;

	bpf_probe_read_user(&address, sizeof(address), &entry->address);
	return address;
}

static __always_inline bool lock_is_wanted(u64 lock)
{
	return !config.only_lock || lock == config.only_lock;
}

/* Only the end of a call tells whether a task that found no room has waited. */
static __always_inline void lose_untimed(const struct syscall *call, long result)
{
	u64 lock =
		call->kind == SYSCALL_WAITV ? listed_address(call->args[0], result) : call->args[0];

	if (call->kind != SYSCALL_RESTART && result_of(result) != RESULT_NO_WAIT &&
	    lock_is_wanted(lock) && scope_has_task(call->task))
		lose_for_task_state();
}

SEC("tp_btf/sys_exit")
int BPF_PROG(syscall_ended, struct pt_regs *regs, long result)
{
	struct futex_key key = {};
	struct syscall call;
	struct wait *wait;
	u64 elapsed;

	if (!syscall_select(&call, regs))
		return 0;
	syscall_read_args(&call, regs);
	if (call.kind != SYSCALL_RESTART && wait_op(&call) == OP_NO_WAIT)
		return 0;
	wait = waits_find(call.task);
	if (!wait && task_state_ran_out())
		lose_untimed(&call, result);
	if (!wait || !wait->since)
		return 0;
	elapsed = bpf_ktime_get_ns() - wait->since;
	wait->since = 0;
	wait->may_resume = result == -ERESTART_RESTARTBLOCK;
	key.op = wait->op;
	key.result = result_of(result);
	key.lock = key.op == OP_FUTEX_WAITV ? listed_address(wait->address, result) : wait->address;
	if (key.result == RESULT_NO_WAIT || !lock_is_wanted(key.lock))
		return 0;
	stack_name_owner(&key.owner, call.task);
	if (!stacks.user || stack_take(&key.owner, capture_slot(SLOT_FIRST), ctx, call.task))
		hist_add_keyed(&key, elapsed);
	return 0;
}

/*
 * After a stop, a wait with a timeout goes on in restart_syscall, with
 * its registers as they were.
 */
static __always_inline void resume(const struct syscall *call)
{
	struct wait *wait = waits_find(call->task);

	if (wait && wait->may_resume && wait->address == call->args[0])
		wait->since = bpf_ktime_get_ns();
}

SEC("tp_btf/sys_enter")
int BPF_PROG(syscall_began, struct pt_regs *regs)
{
	struct syscall call;
	struct wait *wait;
	enum futex_op op;

	if (!syscall_select(&call, regs))
		return 0;
	syscall_read_args(&call, regs);
	if (call.kind == SYSCALL_RESTART) {
		resume(&call);
		return 0;
	}
	op = wait_op(&call);
	wait = op != OP_NO_WAIT && scope_has_task(call.task) ? waits_try_create(call.task) : NULL;
	if (!wait)
		return 0;
	if (wait->since)
		lose(LOSS_UNMATCHED);
	/* For a whole struct, clang copies padding from stack slots that may have held pointers. */
	wait->since = bpf_ktime_get_ns();
	wait->address = call.args[0];
	wait->op = op;
	wait->may_resume = false;
	return 0;
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	const struct wait *wait = waits_find(task);

	return wait && lock_is_wanted(wait->address) ? wait->since : 0;
}
