/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Follows io_uring's requests by its own tracepoints, so no other task pays. A request goes by its
 * address, which the kernel soon uses again: an entry that is still there by then had no
 * completion.
 *
 * Some completions have only the ring and the program's user_data, which need not be unique: all
 * before 5.18, and later those of a multishot request and those that overflow the ring. A second
 * table leads from that to the request.
 */
#pragma once

#include "bpf/lib/async_io.h"
#include "bpf/lib/io_uring_request.h"

struct user_data_use {
	u64 request; /* the latest; with COMPLETION_USER_DATA, 0 once several have it */
	u64 count;   /* with COMPLETION_USER_DATA: of those in flight, whatever their operation */
};

GROWING_MAP(uring_user_data_uses, struct user_data_key, struct user_data_use, 16384);

#ifndef WITH_PARKED_EVENTS
static __always_inline void parked_event_drop(const struct async_request *request)
{
}
#endif

/* As in tracepoint_arg(), the verifier must see each load on its own. */
#define URING_ARG(ctx, n)                                                               \
	({                                                                              \
		u64 arg_;                                                               \
		asm volatile("%0 = *(u64 *)(%1 + 8 * " #n ")" : "=r"(arg_) : "r"(ctx)); \
		arg_;                                                                   \
	})

static __always_inline bool pairs_by_user_data(void)
{
	return async_config.completion_form == COMPLETION_USER_DATA;
}

static __always_inline struct async_request *uring_find(u64 address)
{
	struct async_key key = { address };

	return bpf_map_lookup_elem(&async_requests, &key);
}

static __always_inline struct user_data_use *uring_find_use(u64 ring, u64 user_data)
{
	struct user_data_key key = { ring, user_data };

	return bpf_map_lookup_elem(&uring_user_data_uses, &key);
}

static __always_inline void uring_forget(const struct async_request *request)
{
	struct user_data_key key = { request->ring, request->user_data };
	const struct user_data_use *use = bpf_map_lookup_elem(&uring_user_data_uses, &key);

	if (use && use->request == request->key.address)
		bpf_map_delete_elem(&uring_user_data_uses, &key);
	parked_event_drop(request);
	bpf_map_delete_elem(&async_requests, &request->key);
}

/* For a request whose completion has not been seen, and never will be. */
GLOBAL int uring_give_up(u64 address)
{
	const struct async_request *request = uring_find(address);
	bool is_lost;

	if (!request)
		return false;
	is_lost = async_lose(request);
	if (is_lost && request->skips_success)
		async_note(NOTE_SKIPPED);
	uring_forget(request);
	return is_lost;
}

/* With COMPLETION_USER_DATA. False if the request's completion will not be told from another's. */
GLOBAL int uring_count_use(u64 ring, u64 user_data, u64 address)
{
	struct user_data_use first = { address, 1 }, *use = uring_find_use(ring, user_data);
	struct user_data_key key = { ring, user_data };
	u64 other;

	if (!use || use->request == address)
		return !bpf_map_update_elem(&uring_user_data_uses, &key, &first, BPF_ANY);
	other = use->request;
	use->request = 0;
	__sync_fetch_and_add(&use->count, 1);
	if (other && uring_give_up(other))
		async_note(NOTE_SAME_USER_DATA);
	return false;
}

/* The same at a completion: returns its request, or 0. */
static __always_inline u64 uring_end_use(u64 ring, u64 user_data)
{
	struct user_data_key key = { ring, user_data };
	struct user_data_use *use = bpf_map_lookup_elem(&uring_user_data_uses, &key);
	u64 address;

	if (!use)
		return 0;
	address = use->request;
	__sync_fetch_and_add(&use->count, -1);
	if ((s64)use->count <= 0)
		bpf_map_delete_elem(&uring_user_data_uses, &key);
	return address;
}

/* In the other forms. False if there is no room. */
static __always_inline bool uring_set_use(struct async_request *request)
{
	struct user_data_key key = { request->ring, request->user_data };
	struct user_data_use first = { request->key.address };
	struct user_data_use *use = bpf_map_lookup_elem(&uring_user_data_uses, &key);
	struct async_request *other;

	if (!use)
		return !bpf_map_update_elem(&uring_user_data_uses, &key, &first, BPF_ANY);
	other = use->request == first.request ? NULL : uring_find(use->request);
	if (other)
		other->shares_user_data = request->shares_user_data = true;
	use->request = first.request;
	return true;
}

/*
 * Nothing says which thread filled the queue that an SQPOLL thread takes from, so its requests are
 * those of the process's first thread.
 */
static __always_inline bool uring_take_owner(struct async_request *request)
{
	struct task_struct *task = current_task();

	if (KREAD(task, flags) & PF_IO_WORKER)
		task = KREAD(task, group_leader);
	if (!scope_has_task(task))
		return false;
	async_set_owner(request, task);
	return true;
}

static __always_inline void uring_identify(struct async_request *request, struct io_kiocb *req)
{
	request->key.address = (u64)req;
	request->via = VIA_IO_URING;
	request->op = uring_op(req);
	request->ring = (u64)BPF_CORE_READ(req, ctx);
	request->user_data = uring_user_data(req);
}

/* Fills in the slot's request. False if the tool does not want such a one. */
GLOBAL int uring_begin(u64 address)
{
	struct async_request *request = request_in(SLOT_SUBMISSION);
	struct io_kiocb *req = (void *)address;
	u32 flags;

	uring_give_up(address);
	if (!request)
		return false;
	__builtin_memset(request, 0, sizeof(*request));
	if (!uring_take_owner(request))
		return false;
	uring_identify(request, req);
	if (pairs_by_user_data())
		request->shares_user_data =
			!uring_count_use(request->ring, request->user_data, address);
	flags = uring_flags(req);
	if (!(request->op & async_config.ops) || flags & REQ_F_FAIL)
		return false;
	request->skips_success = flags & REQ_F_CQE_SKIP;
	uring_decode(request, req, async_config.ops);
	request->since = bpf_ktime_get_ns();
	return true;
}

/* False if the slot's request could not be kept, which is counted. */
GLOBAL int uring_keep(void)
{
	struct async_request *request = request_in(SLOT_SUBMISSION);
	struct io_ring_ctx *ring;

	if (!request)
		return false;
	ring = (void *)request->ring;
	if (pairs_by_user_data() && BPF_CORE_READ(ring, flags) & IORING_SETUP_IOPOLL) {
		if (!request->is_reported) {
			lose(LOSS_UNMATCHED);
			async_note(NOTE_IOPOLL);
		}
	} else if (pairs_by_user_data() && request->shares_user_data) {
		if (!request->is_reported && uring_find_use(request->ring, request->user_data)) {
			lose(LOSS_UNMATCHED);
			async_note(NOTE_SAME_USER_DATA);
		} else if (!request->is_reported) {
			lose(LOSS_MAP_FULL);
		}
	} else if (!pairs_by_user_data() && !uring_set_use(request)) {
		if (!request->is_reported)
			lose(LOSS_MAP_FULL);
	} else if (async_store(request)) {
		return true;
	}
	uring_forget(request);
	return false;
}

static __always_inline int uring_submit(u64 *ctx)
{
	struct async_request *request;

	if (!uring_begin(address_of(tracepoint_arg(ctx, async_config.submitted_at))))
		return 0;
	request = request_in(SLOT_SUBMISSION);
	if (request && async_submitted(ctx, request, SLOT_SUBMISSION))
		uring_keep();
	return 0;
}

SEC("?tp_btf/io_uring_submit_req")
int uring_submitted(u64 *ctx)
{
	return uring_submit(ctx);
}

/* Its name before 6.3. */
SEC("?tp_btf/io_uring_submit_sqe")
int uring_submitted_sqe(u64 *ctx)
{
	return uring_submit(ctx);
}

/* In place of those, where requests cannot be followed. */
#define URING_UNSEEN(name, tracepoint)                 \
	SEC("?tp_btf/" tracepoint)                     \
	int name(u64 *ctx)                             \
	{                                              \
		if (scope_has_task(current_task()))    \
			async_note(NOTE_OLD_IO_URING); \
		return 0;                              \
	}

URING_UNSEEN(uring_unseen, "io_uring_submit_req")
URING_UNSEEN(uring_unseen_sqe, "io_uring_submit_sqe")

/* The next request of a chain begins only now. */
static __always_inline void uring_start_next(struct io_kiocb *req)
{
	struct io_kiocb *next = BPF_CORE_READ(req, link);
	struct async_request *request;

	if (next && BPF_CORE_READ(next, opcode) == IORING_OP_LINK_TIMEOUT)
		next = BPF_CORE_READ(next, link);
	request = next ? uring_find((u64)next) : NULL;
	if (request)
		request->since = bpf_ktime_get_ns();
}

GLOBAL int uring_finish(u64 address, long result, u32 cqe_flags)
{
	struct async_request *kept = uring_find(address), *request = request_in(SLOT_COMPLETION);

	/* If the tool ignores it, the compiler must still pass it. */
	barrier_var(result);
	if (async_config.timed)
		uring_start_next((void *)address);
	if (!kept || !request)
		return 0;
	/* A request that the kernel refuses has a completion, but no submission. */
	if (kept->user_data != uring_user_data((void *)address))
		return uring_give_up(address);
	/* A request that was waiting for its file completes in the task that submitted it. */
	if (kept->is_older && !uring_take_owner(kept)) {
		uring_forget(kept);
		return 0;
	}
	kept->is_older = false;
	bpf_probe_read_kernel(request, sizeof(*request), kept);
	uring_find_files(request, result);
	async_report(SLOT_COMPLETION, result);
	if (cqe_flags & IORING_CQE_F_MORE)
		kept->since = request->ended;
	else
		uring_forget(kept);
	return 0;
}

/* The request of a multishot completion, or 0. Other requests may have the same user_data. */
static __always_inline u64 uring_find_multishot(u64 ring, u64 user_data, u32 cqe_flags)
{
	const struct user_data_use *use = uring_find_use(ring, user_data);
	struct io_kiocb *req;
	u8 opcode;

	if (!use || !(cqe_flags & IORING_CQE_F_MORE))
		return 0;
	req = (void *)use->request;
	opcode = BPF_CORE_READ(req, opcode);
	return opcode == IORING_OP_ACCEPT || opcode == IORING_OP_READ_MULTISHOT ? (u64)req : 0;
}

SEC("?tp_btf/io_uring_complete")
int uring_completed(u64 *ctx)
{
	u64 address = URING_ARG(ctx, 1), user_data;
	u32 flags;
	s32 result;

	if (pairs_by_user_data()) {
		user_data = address;
		result = (s32)URING_ARG(ctx, 2);
		flags = URING_ARG(ctx, 3);
		address =
			flags & IORING_CQE_F_MORE ? 0 : uring_end_use(URING_ARG(ctx, 0), user_data);
	} else if (async_config.completion_form == COMPLETION_REQUEST) {
		user_data = URING_ARG(ctx, 2);
		result = (s32)URING_ARG(ctx, 3);
		flags = URING_ARG(ctx, 4);
	} else {
		struct io_uring_cqe *cqe = (void *)URING_ARG(ctx, 2);

		user_data = BPF_CORE_READ(cqe, user_data);
		result = BPF_CORE_READ(cqe, res);
		flags = BPF_CORE_READ(cqe, flags);
	}
	if (!address && !pairs_by_user_data())
		address = uring_find_multishot(address_of((void *)URING_ARG(ctx, 0)), user_data,
					       flags);
	if (address)
		uring_finish(address, result, flags);
	return 0;
}

/* From 5.19, a completion that finds the ring full fires only this. */
SEC("?tp_btf/io_uring_cqe_overflow")
int BPF_PROG(uring_overflowed, void *ring, u64 user_data, s32 result, u32 flags)
{
	const struct user_data_use *use = uring_find_use((u64)ring, user_data);
	struct io_kiocb___cqe *req = use ? (void *)use->request : NULL;

	async_note(NOTE_CQ_OVERFLOW);
	if (req && bpf_core_field_exists(req->cqe) && BPF_CORE_READ(req, cqe.res) == result) {
		const struct async_request *request = uring_find((u64)req);

		if (request && !request->shares_user_data)
			uring_finish((u64)req, result, flags);
	}
	return 0;
}

/* When a request that skips its success fails, the rest of its chain is cancelled in silence. */
SEC("?tp_btf/io_uring_fail_link")
int uring_link_failed(u64 *ctx)
{
	struct io_kiocb *req = (void *)address_of((void *)URING_ARG(ctx, 1));
	const struct async_request *request = uring_find((u64)req);

	if (request && uring_flags(req) & REQ_F_CQE_SKIP)
		uring_forget(request);
	return 0;
}

/*
 * A server's accept has often been waiting since before the trace, and a multishot one is never
 * submitted again. So a request is also taken up when its file wakes it, which can be in an
 * interrupt.
 */
SEC("?tp_btf/io_uring_task_add")
int uring_woken(u64 *ctx)
{
	struct async_request older = { .is_older = true }, *request;
	struct io_kiocb *req;

	if (!pairs_by_user_data())
		req = (void *)address_of(tracepoint_arg(ctx, async_config.woken_at));
	else if (!uring_find_use(URING_ARG(ctx, 0), URING_ARG(ctx, 2)))
		req = (void *)uring_find_polled(URING_ARG(ctx, 0), URING_ARG(ctx, 2));
	else
		return 0;
	if (!req || !(uring_op(req) & async_config.ops & (ASYNC_ACCEPT | ASYNC_READ | ASYNC_WRITE)))
		return 0;
	request = uring_find((u64)req);
	if (request) {
		/* Another with its user_data may have come and gone. */
		uring_set_use(request);
		return 0;
	}
	uring_identify(&older, req);
	uring_decode(&older, req, 0);
	if (!(pairs_by_user_data() ? uring_count_use(older.ring, older.user_data, (u64)req)
				   : uring_set_use(&older)) ||
	    !async_store(&older))
		overflow(OVERFLOW_OWN);
	return 0;
}
