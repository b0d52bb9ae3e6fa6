/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#define AT_FDCWD (-100)

#define AT_REMOVEDIR 0x200

#define O_WRONLY 01
#define O_CREAT 0100
#define O_TRUNC 01000
#define O_TMPFILE_BIT 020000000

#define FMODE_CREATED 0x100000

#define OVERLAYFS_SUPER_MAGIC 0x794c7630
#define TMPFS_MAGIC 0x01021994

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFDIR 0040000

struct qstr {
	__u32 hash;
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	struct super_block *d_sb;
};

struct dentry___alias {
	struct hlist_node d_alias;
};

struct dentry___union { /* before 7.1 */
	union {
		struct hlist_node d_alias;
	} d_u;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mnt_namespace {
	struct ns_common ns;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct mnt_namespace *mnt_ns;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file_system_type {
	const char *name;
};

struct super_block {
	__u32 s_dev;
	struct file_system_type *s_type;
	unsigned long s_magic;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct inode {
	unsigned short i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
	struct hlist_head i_dentry;
	__u32 i_generation;
};

struct address_space {
	struct inode *host;
	unsigned long nrpages;
};

struct inode___timespec { /* before 6.7 */
	struct timespec64 i_mtime;
};

struct inode___private {
	struct timespec64 __i_mtime;
};

struct inode___split { /* from 6.11 */
	__s64 i_mtime_sec;
	__u32 i_mtime_nsec;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags;
	unsigned int f_mode;
	long long f_pos;
	struct address_space *f_mapping;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path root;
	struct path pwd;
};

struct backing_file___user { /* from 6.7 */
	struct path user_path;
};

struct linux_binprm {
	const char *filename;
};

struct nameidata {
	struct path path;
};

struct task_struct___lookup {
	struct nameidata *nameidata;
};
