/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What ends a trace from outside: a signal, its command's exit, or that of all of --pid. */
#pragma once

#include "common/base/base.h"

struct run;

/* The loop points into it, so it must not move between ending_watch() and ending_close(). */
struct ending {
	struct run *run;
	int signals;	   /* a signalfd */
	int signal_number; /* that ended the trace, or 0 */
	struct watched_process *processes;
	size_t nr_processes, nr_living;
};

/* First of all: a tool that takes SIGUSR1 must not die of one that comes while it loads. */
void run_block_user_signal(struct run *run);
/* From here on, the other signals wait for the loop too. The command gets the old mask back. */
void run_block_signals(struct run *run);

/* Adds to the run's loop. Call ending_close() even if this fails. */
int ending_watch(struct ending *ending, struct run *run);
/* Stops the loop if no process of --pid is left, which may be so from the start. */
void ending_check_processes(struct ending *ending);
/* Once the loop has stopped: the command's exit is no reason to stop waiting for a reader. */
void ending_ignore_command(struct ending *ending);
/* Takes the signals that have come so far, so that `signals` is readable only after another. */
void ending_read_signals(struct ending *ending);
void ending_close(struct ending *ending);
