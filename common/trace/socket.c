// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/socket.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "common/trace/syscalls.h"

static const struct syscall_kind calls[] = {
	{ CALL_ACCEPT, "accept accept4" },
	{ CALL_CONNECT, "connect" },
	{ CALL_SOCKETCALL, "socketcall" },
	{},
};

int probe_filter_flows(struct probe *probe, const struct flow_filter *filter)
{
	return probe_set_constants(probe, ".rodata.flows", filter, sizeof(*filter));
}

int probe_select_socket_calls(struct probe *probe)
{
	return probe_select_syscalls(probe, calls);
}

void probe_keep_owners(struct probe *probe)
{
	static const char *const programs[] = { "owners_forget", "owners_follow", "owners_accept",
						"owners_seed" };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		probe_enable(probe, programs[i], true);
}

bool probe_keeps_owners(const struct probe *probe)
{
	const struct bpf_program *follow =
		bpf_object__find_program_by_name(probe->object, "owners_follow");

	return follow && bpf_program__autoload(follow);
}

int probe_visit_sockets(struct probe *probe, const char *program)
{
	long result = probe_iterate(probe, program, NULL, NULL);

	return (int)MIN(result, 0);
}

int probe_seed_owners(struct probe *probe)
{
	return probe_visit_sockets(probe, "owners_seed");
}

void kernel_drop_reasons(const struct kernel *kernel, struct dict *names)
{
	/* Subsystems number their reasons in ranges of their own. The first name wins. */
	static const char *const enums[] = { "skb_drop_reason", "qdisc_drop_reason",
					     "ovs_drop_reason" };

	for (size_t i = 0; i < ARRAY_SIZE(enums); i++) {
		const u32 *id = dict_get(&kernel->enums, enums[i], strlen(enums[i]));
		const struct btf_type *type = id ? btf__type_by_id(kernel->btf, *id) : NULL;

		for (int at = 0; type && at < btf_vlen(type); at++) {
			const struct btf_enum *member = &btf_enum(type)[at];
			const char *name = btf__name_by_offset(kernel->btf, member->name_off);
			size_t size;

			name = after_prefix(name, "SKB_DROP_REASON_") ?: name;
			size = strlen(name) + 1;
			if (!dict_get(names, &member->val, sizeof(u32)))
				memcpy(dict_put(names, &member->val, sizeof(u32), size), name,
				       size);
		}
	}
}
