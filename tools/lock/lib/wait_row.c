// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Names a wait and its object. What it reads of /proc and /sys never reaches a filesystem or a
 * lock. */
#include "tools/lock/lib/wait_row.h"

#include <stdio.h>
#include <unistd.h>

#include "common/record/flow.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"
#include "common/sys/names.h"
#include "common/syscall/syscalls.h"

static const struct {
	const char *name;
	const char *words; /* that come before its object */
} kinds[WAIT_KINDS] = {
	[WAIT_RUNNING] = { "running", "is running" },
	[WAIT_MUTEX] = { "mutex", "waits for the mutex" },
	[WAIT_PI_MUTEX] = { "pi-mutex", "waits for the PI mutex" },
	[WAIT_RWLOCK] = { "rwlock", "waits for the rwlock" },
	[WAIT_FLOCK] = { "flock", "waits for a flock on" },
	[WAIT_POSIX_LOCK] = { "posix-lock", "waits for a POSIX lock on" },
	[WAIT_OFD_LOCK] = { "ofd-lock", "waits for an OFD lock on" },
	[WAIT_FUTEX] = { "futex", "waits on the futex" },
	[WAIT_JOIN] = { "join", "joins" },
	[WAIT_CHILD] = { "child", "waits for its child" },
	[WAIT_PIPE] = { "pipe" },
	[WAIT_UNIX] = { "unix" },
	[WAIT_TCP] = { "tcp" },
	[WAIT_UDP] = { "udp" },
	[WAIT_TERMINAL] = { "terminal" },
	[WAIT_ACCEPT] = { "accept", "waits for a connection to" },
	[WAIT_POLL] = { "poll", "waits for events in" },
	[WAIT_SLEEP] = { "sleep", "sleeps in" },
	[WAIT_OTHER] = { "other", "waits in" },
	[WAIT_DISK] = { "disk", "waits for the disk" },
	[WAIT_KERNEL] = { "kernel", "is in uninterruptible sleep in" },
	[WAIT_FROZEN_FS] = { "frozen-filesystem", "waits for the frozen filesystem" },
	[WAIT_STOPPED] = { "stopped", "is stopped by" },
	[WAIT_TRACED] = { "traced", "is stopped by its tracer" },
	[WAIT_FROZEN] = { "frozen", "is frozen by" },
};

static const struct {
	const char *name, *words;
} ops[] = {
	[FOR_LOCK] = { "lock" },
	[FOR_WRITE] = { "write", "waits to write to" },
	[FOR_CONNECT] = { "connect", "waits to connect to" },
	[FOR_ANSWER] = { "answer", "waits for an answer from" },
	[FOR_READ] = { "read", "waits for input from" },
	[FOR_EXIT] = { "exit" },
};

static const char *keep(struct describer *describer, char *text)
{
	const char *kept = text ? dict_intern(&describer->texts, text) : NULL;

	free(text);
	return kept;
}

static const char *comm_of(struct describer *describer, const struct thread *thread)
{
	return keep(describer, str_format("%.*s", COMM_SIZE, thread->seen->comm));
}

static char *read_link(const char *path)
{
	char target[PATH_SIZE];
	ssize_t size = readlink(path, target, sizeof(target));

	return size > 0 ? str_format("%.*s", (int)size, target) : NULL;
}

/* As the process's own mount namespace shows it. */
static char *file_path(const struct thread *thread)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/fd/%d", thread->seen->tid, thread->fd);
	if (thread->file->class == FILE_PIPE)
		return str_format("pipe:[%llu]", thread->file->inode_number);
	return read_link(path)
		       ?: str_format("inode %llu of device %u:%u", thread->file->inode_number,
				     KERNEL_MAJOR(thread->file->device),
				     KERNEL_MINOR(thread->file->device));
}

