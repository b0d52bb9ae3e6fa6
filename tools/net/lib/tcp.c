// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/net/lib/tcp.h"

#include <arpa/inet.h>

#include "common/base/parse.h"
#include "common/sys/proc.h"

int opt_parse_ports(const struct opt *opt, const char *text, void *field)
{
	struct port_set *set = field;
	u64 port;

	set->given = true;
	while (scan_u64(&text, &port) && port && port < PORTS) {
		set->bits[port / 8] |= 1 << port % 8;
		if (!*text)
			return 0;
		if (*text++ != ',')
			break;
	}
	return fail(EUSAGE, "ports with commas between them, such as 80 or 80,443");
}

int opt_parse_address(const struct opt *opt, const char *text, void *field)
{
	struct address_choice *choice = field;
	u32 ipv4;

	choice->given = true;
	if (inet_pton(AF_INET, text, &ipv4) == 1)
		choice->address = ipv4_address(ipv4);
	else if (inet_pton(AF_INET6, text, &choice->address) != 1)
		return fail(EUSAGE, "an IPv4 or IPv6 address");
	return 0;
}

static int prepare(struct job *job)
{
	struct tcp_options *options = PART_STATE(job, tcp);

	if (options->ipv4 && options->ipv6)
		return fail(EUSAGE, "-4 and -6 exclude each other: leave both out to see both");
	if (options->netns_of_pid && options->filter.netns)
		return fail(EUSAGE, "--netns-id and --pid-netns exclude each other");
	options->filter.family = options->ipv4 ? 4 : options->ipv6 ? 6 : 0;
	if (options->csv)
		job_choose_csv(job);
	return 0;
}

static bool needs_owners(struct job *job)
{
	enum owners_need need = PART_STATE(job, tcp)->owners;

	return need == OWNERS_ALWAYS ||
	       (need == OWNERS_IF_SCOPED && job_scope(job)->config.narrowed);
}

static int configure(struct job *job)
{
	struct tcp_options *options = PART_STATE(job, tcp);
	u32 pid = options->netns_of_pid;

	/* The jobs of a run share the table, and the first that needs it keeps it up to date. */
	if (needs_owners(job) && !job_any_object(job, object_keeps_owners))
		object_keep_owners(&job->object);
	if (pid && !(options->filter.netns = proc_namespace(pid, "net")))
		return fail(ESRCH, "there is no process %u whose network namespace can be read",
			    pid);
	if (job_map_size(job))
		object_resize_if_present(&job->object, MAP_shared_owners, job_map_size(job));
	return object_filter_flows(&job->object, &options->filter)
		       ?: object_select_socket_syscalls(&job->object);
}

static int attach(struct job *job)
{
	if (!needs_owners(job))
		return 0;
	if (!job_any_object(job, object_keeps_owners))
		return fail(EOPNOTSUPP,
			    "the tool that follows the owners of sockets did not start");
	return object_keeps_owners(&job->object) ? object_seed_owners(&job->object) : 0;
}

const struct part tcp_part = {
	.before = { .configure = configure, .attach = attach },
	.after = { .prepare = prepare },
};
