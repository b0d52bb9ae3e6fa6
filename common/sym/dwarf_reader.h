/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The child that reads one file's DWARF or Go's table, and what it says. It is sent a packet of u64
 * addresses. Each gets a packet in turn: a status byte, and then its frames from the outermost. A
 * frame is a u32 line, and with their NULs a name, a source file and, for its qualifier, where its
 * function is declared. The first has no name: its symbol does.
 *
 * For a probe it is sent a struct dwarf_question instead. The facts come in packets that start with
 * READER_MORE, and then a packet has the status.
 *
 * Before an answer it may ask for a .dwo file, by READER_WANTS_FILE and a path, and is sent it.
 */
#pragma once

#include "common/base/cursor.h"
#include "common/record/frame.h"

#define READER_ADDRESSES_MAX 1024
#define READER_FRAMES_MAX 256
#define READER_ANSWER_MAX (128 << 10)

enum reader_status {
	READER_OK, /* with no frames if no unit covers the address */
	READER_DAMAGED,
	READER_SPLIT,
	READER_NO_SANDBOX,
	READER_STATUSES,
	READER_MORE = 0x7e,
	READER_WANTS_FILE = 0x7f,
};

/*
 * The file may have taken its reader over, so an answer is as untrusted as the file. The frames'
 * strings point into it. There are none unless the result is READER_OK.
 */
enum reader_status reader_parse_answer(struct cursor answer, struct frame frames[READER_FRAMES_MAX],
				       u32 *count);

/* The path that a packet asks for, which points into it; NULL if it is no such request. */
const char *reader_parse_request(struct cursor packet);

/* Returns its pid, or -1. `shared_fd` is the file of .gnu_debugaltlink, or -1. */
int reader_start(int fd, int shared_fd, u64 file_size, bool for_probes, int *socket);
/* One that hangs in a filesystem may not die, so it is waited for only once its socket closes. */
void reader_end(int pid, int socket);
