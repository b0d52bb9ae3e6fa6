// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/tcp.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "common/base/parse.h"
#include "common/run/run.h"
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

static void write_end(char *text, char *endpoint, const struct address *address, u32 port)
{
	if (is_ipv4(address))
		inet_ntop(AF_INET, &address->words[3], text, ADDRESS_SIZE);
	else
		inet_ntop(AF_INET6, address, text, ADDRESS_SIZE);
	snprintf(endpoint, ENDPOINT_SIZE, is_ipv4(address) ? "%s:%hu" : "[%s]:%hu", text,
		 (u16)port);
}

struct ends ends_of(const struct flow *flow)
{
	struct ends ends = { flow->family, flow->lport, flow->rport, flow->netns ?: UNKNOWN };

	write_end(ends.laddr, ends.local, &flow->laddr, flow->lport);
	write_end(ends.raddr, ends.remote, &flow->raddr, flow->rport);
	return ends;
}

const char *tcp_state_name(u32 state)
{
	static const char *const names[] = {
		[STATE_ESTABLISHED] = "ESTABLISHED",
		[STATE_SYN_SENT] = "SYN_SENT",
		[STATE_SYN_RECV] = "SYN_RECV",
		[STATE_FIN_WAIT1] = "FIN_WAIT1",
		[STATE_FIN_WAIT2] = "FIN_WAIT2",
		[STATE_TIME_WAIT] = "TIME_WAIT",
		[STATE_CLOSE] = "CLOSE",
		[STATE_CLOSE_WAIT] = "CLOSE_WAIT",
		[STATE_LAST_ACK] = "LAST_ACK",
		[STATE_LISTEN] = "LISTEN",
		[STATE_CLOSING] = "CLOSING",
		[STATE_NEW_SYN_RECV] = "SYN_RECV",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "UNKNOWN";
}

int tcp_prepare(struct job *job)
{
	struct tcp_options *options = job->state;

	if (options->ipv4 && options->ipv6)
		return fail(EUSAGE, "-4 and -6 exclude each other: leave both out to see both");
	if (options->netns_of_pid && options->filter.netns)
		return fail(EUSAGE, "--netns-id and --pid-netns exclude each other");
	options->filter.family = options->ipv4 ? 4 : options->ipv6 ? 6 : 0;
	if (options->csv)
		job->run->options.output.format = FORMAT_CSV;
	return 0;
}

int tcp_configure(struct job *job)
{
	struct tcp_options *options = job->state;
	u32 pid = options->netns_of_pid;

	if (pid && !(options->filter.netns = proc_namespace(pid, "net")))
		return fail(ESRCH, "there is no process %u whose network namespace can be read",
			    pid);
	return probe_filter_flows(&job->probe, &options->filter)
		       ?: probe_select_socket_calls(&job->probe);
}

static bool owners_are_kept(const struct run *run)
{
	vec_for_each(job, &run->jobs)
		if (job_is_tracing(*job) && probe_keeps_owners(&(*job)->probe))
			return true;
	return false;
}

int tcp_configure_owners(struct job *job)
{
	if (!owners_are_kept(job->run))
		probe_keep_owners(&job->probe);
	if (job->run->options.map_size)
		probe_resize(&job->probe, "shared_owners", job->run->options.map_size);
	return tcp_configure(job);
}

int tcp_attach_owners(struct job *job)
{
	if (!owners_are_kept(job->run))
		return fail(EOPNOTSUPP,
			    "the tool that follows the owners of sockets did not start");
	return probe_keeps_owners(&job->probe) ? probe_seed_owners(&job->probe) : 0;
}
