// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The types that a program can be trusted to have. The kernel's BTF has many more names, such as
 * struct request and dev_t, that mean something else in a program.
 */
#include "common/expr/compiler.h"

#include <fnmatch.h>

/* Each name in the list has a space on either side. */
static bool is_listed(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list + 1; length && (at = strstr(at, name)); at++)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

const struct type *user_types_typedef(const struct expr_point *point, const char *name)
{
	static const struct type integer = { TYPE_INTEGER, 4, true }, natural = { TYPE_INTEGER, 4 },
				 port = { TYPE_INTEGER, 2 };

	if (streq(name, "nlink_t"))
		return point->is_arm64 ? &natural : &type_unsigned_long;
	if (is_listed(" pid_t key_t clockid_t mqd_t ", name))
		return &integer;
	if (is_listed(" uid_t gid_t id_t mode_t socklen_t useconds_t in_addr_t uint u_int ", name))
		return &natural;
	if (is_listed(" in_port_t sa_family_t ushort u_short ", name))
		return &port;
	if (is_listed(
		    " off_t off64_t loff_t time_t clock_t suseconds_t blkcnt_t ptrdiff_t intptr_t intmax_t ",
		    name))
		return &type_long;
	if (is_listed(" dev_t ino_t rlim_t nfds_t pthread_t timer_t uintmax_t ulong u_long ", name))
		return &type_unsigned_long;
	return NULL;
}

bool user_types_is_shared(const char *name)
{
	return is_listed(
		       " u8 u16 u32 u64 s8 s16 s32 s64 u_char __le16 __le32 __le64 __be16 __be32 __be64 ",
		       name) ||
	       !fnmatch("__[us][1368]*", name, 0) || after_prefix(name, "__kernel_");
}

const char *user_types_shared_struct(const char *name)
{
	static const char *const renamed[][2] = {
		{ "timespec", "__kernel_timespec" },
		{ "timeval", "__kernel_old_timeval" },
		{ "itimerspec", "__kernel_itimerspec" },
		{ "msghdr", "user_msghdr" },
	};
	static const char same[] =
		" sockaddr sockaddr_in sockaddr_in6 sockaddr_un sockaddr_nl sockaddr_ll in_addr in6_addr"
		" iovec user_msghdr mmsghdr cmsghdr linger ucred ifreq pollfd epoll_event stat statx statfs"
		" flock rlimit rlimit64 rusage sysinfo timespec64 winsize sembuf open_how clone_args"
		" perf_event_attr io_uring_params io_uring_sqe io_uring_cqe tcp_info"
		" ethhdr iphdr ipv6hdr tcphdr udphdr icmphdr nlmsghdr ";

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (streq(renamed[i][0], name))
			return renamed[i][1];
	return is_listed(same, name) || after_prefix(name, "__kernel_") ? name : NULL;
}
