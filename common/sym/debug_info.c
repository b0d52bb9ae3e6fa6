// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A module with DWARF or Go's table keeps that file open, so its inlines can be named after its
 * process has gone. The first question starts a reader (dwarf_reader.c): a child for that file
 * alone, so that a crash or a hang costs no other file's names. It stays while questions come, and
 * unpacks the file once.
 *
 * We have one thread, which drains no ring buffer while it waits. So waiting spends a credit that
 * grows with the length of the run. When that is used up the readers work on, and we report
 * without.
 */
#include "common/sym/debug_info.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "common/sym/debug_file.h"
#include "common/sym/dwarf_reader.h"
#include "common/sym/modules.h"
#include "common/sys/fd_passing.h"
#include "common/sys/fds.h"
#include "common/sys/file.h"

#define FILES_MAX 256
#define READERS_MAX 8
#define ANSWER_BYTES_MAX (256 << 20) /* from one reader */
#define SPLIT_FILES_MAX 4096
#define SILENCE_MAX_NS (30 * NS_PER_SEC)
#define IDLE_MAX_NS (10 * NS_PER_SEC)

#define CREDIT_AT_START_NS (2 * NS_PER_SEC)
#define CREDIT_FOR_ONE_REPORT_NS (15 * NS_PER_SEC)
#define CREDIT_MAX_NS (30 * NS_PER_SEC)
#define CREDIT_MAX_LIVE_NS (500 * NS_PER_MS)
#define RUN_NS_PER_CREDIT_NS 4

#define FAULTS_KEPT 1024
#define FILES_LISTED 3
#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* The first are those that a reader reports. */
enum fault {
	FAULT_NONE = READER_OK,
	FAULT_DAMAGED = READER_DAMAGED,
	FAULT_SPLIT = READER_SPLIT,
	FAULT_NO_SANDBOX = READER_NO_SANDBOX,
	FAULT_ZSTD = READER_STATUSES,
	FAULT_NO_SHARED_FILE,
	FAULT_CHANGED,
	FAULT_NO_FD,
	FAULT_LATE,
	FAULTS,
};

static const char *const reasons[FAULTS] = {
	[FAULT_DAMAGED] =
		"the DWARF or Go's table is damaged, or takes too much memory or time to read",
	[FAULT_SPLIT] =
		"split DWARF needs its .dwo files, where they were built or beside the program; a .dwp file is not read",
	[FAULT_NO_SANDBOX] = "no process could be started and confined to read the DWARF",
	[FAULT_ZSTD] =
		"DWARF that is compressed with zstd is not read; objcopy --compress-debug-sections=zlib converts it",
	[FAULT_NO_SHARED_FILE] = "the file that .gnu_debugaltlink names was not found",
	[FAULT_CHANGED] = "the file was rewritten during the run",
	[FAULT_NO_FD] = "too many files were open; narrow the scope",
	[FAULT_LATE] =
		"the DWARF was not read in time; a tool that runs alone, without --interval, waits longest",
};

struct debug_info {
	struct module *module;
	int fd, shared_fd;
	u64 size, mtime_ns;
	enum fault fault; /* if set, the files are closed */
	bool is_busy;
	u64_vec offsets; /* the questions, which are sent and answered in order */
	size_t sent, answered;
	/* The reader, if it has a pid. */
	int pid, socket;
	u64 heard_at, answer_bytes;
	u32 split_files;
};

void debug_infos_enable(struct modules *modules, enum reporting reporting)
{
	struct debug_infos *all = &modules->debug_infos;

	all->modules = modules;
	all->credit_max_ns = reporting == REPORTS_INTERVALS ? CREDIT_MAX_LIVE_NS : CREDIT_MAX_NS;
	all->credit_ns = reporting == REPORTS_ONCE ? CREDIT_FOR_ONE_REPORT_NS : CREDIT_AT_START_NS;
	all->credited_at = monotonic_ns();
}

