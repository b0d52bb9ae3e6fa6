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
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define TOTAL_BYTES_MAX (1 << 30)
#define ROOTS_MAX 256

static int open_root(u32 tid, u32 mount_namespace)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", tid);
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

/* A descriptor for the root of a mount namespace, which stays ours, or -1. */
static int modules_root(struct modules *modules, u32 mount_namespace, u32 tid)
{
	struct dict *roots = &modules->roots;
	int *root = dict_get(roots, &mount_namespace, sizeof(mount_namespace));

	if (!mount_namespace)
		return -1;
	if (!root) {
		if (dict_len(roots) == ROOTS_MAX) {
			close_if_open(roots->values.at[mount_namespace % ROOTS_MAX]);
			dict_remove(roots, roots->values.at[mount_namespace % ROOTS_MAX]);
		}
		root = dict_put(roots, &mount_namespace, sizeof(mount_namespace), sizeof(*root));
		*root = find_root(mount_namespace, tid);
	} else if (tid && proc_namespace(tid, "mnt") != proc_namespace(getpid(), "mnt")) {
		/* A namespace's number is used again once it has gone. */
		int fresh = open_root(tid, mount_namespace);

		if (fresh >= 0) {
			close_if_open(root);
			*root = fresh;
		}
	}
	return *root;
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
	int fd = root == -1 ? -1 : open_regular(root, path, true);

	if (!is_same_file(fd, &file->facts, status))
		close_if_open(&fd);
	return fd;
}

/* The links in /proc reach even a deleted file, but only while the process lives. */
static int open_mapped(struct modules *modules, const struct mapped_file *file, struct stat *status)
{
	int root = modules_root(modules, file->mount_namespace, file->tid), fd;
	char link[80];

	snprintf(link, sizeof(link), "/proc/%u/map_files/%llx-%llx", file->tid, file->start,
		 file->end);
	fd = open_same(AT_FDCWD, link, file, status);
	snprintf(link, sizeof(link), "/proc/%u/exe", file->tid);
	if (fd < 0)
		fd = open_same(AT_FDCWD, link, file, status);
	if (fd < 0)
		fd = open_same(root, file->path, file, status);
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
	}
	return module;
}

struct module *modules_open(struct modules *modules, const struct mapped_file *file)
{
	struct stat status = {};
	int fd = open_mapped(modules, file, &status);
	struct module *module;
	u64 identity[5] = {};

	if (fd < 0)
		return module_for(modules, file->path, strlen(file->path), file->path);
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
	return module;
}

struct module *modules_vdso(struct modules *modules)
{
	struct module *module = module_for(modules, "", 1, "[vdso]");
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct elf elf = {};

	if (header && module->state == MODULE_UNOPENED &&
	    elf_open_memory(&elf, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)))
		module_load(module, &elf, -1);
	elf_close(&elf);
	return module;
}

/* It may have been rewritten in place since it was opened. */
static bool is_unchanged(const struct module *module)
{
	struct stat status;

	return !fstat(module->fd, &status) && (u64)status.st_size == module->size &&
	       timespec_ns(status.st_mtim) == module->mtime_ns;
}

void modules_load(struct modules *modules, struct module *module)
{
	struct elf elf;

	if (module->state != MODULE_OPEN)
		return;
	if (!elf_open_fd(&elf, module->fd))
		module->state = MODULE_MALFORMED;
	else if (modules->bytes > TOTAL_BYTES_MAX)
		module->state = MODULE_TOO_LARGE;
	else
		module_load(module, &elf, modules_root(modules, module->mount_namespace, 0));
	if (!is_unchanged(module)) {
		module_free(module);
		module->python = (struct python_binary){};
		module->build_id[0] = 0;
		module->state = MODULE_UNOPENED;
	}
	modules->bytes += module_bytes(module);
	elf_close(&elf);
	close_if_open(&module->fd);
}

void modules_unload(struct modules *modules, struct module *module)
{
	if (module->state == MODULE_OPEN)
		module->state = MODULE_UNOPENED;
	close_if_open(&module->fd);
	modules->bytes -= MIN(module_bytes(module), modules->bytes);
	module_free(module);
	module->asked_debuginfod = false;
}

static void release(struct modules *modules, struct module *module)
{
	modules_unload(modules, module);
	free(module->path);
}

void modules_keep_only(struct modules *modules, const struct dict *used)
{
	for (size_t i = dict_len(&modules->by_identity); i--;) {
		struct module *module = modules->by_identity.values.at[i];

		if (dict_has_address(used, module) || module->python.evaluator)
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
		close_if_open(root);
	dict_free(&modules->by_identity);
	dict_free(&modules->roots);
}
