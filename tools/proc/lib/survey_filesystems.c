// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The space and inodes of filesystems in every mount namespace, and the open files that hold that
 * space. Any of them may be dead: statfs() is left to a child (common/sys/space.h), and an open
 * file is looked at only if its filesystem is local and has just answered.
 */
#include "tools/proc/lib/survey.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/sys/file.h"
#include "common/sys/mounts.h"
#include "common/sys/proc.h"
#include "common/sys/space.h"

#define FILESYSTEMS_MAX 4096
#define NAMESPACES_MAX 2048
#define DEAD_RETRY_NS (600 * NS_PER_SEC)
#define FULL_AT_START_PERCENT 40
#define DELETED " (deleted)"
#define BLOCK_SIZE 512
/* A deleted file is named before a larger one once it holds this share of what is used. */
#define DELETED_SHARE 10
#define NAMED_SHARE 100 /* a smaller file explains nothing */

#define ON_DISKS "ext2,ext3,ext4,xfs,btrfs,f2fs,vfat,exfat,ntfs3,jfs,reiserfs,bcachefs,nilfs2,zfs"
#define LOCAL ON_DISKS ",tmpfs,overlay,rootfs"
/* These have no space to run out of, or are full by design. */
#define IGNORED                                                                                   \
	"proc,sysfs,devtmpfs,devpts,cgroup,cgroup2,bpf,tracefs,debugfs,securityfs,pstore,mqueue," \
	"hugetlbfs,configfs,fusectl,binfmt_misc,autofs,nsfs,efivarfs,selinuxfs,rpc_pipefs,nfsd,"  \
	"ramfs,squashfs,erofs,iso9660,cramfs,romfs,udf,fuse.lxcfs,fuse.snapfuse,fuse.squashfuse"

struct open_file {
	u64 bytes, bytes_before;
	u32 reading;
	bool deleted;
	char *path;
	const struct surveyed_process *holder;
};

struct filesystem {
	struct space_query query;
	u32 reading, rank; /* when it was last seen mounted, and how apt its `mount` is */
	const char *mount;
	u64 mount_pid;
	const char *read_only_mount; /* in the scope */
	u64 read_only_mount_pid;
	bool is_local, is_overlay, is_on_disk, in_scope;
	bool is_read_only, has_writable_mount, was_stopped;
	struct filesystem *upper; /* of an overlay: where its files really are */
	struct space before;
	u64 asked_at, span_ns, retry_at;
	struct dict files; /* by inode */
	const struct surveyed_process *latest_writer, *writer;
	u64 writers;
};

static struct filesystem *filesystem_of(const struct survey *survey, u32 device)
{
	return dict_get(&survey->filesystems, &device, sizeof(device));
}

static void forget_places(struct filesystem *filesystem)
{
	while (filesystem->query.nr_places)
		free(filesystem->query.places[--filesystem->query.nr_places].path);
}

static void start_afresh(struct survey *survey, struct filesystem *filesystem,
			 const struct mount *mount)
{
	forget_places(filesystem);
	*filesystem = (struct filesystem){
		.query.answer = { ECANCELED },
		.reading = survey->readings,
		.is_local = options_have(LOCAL, mount->type),
		.is_overlay = streq(mount->type, "overlay"),
		.is_on_disk = options_have(ON_DISKS, mount->type),
		.is_read_only = options_have(mount->options, "ro"),
		.was_stopped = options_have(mount->options, "emergency_ro") ||
			       options_have(mount->options, "shutdown"),
		.before = filesystem->query.answer,
		.asked_at = filesystem->asked_at,
		.retry_at = filesystem->retry_at,
		.files = filesystem->files,
	};
}

