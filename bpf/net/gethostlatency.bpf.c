// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/gethostlatency.h"
#include "bpf/lib/in_flight.h"
#include "bpf/lib/user_regs.h"
#include "bpf/lib/event.h"
#include "bpf/lib/hit.h"
#include "bpf/lib/scope.h"

/* A lookup that a signal handler jumps out of has waited for an alarm. */
#define ABANDONED_NS NS_PER_SEC

/* Only the outermost call counts: these functions call each other. */
struct lookup {
	u64 since; /* 0 between lookups */
	u64 sp, return_address;
	u64 host, result;
	u64 resolver;
};

TASK_STATE(lookup, struct lookup)

static __always_inline u64 user_word(u64 address)
{
	u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* At the same depth it is a tail call, or a file that is probed under two names. */
static __always_inline bool continues(const struct lookup *lookup, const struct hit *hit, u64 now)
{
	u64 sp = hit_word(hit, REGISTER_SP);

	if (sp == lookup->sp)
		return hit_return_address(hit) == lookup->return_address &&
		       now - lookup->since < ABANDONED_NS;
	/* Only on x86 is the outer call's return address sure to be on the stack. */
	return sp < lookup->sp &&
	       (!RETURN_ADDRESS_SIZE || user_word(lookup->sp) == lookup->return_address);
}

SEC("template")
int on_entry(void *ctx)
{
	struct task_struct *task = current_task();
	struct lookup *lookup = scope_has_task(task) ? lookup_create(task) : NULL;
	u64 now = bpf_ktime_get_ns();
	struct hit hit;

	hit_read(&hit, ctx);
	if (!lookup || (lookup->since && continues(lookup, &hit, now)))
		return 0;
	if (lookup->since)
		lose(LOSS_UNMATCHED);
	*lookup = (struct lookup){ now, hit_word(&hit, REGISTER_SP), hit_return_address(&hit),
				   .resolver = hit.id };
	hit_argument(&hit, 0, &lookup->host);
	/* These two put their result where the fifth and the sixth argument point. */
	if (hit.id == GETHOSTBYNAME_R || hit.id == GETHOSTBYNAME2_R)
		hit_argument(&hit, hit.id == GETHOSTBYNAME_R ? 4 : 5, &lookup->result);
	return 0;
}

SEC("template")
int on_return(void *ctx)
{
	struct task_struct *task = current_task();
	struct lookup *lookup = lookup_find(task);
	struct lookup_event event = {};
	struct hit hit;
	u64 value;
	long size;

	hit_read(&hit, ctx);
	if (!lookup || !lookup->since || lookup->sp != hit_word(&hit, REGISTER_SP))
		return 0;
	value = hit_result(&hit);
	event_begin(&event.header, task);
	event.latency = event.header.time - lookup->since;
	lookup->since = 0;
	event.resolver = lookup->resolver;
	if (lookup->resolver == GETADDRINFO)
		event.failed = (int)value;
	else
		event.failed = !(lookup->result ? user_word(lookup->result) : value);
	/* By now the name has been paged in. */
	size = read_user_string(event.host, sizeof(event.host), lookup->host);
	event.has_host = size > 0;
	event.truncated = size > HOST_SIZE || (size <= 0 && lookup->host);
	event_send(&event.header, sizeof(event));
	return 0;
}

/* A thread that is cancelled or killed never returns from its lookup. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	struct lookup *lookup = lookup_find(task);

	if (lookup && lookup->since)
		lose(LOSS_UNMATCHED);
	return 0;
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	const struct lookup *lookup = lookup_find(task);
	const struct saved_regs *regs;
	u64 sp = 0;

	if (!lookup || !lookup->since)
		return 0;
	/* A thread whose stack has shrunk past the call has jumped out of it. */
	regs = (void *)address_of((void *)user_regs_address(task));
	bpf_probe_read_kernel(&sp, sizeof(sp), &regs->sp);
	return sp <= lookup->sp ? lookup->since : 0;
}
