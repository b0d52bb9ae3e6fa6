// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The kernel's sockets change while they are listed, so the records may contradict each other. */
#include "tests/fuzz/fuzz.h"

#include "tools/net/lib/queues.h"

#define AT(member) offsetof(struct socket_record, member)

/* BPF writes only valid booleans. */
static void mend_booleans(u8 *data, size_t size)
{
	for (size_t at = 0; at + sizeof(struct socket_record) <= size;
	     at += sizeof(struct socket_record) + data[at + AT(info.name_size)]) {
		data[at + AT(holder.in_scope)] &= 1;
		for (size_t i = AT(info.accepted); i <= AT(info.truncated); i++)
			data[at + i] &= 1;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct socket_list list = {};
	struct queues queues = {};

	for (size_t look = 0; look < 3; look++) {
		u8 *half = mem_dup(data + look % 2 * (size / 2), size / 2);

		mend_booleans(half, size / 2);
		socket_list_parse(&list, (const char *)half, size / 2);
		queues_look(&queues, &list, (1 + look) * NS_PER_SEC);
		free(half);
	}
	queues_restart(&queues);
	queues_free(&queues);
	socket_list_free(&list);
	return 0;
}
