// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/host.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define THREADS_MAX (4 << 20) /* the kernel has no more ids */
#define INITIAL_USER_NAMESPACE 0xeffffffd
#define CPU_NUMBER_MAX 65535

bool host_has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

int host_check_privileges(void)
{
	bool bpf = host_has_capability(CAP_BPF), perfmon = host_has_capability(CAP_PERFMON);
	u32 namespace = proc_check() ? 0 : proc_namespace(getpid(), "user");

	if (namespace && namespace != INITIAL_USER_NAMESPACE)
		return with_fix(
			fail(EPERM, "the kernel refuses tracing from inside a user namespace"),
			"run it on the host, or in a container that shares the host's users");
	if (host_has_capability(CAP_SYS_ADMIN) || (bpf && perfmon))
		return 0;
	return with_fix(fail(EPERM, "tracing needs root, and this process lacks %s",
			     bpf       ? "CAP_PERFMON"
			     : perfmon ? "CAP_BPF"
				       : "CAP_BPF and CAP_PERFMON"),
			"run it with sudo, or grant CAP_BPF and CAP_PERFMON");
}

int host_check_lockdown(void)
{
	char *modes = file_read_text("/sys/kernel/security/lockdown");
	bool hides = modes && strstr(modes, "[confidentiality]");

	free(modes);
	if (!hides)
		return 0;
	return with_fix(
		fail(EPERM,
		     "the kernel's lockdown is in confidentiality mode, which forbids tracing"),
		"boot with lockdown=integrity");
}

bool parse_cpu_list(const char *text, u32_vec *cpus)
{
	u64 first, last;

	do {
		if (!scan_u64(&text, &first))
			return false;
		last = first;
		if (*text == '-' && (text++, !scan_u64(&text, &last)))
			return false;
		if (last < first || last > CPU_NUMBER_MAX || cpus->len > CPU_NUMBER_MAX)
			return false;
		while (first <= last)
			vec_push(cpus, first++);
	} while (*text++ == ',');
	return !text[-1];
}

u32 host_threads(void)
{
	char *load = file_read_text("/proc/loadavg"), *total = load ? strchr(load, '/') : NULL;
	u32 threads = total ? MIN(strtoul(total + 1, NULL, 10), THREADS_MAX) : 0;

	free(load);
	return threads;
}

void host_online_cpus(u32_vec *cpus)
{
	char *list = file_read_text("/sys/devices/system/cpu/online");

	if (list)
		parse_cpu_list(list, cpus);
	free(list);
}

/* BPF's clock is the host's, which a time namespace shifts for us. */
static s64 time_namespace_shift(const char *clock)
{
	char *text = file_read_text("/proc/self/timens_offsets"),
	     *at = text ? strstr(text, clock) : NULL;
	s64 shift = 0;

	if (at) {
		shift = strtoll(at + strlen(clock), &at, 10) * (s64)NS_PER_SEC;
		shift += strtoll(at, NULL, 10);
	}
	free(text);
	return shift;
}

u64 host_realtime_offset(void)
{
	static bool known;
	static s64 shift;

	if (!known)
		shift = time_namespace_shift("monotonic");
	known = true;
	return clock_ns(CLOCK_REALTIME) - monotonic_ns() + shift;
}

s64 host_boot_shift(void)
{
	static bool known;
	static s64 shift;

	if (!known)
		shift = time_namespace_shift("boottime");
	known = true;
	return shift;
}

u64 host_bpf_time(void)
{
	return clock_ns(CLOCK_REALTIME) - host_realtime_offset();
}
