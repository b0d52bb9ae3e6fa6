/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A file descriptor over a Unix socket, in a packet of its own. */
#pragma once

#include "common/base/base.h"

/* `fd` may be -1, for none. It does not wait. */
bool fd_send(int socket, int fd);
/* -1 if the packet had none. */
int fd_receive(int socket);
