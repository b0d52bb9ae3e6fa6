// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The reader asks Go's table first and then DWARF. It frees nothing: its exit does. */
#include "common/sym/dwarf_reader.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/sym/dwarf_inquiry.h"
#include "common/sym/gopclntab.h"
#include "common/sym/scopes.h"
#include "common/sys/fd_passing.h"
#include "common/sys/sandbox.h"

#define MEMORY_MAX (1ULL << 30) /* and room for the file, also unpacked */
#define MEMORY_PER_FILE_BYTE 6
#define MEMORY_FOR_FILE_MAX (4ULL << 30)
#define CPU_SECONDS_MAX 30
#define EXIT_PATIENCE_MS 500

enum {
	SPLIT_FD = SANDBOX_OPENED_FD,
	SOCKET_FD,
	FILE_FD,
	SHARED_FD,
	FDS
};

struct reader {
	bool is_confined, is_go, has_tried_dwarf;
	struct elf elf;
	struct go_table go;
	struct scopes *scopes;
	int shared_fd;
};

static const char *take_string(struct cursor *cursor)
{
	size_t length = strnlen((const char *)cursor->at, cursor_left(cursor));

	return (const char *)cursor_take(cursor, length + 1).at;
}

enum reader_status reader_parse_answer(struct cursor answer, struct frame frames[READER_FRAMES_MAX],
				       u32 *count)
{
	u64 status = cursor_uint(&answer, 1);

	for (*count = 0; cursor_left(&answer) && *count < READER_FRAMES_MAX; ++*count) {
		frames[*count] = (struct frame){ .line = cursor_uint(&answer, sizeof(u32)) };
		frames[*count].name = take_string(&answer);
		frames[*count].file = take_string(&answer);
		frames[*count].qualifier = take_string(&answer);
	}
	if (answer.failed || cursor_left(&answer) || status >= READER_STATUSES)
		status = READER_DAMAGED;
	if (status)
		*count = 0;
	return status;
}

const char *reader_parse_request(struct cursor packet)
{
	const char *path =
		cursor_uint(&packet, 1) == READER_WANTS_FILE ? take_string(&packet) : NULL;

	return packet.failed ? NULL : path;
}

/* The file arrives as the lowest free descriptor, which is the one that libdw will "open". */
static void fetch_split_file(const char *path)
{
	struct buf request = {};

	close(SPLIT_FD);
	if (!path)
		return;
	buf_printf(&request, "%c%.*s%c", READER_WANTS_FILE, SYMBOL_NAME_MAX, path, 0);
	if (write(SOCKET_FD, request.data, request.len) > 0)
		fd_receive(SOCKET_FD);
	buf_free(&request);
}

static enum reader_status look_up(struct reader *reader, u64 address, struct frame *frames,
				  u32 *count)
{
	int found = reader->is_go ? go_table_frames(&reader->go, &reader->elf, address, frames,
						    READER_FRAMES_MAX)
				  : 0;

	*count = MAX(found, 0);
	if (!reader->is_confined)
		return READER_NO_SANDBOX;
	if (found)
		return found > 0 ? READER_OK : READER_DAMAGED;
	if (!reader->has_tried_dwarf)
		reader->scopes = scopes_open(FILE_FD, reader->shared_fd, fetch_split_file, false);
	reader->has_tried_dwarf = true;
	if (reader->scopes)
		return scopes_look_up(reader->scopes, address, frames, count);
	return reader->is_go ? READER_OK : READER_DAMAGED;
}

static void write_answer(struct reader *reader, u64 address, struct buf *answer)
{
	struct frame frames[READER_FRAMES_MAX];
	u32 count;

	answer->len = 0;
	buf_putc(answer, (char)look_up(reader, address, frames, &count));
	for (u32 i = 0; i < count; i++) {
		const char *strings[] = { frames[i].name, frames[i].file, frames[i].qualifier };

		buf_add(answer, &frames[i].line, sizeof(u32));
		for (size_t j = 0; j < ARRAY_SIZE(strings); j++)
			buf_printf(answer, "%.*s%c", SYMBOL_NAME_MAX, strings[j] ?: "", 0);
	}
	if (answer->len > READER_ANSWER_MAX) {
		answer->len = 0;
		buf_putc(answer, READER_DAMAGED);
	}
}

static void send_packet(u8 status, const char *data, size_t size)
{
	static char packet[READER_ANSWER_MAX];

	packet[0] = (char)status;
	memcpy(packet + 1, data, size);
	if (write(SOCKET_FD, packet, size + 1) < 0)
		_exit(1);
}

static void serve_probes(const struct reader *reader)
{
	struct scopes *scopes = reader->is_confined ? scopes_open(FILE_FD, reader->shared_fd,
								  fetch_split_file, true)
						    : NULL;
	struct inquiry *inquiry = scopes ? inquiry_open(scopes) : NULL;
	enum reader_status status = reader->is_confined ? READER_DAMAGED : READER_NO_SANDBOX;
	struct dwarf_question question;
	struct buf answer = {};

	while (read(SOCKET_FD, &question, sizeof(question)) == sizeof(question)) {
		answer.len = 0;
		if (inquiry)
			status = inquiry_answer(inquiry, &question, &answer);
		for (size_t at = 0; at < answer.len; at += READER_ANSWER_MAX - 1)
			send_packet(READER_MORE, answer.data + at,
				    MIN(answer.len - at, READER_ANSWER_MAX - 1));
		send_packet(status, "", 0);
	}
}

static void serve_addresses(struct reader *reader)
{
	u64 addresses[READER_ADDRESSES_MAX];
	struct buf go_data = {}, answer = {};
	ssize_t size;

	reader->is_go = reader->is_confined && elffile_open_fd(&reader->elf, FILE_FD) &&
			go_table_read(&reader->go, &reader->elf, true, &go_data);
	while ((size = read(SOCKET_FD, addresses, sizeof(addresses))) > 0) {
		for (size_t i = 0; i < size / sizeof(*addresses); i++) {
			write_answer(reader, addresses[i], &answer);
			if (write(SOCKET_FD, answer.data, answer.len) < 0)
				_exit(1);
		}
	}
}

static void __attribute__((noreturn))
serve(int socket, int fd, int shared_fd, u64 file_size, bool for_probes)
{
	const int fds[FDS] = { -1, socket, fd, shared_fd };
	u64 memory =
		MEMORY_MAX + MIN(file_size * MEMORY_PER_FILE_BYTE, file_size + MEMORY_FOR_FILE_MAX);
	struct reader reader = { sandbox_enter(fds, FDS, memory, CPU_SECONDS_MAX),
				 .shared_fd = shared_fd < 0 ? -1 : SHARED_FD };

	/* These return, as ASan makes a forbidden system call before any that does not. */
	if (for_probes)
		serve_probes(&reader);
	else
		serve_addresses(&reader);
	_exit(0);
}

int reader_start(int fd, int shared_fd, u64 file_size, bool for_probes, int *socket)
{
	int ends[2], pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;
	pid = fork();
	if (!pid)
		serve(ends[1], fd, shared_fd, file_size, for_probes);
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*socket = ends[0];
	return pid;
}

void reader_end(int pid, int socket)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, poll(&(struct pollfd){ socket }, 1, EXIT_PATIENCE_MS) > 0 ? 0 : WNOHANG);
	close(socket);
}
