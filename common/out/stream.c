// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/stream.h"

#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"

#define STUCK_MS 1000
#define RELIEF_SIZE (256 << 10)

int stream_open(struct stream *stream, const char *path, mode_t mode)
{
	bool is_stdout = !path || streq(path, "-");
	struct stat status;

	*stream = (struct stream){ .name = is_stdout ? "the output" : path,
				   .patience_ms = PATIENT,
				   .abort_fd = -1 };
	stream->fd = is_stdout ? STDOUT_FILENO : destination_open(&stream->destination, path, mode);
	if (stream->fd < 0)
		return stream->fd;
	if (fstat(stream->fd, &status))
		return fail_errno("cannot write %s", stream->name);
	stream->terminal = isatty(stream->fd);
	stream->regular = S_ISREG(status.st_mode) || (S_ISCHR(status.st_mode) && !stream->terminal);
	return 0;
}

/* What a ready pipe takes without blocking; whole lines, as the command may share the pipe. */
static size_t next_size(const struct stream *stream)
{
	const char *next = stream->pending.data + stream->sent, *newline;

	if (stream->regular || stream_backlog(stream) <= PIPE_BUF)
		return stream_backlog(stream);
	newline = memrchr(next, '\n', PIPE_BUF);
	return newline ? (size_t)(newline + 1 - next) : PIPE_BUF;
}

static bool is_writable(const struct stream *stream, int timeout_ms)
{
	struct pollfd writable = { .fd = stream->fd, .events = POLLOUT };

	return stream->regular || poll(&writable, 1, timeout_ms) > 0;
}

static int publish(struct stream *stream)
{
	if (destination_publish(&stream->destination, stream->fd))
		return fail_errno("cannot write %s", stream->name);
	return 0;
}

int stream_flush(struct stream *stream)
{
	while (stream_backlog(stream) && is_writable(stream, 0)) {
		ssize_t size =
			write(stream->fd, stream->pending.data + stream->sent, next_size(stream));

		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		if (size < 0)
			return fail_errno("cannot write %s", stream->name);
		stream->sent += size;
	}
	if (stream->sent && stream->sent >= stream_backlog(stream)) {
		stream->pending.len -= stream->sent;
		memmove(stream->pending.data, stream->pending.data + stream->sent,
			stream->pending.len);
		stream->sent = 0;
	}
	return stream->followed ? publish(stream) : 0;
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
}

static bool wait_for_reader(const struct stream *stream)
{
	if (stream->patience_ms == PATIENT)
		return is_writable(stream, STUCK_MS) || !is_readable(stream->abort_fd);
	return !is_readable(stream->abort_fd) && is_writable(stream, stream->patience_ms);
}

void stream_relieve(struct stream *stream)
{
	while (stream_backlog(stream) >= RELIEF_SIZE && (stream->regular || stream->patience_ms)) {
		if (stream_flush(stream) || stream->regular)
			return;
		if (stream_backlog(stream) >= RELIEF_SIZE && !wait_for_reader(stream))
			stream->patience_ms = 0;
	}
}

int stream_drain(struct stream *stream, int abort_fd)
{
	int err;

	while (!(err = stream_flush(stream)) && stream_backlog(stream))
		if (!is_writable(stream, STUCK_MS) && is_readable(abort_fd))
			return fail(EINTR, "gave up on %s: nothing is reading it", stream->name);
	return err ?: publish(stream);
}

int stream_hung_up(const struct stream *stream)
{
	return fail(EPIPE, "cannot write %s: %s", stream->name, strerror(EPIPE));
}

int stream_close(struct stream *stream)
{
	int err = 0;

	/* Network filesystems report a full disk only here. */
	if (stream->fd > STDERR_FILENO && close(stream->fd))
		err = fail_errno("cannot write %s", stream->name);
	destination_close(&stream->destination);
	buf_free(&stream->pending);
	*stream = (struct stream){};
	return err;
}

int stream_print_all(struct buf *text)
{
	struct stream stream;
	int err = stream_open(&stream, NULL, 0);

	stream.pending = *text;
	*text = (struct buf){};
	if (!err)
		err = stream_drain(&stream, -1);
	stream_close(&stream);
	return err;
}
