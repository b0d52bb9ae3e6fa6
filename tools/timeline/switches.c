// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A ring is read without stopping its writer: take the head, copy, and take the head again. What
 * the writer can have reached in between is thrown away.
 */
#include "tools/timeline/switches.h"

#include <sys/mman.h>

#include "common/base/buf.h"
#include "common/sys/host.h"
#include "tools/lib/syscalls.h"

/* Of an offline CPU, which seldom comes online. */
#define RING_RECORDS_MIN 1024
/* A program writes up to three records, and on arm64 they and the head arrive in any order. */
#define IN_FLUX 4

BPF_IMAGE(timeline);

const struct shape timeline_shape = { .kind = RECORD_EVENT, .positionals = duration_positionals };

static const struct syscall_kind calls[] = {
	{ SYSCALL_FUTEX, "futex futex_time64" },
	{ SYSCALL_FLOCK, "flock" },
	{ SYSCALL_FCNTL, "fcntl fcntl64" },
	{ SYSCALL_SEND, "write writev send sendto sendmsg sendmmsg sendfile connect shutdown" },
	{},
};

int switches_configure(struct switches *switches, struct job *job, u64 per_cpu, u64 total)
{
	u32 size = RING_RECORDS_MIN;
	u32_vec online = {};

	host_online_cpus(&online);
	switches->nr_online = MAX(online.len, 1);
	while (2 * sizeof(struct sched_record) * size <= MIN(per_cpu, total / switches->nr_online))
		size *= 2;
	switches->nr_cpus = ring_possible_cpus();
	switches->sizes = mem_zalloc(switches->nr_cpus * sizeof(u32));
	vec_for_each(cpu, &online)
		if (*cpu < switches->nr_cpus)
			switches->sizes[*cpu] = size;
	vec_free(&online);
	for (u32 cpu = 0; cpu < switches->nr_cpus; cpu++) {
		switches->sizes[cpu] = switches->sizes[cpu] ?: RING_RECORDS_MIN;
		switches->nr_records += switches->sizes[cpu];
	}
	object_resize(&job->object, MAP_sched_rings, switches->nr_cpus);
	object_resize(&job->object, MAP_sched_records, switches->nr_records);
	return object_select_syscalls(&job->object, calls);
}

static void *map_array(struct job *job, struct map_name map, size_t size, int access)
{
	void *at = mmap(NULL, size, access, MAP_SHARED, object_map_fd(&job->object, map), 0);

	return at == MAP_FAILED ? NULL : at;
}

int switches_attach(struct switches *switches, struct job *job, u32 percent, bool reserve)
{
	u32 first = 0;

	switches->rings =
		map_array(job, MAP_sched_rings, switches->nr_cpus * sizeof(struct sched_ring),
			  PROT_READ | PROT_WRITE);
	switches->records =
		map_array(job, MAP_sched_records,
			  switches->nr_records * sizeof(struct sched_record), PROT_READ);
	if (!switches->rings || !switches->records)
		return fail_errno("cannot map the rings of context switches");
	switches->logs = mem_zalloc(switches->nr_cpus * sizeof(struct cpu_log));
	for (u32 cpu = 0; cpu < switches->nr_cpus; cpu++) {
		struct cpu_log *log = &switches->logs[cpu];

		switches->rings[cpu].first = first;
		switches->rings[cpu].size = switches->sizes[cpu];
		first += switches->sizes[cpu];
		log->capacity = (u64)switches->sizes[cpu] * percent / 100;
		log->at = mem_resize(NULL, log->capacity, sizeof(*log->at));
		if (reserve)
			explicit_bzero(log->at, log->capacity * sizeof(*log->at));
	}
	return 0;
}

void switches_rewind(struct switches *switches)
{
	for (u32 cpu = 0; cpu < switches->nr_cpus; cpu++) {
		struct cpu_log *log = &switches->logs[cpu];

		*log = (struct cpu_log){ .at = log->at, .capacity = log->capacity };
	}
}

