// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Local ports and conntrack, in each network namespace of the scope. A port can be used once for
 * each pair of addresses and remote port, so ports run out for one destination at a time.
 */
#include "tools/proc/lib/survey.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <unistd.h>

#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define NETWORKS_MAX 1024
#define TABLE_SIZE_MAX (64 << 20) /* about 400,000 sockets */
#define DESTINATIONS_SHOWN 3
/* Listing one namespace's sockets walks all the host's. So past a few, only busy ones are listed.
 */
#define ALWAYS_LISTED 8
#define BUSY_SHARE 10
#define REUSE_ON_LOOPBACK 2

struct destination_key {
	u32 local[4], remote[4], port;
};

struct destination {
	u64 sockets, time_wait, in_scope;
	/* Descriptors are scanned one process at a time. */
	const struct surveyed_process *latest, *largest;
	u64 of_latest, of_largest;
};

struct network {
	u32 pid, reading; /* a process in it, and when that was seen */
	u64 low, high, ports, reuse;
	u64 tracked, tracked_max, drops, drops_before;
	struct dict destinations;
};

struct listing {
	struct survey *survey;
	struct network *network;
};

static u64 read_setting(struct survey *survey, const char *file)
{
	return survey_read_limit(survey, &survey->missed_resources, "/proc/sys/net", file);
}

/* These files show the reader's own namespace. */
static void read_settings(struct survey *survey, struct network *network)
{
	char *range = file_read_text("/proc/sys/net/ipv4/ip_local_port_range");
	char *reserved = file_read_text("/proc/sys/net/ipv4/ip_local_reserved_ports");
	const char *at = range;

	if (at && scan_u64(&at, &network->low) && *at++ && scan_u64(&at, &network->high) &&
	    network->low <= network->high)
		network->ports = ports_outside_list(reserved, network->low, network->high);
	else
		survey_miss(survey, missed_resources,
			    "cannot read /proc/sys/net/ipv4/ip_local_port_range");
	network->reuse = read_setting(survey, "ipv4/tcp_tw_reuse");
	network->tracked = read_setting(survey, "netfilter/nf_conntrack_count");
	network->tracked_max = read_setting(survey, "netfilter/nf_conntrack_max");
	free(range);
	free(reserved);
}

static void visit(struct survey *survey, struct network *network)
{
	int own = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	int other =
		open(survey_text(survey, "/proc/%u/ns/net", network->pid), O_RDONLY | O_CLOEXEC);

	/* The way back takes privileges too, so it is tried first. */
	if (other >= 0 && !setns(own, CLONE_NEWNET) && !setns(other, CLONE_NEWNET)) {
		read_settings(survey, network);
		setns(own, CLONE_NEWNET);
	} else if (other >= 0 || errno != ENOENT) {
		survey_miss(
			survey, missed_resources,
			"the ports and conntrack of other network namespaces cannot be read: that needs CAP_SYS_ADMIN");
	}
	file_close_if_open(&own);
	file_close_if_open(&other);
}

static int add_socket(void *context, char *line, size_t size)
{
	const struct listing *listing = context;
	struct network *network = listing->network;
	struct destination *destination;
	struct destination_key key;
	struct tcp_line socket;

	if (!parse_tcp_line(line, &socket) || !socket.remote_port ||
	    socket.local_port < network->low || socket.local_port > network->high)
		return 0;
	memcpy(key.local, socket.local, sizeof(key.local));
	memcpy(key.remote, socket.remote, sizeof(key.remote));
	key.port = socket.remote_port;
	destination = dict_put(&network->destinations, &key, sizeof(key), sizeof(*destination));
	destination->sockets++;
	destination->time_wait += socket.state == TCP_TIME_WAIT;
	if (socket.inode)
		*(struct destination **)dict_put(&listing->survey->socket_targets, &socket.inode,
						 sizeof(socket.inode), sizeof(void *)) =
			destination;
	return 0;
}

static void list_sockets(struct survey *survey, struct network *network, const char *file)
{
	int fd = open(survey_text(survey, "/proc/%u/net/%s", network->pid, file),
		      O_RDONLY | O_CLOEXEC);
	int err = fd < 0 ? -errno
			 : file_read_lines(fd, 512, TABLE_SIZE_MAX, add_socket,
					   &(struct listing){ survey, network });

	if (err && err != -ENOENT)
		survey_miss(survey, missed_resources, "cannot read all of /proc/net/%s: %s", file,
			    errno_text(-err));
	file_close_if_open(&fd);
}

static u64 count_sockets(const struct network *network)
{
	char *v4 = file_read_text("/proc/%u/net/sockstat", network->pid);
	char *v6 = file_read_text("/proc/%u/net/sockstat6", network->pid);
	const char *time_wait = v4 ? strstr(v4, " tw ") : NULL;
	u64 counts[] = { number_after_key(v4, "TCP: inuse"), number_after_key(v6, "TCP6: inuse"),
			 number_after_key(time_wait, " tw") },
	    sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		sum += counts[i] == UNKNOWN ? 0 : counts[i];
	free(v4);
	free(v6);
	return sum;
}

/* A full table drops the packet, or makes room by dropping another connection. */
static u64 read_drops(const struct network *network)
{
	char *text = file_read_text("/proc/%u/net/stat/nf_conntrack", network->pid);
	u64 packets, connections;
	bool known = parse_conntrack_column(text, "drop", &packets) &&
		     parse_conntrack_column(text, "early_drop", &connections);

	free(text);
	return known ? packets + connections : UNKNOWN;
}

