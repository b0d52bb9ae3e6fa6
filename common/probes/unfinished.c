// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An entry that is left in `calls_in_progress` is either still in flight, or was left without a
 * return: its thread has exited, or its frame has been overwritten, as after a longjmp().
 */
#include "common/probes/unfinished.h"

#include <bpf/bpf.h>
#include <sys/uio.h>

#include "bpf/abi/arch.h"
#include "common/loader/generation.h"
#include "common/sys/proc.h"

struct reading {
	int map;
	struct unfinished_calls *calls;
};

/* Only on x86-64 has a call's return address a known place, which later calls overwrite. */
static bool has_lost_frame(const struct call_key *key, const struct call_in_progress *call)
{
	u64 word;
	struct iovec here = { &word, sizeof(word) }, there = { (void *)key->frame, sizeof(word) };

	if (!FRAME_RECORD_ENDS_FRAME || !call->return_address)
		return false;
	if (process_vm_readv((pid_t)call->tid, &here, 1, &there, 1, 0) < 0)
		return errno == EFAULT;
	return word != call->return_address;
}

bool call_is_abandoned(const struct call_key *key, const struct call_in_progress *call)
{
	struct proc_status status;

	if (call->is_go)
		return proc_has_exited(call->tid);
	/* Idle tasks, and those outside our pid namespace, have no id. */
	return call->tid && (!proc_status(call->tid, &status) || status.state == 'Z' ||
			     has_lost_frame(key, call));
}

static void sort_call(void *context, const void *key, const void *value)
{
	const struct reading *reading = context;
	struct call_in_progress call = *(const struct call_in_progress *)value;

	/* It may return as we look, so it is read again. */
	if (!call.ended_late && call_is_abandoned(key, &call) &&
	    !bpf_map_lookup_elem(reading->map, key, &call) && !call.ended_late)
		reading->calls->abandoned++;
	else
		vec_push(&reading->calls->in_flight, call.since);
}

int unfinished_calls_read(const struct object *object, struct unfinished_calls *calls)
{
	return map_visit(object, MAP_calls_in_progress, sort_call,
			 &(struct reading){ object_map_fd(object, MAP_calls_in_progress), calls });
}
