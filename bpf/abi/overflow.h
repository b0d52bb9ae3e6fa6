/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Full tables whose effect no count of lost events can express. The runner has a note for each. */
#pragma once

enum overflow {
	OVERFLOW_TASK_STATE,
	OVERFLOW_SOCKET_OWNERS,
	OVERFLOW_OWN, /* of the tool's own table: its descriptor's `if_full` says what follows */
	OVERFLOW_KINDS,
};
