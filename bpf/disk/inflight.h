/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The requests and bios in flight, by address. Each that begins in the window is reported, counted
 * as lost, or left in flight when the window closes, and only one of the three.
 */
#pragma once

#include "bpf/disk/request_owner.h"

GROWING_MAP(inflight_requests, u64, struct inflight_request, 65536);
MAP(next_sectors, HASH, u64, u64, DISKS_MAX);
MAP(io_errors, HASH, struct io_error_key, u64, TROUBLES_MAX);
MAP(disk_troubles, HASH, struct disk_name, struct disk_trouble, TROUBLES_MAX);

static u64 nr_inflight;

static __always_inline void io_completed(const struct inflight_request *inflight, u64 now,
					 u32 cpu_slot);
#ifdef IO_STACKS
static __always_inline bool io_take_stack(void *ctx, struct io_owner *owner, u32 cpu_slot);
#else
#define io_take_stack(ctx, owner, cpu_slot) true
#endif

/* A start is always timed, for the age of what is in flight at the end. */
#ifdef IO_UNTIMED
#define io_clock() 1
#else
#define io_clock() bpf_ktime_get_ns()
#endif

static __always_inline void read_disk_name(char name[DISK_NAME_SIZE], u64 address)
{
	struct gendisk *disk = (void *)address;

	bpf_core_read_str(name, DISK_NAME_SIZE, &disk->disk_name);
}

/* Most names fit a word, which takes no helper to read from a typed pointer. */
static __always_inline bool disk_is_wanted(struct gendisk *disk)
{
	const volatile u64 *wanted = (const volatile u64 *)requests.disk;
	u64 name[DISK_NAME_SIZE / 8] = {};

	if (!requests.disk[0])
		return disk;
	if (load_config.typed_tasks && !requests.disk[7])
		return disk && text_starts_as(*(u64 *)disk->disk_name, wanted[0]);
	read_disk_name((char *)name, (u64)disk);
	return name[0] == wanted[0] && name[1] == wanted[1] && name[2] == wanted[2] &&
	       name[3] == wanted[3];
}

static __always_inline struct inflight_request *inflight_at(u64 address)
{
	struct inflight_request *inflight = bpf_map_lookup_elem(&inflight_requests, &address);

	return inflight && inflight->since ? inflight : NULL;
}

/* An entry whose last I/O was not seen to end must not pass for the next at its address. */
static __always_inline void drop_stale(struct inflight_request *inflight)
{
	if (inflight && inflight->since) {
		inflight->since = 0;
		lose(LOSS_UNMATCHED);
	}
}

static __always_inline struct inflight_request *new_inflight(u64 address)
{
	static const struct inflight_request none;
	struct inflight_request *inflight = map_entry(&inflight_requests, &address, &none);

	if (inflight)
		__sync_fetch_and_add(&nr_inflight, 1);
	else
		lose(LOSS_MAP_FULL);
	return inflight;
}

static __always_inline void follow_pattern(struct inflight_request *inflight, u64 sector, u32 bytes)
{
	u64 zero = 0, disk = inflight->disk, *next;

	if (!requests.with_pattern || !bytes)
		return;
	next = map_entry(&next_sectors, &disk, &zero);
	if (!next)
		return;
	if (!inflight->bytes)
		inflight->sequential = *next && *next == sector;
	*next = sector + (bytes >> SECTOR_SHIFT);
}

static __always_inline void take_off(struct inflight_request *inflight, u64 disk, u64 sector,
				     u32 bytes, u32 flags)
{
	*inflight = (struct inflight_request){ .disk = disk, .sector = sector, .flags = flags };
	follow_pattern(inflight, sector, bytes);
	inflight->bytes = bytes;
}

static __always_inline void count_error(const struct inflight_request *inflight)
{
	struct io_error_key key = { .status = inflight->status };
	u64 zero = 0, *count;

	read_disk_name(key.disk, inflight->disk);
	count = map_entry(&io_errors, &key, &zero);
	if (count)
		__sync_fetch_and_add(count, 1);
}

static __always_inline struct disk_trouble *trouble_of(u64 disk)
{
	static const struct disk_trouble none;
	struct disk_name name = {};

	read_disk_name(name.text, disk);
	return map_entry(&disk_troubles, &name, &none);
}

/* `inflight` may be NULL, for a request that was issued before the trace or found no room. */
static __always_inline void count_retry(struct inflight_request *inflight, u64 disk)
{
	struct disk_trouble *trouble = trouble_of(disk);

	if (inflight)
		__sync_fetch_and_add(&inflight->retries, 1);
	if (trouble)
		__sync_fetch_and_add(&trouble->retries, 1);
}

static __always_inline void forget_inflight(struct inflight_request *inflight, u64 address)
{
	inflight->since = 0;
	/* Addresses recur, so an entry stays for the next I/O unless room is getting short. */
	if (nr_inflight > requests.kept_inflight &&
	    !bpf_map_delete_elem(&inflight_requests, &address))
		__sync_fetch_and_add(&nr_inflight, -1);
}

/* Not inlined, or a program that also lands bios would have its large frame twice. */
static __attribute__((noinline)) void land(struct inflight_request *inflight, u64 address,
					   u32 cpu_slot)
{
	/* The last report would not have it. */
	if (!window.open) {
		inflight->late = true;
		return;
	}
	if (inflight->status)
		count_error(inflight);
	io_completed(inflight, io_clock(), cpu_slot);
	forget_inflight(inflight, address);
}

/* For the loader, at the end: false if this I/O ended without our seeing it. */
SEC("raw_tp")
int count_in_flight(u64 *ctx)
{
	u64 address = ctx[0];
	const struct inflight_request *inflight = inflight_at(address);
	struct request *request = (void *)address;
	struct bio___group *bio = (void *)address;
	struct disk_trouble *trouble;
	bool goes_on = true;

	if (!inflight)
		return false;
	if (!inflight->is_bio)
		goes_on = BPF_CORE_READ(request, state) !=
			  bpf_core_enum_value(enum mq_rq_state, MQ_RQ_IDLE);
	else if (bpf_core_field_exists(bio->bi_blkg))
		goes_on = BPF_CORE_READ(bio, bi_blkg);
	if (!goes_on && !inflight->requeued && !inflight->chained && !inflight->late)
		return false;
	trouble = trouble_of(inflight->disk);
	if (trouble && (!trouble->in_flight++ || inflight->since < trouble->oldest))
		trouble->oldest = inflight->since;
	return true;
}
