// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reports each filesystem's space and inodes, or why it cannot be written. */
#include "tools/proc/lib/survey_filesystems.h"

#include "common/sys/file.h"
#include "common/sys/mounts.h"

static struct limit_use filesystem_use(const struct filesystem *filesystem, struct limit_use use)
{
	use.mount = filesystem->mount;
	use.mount_pid = filesystem->mount_pid;
	use.users = filesystem->writers;
	use.dependent = survey_name(filesystem->writer);
	return use;
}

/* Returns by how much it grew. */
static u64 add_growth(const struct filesystem *filesystem, struct limit_use *use, u64 used_before)
{
	u64 grown = counter_rise(used_before, use->used);

	if (!filesystem->span_ns || filesystem->before.error)
		return 0;
	use->growth = (u64)((double)grown * NS_PER_SEC / (double)filesystem->span_ns);
	if (use->growth)
		use->left_ns = (u64)MIN(1e18, (double)(use->limit - use->used) * NS_PER_SEC /
						      (double)use->growth);
	return grown;
}

static void report_space(struct survey *survey, struct filesystem *filesystem)
{
	const struct space *space = &filesystem->query.answer, *before = &filesystem->before;
	struct limit_use use =
		filesystem_use(filesystem, limit_use_of("space", "bytes", space->used_bytes,
							space->used_bytes + space->free_bytes));
	const struct open_file *file = survey_choose_file(
		survey, filesystem, &use, add_growth(filesystem, &use, before->used_bytes));

	if (file) {
		survey_blame(&use, file->holder);
		use.cgroup = use.process.cgroup;
		use.path = file->path;
		use.file_bytes = file->bytes;
		use.deleted = file->deleted;
		if (file->bytes_before != UNKNOWN)
			use.file_growth = (u64)((double)open_file_growth(file) * NS_PER_SEC /
						(double)MAX(filesystem->span_ns, 1));
		if (file->holder == filesystem->writer)
			use.dependent = survey_name(filesystem->latest_writer);
	}
	if (use.limit)
		survey_add(survey, &use);
	if (!space->inodes)
		return;
	use = filesystem_use(filesystem,
			     limit_use_of("inodes", "inodes", space->inodes - space->free_inodes,
					  space->inodes));
	add_growth(filesystem, &use, before->inodes - before->free_inodes);
	survey_add(survey, &use);
}

/* The errors that ext4 has recorded since its last check, or UNKNOWN. */
static u64 read_errors(struct survey *survey, const struct filesystem *filesystem)
{
	u32 device = *(const u32 *)dict_key(filesystem);
	const char *disk = survey_disk_name(survey, KERNEL_MAJOR(device), KERNEL_MINOR(device));
	u64 errors;

	if (!file_read_number(survey_text(survey, "/sys/fs/ext4/%s/errors_count", disk), &errors))
		return UNKNOWN;
	return errors;
}

/*
 * After an error the kernel makes the filesystem read-only, and leaves its mounts as they were.
 * Some kernels only start to refuse writes, and then the count of errors is the one sign. Returns
 * whether nothing can be written to it, so that its space does not matter.
 */
static bool report_read_only(struct survey *survey, const struct filesystem *filesystem)
{
	struct limit_use use =
		filesystem_use(filesystem, limit_use_of("read_only", "bytes", UNKNOWN, UNKNOWN));
	bool stopped = filesystem->was_stopped ||
		       (filesystem->is_on_disk && filesystem->query.answer.error == EIO) ||
		       (filesystem->is_on_disk && filesystem->is_read_only &&
			filesystem->has_writable_mount);

	if (filesystem->is_on_disk)
		use.total_hits = read_errors(survey, filesystem);
	if (stopped) {
		use.used = use.limit = 0;
		use.value = "forced";
		survey_add(survey, &use);
		return true;
	}
	if (filesystem->is_read_only) {
		use.value = "filesystem";
		survey_add(survey, &use);
		return true;
	}
	if (use.total_hits && use.total_hits != UNKNOWN) {
		struct limit_use errors = use;

		errors.resource = "fs_errors";
		survey_add(survey, &errors);
	}
	if (filesystem->read_only_mount) {
		use.value = "mount";
		use.mount = filesystem->read_only_mount;
		use.mount_pid = filesystem->read_only_mount_pid;
		survey_add(survey, &use);
	}
	return !filesystem->has_writable_mount;
}

void survey_report_filesystems(struct survey *survey)
{
	struct filesystem *filesystem;

	dict_for_each(filesystem, &survey->filesystems) {
		int error = filesystem->query.answer.error;

		if (!filesystem->in_scope || filesystem->upper ||
		    report_read_only(survey, filesystem))
			continue;
		if (!error)
			report_space(survey, filesystem);
		else if (error == ETIMEDOUT)
			survey_miss(survey, missed_resources,
				    "%s did not answer within a second, so its space is not known",
				    filesystem->mount);
		else if (error == EACCES || error == EPERM)
			job_note(survey->job, "some filesystems may not be read by this user");
		else if (error != ENOENT)
			survey_miss(survey, missed_resources, "cannot read the space of %s: %s",
				    filesystem->mount, errno_text(error));
	}
}
