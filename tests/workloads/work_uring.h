/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* io_uring on its raw system calls. */
#pragma once

/* Accepts one connection through a ring of its own. */
int accept_by_io_uring(int listener);
