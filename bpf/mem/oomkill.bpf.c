// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The OOM killer's tracepoint says neither whose limit it was nor, on older kernels, more than a
 * pid. But the same task has just tried to reclaim, and then sent the victim SIGKILL.
 */
#include "bpf/abi/oomkill.h"
#include "bpf/lib/event.h"
#include "bpf/lib/scope.h"

#define SIGKILL 9
#define SENT_BY_KERNEL 1
#define NO_LIMIT (1ULL << 50) /* in pages; the kernel's own value is above this */
/* Its report to a slow console comes between the reclaim and the kill. */
#define RECLAIM_AGE_MAX (60 * NS_PER_SEC)

struct kill {
	u64 victim, kernel_tid;
	struct oom_event event;
};

/* By task. Their memory is set aside, as there is none to be had by then. */
MAP(recent_reclaims, LRU_HASH, u64, u64, 4096);
MAP(recent_kills, LRU_HASH, u64, struct kill, 1024);

SEC("?tp_btf/mm_vmscan_memcg_reclaim_end")
int cgroup_reclaimed(u64 *ctx)
{
	u64 task = bpf_get_current_task(), now = bpf_ktime_get_ns();

	map_store(&recent_reclaims, &task, &now);
	return 0;
}

SEC("tp_btf/mm_vmscan_direct_reclaim_end")
int host_reclaimed(u64 *ctx)
{
	u64 task = bpf_get_current_task();

	bpf_map_delete_elem(&recent_reclaims, &task);
	return 0;
}

#define RESIDENT_PAGES(mm, kind)                                                       \
	({                                                                             \
		struct mm_struct___atomic_rss *old = (void *)(mm);                     \
		struct mm_struct___percpu_rss *new = (void *)(mm);                     \
		s64 pages = bpf_core_field_exists(old->rss_stat.count)                 \
				    ? BPF_CORE_READ(old, rss_stat.count[kind].counter) \
				    : BPF_CORE_READ(new, rss_stat[kind].count);        \
		pages > 0 ? pages : 0;                                                 \
	})

static __always_inline u64 memcg_limit(struct mem_cgroup___memcg *memcg)
{
	return bpf_core_field_exists(memcg->memory) ? BPF_CORE_READ(memcg, memory.max) : NO_LIMIT;
}

GLOBAL u64 memcg_room(u64 address)
{
	struct mem_cgroup___memcg *memcg = (void *)address;
	u64 limit = memcg_limit(memcg), used;

	if (!bpf_core_field_exists(memcg->memory) || limit >= NO_LIMIT)
		return NO_LIMIT;
	used = BPF_CORE_READ(memcg, memory.usage.counter);
	return limit > used ? limit - used : 0;
}

/* Of a cgroup and its ancestors, the one with the least room under its limit. */
GLOBAL u64 fullest_memcg(u64 address)
{
	u64 fullest = 0, least = NO_LIMIT;

#pragma nounroll
	for (int i = 0; i < CGROUP_DEPTH_MAX && address; i++) {
		u64 room = memcg_room(address);

		if (room < least) {
			least = room;
			fullest = address;
		}
		address = (u64)BPF_CORE_READ((struct cgroup_subsys_state *)address, parent);
	}
	return fullest;
}

SEC("tp_btf/signal_generate")
int BPF_PROG(signalled, int signal, void *info, struct task_struct *victim)
{
	struct task_struct___shared *shared = (void *)victim;
	u64 task = bpf_get_current_task(), *reclaimed;
	struct mem_cgroup___memcg *memcg;
	struct kill kill = {};
	struct mm_struct *mm;

	if (signal != SIGKILL || address_of(info) != SENT_BY_KERNEL || !scope_has_task(victim))
		return 0;
	kill.victim = address_of(victim);
	kill.kernel_tid = BPF_CORE_READ(victim, pid);
	event_begin(&kill.event.header, victim);
	event_begin(&kill.event.trigger, current_task());
	mm = BPF_CORE_READ(victim, mm);
	kill.event.anonymous = RESIDENT_PAGES(mm, MM_ANONPAGES);
	kill.event.file = RESIDENT_PAGES(mm, MM_FILEPAGES);
	kill.event.shared = RESIDENT_PAGES(mm, MM_SHMEMPAGES);
	kill.event.virtual = BPF_CORE_READ(mm, total_vm);
	kill.event.uid = task_uid(victim);
	kill.event.score_adjustment = BPF_CORE_READ(shared, signal, oom_score_adj);
	memcg = task_memcg(victim);
	kill.event.cgroup = memcg_id(memcg);
	reclaimed = bpf_map_lookup_elem(&recent_reclaims, &task);
	if (reclaimed && kill.event.header.time - *reclaimed < RECLAIM_AGE_MAX) {
		memcg = (void *)fullest_memcg((u64)memcg);
		kill.event.limit_cgroup = memcg_id(memcg);
		kill.event.limit = memcg_limit(memcg);
	}
	map_store(&recent_kills, &task, &kill);
	return 0;
}

/* It also fires, with no signal before it, for a task that was dying anyway. */
SEC("tp_btf/mark_victim")
int marked(u64 *ctx)
{
	u64 task = bpf_get_current_task(), victim = address_of((void *)ctx[0]);
	struct kill *kill = bpf_map_lookup_elem(&recent_kills, &task);

	if (!kill)
		return 0;
	if ((victim == kill->victim || victim == kill->kernel_tid) &&
	    bpf_ktime_get_ns() - kill->event.header.time < NS_PER_SEC)
		event_send(&kill->event.header, sizeof(kill->event));
	bpf_map_delete_elem(&recent_kills, &task);
	return 0;
}
