// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <sys/wait.h>
#include <unistd.h>

#include "common/out/stream.h"

#define LINE_SIZE 1000
#define LINES 8000

/* Returns the largest backlog on the way. */
static size_t write_report(struct stream *stream)
{
	size_t most = 0;

	for (int i = 0; i < LINES; i++) {
		buf_fill(&stream->pending, 'x', LINE_SIZE - 1);
		buf_putc(&stream->pending, '\n');
		stream_relieve(stream);
		most = MAX(most, stream_backlog(stream));
	}
	return most;
}

static bool reads_whole_report(int fd)
{
	char bytes[4096];
	long total = 0;

	for (ssize_t size; (size = read(fd, bytes, sizeof(bytes))) > 0;)
		total += size;
	return total == (long)LINES * LINE_SIZE;
}

TEST(a_long_report_to_a_pipe_is_not_held_whole)
{
	struct stream stream = { .patience_ms = PATIENT, .abort_fd = -1 };
	int ends[2], status;
	pid_t reader;

	assert_int_equal(pipe(ends), 0);
	reader = fork();
	if (!reader) {
		close(ends[1]);
		_exit(!reads_whole_report(ends[0]));
	}
	close(ends[0]);
	stream.fd = ends[1];
	assert_in_range(write_report(&stream), LINE_SIZE, LINES * LINE_SIZE / 16);
	assert_int_equal(stream_drain(&stream, -1), 0);
	stream_close(&stream);
	assert_int_equal(waitpid(reader, &status, 0), reader);
	assert_int_equal(status, 0);
}

TEST(a_stuck_reader_ends_the_patience_of_a_stream)
{
	struct stream stream = { .patience_ms = 1, .abort_fd = -1 };
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	stream.fd = ends[1];
	assert_in_range(write_report(&stream), LINES * LINE_SIZE / 2, LINES * LINE_SIZE);
	assert_int_equal(stream.patience_ms, 0);
	stream_close(&stream);
	close(ends[0]);
}
