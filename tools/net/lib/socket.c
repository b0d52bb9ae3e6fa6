// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/net/lib/socket.h"

#include "tools/lib/syscalls.h"

static const struct syscall_kind calls[] = {
	{ SYSCALL_ACCEPT, "accept accept4" },
	{ SYSCALL_CONNECT, "connect" },
	{ SYSCALL_SOCKETCALL, "socketcall" },
	{},
};

int object_filter_flows(struct object *object, const struct flow_filter *filter)
{
	return object_set_constants(object, RODATA_flows, filter, sizeof(*filter));
}

int object_select_socket_syscalls(struct object *object)
{
	return object_select_syscalls(object, calls);
}

void object_keep_owners(struct object *object)
{
	object_enable(object, PROG_owners_forget, true);
	object_enable(object, PROG_owners_follow, true);
	object_enable(object, PROG_owners_accept, true);
	object_enable(object, PROG_owners_seed, true);
}

bool object_keeps_owners(const struct object *object)
{
	return object_has_enabled(object, PROG_owners_follow);
}

int object_visit_sockets(struct object *object, struct program_name program)
{
	long result = object_iterate(object, program, NULL, NULL);

	return (int)MIN(result, 0);
}

int object_seed_owners(struct object *object)
{
	return object_visit_sockets(object, PROG_owners_seed);
}

void kernel_drop_reasons(const struct kernel *kernel, struct dict *names)
{
	/* Subsystems number their reasons in ranges of their own. The first name wins. */
	static const char *const enums[] = { "skb_drop_reason", "qdisc_drop_reason",
					     "ovs_drop_reason" };

	for (size_t i = 0; i < ARRAY_SIZE(enums); i++)
		kernel_enum_names(kernel, enums[i], "SKB_DROP_REASON_", names);
}
