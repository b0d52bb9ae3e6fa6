/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's own errors, which its headers for user space leave out. */
#pragma once

/* What sys_exit sees of a call that a signal interrupted, before it restarts or gives EINTR. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

/* These reach user space by mistake; bpf() gives the second for much that a kernel lacks. */
#define ENOIOCTLCMD 515
#define ENOTSUPP 524

#define ERRNO_MAX 4095