/* A key is the fault as a byte, and then the file's name. */
static void note_fault(struct debug_infos *all, const struct debug_info *info, enum fault fault)
{
	char *key = str_format("%c%s", fault, base_name(info->module->path));

	if (dict_len(&all->faults) < FAULTS_KEPT)
		dict_intern(&all->faults, key);
	free(key);
}

static bool has_questions(const struct debug_info *info)
{
	return info->answered < info->offsets.len;
}

static void end_reader(struct debug_infos *all, struct debug_info *info)
{
	if (!info->pid)
		return;
	reader_end(info->pid, info->socket);
	info->pid = 0;
	all->nr_readers--;
}

static void give_up(struct debug_infos *all, struct debug_info *info, enum fault fault)
{
	if (has_questions(info))
		note_fault(all, info, fault);
	end_reader(all, info);
	all->nr_files -= info->fd >= 0;
	file_close_if_open(&info->fd);
	file_close_if_open(&info->shared_fd);
	vec_free(&info->offsets);
	info->sent = info->answered = 0;
	info->fault = fault;
}

static bool uses_zstd(const struct elf *elf)
{
	vec_for_each(section, &elf->sections) {
		u32 type;

		if (section->sh_flags & SHF_COMPRESSED &&
		    file_read_at(elf->fd, &type, sizeof(type), section->sh_offset) &&
		    type == COMPRESSED_WITH_ZSTD)
			return true;
	}
	return false;
}

static enum fault prepare_files(struct debug_info *info, int root)
{
	enum fault fault = FAULT_NONE;
	struct stat status;
	struct elf elf;

	if (!elffile_open_fd(&elf, info->fd) || fstat(info->fd, &status)) {
		fault = FAULT_DAMAGED;
	} else if (!info->module->is_go && uses_zstd(&elf)) {
		fault = FAULT_ZSTD;
	} else if (!debug_file_open_shared(&elf, root, info->module->asked_debuginfod,
					   &info->shared_fd) &&
		   !info->module->is_go) {
		fault = FAULT_NO_SHARED_FILE;
	} else {
		info->size = status.st_size;
		info->mtime_ns = timespec_ns(status.st_mtim);
	}
	elffile_close(&elf);
	return fault;
}

const char *debug_info_reason(u32 reader_status)
{
	return reasons[reader_status < READER_STATUSES ? reader_status : FAULT_DAMAGED];
}

const char *debug_info_prepare(int fd, int root, int *shared_fd)
{
	struct debug_info info = { &(struct module){}, fd, -1 };
	enum fault fault = prepare_files(&info, root);

	*shared_fd = info.shared_fd;
	return reasons[fault];
}

/* Takes the file descriptor, which may be -1. */
static void adopt(struct debug_infos *all, struct module *module, int fd, int root)
{
	struct debug_info *info;
	enum fault fault;

	if (fd < 0)
		return;
	info = module->debug_info = mem_dup(&(struct debug_info){ module, fd, -1 }, sizeof(*info));
	fault = ++all->nr_files > FILES_MAX ? FAULT_NO_FD : prepare_files(info, root);
	if (!fault && !(fd_keep(&info->fd) && fd_keep(&info->shared_fd)))
		fault = FAULT_NO_FD;
	if (fault)
		give_up(all, info, fault);
}

void debug_info_open(struct debug_infos *all, struct module *module, const struct elf *elf,
		     int root)
{
	/* Go has its inlines in a table of its own, stripped or not. */
	if (all->modules && module->is_go)
		adopt(all, module, fcntl(elf->fd, F_DUPFD_CLOEXEC, 0), root);
	else if (all->modules && WITH_LIBDW)
		adopt(all, module, debug_file_open_dwarf(elf, module->build_id, module->path, root),
		      root);
}

void debug_info_open_debuginfod(struct debug_infos *all, struct module *module)
{
	int fd;

	if (!all->modules || !WITH_LIBDW ||
	    (module->debug_info && module->debug_info->fault != FAULT_NO_SHARED_FILE))
		return;
	fd = debug_file_open_dwarf_from_debuginfod(module->build_id);
	if (fd >= 0)
		debug_info_close(all, module);
	adopt(all, module, fd, -1);
}

