// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Finds the filesystems of every mount namespace, and asks each for its space and inodes. Any of
 * them may be dead, so statfs() is left to a child (common/sys/space.h).
 */
#include "tools/proc/lib/survey_filesystems.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/sys/file.h"
#include "common/sys/mounts.h"
#include "common/sys/proc.h"

#define FILESYSTEMS_MAX 4096
#define NAMESPACES_MAX 2048
#define DEAD_RETRY_NS (600 * NS_PER_SEC)
#define FULL_AT_START_PERCENT 40

#define ON_DISKS "ext2,ext3,ext4,xfs,btrfs,f2fs,vfat,exfat,ntfs3,jfs,reiserfs,bcachefs,nilfs2,zfs"
#define LOCAL ON_DISKS ",tmpfs,overlay,rootfs"
/* These have no space to run out of, or are full by design. */
#define IGNORED                                                                                   \
	"proc,sysfs,devtmpfs,devpts,cgroup,cgroup2,bpf,tracefs,debugfs,securityfs,pstore,mqueue," \
	"hugetlbfs,configfs,fusectl,binfmt_misc,autofs,nsfs,efivarfs,selinuxfs,rpc_pipefs,nfsd,"  \
	"ramfs,squashfs,erofs,iso9660,cramfs,romfs,udf,fuse.lxcfs,fuse.snapfuse,fuse.squashfuse"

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

void survey_free_filesystems(struct survey *survey)
{
	struct filesystem *filesystem;

	dict_for_each(filesystem, &survey->filesystems)
		free_filesystem(filesystem);
	dict_free(&survey->filesystems);
	dict_free(&survey->mount_devices);
}