static char *socket_text(struct look *look, const struct thread *thread)
{
	const struct seen_file *file = thread->file;
	struct ends ends = tcp_ends_of(&file->flow);
	const char *name;

	if (file->class != FILE_UNIX)
		return str_dup(ends.rport ? ends.remote : ends.local);
	name = thread->socket_name ?: file_unix_name(look, file);
	return name ? str_dup(name) : str_format("socket:[%llu]", file->inode_number);
}

static char *syscall_text(const struct seen_thread *seen)
{
	char label[SYSCALL_NAME_SIZE];

	if (!seen->in_syscall)
		return NULL;
	syscall_label(label, seen->abi, seen->syscall);
	return str_dup(label);
}

/* That of the file in its call. A page fault or a path has none. */
static char *disk_name(const struct seen_file *file)
{
	u32 device = file->block_device ?: file->device;
	char path[64], *target, *name;

	snprintf(path, sizeof(path), "/sys/dev/block/%u:%u", KERNEL_MAJOR(device),
		 KERNEL_MINOR(device));
	target = read_link(path);
	name = target ? str_dup(base_name(target)) : NULL;
	free(target);
	return name;
}

static char *filesystem_name(struct describer *describer, u32 device)
{
	struct buf path = {};

	mounts_locate(&describer->mounts, device, "/", &path);
	if (!path.len)
		buf_printf(&path, "%u:%u", KERNEL_MAJOR(device), KERNEL_MINOR(device));
	if (path.len > 1 && path.data[path.len - 1] == '/')
		path.len--;
	return buf_str(&path);
}

/* The nearest of the cgroup and its ancestors whose file `flag` holds 1. */
static char *frozen_ancestor(const struct cgroup_mount *mount, const char *cgroup, const char *flag,
			     const char *setting)
{
	char *directory = cgroup_directory(mount, cgroup), *found = NULL;

	while (!found && directory && strlen(directory) > strlen(mount->path)) {
		char *value = file_read_text("%s/%s", directory, flag);

		if (value && streq(value, "1"))
			found = str_format("%s/%s", directory, setting);
		free(value);
		*strrchr(directory, '/') = '\0';
	}
	free(directory);
	return found;
}

static char *freezer_file(struct describer *describer, const struct seen_thread *seen)
{
	struct scope *scope = job_scope(describer->job);
	char *text = file_read_text("/proc/%u/task/%u/cgroup", seen->pid, seen->tid);
	char *rest = text, *found = NULL;

	scope_controller(scope, "freezer");
	for (char *line; !found && (line = strsep(&rest, "\n"));) {
		u32 hierarchy = strtoul(line, NULL, 10);
		const char *cgroup = strchr(line, '/');

		vec_for_each(mount, &scope->mounts)
			if (!found && cgroup && mount->hierarchy_id == hierarchy)
				found = hierarchy ? frozen_ancestor(mount, cgroup,
								    "freezer.self_freezing",
								    "freezer.state")
						  : frozen_ancestor(mount, cgroup, "cgroup.freeze",
								    "cgroup.freeze");
	}
	free(text);
	return found;
}

static char *holder_text(struct look *look, struct thread *thread)
{
	const struct thread *holder = thread_holder(look, thread);

	if (!holder)
		return NULL;
	if (thread->kind == WAIT_JOIN)
		return str_format("thread %u", holder->seen->tid);
	return str_format("%.*s (%u)", COMM_SIZE, holder->process->first->seen->comm,
			  holder->seen->pid);
}

static char *object_text(struct describer *describer, struct look *look, struct thread *thread)
{
	const struct seen_thread *seen = thread->seen;

	if (thread->file)
		return thread->file->class >= FILE_TCP ? socket_text(look, thread)
						       : file_path(thread);
	switch (thread->kind) {
	case WAIT_RUNNING:
		return NULL;
	case WAIT_MUTEX:
	case WAIT_PI_MUTEX:
	case WAIT_RWLOCK:
	case WAIT_FUTEX:
		return str_format("0x%llx", thread->address);
	case WAIT_JOIN:
	case WAIT_CHILD:
	case WAIT_TRACED:
		return holder_text(look, thread);
	case WAIT_DISK:
		return disk_name(&seen->file);
	case WAIT_KERNEL:
		return proc_wchan(seen->tid) ?: syscall_text(seen);
	case WAIT_FROZEN_FS:
		return filesystem_name(describer, seen->frozen_device);
	case WAIT_STOPPED:
		return str_dup(signal_name(seen->stop_signal) ?: "a signal");
	case WAIT_FROZEN:
		return freezer_file(describer, seen);
	default:
		return syscall_text(seen);
	}
}