static void drop_finished(struct debug_infos *all)
{
	size_t kept = 0;

	vec_for_each(each, &all->busy) {
		(*each)->is_busy = (*each)->pid || has_questions(*each);
		if ((*each)->is_busy)
			all->busy.at[kept++] = *each;
	}
	all->busy.len = kept;
}

void debug_info_close(struct debug_infos *all, struct module *module)
{
	if (!module->debug_info)
		return;
	give_up(all, module->debug_info, FAULT_LATE);
	drop_finished(all);
	free(module->debug_info);
	module->debug_info = NULL;
}

bool debug_info_ask(struct debug_infos *all, struct module *module, u64 offset)
{
	struct debug_info *info = module->debug_info;

	if (!info)
		return false;
	if (info->fault) {
		note_fault(all, info, info->fault);
		return false;
	}
	vec_push(&info->offsets, offset);
	if (!info->is_busy)
		vec_push(&all->busy, info);
	info->is_busy = true;
	return true;
}

static bool make_room_for_reader(struct debug_infos *all)
{
	struct debug_info *oldest = NULL;

	if (all->nr_readers < READERS_MAX)
		return true;
	vec_for_each(each, &all->busy)
		if ((*each)->pid && !has_questions(*each) &&
		    (!oldest || (*each)->heard_at < oldest->heard_at))
			oldest = *each;
	if (oldest)
		end_reader(all, oldest);
	return oldest;
}

static void start_reader(struct debug_infos *all, struct debug_info *info)
{
	int pid = reader_start(info->fd, info->shared_fd, info->size, false, &info->socket);

	if (pid < 0) {
		give_up(all, info, fds_exhausted() ? FAULT_NO_FD : FAULT_NO_SANDBOX);
		return;
	}
	all->nr_readers++;
	info->pid = pid;
	info->answer_bytes = info->split_files = 0;
	if (!fd_keep(&info->socket))
		give_up(all, info, FAULT_NO_FD);
}

