// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/kernel_log.h"

#include <fcntl.h>
#include <syslog.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/parse.h"

/* The kernel may log as fast as we read. */
#define RECORDS_MAX 200000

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
	u64 now = monotonic_ns();
	char record[8192];

	if (fd < 0)
		return false;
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
