// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/modules.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/sym/namesakes.h"
#include "common/sys/fds.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define TOTAL_BYTES_MAX (1 << 30)
#define ROOTS_MAX 256

static int open_root(u32 tid, u32 mount_namespace)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", proc_live_thread(tid));
	return proc_namespace(tid, "mnt") == mount_namespace ? open(path, O_PATH | O_CLOEXEC) : -1;
}

/* The task may have gone, but others often share its namespace. */
static int find_root(u32 mount_namespace, u32 tid)
{
	int fd = open_root(getpid(), mount_namespace);
	u32_vec pids = {};

	if (fd < 0)
		fd = open_root(tid, mount_namespace);
	if (fd < 0)
		proc_list(&pids);
	for (size_t i = 0; fd < 0 && i < pids.len; i++)
		fd = open_root(pids.at[i], mount_namespace);
	vec_free(&pids);
	return fd;
}

int modules_root(struct modules *modules, u32 mount_namespace, u32 tid)
{
	struct dict *roots = &modules->roots;
	int *held = dict_get(roots, &mount_namespace, sizeof(mount_namespace)), fd = -1;

	if (!mount_namespace)
		return -1;
	if (!held)
		fd = find_root(mount_namespace, tid);
	else if (tid && proc_namespace(tid, "mnt") != proc_namespace(getpid(), "mnt"))
		/* A namespace's number is used again once it has gone. */
		fd = open_root(tid, mount_namespace);
	if (held && fd < 0)
		return fcntl(*held, F_DUPFD_CLOEXEC, 0);
	if (!fd_keep(&fd))
		return fd;
	if (!held && dict_len(roots) == ROOTS_MAX)
		held = roots->values.at[mount_namespace % ROOTS_MAX];
	if (held) {
		file_close_if_open(held);
		dict_remove(roots, held);
	}
	*(int *)dict_put(roots, &mount_namespace, sizeof(mount_namespace), sizeof(fd)) = fd;
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* Device numbers are left out: on overlayfs and btrfs, stat() shows others than the kernel's. */
static bool is_same_file(int fd, const struct file_facts *facts, struct stat *status)
{
	struct statfs filesystem;

	if (fd < 0 || fstat(fd, status))
		return false;
	if (!facts->size)
		return status->st_ino == facts->inode;
	if ((u64)status->st_size != facts->size || timespec_ns(status->st_mtim) != facts->mtime_ns)
		return false;
	/* These two show inode numbers of their own making. */
	return status->st_ino == facts->inode ||
	       (!fstatfs(fd, &filesystem) && (filesystem.f_type == OVERLAYFS_SUPER_MAGIC ||
					      filesystem.f_type == FUSE_SUPER_MAGIC));
}

static int open_same(int root, const char *path, const struct mapped_file *file,
		     struct stat *status)
{
	int fd = root == -1 ? -1 : file_open_regular(root, path, true);

	if (!is_same_file(fd, &file->facts, status))
		file_close_if_open(&fd);
	return fd;
}

/* The symlinks in /proc reach even a deleted file, but only while the process lives. */
static int open_mapped(struct modules *modules, const struct mapped_file *file, struct stat *status)
{
	int root = modules_root(modules, file->mount_namespace, file->tid), fd;
	u32 tid = proc_live_thread(file->tid);
	char link[80];

	snprintf(link, sizeof(link), "/proc/%u/map_files/%llx-%llx", tid, file->start, file->end);
	fd = open_same(AT_FDCWD, link, file, status);
	snprintf(link, sizeof(link), "/proc/%u/exe", tid);
	if (fd < 0)
		fd = open_same(AT_FDCWD, link, file, status);
	if (fd < 0)
		fd = open_same(root, file->path, file, status);
	file_close_if_open(&root);
	/*
	 * We may see the file under our own root, which in a chroot lacks the start of the path. An
	 * inode number alone could not vouch for that.
	 */
	for (const char *tail = file->path; fd < 0 && file->facts.size && tail;
	     tail = strchr(tail + 1, '/'))
		fd = open_same(AT_FDCWD, tail, file, status);
	return fd;
}

static struct module *module_for(struct modules *modules, const void *identity, size_t size,
				 const char *path)
{
	struct module *module = dict_put(&modules->by_identity, identity, size, sizeof(*module));

	if (!module->path) {
		module->path = str_dup(path);
		module->fd = -1;
		module->detector = modules->detector;
	}
	return module;
}

struct module *modules_open(struct modules *modules, const struct mapped_file *file)
{
	struct stat status = {};
	int fd = open_mapped(modules, file, &status);
	struct module *module;
	u64 identity[5] = {};

	if (fd < 0) {
		module = module_for(modules, file->path, strlen(file->path), file->path);
		module->lacked_fds |= fds_exhausted();
		return module;
	}
	identity[1] = status.st_dev;
	identity[2] = status.st_ino;
	identity[3] = status.st_size;
	identity[4] = timespec_ns(status.st_mtim);
	module = module_for(modules, identity, sizeof(identity), file->path);
	if (module->state != MODULE_UNOPENED) {
		close(fd);
		return module;
	}
	module->state = MODULE_OPEN;
	module->fd = fd;
	module->mount_namespace = file->mount_namespace;
	module->size = status.st_size;
	module->mtime_ns = timespec_ns(status.st_mtim);
	if (!fd_keep(&module->fd))
		modules_load(modules, module);
	return module;
}

struct module *modules_special(struct modules *modules, const char *name)
{
	struct module *module = module_for(modules, name, strlen(name), name);

	module->state = MODULE_SPECIAL;
	return module;
}

struct module *modules_vdso(struct modules *modules)
{
	struct module *module = module_for(modules, "", 1, "[vdso]");
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct elf elf = {};

	if (header && module->state == MODULE_UNOPENED &&
	    elffile_open_memory(&elf, header,
				header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)))
		module_load(module, &elf, -1);
	elffile_close(&elf);
	return module;
}

