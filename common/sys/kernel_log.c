// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/kernel_log.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <syslog.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/host.h"

/* The kernel may log as fast as we read. */
#define RECORDS_MAX 200000

struct timed_sample {
	struct perf_event_header header;
	u64 time;
};

/* The time of a perf sample of a page fault of our own, or 0 if perf events are refused. */
static u64 perf_clock_ns(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = PERF_ATTR_SIZE_VER0,
					.config = PERF_COUNT_SW_PAGE_FAULTS,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_TIME,
					.exclude_kernel = true };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	size_t page = getpagesize();
	char *ring = mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, fd, 0);
	volatile char *fresh = mmap(NULL, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	u64 time = 0;

	if (ring != MAP_FAILED && fresh != MAP_FAILED && !*fresh)
		time = ((volatile struct timed_sample *)(ring + page))->time;
	if (fresh != MAP_FAILED)
		munmap((void *)fresh, page);
	if (ring != MAP_FAILED)
		munmap(ring, 2 * page);
	file_close_if_open(&fd);
	return time;
}

/*
 * The log is stamped by the kernel's local_clock(), which only perf's samples show. The raw clock
 * is the nearest other, as NTP does not steer it, once a time namespace's offset is taken off.
 */
static u64 log_clock_ns(void)
{
	return perf_clock_ns() ?: clock_ns(CLOCK_MONOTONIC_RAW) + host_bpf_time() - monotonic_ns();
}

/* A record is "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;MESSAGE\n". */
static void keep_if_recent(const char *record, u64 oldest_ns, string_vec *messages)
{
	const char *message = strchr(record, ';');
	u64 priority, sequence, time_us;

	if (message && scan_u64(&record, &priority) && *record++ == ',' &&
	    scan_u64(&record, &sequence) && *record++ == ',' && scan_u64(&record, &time_us) &&
	    priority <= LOG_ERR && time_us >= oldest_ns / NS_PER_US)
		vec_push(messages,
			 str_format("%.*s", (int)strcspn(message + 1, "\n"), message + 1));
}

bool kernel_log_errors(u64 age_ns, string_vec *messages)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char record[8192];
	u64 now;

	if (fd < 0)
		return false;
	now = log_clock_ns();
	for (int i = 0; i < RECORDS_MAX; i++) {
		ssize_t size = read(fd, record, sizeof(record) - 1);

		/* EPIPE says that some were overwritten, and that reading goes on. */
		if (size <= 0 && (!size || errno != EPIPE))
			break;
		record[MAX(size, 0)] = 0;
		keep_if_recent(record, now - MIN(now, age_ns), messages);
	}
	close(fd);
	return true;
}
