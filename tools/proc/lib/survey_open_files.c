// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The open files that hold a filesystem's space. One is looked at only if its filesystem is local
 * and has just answered, since any other may be dead.
 */
#include "tools/proc/lib/survey_filesystems.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/sys/file.h"
#include "common/sys/mounts.h"

#define DELETED " (deleted)"
#define BLOCK_SIZE 512
/* A deleted file is named before a larger one once it holds this share of what is used. */
#define DELETED_SHARE 10
#define NAMED_SHARE 100 /* a smaller file explains nothing */

/* Of the processes that share a file, the one that writes most is named. */
static void add_file(struct survey *survey, struct filesystem *filesystem,
		     const struct surveyed_process *process, const char *path,
		     const struct statx *status)
{
	u64 key[] = { status->stx_ino,
		      KERNEL_DEVICE(status->stx_dev_major, status->stx_dev_minor) };
	struct open_file *file = dict_get(&filesystem->files, key, sizeof(key));
	bool is_new = !file;

	if (file && file->reading == survey->readings) {
		if (process->more.written_bytes > file->holder->more.written_bytes)
			file->holder = process;
		return;
	}
	file = dict_put(&filesystem->files, key, sizeof(key), sizeof(*file));
	free(file->path);
	*file = (struct open_file){ status->stx_blocks * BLOCK_SIZE,
				    is_new ? UNKNOWN : file->bytes,
				    survey->readings,
				    !status->stx_nlink,
				    str_dup(path),
				    process };
	if (file->deleted && has_suffix(path, DELETED))
		file->path[strlen(path) - strlen(DELETED)] = 0;
}

/* fdinfo gives the mount and the flags without asking the filesystem. */
void survey_see_file(struct survey *survey, const struct surveyed_process *process, u32 fd,
		     const char *path)
{
	char *info = file_read_text("/proc/%u/fdinfo/%u", process->pid, fd), *link;
	u32 mount_id = number_after_key(info, "mnt_id:");
	const u32 *device = dict_get(&survey->mount_devices, &mount_id, sizeof(mount_id));
	struct filesystem *filesystem = device ? filesystem_of(survey, *device) : NULL;
	/* They are in octal, but the last digit is all that matters. */
	bool writes = number_after_key(info, "flags:") % 10 & O_ACCMODE;
	struct statx status;

	free(info);
	if (!filesystem || (!writes && !has_suffix(path, DELETED)))
		return;
	filesystem = filesystem->upper ?: filesystem;
	if (filesystem->is_local && !filesystem->query.answer.error) {
		link = str_format("/proc/%u/fd/%u", process->pid, fd);
		if (!statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) &&
		    S_ISREG(status.stx_mode))
			add_file(survey, filesystem, process, path, &status);
		else
			writes = false;
		free(link);
	}
	if (!writes || !process->in_scope || filesystem->latest_writer == process)
		return;
	filesystem->latest_writer = process;
	filesystem->writers++;
	/* The first and the last are kept, so that one of them is not the one that fills it. */
	filesystem->writer = filesystem->writer ?: process;
}

const struct open_file *survey_choose_file(struct survey *survey, struct filesystem *filesystem,
					   struct limit_use *use, u64 grown)
{
	const struct open_file *largest = NULL, *deleted = NULL, *fastest = NULL;
	u64 smallest = use->used / NAMED_SHARE;

	use->deleted_bytes = 0;
	for (size_t i = dict_len(&filesystem->files); i--;) {
		struct open_file *file = filesystem->files.values.at[i];

		if (file->reading != survey->readings) {
			free(file->path);
			dict_remove(&filesystem->files, file);
			continue;
		}
		use->deleted_bytes += file->deleted ? file->bytes : 0;
		if (file->bytes > (largest ? largest->bytes : 0))
			largest = file;
		if (file->deleted && file->bytes > (deleted ? deleted->bytes : 0))
			deleted = file;
		if (open_file_growth(file) > (fastest ? open_file_growth(fastest) : 0))
			fastest = file;
	}
	if (fastest && grown && open_file_growth(fastest) >= grown / 2 &&
	    fastest->bytes >= smallest)
		return fastest;
	if (deleted && use->deleted_bytes >= use->used / DELETED_SHARE)
		return deleted;
	return largest && largest->bytes >= smallest ? largest : NULL;
}