static void read_network(struct survey *survey, struct network *network, bool is_own)
{
	network->drops_before = network->drops;
	network->drops = read_drops(network);
	network->ports = 0;
	network->tracked_max = UNLIMITED;
	if (!survey->readings)
		return;
	if (is_own)
		read_settings(survey, network);
	else
		visit(survey, network);
	if (!network->ports || (dict_index(network) >= ALWAYS_LISTED &&
				count_sockets(network) < network->ports / BUSY_SHARE))
		return;
	list_sockets(survey, network, "tcp");
	list_sockets(survey, network, "tcp6");
}

static void add_network(struct survey *survey, u32 netns, u32 pid)
{
	struct network *network = dict_get(&survey->networks, &netns, sizeof(netns));

	if (!network && dict_len(&survey->networks) == NETWORKS_MAX) {
		survey_miss(survey, missed_resources,
			    "network namespaces past the first %d are left out", NETWORKS_MAX);
		return;
	}
	if (!network) {
		network = dict_put(&survey->networks, &netns, sizeof(netns), sizeof(*network));
		network->drops = UNKNOWN;
	} else if (network->reading == survey->readings) {
		return;
	}
	network->pid = pid;
	network->reading = survey->readings;
}

void survey_read_networks(struct survey *survey)
{
	u32 own = proc_namespace(getpid(), "net");
	struct surveyed_process *process;
	struct network *network;

	dict_free(&survey->socket_targets);
	dict_for_each(process, &survey->processes) {
		if (!process->in_scope)
			continue;
		process->netns = proc_namespace(process->pid, "net");
		if (process->netns)
			add_network(survey, process->netns,
				    process->netns == own ? (u32)getpid() : process->pid);
	}
	for (size_t i = dict_len(&survey->networks); i--;) {
		network = survey->networks.values.at[i];
		dict_free(&network->destinations);
		if (network->reading != survey->readings)
			dict_remove(&survey->networks, network);
	}
	dict_for_each(network, &survey->networks)
		read_network(survey, network, *(const u32 *)dict_key(network) == own);
}

void survey_see_socket(struct survey *survey, const struct surveyed_process *process, u64 inode)
{
	struct destination **found = dict_get(&survey->socket_targets, &inode, sizeof(inode));
	struct destination *destination = found ? *found : NULL;

	if (!destination)
		return;
	if (destination->latest != process) {
		destination->latest = process;
		destination->of_latest = 0;
		destination->in_scope += process->in_scope;
	}
	if (++destination->of_latest > destination->of_largest) {
		destination->of_largest = destination->of_latest;
		destination->largest = process;
	}
}

static void report_destination(struct survey *survey, const struct network *network,
			       const struct destination *destination)
{
	const struct destination_key *key = dict_key(destination);
	struct limit_use use = limit_use_of("ports", "ports", destination->sockets, network->ports);
	char address[INET6_ADDRSTRLEN];
	struct in6_addr remote;
	bool is_v4, is_local;

	memcpy(&remote, key->remote, sizeof(remote));
	is_v4 = IN6_IS_ADDR_V4MAPPED(&remote);
	is_local = is_v4 ? remote.s6_addr[12] == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(&remote);
	inet_ntop(is_v4 ? AF_INET : AF_INET6, &key->remote[is_v4 ? 3 : 0], address,
		  sizeof(address));
	use.setting = "/proc/sys/net/ipv4/ip_local_port_range";
	use.value = survey_text(survey, "%llu %llu", network->low, network->high);
	use.netns = *(const u32 *)dict_key(network);
	use.address = survey_text(survey, "%s", address);
	use.port = key->port;
	use.time_wait = destination->time_wait;
	use.reclaimable = network->reuse == 1 || (network->reuse == REUSE_ON_LOOPBACK && is_local)
				  ? destination->time_wait
				  : 0;
	use.users = destination->in_scope;
	survey_blame(&use, destination->largest);
	use.cgroup = use.process.cgroup;
	survey_add(survey, &use);
}

static int most_sockets_first(const void *left, const void *right)
{
	return COMPARE((*(struct destination *const *)right)->sockets,
		       (*(struct destination *const *)left)->sockets);
}

/* Under a scope, a destination that is known to be only others' is left out. */
static void report_ports(struct survey *survey, const struct network *network)
{
	void **sorted = dict_sorted(&network->destinations, most_sockets_first);
	size_t shown = 0;

	for (size_t i = 0; i < dict_len(&network->destinations) && shown < DESTINATIONS_SHOWN;
	     i++) {
		const struct destination *destination = sorted[i];

		if (destination->largest && !destination->in_scope &&
		    destination->sockets < network->ports / 2)
			continue;
		report_destination(survey, network, destination);
		shown++;
	}
	free(sorted);
}

static void report_conntrack(struct survey *survey, const struct network *network)
{
	struct limit_use use =
		limit_use_of("conntrack", "connections", network->tracked, network->tracked_max);
	const struct surveyed_process *process;

	if (!use.limit || use.limit == UNLIMITED)
		return;
	use.setting = "/proc/sys/net/netfilter/nf_conntrack_max";
	use.netns = *(const u32 *)dict_key(network);
	use.hits = counter_rise(network->drops_before, network->drops);
	use.total_hits = network->drops;
	use.users = 0;
	dict_for_each(process, &survey->processes)
		use.users += process->netns == use.netns && process->sockets;
	survey_add(survey, &use);
}

void survey_report_networks(struct survey *survey)
{
	const struct network *network;

	dict_for_each(network, &survey->networks) {
		report_ports(survey, network);
		report_conntrack(survey, network);
	}
}

void survey_free_networks(struct survey *survey)
{
	struct network *network;

	dict_for_each(network, &survey->networks)
		dict_free(&network->destinations);
	dict_free(&survey->networks);
	dict_free(&survey->socket_targets);
}
