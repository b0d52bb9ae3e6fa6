// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The seccomp filter is what confines: it holds even where we lack the capability to change our
 * user. The rest takes away what fork() handed down, and bounds memory and time.
 */
#include "common/sys/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/sys/file.h"

#define NOBODY 65534
#define MAPS_LINE_MAX (64 << 10)

#ifdef __aarch64__
#define OWN_AUDIT_ARCH AUDIT_ARCH_AARCH64
#else
#define OWN_AUDIT_ARCH AUDIT_ARCH_X86_64
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), RETURN(SECCOMP_RET_ALLOW)

static struct sock_filter filter[] = {
	LOAD(arch),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_AUDIT_ARCH, 1, 0),
	RETURN(SECCOMP_RET_KILL_PROCESS),
	LOAD(nr),
	ALLOW(read),
	ALLOW(pread64),
	ALLOW(write),
	ALLOW(recvmsg),
	ALLOW(close),
	ALLOW(fstat),
	ALLOW(newfstatat),
	ALLOW(brk),
	ALLOW(mmap),
	ALLOW(mremap),
	ALLOW(munmap),
	ALLOW(exit_group),
	/* An "error" of 0 skips the call, and is its result. */
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
	RETURN(SECCOMP_RET_ERRNO | SANDBOX_OPENED_FD),
	RETURN(SECCOMP_RET_ERRNO | EPERM),
};

/* Shared mappings are BPF's ring buffers and variables, which the child could write to. */
static int unmap_if_shared(void *private_bytes, char *line, size_t size)
{
	u64 start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);

	if (line[strlen(" rwx")] == 's')
		return munmap((void *)start, end - start);
	*(u64 *)private_bytes += end - start;
	return 0;
}

/* The limit on memory counts what is mapped already. */
static bool limit_memory(u64 bytes)
{
	int maps = open("/proc/self/maps", O_RDONLY);
	bool ok =
		maps >= 0 && !file_read_lines(maps, MAPS_LINE_MAX, ~0ULL, unmap_if_shared, &bytes);

	file_close_if_open(&maps);
	/* It is refused only if the limit is lower already. */
	setrlimit(RLIMIT_AS, &(struct rlimit){ bytes, bytes });
	return ok;
}

static bool drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
		syscall(SYS_capset, &header, none);
	/*
	 * A change of user clears both. The child has a copy of our memory, so nobody may trace
	 * it.
	 */
	return !prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL) &&
	       !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

bool sandbox_enter(const int *fds, int count, u64 bytes, u32 cpu_seconds)
{
	for (int i = 0; i < count; i++) {
		if (fds[i] < 0)
			close(i);
		else if (fds[i] < i || dup2(fds[i], i) < 0)
			return false;
	}
	closefrom(count);
	setrlimit(RLIMIT_CPU, &(struct rlimit){ cpu_seconds, cpu_seconds });
	return limit_memory(bytes) && drop_privileges() &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ ARRAY_SIZE(filter), filter });
}