/* One request is out at a time, so neither side can block the other by writing. */
static void send_questions(struct debug_infos *all, struct debug_info *info)
{
	size_t count = MIN(info->offsets.len - info->sent, READER_ADDRESSES_MAX);
	u64 addresses[READER_ADDRESSES_MAX];

	for (size_t i = 0; i < count; i++)
		segments_address(&info->module->segments, info->offsets.at[info->sent++],
				 &addresses[i]);
	info->heard_at = monotonic_ns();
	if (send(info->socket, addresses, count * sizeof(u64), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		give_up(all, info, FAULT_DAMAGED);
}

static enum fault pass_on(struct debug_info *info, struct cursor answer, debug_info_fn *found,
			  void *context)
{
	u64 offset = info->offsets.at[info->answered++];
	struct frame frames[READER_FRAMES_MAX];
	u32 count;
	enum reader_status status = reader_parse_answer(answer, frames, &count);

	found(context, info->module, offset, frames, count);
	return (enum fault)status;
}

/* The path is as untrusted as the reader, which is why it gets no other kind of file. */
static void send_split_file(struct debug_infos *all, struct debug_info *info, const char *path)
{
	int root = modules_root(all->modules, info->module->mount_namespace, 0), fd = -1;

	if (info->split_files++ < SPLIT_FILES_MAX)
		fd = debug_file_open_split(path, info->module->path, root);
	if (!fd_send(info->socket, fd))
		give_up(all, info, FAULT_DAMAGED);
	file_close_if_open(&fd);
	file_close_if_open(&root);
}

static bool is_unchanged(const struct debug_info *info)
{
	struct stat status;

	return !fstat(info->fd, &status) && (u64)status.st_size == info->size &&
	       timespec_ns(status.st_mtim) == info->mtime_ns;
}

static void receive(struct debug_infos *all, struct debug_info *info, debug_info_fn *found,
		    void *context)
{
	static char answer[READER_ANSWER_MAX];

	while (info->answered < info->sent) {
		ssize_t size = recv(info->socket, answer, sizeof(answer), MSG_DONTWAIT);
		const char *wanted;
		enum fault fault;

		if (size < 0 && errno == EAGAIN && monotonic_ns() - info->heard_at < SILENCE_MAX_NS)
			return;
		if (!is_unchanged(info)) {
			give_up(all, info, FAULT_CHANGED);
			return;
		}
		if (size <= 0 || (info->answer_bytes += size) > ANSWER_BYTES_MAX) {
			give_up(all, info, FAULT_DAMAGED);
			return;
		}
		info->heard_at = monotonic_ns();
		wanted = reader_parse_request(cursor_over(answer, size, 0));
		if (wanted) {
			send_split_file(all, info, wanted);
			return;
		}
		fault = pass_on(info, cursor_over(answer, size, 0), found, context);
		if (fault)
			note_fault(all, info, fault);
	}
	if (!has_questions(info))
		info->offsets.len = info->sent = info->answered = 0;
}

/* Does what needs no wait, and returns how many readers owe answers. */
static size_t advance(struct debug_infos *all, bool may_start, struct pollfd owing[READERS_MAX],
		      debug_info_fn *found, void *context)
{
	size_t count = 0;

	vec_for_each(each, &all->busy)
		receive(all, *each, found, context);
	vec_for_each(each, &all->busy) {
		struct debug_info *info = *each;

		if (may_start && has_questions(info) && !info->pid && make_room_for_reader(all))
			start_reader(all, info);
		if (info->pid && has_questions(info) && info->sent == info->answered)
			send_questions(all, info);
		if (info->pid && has_questions(info))
			owing[count++] = (struct pollfd){ info->socket, POLLIN };
	}
	return count;
}

void debug_infos_collect(struct debug_infos *all, bool is_report, debug_info_fn *found,
			 void *context)
{
	struct pollfd owing[READERS_MAX];
	u64 began, now, deadline;
	size_t count;

	if (!all->busy.len)
		return;
	now = began = monotonic_ns();
	all->credit_ns = MIN(all->credit_ns + (now - all->credited_at) / RUN_NS_PER_CREDIT_NS,
			     all->credit_max_ns);
	deadline = now + (is_report ? all->credit_ns : MIN(all->credit_ns, CREDIT_MAX_LIVE_NS));
	do {
		count = advance(all, now < deadline, owing, found, context);
		now = monotonic_ns();
	} while (count && now < deadline &&
		 poll(owing, count, (int)((deadline - now) / NS_PER_MS)) > 0);
	all->credited_at = monotonic_ns();
	all->credit_ns -= MIN(all->credited_at - began, all->credit_ns);
	vec_for_each(each, &all->busy)
		if (has_questions(*each))
			note_fault(all, *each, FAULT_LATE);
	drop_finished(all);
}

void debug_infos_end_idle(struct debug_infos *all)
{
	vec_for_each(each, &all->busy)
		if (!has_questions(*each) && monotonic_ns() - (*each)->heard_at > IDLE_MAX_NS)
			end_reader(all, *each);
	drop_finished(all);
}

void debug_infos_advise(const struct debug_infos *all, string_vec *advice)
{
	for (int fault = FAULT_NONE + 1; fault < FAULTS; fault++) {
		struct buf files = {};
		const void *entry;
		u32 count = 0;

		dict_for_each(entry, &all->faults) {
			const char *key = dict_key(entry);

			if (*key == fault && count++ < FILES_LISTED)
				buf_join(&files, ", ", key + 1);
		}
		if (count > FILES_LISTED)
			buf_printf(&files, " and %u more", count - FILES_LISTED);
		if (count)
			vec_push(advice, str_format("inlined functions are missing in %s: %s",
						    buf_str(&files), reasons[fault]));
		buf_free(&files);
	}
}

void debug_infos_free(struct debug_infos *all)
{
	vec_free(&all->busy);
	dict_free(&all->faults);
}
