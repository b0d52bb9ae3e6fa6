// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Limits on a cgroup's block I/O: io.max, and v1's blkio.throttle files. */
#include "tools/proc/lib/survey.h"

#include <unistd.h>

#include "common/sys/file.h"

static const struct io_limit {
	const char *resource;
	const char *max_word, *stat_word, *v1_file;
	bool in_bytes, of_writes;
} io_limits[] = {
	{ "read_bps", "rbps=", "rbytes=", "blkio.throttle.read_bps_device", true, false },
	{ "write_bps", "wbps=", "wbytes=", "blkio.throttle.write_bps_device", true, true },
	{ "read_iops", "riops=", "rios=", "blkio.throttle.read_iops_device", false, false },
	{ "write_iops", "wiops=", "wios=", "blkio.throttle.write_iops_device", false, true },
};

/* On v1 a limit is not inherited, so neither is the use. */
void survey_read_io(struct surveyed_cgroup *cgroup)
{
	if (cgroup_is_v1(cgroup)) {
		cgroup->after.io_requests = cgroup_read(cgroup, "blkio.throttle.io_serviced");
		cgroup->after.io_bytes = cgroup_read(cgroup, "blkio.throttle.io_service_bytes");
		return;
	}
	cgroup->after.io_requests = cgroup_read(cgroup, "io.stat");
	cgroup->after.io_stalled_ns = take_stalled_ns(cgroup_read(cgroup, "io.pressure"));
}

/* A device has no line until it is used. */
static u64 io_done(const struct surveyed_cgroup *cgroup, const struct limit_counters *counters,
		   const struct io_limit *kind, u32 major, u32 minor)
{
	const char *text = counters->io_requests, *word = kind->stat_word;
	u64 done;

	if (cgroup_is_v1(cgroup)) {
		text = kind->in_bytes ? counters->io_bytes : text;
		word = kind->of_writes ? "Write " : "Read ";
	}
	if (!text)
		return UNKNOWN;
	return parse_device_value(text, major, minor, word, &done) ? done : 0;
}

const char *survey_disk_name(struct survey *survey, u32 major, u32 minor)
{
	char target[PATH_MAX] = "";

	if (readlink(survey_text(survey, "/sys/dev/block/%u:%u", major, minor), target,
		     sizeof(target) - 1) <= 0)
		return survey_text(survey, "%u:%u", major, minor);
	return survey_text(survey, "%s", base_name(target));
}

static u64 bytes_read(const struct surveyed_process *process)
{
	return process->more.read_bytes;
}

static u64 bytes_written(const struct surveyed_process *process)
{
	return process->more.written_bytes;
}

static void report_limit(struct survey *survey, const struct surveyed_cgroup *cgroup,
			 const struct io_limit *kind, const char *file, const char *text)
{
	const char *word = cgroup_is_v1(cgroup) ? "" : kind->max_word;
	u32 major, minor;

	for (const char *cursor = text; scan_device_line(&cursor, &major, &minor);) {
		struct limit_use use;
		u64 limit, done;

		if (!parse_device_value(text, major, minor, word, &limit) || limit == UNLIMITED)
			continue;
		done = counter_rise(io_done(cgroup, &cgroup->before, kind, major, minor),
				    io_done(cgroup, &cgroup->after, kind, major, minor));
		use = limit_use_of(kind->resource,
				   kind->in_bytes ? "bytes_per_second" : "requests_per_second",
				   survey_per_second(survey, done), limit);
		use = cgroup_use(survey, cgroup, file, use);
		use.value = survey_text(survey, "%u:%u %s%llu", major, minor, word, limit);
		use.disk = survey_disk_name(survey, major, minor);
		use.stalled_ns = cgroup_rise(cgroup, io_stalled_ns);
		survey_blame(&use, survey_largest(survey, cgroup,
						  kind->of_writes ? bytes_written : bytes_read));
		survey_add(survey, &use);
	}
}

void survey_report_io(struct survey *survey, const struct surveyed_cgroup *cgroup)
{
	for (const struct io_limit *kind = io_limits; kind < io_limits + ARRAY_SIZE(io_limits);
	     kind++) {
		const char *file = cgroup_is_v1(cgroup) ? kind->v1_file : "io.max";
		char *text = cgroup_read(cgroup, file);
		u32 major, minor;

		if (text ? *text && !scan_device_line(&(const char *){ text }, &major, &minor)
			 : errno != ENOENT && errno != ENODEV)
			survey_miss(survey, missed_io, "cannot read %s/%s", cgroup->directory,
				    file);
		else
			report_limit(survey, cgroup, kind, file, text);
		free(text);
	}
}
