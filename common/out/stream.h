/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Buffered output that waits for a slow reader only as long as its caller allows. */
#pragma once

#include "common/base/buf.h"
#include "common/sys/destination.h"

#define PATIENT (-1)

struct stream {
	struct buf pending;
	size_t sent; /* of `pending` */
	const char *name;
	int fd;
	bool regular, terminal;
	bool followed;	 /* people read it as it grows */
	int patience_ms; /* for stream_relieve(): PATIENT once it is open, or 0 never to wait */
	int abort_fd;	 /* once this is readable, stream_relieve() waits no more; -1 for none */
	struct destination destination;
};

/*
 * NULL or "-" is stdout. A new file takes its name, and the place of an old one, once it is
 * drained; or if it is followed, at the first flush.
 */
int stream_open(struct stream *stream, const char *path, mode_t mode);
/* Writes as much as the reader takes right now. */
int stream_flush(struct stream *stream);
/*
 * Writes a large backlog, so that a long report is not held whole in memory. It ends the stream's
 * patience if the reader takes nothing for that long. A failure recurs at the next flush.
 */
void stream_relieve(struct stream *stream);
/* Writes all the rest. It gives up only if the reader is stuck and `abort_fd` is readable. */
int stream_drain(struct stream *stream, int abort_fd);
/* The failure to report when poll() says that the reader has gone. */
int stream_hung_up(const struct stream *stream);
int stream_close(struct stream *stream);

/* Writes the text to stdout, and frees it. */
int stream_print_all(struct buf *text);

static inline size_t stream_backlog(const struct stream *stream)
{
	return stream->pending.len - stream->sent;
}