/* The count of the oldest record that the writer is not about to overwrite. */
static u64 oldest_safe(u64 head, u32 size)
{
	return head + IN_FLUX > size ? head + IN_FLUX - size : 0;
}

static size_t copy_records(struct sched_record *to, const volatile struct sched_record *slots,
			   u32 size, u64 first, u64 end)
{
	for (u64 at = first; at < end; at++, to++) {
		u64 lap = at & size ? 0 : SCHED_RECORD_LAP;

		to->time = slots[at & (size - 1)].time ^ lap;
		to->facts.word = slots[at & (size - 1)].facts.word ^ lap;
		if ((to->time | to->facts.word) & SCHED_RECORD_LAP && at + IN_FLUX >= end)
			return at - first;
	}
	return end - first;
}

static u64 read_cpu(struct switches *switches, u32 cpu, u64 now)
{
	const struct sched_ring *ring = &switches->rings[cpu];
	struct cpu_log *log = &switches->logs[cpu];
	u64 head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
	u64 first = MAX(log->tail, oldest_safe(head, ring->size)), lost;
	/* The first slot is for a mark of any loss. */
	size_t room = MAX(log->capacity - log->len, 1) - 1, count, spoilt;
	struct sched_record *to = log->at + log->len;

	log->full = head - first > room;
	if (!room)
		return 0;
	count = copy_records(to, switches->records + ring->first, ring->size, first,
			     MIN(head, first + room));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	spoilt = MAX(oldest_safe(__atomic_load_n(&ring->head, __ATOMIC_RELAXED), ring->size),
		     first) -
		 first;
	spoilt = MIN(spoilt, count);
	lost = first + spoilt - log->tail;
	log->tail = first + count;
	count -= spoilt;
	if (!log->read_at) {
		log->wrapped = lost;
		lost = 0;
	}
	if (lost || spoilt)
		memmove(to + !!lost, to + spoilt, count * sizeof(*to));
	if (lost)
		*to = (struct sched_record){ count ? MIN(log->read_at, to[1].time) : log->read_at,
					     .facts.kind = SCHED_LOST };
	log->len += count + !!lost;
	log->read_at = log->full && log->len ? log->at[log->len - 1].time : now;
	return lost;
}

u64 switches_read(struct switches *switches)
{
	u64 now = host_bpf_time(), lost = 0;

	for (u32 cpu = 0; cpu < switches->nr_cpus; cpu++)
		lost += read_cpu(switches, cpu, now);
	return lost;
}

u64 switches_count(const struct switches *switches)
{
	u64 count = 0;

	for (u32 cpu = 0; cpu < switches->nr_cpus; cpu++)
		count += __atomic_load_n(&switches->rings[cpu].head, __ATOMIC_RELAXED);
	return count;
}

void switches_forget_replayed(struct switches *switches)
{
	for (u32 cpu = 0; cpu < switches->nr_cpus; cpu++) {
		struct cpu_log *log = &switches->logs[cpu];

		log->len -= log->next;
		memmove(log->at, log->at + log->next, log->len * sizeof(*log->at));
		log->next = 0;
	}
}

void switches_free(struct switches *switches)
{
	for (u32 cpu = 0; switches->logs && cpu < switches->nr_cpus; cpu++)
		free(switches->logs[cpu].at);
	if (switches->rings)
		munmap(switches->rings, switches->nr_cpus * sizeof(struct sched_ring));
	if (switches->records)
		munmap((void *)switches->records,
		       switches->nr_records * sizeof(struct sched_record));
	free(switches->logs);
	free(switches->sizes);
}

int switches_list_tasks(struct job *job, listed_task_vec *tasks)
{
	struct buf listed = {};
	int err = object_read_iterator_if_present(&job->object, PROG_list_tasks_required, &listed);

	vec_free(tasks);
	tasks->at = (struct listed_task *)listed.data;
	tasks->len = tasks->cap = listed.len / sizeof(*tasks->at);
	return err;
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct task_event *)left)->header.time,
		       ((const struct task_event *)right)->header.time);
}

void task_events_sort(task_event_vec *events)
{
	vec_sort(events, by_time);
}