/* It is named as the scope sees it, and by a mount of its root if there is one. */
static void add_mount(struct survey *survey, const struct mount *mount, u32 pid, bool in_scope)
{
	struct filesystem *filesystem = filesystem_of(survey, mount->device);
	u32 rank = 1 + 2 * in_scope + streq(mount->root, "/");
	struct space_query *query;

	if (!filesystem && dict_len(&survey->filesystems) == FILESYSTEMS_MAX) {
		survey_miss(survey, missed_resources, "filesystems past the first %d are left out",
			    FILESYSTEMS_MAX);
		return;
	}
	if (!filesystem || filesystem->reading != survey->readings) {
		filesystem = dict_put(&survey->filesystems, &mount->device, sizeof(mount->device),
				      sizeof(*filesystem));
		start_afresh(survey, filesystem, mount);
	}
	*(u32 *)dict_put(&survey->mount_devices, &mount->id, sizeof(mount->id), sizeof(u32)) =
		mount->device;
	filesystem->in_scope |= in_scope;
	filesystem->has_writable_mount |= !mount->is_read_only;
	if (mount->is_read_only && in_scope && !filesystem->read_only_mount) {
		filesystem->read_only_mount = survey_text(survey, "%s", mount->path);
		filesystem->read_only_mount_pid = pid == (u32)getpid() ? UNKNOWN : pid;
	}
	query = &filesystem->query;
	if (rank > filesystem->rank) {
		filesystem->rank = rank;
		filesystem->mount = survey_text(survey, "%s", mount->path);
		filesystem->mount_pid = pid == (u32)getpid() ? UNKNOWN : pid;
	}
	if (query->nr_places == SPACE_PLACES_MAX)
		return;
	query->places[query->nr_places].mount_id = mount->id;
	query->places[query->nr_places++].path =
		pid == (u32)getpid() ? str_dup(mount->path)
				     : str_format("/proc/%u/root%s", pid, mount->path);
}

static bool is_ignored(const struct mount *mount)
{
	return options_have(IGNORED, mount->type) || after_prefix(mount->path, "/sys/") ||
	       after_prefix(mount->path, "/proc/") ||
	       after_prefix(mount->path, "/run/credentials/");
}

static void add_namespace(struct survey *survey, u32 pid, bool in_scope)
{
	struct mounts mounts = {};

	mounts_parse(&mounts, file_read_text("/proc/%u/mountinfo", pid));
	if (!mounts.list.len && pid == (u32)getpid())
		survey_miss(survey, missed_resources, "cannot read /proc/self/mountinfo");
	vec_for_each(mount, &mounts.list)
		if (!is_ignored(mount))
			add_mount(survey, mount, pid, in_scope);
	mounts_free(&mounts);
}

struct mount_namespace {
	u32 pid;
	bool in_scope;
};

/* Ours comes first. It also stands in for those that cannot be told. */
static void find_mounts(struct survey *survey)
{
	u32 own = proc_namespace(getpid(), "mnt");
	const struct surveyed_process *process;
	struct mount_namespace *namespace;
	struct dict namespaces = {};

	namespace = dict_put(&namespaces, &own, sizeof(own), sizeof(*namespace));
	namespace->pid = getpid();
	dict_for_each(process, &survey->processes) {
		u32 inode = proc_namespace(process->pid, "mnt") ?: own;

		namespace = dict_put(&namespaces, &inode, sizeof(inode), sizeof(*namespace));
		namespace->pid = namespace->pid ?: process->pid;
		namespace->in_scope |= process->in_scope && process->stat.state != 'Z';
	}
	dict_free(&survey->mount_devices);
	dict_for_each(namespace, &namespaces)
		if (dict_index(namespace) < NAMESPACES_MAX)
			add_namespace(survey, namespace->pid, namespace->in_scope);
	if (dict_len(&namespaces) > NAMESPACES_MAX)
		survey_miss(survey, missed_resources,
			    "mount namespaces past the first %d are left out", NAMESPACES_MAX);
	dict_free(&namespaces);
}

static void free_filesystem(struct filesystem *filesystem)
{
	struct open_file *file;

	forget_places(filesystem);
	dict_for_each(file, &filesystem->files)
		free(file->path);
	dict_free(&filesystem->files);
}