static const char *object_of(struct describer *describer, struct look *look, struct thread *thread)
{
	thread_classify(look, thread);
	if (!thread->object)
		thread->object = keep(describer, object_text(describer, look, thread));
	return thread->object;
}

const char *thread_description(struct describer *describer, struct look *look,
			       struct thread *thread)
{
	const char *object = object_of(describer, look, thread);
	struct buf text = {};

	buf_puts(&text, kinds[thread->kind].words ?: ops[thread->op].words);
	if (object)
		buf_printf(&text, " %s", object);
	else if (thread->kind == WAIT_OTHER || thread->kind == WAIT_KERNEL)
		buf_puts(&text, " the kernel");
	else if (thread->kind == WAIT_FROZEN)
		buf_puts(&text, " the freezer");
	if (thread->gone_holder)
		buf_printf(&text, ", whose holder, thread %u, is gone", thread->gone_holder);
	else if (thread->held_by_readers)
		buf_puts(&text, ", which readers hold");
	else if (thread->op == FOR_LOCK && !thread_holder(look, thread))
		buf_puts(&text, ", whose holder is not known");
	if (thread->process->neglected && !thread_has_work(thread))
		buf_printf(&text, ", while %s waits",
			   thread->process->neglected->listens ? "a connection" : "a request");
	return keep(describer, buf_str(&text));
}

struct party party_of(struct describer *describer, struct look *look, struct thread *thread)
{
	const char *object;

	if (!thread)
		return (struct party){ UNKNOWN, UNKNOWN, .wait_ns = UNKNOWN, .asleep_ns = UNKNOWN };
	object = object_of(describer, look, thread);
	return (struct party){
		.pid = thread->seen->pid,
		.tid = thread->seen->tid,
		.comm = comm_of(describer, thread),
		.process_comm = comm_of(describer, thread->process->first),
		.cgroup = job_cgroup_name(describer->job, thread->seen->cgroup),
		.kind = kinds[thread->kind].name,
		.op = ops[thread->op].name,
		.object = object,
		.description = thread_description(describer, look, thread),
		.wait_ns = thread_wait_ns(look, thread),
		.asleep_ns = look->time - MIN(thread->process->ran_at, look->time),
		.deadlock = thread->deadlocked,
		.in_scope = thread->seen->in_scope,
	};
}

const char *party_name(struct describer *describer, const struct party *party)
{
	if (party->tid == party->pid || party->tid == UNKNOWN)
		return keep(describer, str_format("%s (%llu)", party->process_comm, party->pid));
	return keep(describer,
		    str_format("%s (%llu, thread %llu)", party->comm, party->pid, party->tid));
}

struct wait_row wait_row_of(struct describer *describer, struct look *look, struct thread *waiter,
			    struct thread *root)
{
	struct wait_row row = {
		.waiter = party_of(describer, look, waiter),
		.holder = party_of(describer, look, thread_holder(look, waiter)),
		.root = party_of(describer, look, root),
		.root_via = root ? ops[waiter->root_op].name : NULL,
		.threads = 1,
		.listens = waiter->process->listens,
		.has_requests = waiter->process->unread,
		.shell_job = waiter->seen->is_shell_job,
	};

	row.holders = waiter->holders;
	return row;
}

void describer_free(struct describer *describer)
{
	dict_free(&describer->texts);
	mounts_free(&describer->mounts);
}
