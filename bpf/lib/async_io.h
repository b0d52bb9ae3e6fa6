/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Operations that are submitted at one time and complete at another, often in another task.
 * io_uring.h and aio.h decode each into a struct async_request. The scope is asked at submission,
 * and the request waits in a table, with its owner, until it completes. One that leaves the table
 * in any other way is counted as lost; tools/lib/async_io.c accounts for those left at the end.
 *
 * The tool defines async_submitted() and async_completed(). Include this before event_buffer.h.
 */
#pragma once

#include "bpf/abi/async_io.h"
#include "bpf/abi/event.h"
#include "bpf/lib/file.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/scratch.h"
#include "vmlinux/async_io.h"

/* Scratch slots on each CPU, for a request and for the tool's event buffer. */
enum {
	SLOT_SYSCALL,
	SLOT_SUBMISSION,
	SLOT_COMPLETION,
	SLOT_INTERRUPT,
};

#ifndef EVENT_BUFFER_SLOTS
#define EVENT_BUFFER_SLOTS (SLOT_COMPLETION + 1)
#endif

/* Whether to follow it. The current task shares the submitter's memory and file descriptors. */
static __always_inline bool async_submitted(void *ctx, struct async_request *request, u32 cpu_slot);
/* In any task, or an interrupt. A multishot request completes many times. */
static __always_inline void async_completed(const struct async_request *request, long result,
					    u32 cpu_slot);

const volatile struct async_config async_config SEC(".rodata.async");
volatile bool async_notes[ASYNC_NOTES] SEC(".data.async_notes");

GROWING_MAP(async_requests, struct async_key, struct async_request, 16384);
SCRATCH(async_request, SLOT_INTERRUPT + 1)

static __always_inline struct async_request *request_in(u32 cpu_slot)
{
	return async_request_at(async_request_slot(cpu_slot));
}

static __always_inline void async_note(enum async_note note)
{
	if (!async_notes[note])
		async_notes[note] = true;
}

static __always_inline void async_set_owner(struct async_request *request, struct task_struct *task)
{
	request->task = bpf_get_current_task();
	request->pid = task_pid(task);
	request->tid = task_tid(task);
	task_comm(task, request->comm);
}

static __always_inline void async_event_begin(struct event_header *header,
					      const struct async_request *request)
{
	header->time = bpf_ktime_get_ns();
	header->pid = request->pid;
	header->tid = request->tid;
	__builtin_memcpy(header->comm, request->comm, COMM_SIZE);
}

/* For one that has ended unseen. False if no record is missing for it. */
static __always_inline bool async_lose(const struct async_request *request)
{
	if (request->is_reported || request->is_older ||
	    (request->skips_success && async_config.only_failures) ||
	    bpf_ktime_get_ns() - request->since < async_config.min_ns)
		return false;
	lose(LOSS_UNMATCHED);
	return true;
}

static __always_inline bool async_store(const struct async_request *request)
{
	if (!bpf_map_update_elem(&async_requests, &request->key, request, BPF_ANY))
		return true;
	if (!request->is_reported && !request->is_older)
		lose(LOSS_MAP_FULL);
	return false;
}

/* Passes on the request in this slot. */
static __always_inline void async_report(u32 cpu_slot, long result)
{
	struct async_request *request = request_in(cpu_slot);

	if (!request)
		return;
	if (!request->ended)
		request->ended = bpf_ktime_get_ns();
	async_completed(request, result, cpu_slot);
}

/* Before 5.18, io_uring leaves the path of a statx in the user's memory until it runs. */
static __always_inline bool has_user_path(const struct async_request *request)
{
	return (s64)request->path >= 0;
}

static __always_inline bool has_empty_path(const struct async_request *request)
{
	char first = 0;

	if (!has_user_path(request))
		bpf_probe_read_kernel(&first, 1, (void *)request->path);
	else if (request->path && bpf_probe_read_user(&first, 1, (void *)request->path))
		return false;
	return !first;
}