/* It may have been rewritten in place since it was opened. */
static bool is_unchanged(const struct module *module)
{
	struct stat status;

	return !fstat(module->fd, &status) && (u64)status.st_size == module->size &&
	       timespec_ns(status.st_mtim) == module->mtime_ns;
}

static bool starts_as_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) != SELFMAG || !memcmp(magic, ELFMAG, SELFMAG);
}

void modules_load(struct modules *modules, struct module *module)
{
	struct elf elf;
	int root;

	if (module->state != MODULE_OPEN)
		return;
	module->lacked_fds = fds_exhausted();
	root = modules_root(modules, module->mount_namespace, 0);
	if (!elffile_open_fd(&elf, module->fd))
		module->state = starts_as_elf(module->fd) ? MODULE_MALFORMED : MODULE_NOT_ELF;
	else if (modules->bytes > TOTAL_BYTES_MAX)
		module->state = MODULE_TOO_LARGE;
	else
		module_load(module, &elf, root);
	if (module->state == MODULE_LOADED)
		debug_info_open(&modules->debug_infos, module, &elf, root);
	file_close_if_open(&root);
	if (!is_unchanged(module)) {
		debug_info_close(&modules->debug_infos, module);
		module_free(module);
		free(module->runtime);
		module->runtime = NULL;
		module->build_id[0] = 0;
		module->state = MODULE_UNOPENED;
	}
	modules->bytes += module_bytes(module);
	elffile_close(&elf);
	file_close_if_open(&module->fd);
}

void modules_unload(struct modules *modules, struct module *module)
{
	if (module->state == MODULE_OPEN)
		module->state = MODULE_UNOPENED;
	file_close_if_open(&module->fd);
	debug_info_close(&modules->debug_infos, module);
	modules->bytes -= MIN(module_bytes(module), modules->bytes);
	module_free(module);
	module->asked_debuginfod = false;
}

static void release(struct modules *modules, struct module *module)
{
	modules_unload(modules, module);
	namesakes_free(&module->namesakes);
	free(module->runtime);
	free(module->path);
}

void modules_keep_only(struct modules *modules, const struct dict *used)
{
	for (size_t i = dict_len(&modules->by_identity); i--;) {
		struct module *module = modules->by_identity.values.at[i];

		if (dict_has_address(used, module) || module->runtime)
			continue;
		release(modules, module);
		dict_remove(&modules->by_identity, module);
	}
}

void modules_free(struct modules *modules)
{
	struct module *module;
	int *root;

	dict_for_each(module, &modules->by_identity)
		release(modules, module);
	dict_for_each(root, &modules->roots)
		file_close_if_open(root);
	dict_free(&modules->by_identity);
	dict_free(&modules->roots);
	debug_infos_free(&modules->debug_infos);
}
