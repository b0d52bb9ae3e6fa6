// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Calls bpf() and perf_event_open() directly, as the oldest libbpf and kernel headers that we build
 * with lack some of these links. Whether the kernel has a kind of link shows in how it refuses one
 * that cannot succeed.
 */
#include "common/probes/link.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/sys/file.h"

#define ATTACH_PERF_EVENT 41
#define SEMAPHORE_SHIFT 32
#define ON_RETURN 1

/* The part of union bpf_attr that makes a link. */
struct link_request {
	u32 program, target, attach_type, flags;
	union {
		u64 cookie;
		struct {
			u32 flags, count;
			u64 names, addresses, cookies;
		} kprobes;
		struct {
			u64 path, offsets, semaphores, cookies;
			u32 count, flags, pid, padding;
		} uprobes;
	};
};

static struct link_request new_request(int program, u32 attach_type)
{
	struct link_request request;

	memset(&request, 0, sizeof(request));
	request.program = program;
	request.attach_type = attach_type;
	return request;
}

static int create(struct link_request *request)
{
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, request, sizeof(*request));

	return fd < 0 ? -errno : fd;
}

/* The addresses, then the cookies, then the semaphores, in memory to free. */
static u64 *by_column(const struct link_location *locations, size_t count)
{
	u64 *columns = mem_zalloc(3 * count * sizeof(u64));

	for (size_t i = 0; i < count; i++) {
		columns[i] = locations[i].address ?: (u64)locations[i].name;
		columns[count + i] = locations[i].cookie;
		columns[2 * count + i] = locations[i].semaphore;
	}
	return columns;
}

int link_kprobes(int program, const struct link_location *locations, size_t count, bool on_return)
{
	struct link_request request = new_request(program, ATTACH_KPROBE_MULTI);
	u64 *columns = by_column(locations, count);
	int fd;

	request.kprobes.flags = on_return ? ON_RETURN : 0;
	request.kprobes.count = count;
	*(locations->address ? &request.kprobes.addresses : &request.kprobes.names) = (u64)columns;
	request.kprobes.cookies = (u64)(columns + count);
	fd = create(&request);
	free(columns);
	return fd;
}

static int link_uprobes_at(int program, const char *path, const struct link_location *locations,
			   size_t count, u32 pid)
{
	struct link_request request = new_request(program, ATTACH_UPROBE_MULTI);
	u64 *columns = by_column(locations, count);
	int fd;

	request.uprobes = (typeof(request.uprobes)){
		(u64)path, (u64)columns, (u64)(columns + 2 * count), (u64)(columns + count), count,
		0,	   pid
	};
	fd = create(&request);
	free(columns);
	return fd;
}

/* By file descriptor, it is the file that was read, even if it is deleted or in a container. */
static const char *path_of(int file, char path[32])
{
	snprintf(path, 32, "/proc/self/fd/%d", file);
	return path;
}

int link_uprobes(int program, int file, const struct link_location *locations, size_t count,
		 u32 pid)
{
	char path[32];

	return link_uprobes_at(program, path_of(file, path), locations, count, pid);
}

static int load_nothing(u32 attach_type)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, ARRAY_SIZE(code), &options);
}

/* A kernel that has them gets as far as looking for the name. */
bool links_have_multi_kprobes(void)
{
	int fd = load_nothing(ATTACH_KPROBE_MULTI);
	bool has =
		fd >= 0 && link_kprobes(fd, &(struct link_location){ .name = "no such function" },
					1, false) == -ESRCH;

	file_close_if_open(&fd);
	return has;
}

/*
 * Such a kernel finds that the root is not a file. The fix for threads
 * also refuses a negative pid.
 */
bool links_have_multi_uprobes(bool by_pid)
{
	int fd = load_nothing(ATTACH_UPROBE_MULTI);
	struct link_location location = {};
	bool has = fd >= 0 && link_uprobes_at(fd, "/", &location, 1, 0) == -EBADF &&
		   (!by_pid || link_uprobes_at(fd, "/", &location, 1, ~0U) == -EINVAL);

	file_close_if_open(&fd);
	return has;
}

/* The event stays disabled: the program runs all the same, on every CPU, and nothing is counted. */
static int link_event(int program, struct perf_event_attr *attr, u32 pid, const u64 *cookie)
{
	struct link_request request = new_request(program, ATTACH_PERF_EVENT);
	int event, fd;

	attr->size = PERF_ATTR_SIZE_VER1;
	attr->disabled = true;
	event = (int)syscall(SYS_perf_event_open, attr, pid ? (int)pid : -1,
			     pid ? -1 : sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
	if (event < 0)
		return -errno;
	if (!cookie && !ioctl(event, PERF_EVENT_IOC_SET_BPF, program))
		return event;
	request.target = event;
	request.cookie = cookie ? *cookie : 0;
	fd = cookie ? create(&request) : -errno;
	close(event);
	return fd;
}

static int link_by_source(int program, const char *type_file, struct perf_event_attr attr, u32 pid,
			  const u64 *cookie)
{
	u64 type;

	if (!file_read_number(type_file, &type))
		return -EOPNOTSUPP;
	attr.type = type;
	return link_event(program, &attr, pid, cookie);
}

int link_kprobe(int program, const struct link_location *location, bool on_return, bool with_cookie)
{
	struct perf_event_attr attr = { .config = on_return ? ON_RETURN : 0,
					.kprobe_func = location->address ? 0 : (u64)location->name,
					.kprobe_addr = location->address };

	return link_by_source(program, "/sys/bus/event_source/devices/kprobe/type", attr, 0,
			      with_cookie ? &location->cookie : NULL);
}

int link_uprobe(int program, int file, const struct link_location *location, u32 pid,
		bool with_cookie)
{
	char path[32];
	struct perf_event_attr attr = { .config = location->semaphore << SEMAPHORE_SHIFT,
					.uprobe_path = (u64)path_of(file, path),
					.probe_offset = location->address };

	return link_by_source(program, "/sys/bus/event_source/devices/uprobe/type", attr, pid,
			      with_cookie ? &location->cookie : NULL);
}

int link_record(int program, u32 id)
{
	return link_event(program,
			  &(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = id },
			  0, NULL);
}

int link_raw(int program, const char *name)
{
	return bpf_raw_tracepoint_open(name, program);
}
