// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Asks the sandboxed reader about a binary's DWARF, and waits for each answer. */
#include "common/sym/binary.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/sym/debug_file.h"
#include "common/sym/debug_info.h"
#include "common/sym/dwarf_reader.h"
#include "common/sys/fd_passing.h"
#include "common/sys/file.h"

#define ANSWER_BYTES_MAX (8 << 20)
#define PATIENCE_NS (60 * NS_PER_SEC)

static struct {
	const struct binary *binary;
	int pid, socket;
} reader;

void binary_open_dwarf(struct binary *binary, int root)
{
	char build_id[BUILD_ID_SIZE];

	binary_close_dwarf(binary);
	binary->no_dwarf = "this bpflight was built without libdw, so it reads no DWARF";
	if (!WITH_LIBDW)
		return;
	elffile_build_id(&binary->elf, build_id);
	binary->dwarf_fd = debug_file_open_dwarf(&binary->elf, build_id, binary->path, root);
	binary->no_dwarf =
		binary->dwarf_fd < 0
			? "the file has no DWARF: build it with -g, or install its debug file"
			: debug_info_prepare(binary->dwarf_fd, root, &binary->shared_dwarf_fd);
	if (binary->no_dwarf)
		file_close_if_open(&binary->dwarf_fd);
}

void binary_end_reader(void)
{
	if (reader.binary)
		reader_end(reader.pid, reader.socket);
	reader.binary = NULL;
}

void binary_close_dwarf(struct binary *binary)
{
	if (reader.binary == binary)
		binary_end_reader();
	if (binary->no_dwarf || !binary->decode)
		return;
	file_close_if_open(&binary->dwarf_fd);
	file_close_if_open(&binary->shared_dwarf_fd);
	binary->no_dwarf = "its DWARF is no longer open";
}

static bool start(const struct binary *binary)
{
	struct stat status = {};

	binary_end_reader();
	fstat(binary->dwarf_fd, &status);
	reader.pid = reader_start(binary->dwarf_fd, binary->shared_dwarf_fd, status.st_size, true,
				  &reader.socket);
	reader.binary = reader.pid > 0 ? binary : NULL;
	return reader.binary;
}

/* Returns the status that ends the answer, or -1 if the reader is of no more use. */
static int receive(const struct binary *binary, struct buf *bytes)
{
	static char packet[READER_ANSWER_MAX];
	u64 deadline = monotonic_ns() + PATIENCE_NS;

	for (u64 now; (now = monotonic_ns()) < deadline && bytes->len <= ANSWER_BYTES_MAX;) {
		const char *wanted;
		ssize_t size;

		if (poll(&(struct pollfd){ reader.socket, POLLIN }, 1,
			 (int)((deadline - now) / NS_PER_MS) + 1) <= 0)
			continue;
		size = recv(reader.socket, packet, sizeof(packet), MSG_DONTWAIT);
		if (size <= 0)
			break;
		wanted = reader_parse_request(cursor_over(packet, size, 0));
		if (wanted) {
			int fd = debug_file_open_split(wanted, binary->path, -1);
			bool sent = fd_send(reader.socket, fd);

			file_close_if_open(&fd);
			if (!sent)
				break;
		} else if (*packet == READER_MORE) {
			buf_add(bytes, packet + 1, size - 1);
		} else {
			return (u8)*packet;
		}
	}
	return -1;
}

const char *binary_ask_dwarf(void *context, const struct dwarf_question *question,
			     struct dwarf_answer *answer)
{
	struct binary *binary = context;
	int status = -1;

	answer->bytes.len = answer->facts.len = 0;
	if (binary->no_dwarf)
		return binary->no_dwarf;
	if (reader.binary != binary && !start(binary))
		return debug_info_reason(READER_NO_SANDBOX);
	if (send(reader.socket, question, sizeof(*question), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
		status = receive(binary, &answer->bytes);
	if (status > 0 || (!status && dwarf_answer_parse(answer)))
		return debug_info_reason(status);
	binary_close_dwarf(binary);
	return binary->no_dwarf = debug_info_reason(READER_DAMAGED);
}