/* Local ones go first. The others are not asked at the start, which they could hold up. */
static void ask(struct survey *survey)
{
	VEC(struct space_query *) queries = {};
	struct filesystem *filesystem;
	u64 now = monotonic_ns();

	dict_for_each(filesystem, &survey->filesystems)
		if (filesystem->is_local && now >= filesystem->retry_at)
			vec_push(&queries, &filesystem->query);
	dict_for_each(filesystem, &survey->filesystems)
		if (!filesystem->is_local && filesystem->in_scope && survey->readings &&
		    now >= filesystem->retry_at)
			vec_push(&queries, &filesystem->query);
	space_ask(queries.at, queries.len);
	vec_free(&queries);
	dict_for_each(filesystem, &survey->filesystems) {
		if (now < filesystem->retry_at)
			filesystem->query.answer.error = ETIMEDOUT;
		else if (filesystem->query.answer.error == ETIMEDOUT)
			filesystem->retry_at = now + DEAD_RETRY_NS;
		filesystem->span_ns = filesystem->asked_at ? now - filesystem->asked_at : 0;
		filesystem->asked_at = now;
	}
}

/* An overlay answers with the figures of its upper filesystem, which is known only by those. */
static void find_upper(const struct survey *survey, struct filesystem *overlay)
{
	const struct space *own = &overlay->query.answer;
	struct filesystem *other;

	dict_for_each(other, &survey->filesystems) {
		const struct space *space = &other->query.answer;

		if (other == overlay || other->upper || !other->is_local || space->error ||
		    space->size_bytes != own->size_bytes ||
		    MAX(space->free_bytes, own->free_bytes) -
				    MIN(space->free_bytes, own->free_bytes) >
			    own->size_bytes / 1000 ||
		    (other->is_overlay && dict_index(other) > dict_index(overlay)))
			continue;
		overlay->upper = other;
		other->in_scope |= overlay->in_scope;
		return;
	}
}

void survey_read_filesystems(struct survey *survey)
{
	struct filesystem *filesystem;

	find_mounts(survey);
	for (size_t i = dict_len(&survey->filesystems); i--;) {
		filesystem = survey->filesystems.values.at[i];
		if (filesystem->reading == survey->readings)
			continue;
		free_filesystem(filesystem);
		dict_remove(&survey->filesystems, filesystem);
	}
	ask(survey);
	dict_for_each(filesystem, &survey->filesystems)
		if (filesystem->is_overlay && !filesystem->query.answer.error)
			find_upper(survey, filesystem);
}

bool survey_has_full_filesystem(const struct survey *survey)
{
	const struct filesystem *filesystem;

	dict_for_each(filesystem, &survey->filesystems) {
		const struct space *space = &filesystem->query.answer;

		if (filesystem->in_scope && !filesystem->is_read_only && !space->error &&
		    space->used_bytes >
			    (space->used_bytes + space->free_bytes) / 100 * FULL_AT_START_PERCENT)
			return true;
	}
	return false;
}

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

static u64 file_growth(const struct open_file *file)
{
	return file->bytes_before == UNKNOWN ? 0 : counter_rise(file->bytes_before, file->bytes);
}

/* The file that grew most, if that explains the growth; else a large deleted one; else the largest.
 */
static const struct open_file *choose_file(struct survey *survey, struct filesystem *filesystem,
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
		if (file_growth(file) > (fastest ? file_growth(fastest) : 0))
			fastest = file;
	}
	if (fastest && grown && file_growth(fastest) >= grown / 2 && fastest->bytes >= smallest)
		return fastest;
	if (deleted && use->deleted_bytes >= use->used / DELETED_SHARE)
		return deleted;
	return largest && largest->bytes >= smallest ? largest : NULL;
}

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
	const struct open_file *file = choose_file(
		survey, filesystem, &use, add_growth(filesystem, &use, before->used_bytes));

	if (file) {
		survey_blame(&use, file->holder);
		use.cgroup = use.process.cgroup;
		use.path = file->path;
		use.file_bytes = file->bytes;
		use.deleted = file->deleted;
		if (file->bytes_before != UNKNOWN)
			use.file_growth = (u64)((double)file_growth(file) * NS_PER_SEC /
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

void survey_free_filesystems(struct survey *survey)
{
	struct filesystem *filesystem;

	dict_for_each(filesystem, &survey->filesystems)
		free_filesystem(filesystem);
	dict_free(&survey->filesystems);
	dict_free(&survey->mount_devices);
}
