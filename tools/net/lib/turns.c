// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Chooses the hooks, names services, and takes from BPF's table of connections what has no end. */
#include "tools/net/lib/turns.h"

#include "common/loader/generation.h"
#include "common/sys/host.h"
#include "tools/lib/socket_list.h"
#include "tools/lib/syscalls.h"

/* Nothing tells of the close of a Unix or UDP socket, so those that have gone are looked for. */
#define SWEEP_NS (15 * NS_PER_SEC)
#define OVERLAPPED_PERCENT 10
#define SERVICES_NOTED_MAX 5

static const char *const roles[] = { "any", "server", "client", NULL };
static const char *const protocols[] = { "any", "tcp", "unix", "dns", NULL };

static const struct opt opts[] = {
	OPT_PORTS('P', "port", struct turns, filter.rports, "only servers at these ports"),
	OPT_CHOICE(0, "role", "ROLE", struct turns, config.role, roles,
		   "only requests that are served, or only those that are made"),
	OPT_CHOICE(0, "protocol", "NAME", struct turns, config.transport, protocols,
		   "only requests over this"),
	OPT_UINT(0, "netns-id", "N", struct turns, filter.netns, 1, ~0U,
		 "only the network namespace with this inode number"),
	OPT_UINT(0, "skip", "N", struct turns, config.skipped_turns, 0, 1000,
		 "leave out each new TCP connection's first N turns, such as a handshake"),
	{},
};

static const struct syscall_kind sends[] = {
	{ SEND_BUFFER, "write send sendto" },
	{ SEND_OTHER, "writev sendmsg sendmmsg sendfile sendfile64" },
	{},
};

const char *turns_text(struct job *job, const char *text)
{
	return dict_intern(&PART_STATE(job, turns)->texts, text);
}

bool service_has_queue(const struct service *service)
{
	return service->role == ROLE_SERVER && service->transport != OVER_DNS;
}

static const char *path_of(struct job *job, const struct service *service)
{
	char text[UNIX_NAME_SIZE + 1];
	struct unix_path path;

	if (!map_get(&job->object, MAP_unix_paths, &service->address, &path))
		return "[unknown]";
	unix_name_text(text, path.bytes, path.length);
	return turns_text(job, text);
}

struct service_names turns_name(struct job *job, const struct service *service)
{
	struct service_names names = { roles[service->role], protocols[service->transport],
				       .port = UNKNOWN, .netns = service->netns };
	struct ends ends =
		tcp_ends_of(&(struct flow){ .raddr = service->address, .rport = service->port });

	if (service->transport == OVER_UNIX) {
		names.endpoint = names.path = path_of(job, service);
		return names;
	}
	names.port = service->port;
	if (service->role == ROLE_SERVER && streq(ends.raddr, "::")) {
		names.endpoint = turns_text(job, strrchr(ends.remote, ':'));
	} else {
		names.address = turns_text(job, ends.raddr);
		names.endpoint = turns_text(job, ends.remote);
	}
	return names;
}

static int prepare(struct job *job)
{
	const struct turns *turns = PART_STATE(job, turns);

	if (turns->filter.rports.given && turns->config.transport == OVER_UNIX)
		return fail(EUSAGE, "a Unix socket has no port: leave out --port or --protocol");
	return 0;
}

static int configure(struct job *job)
{
	struct turns *turns = PART_STATE(job, turns);
	struct turn_config *config = &turns->config;
	struct object *object = &job->object;
	bool has_arrivals = kernel_has_tracepoint(job_kernel(job), "sk_data_ready");
	bool any = !config->transport, tcp = any || config->transport == OVER_TCP;
	bool dns = any || config->transport == OVER_DNS;
	bool local = (any && !turns->filter.rports.given) || config->transport == OVER_UNIX;

	config->tick_ns = jiffies_to_ns(1);
	if (local && !kernel_has_field(job_kernel(job), "unix_sock", "peer")) {
		job_note(job,
			 "Unix sockets are a module in this kernel, so their requests are unseen");
		local = false;
	}
	object_enable(object, PROG_transmitted, tcp || dns);
	object_enable(object, PROG_copied, tcp || local);
	object_enable(object, PROG_tcp_changed, tcp);
	object_enable(object, PROG_tcp_arrival, tcp && !config->survey);
	object_enable(object, PROG_dns_arrival, dns);
	object_enable(object, PROG_unix_arrival, local && has_arrivals);
	turns->hooks_system_calls = local && !has_arrivals;
	object_enable(object, PROG_unix_send_call, turns->hooks_system_calls);
	return object_configure(object, config)
		       ?: object_filter_flows(object, &turns->filter)
				  ?: object_select_syscalls(object, sends);
}

static int list_sockets(struct job *job)
{
	PART_STATE(job, turns)->listed_at = host_bpf_time();
	return object_visit_sockets(&job->object, PROG_list_sockets);
}

static void add_tally(struct dict *tallies, const struct service *service, const struct tally *more)
{
	tally_add(dict_put(tallies, service, sizeof(*service), sizeof(*more)), more);
}

static bool is_shown(struct job *job, const struct connection *connection)
{
	const struct turn_config *config = &PART_STATE(job, turns)->config;

	return connection->wanted &&
	       (connection->older || connection->turns > config->skipped_turns) &&
	       (config->survey || !job_scope(job)->config.narrowed ||
		connection->turn.service.in_scope);
}

static bool has_gone(struct job *job, const struct connection *connection)
{
	u8 transport = connection->turn.service.transport;

	return (transport == OVER_UNIX || transport == OVER_DNS) &&
	       !job->object.load_config.unlisted &&
	       connection->listed_at < PART_STATE(job, turns)->listed_at;
}

/* How long it had waited is not known. A Unix socket may just have said goodbye. */
static void report_gone(struct job *job, const struct connection *connection)
{
	struct turn turn = connection->turn;

	if (connection->state != TURN_OPEN || turn.service.transport != OVER_DNS ||
	    !is_shown(job, connection))
		return;
	turn.header.time = connection->asked_at;
	turn.outcome = OUTCOME_UNANSWERED;
	turn.latency_ns = UNKNOWN;
	PART_STATE(job, turns)->unfinished(job, &turn);
}

static void take_unflushed(struct job *job, const struct connection *connection, struct dict *sums)
{
	struct turns *turns = PART_STATE(job, turns);
	struct service service = connection->turn.service;

	service.pid = connection->turn.header.pid;
	if (turns->config.survey && connection->tally.count)
		add_tally(sums, &service, &connection->tally);
}

struct sweep {
	struct job *job;
	u64_vec gone;
};

static void find_gone(void *context, const void *key, const void *value)
{
	struct sweep *sweep = context;

	if (!has_gone(sweep->job, value))
		return;
	report_gone(sweep->job, value);
	take_unflushed(sweep->job, value, &PART_STATE(sweep->job, turns)->all_tallies);
	vec_push(&sweep->gone, *(const u64 *)key);
}

/* Deletes those that `choose` lists as gone. */
static int sweep_connections(struct job *job, entry_fn *choose)
{
	struct sweep sweep = { job };
	int err = map_visit(&job->object, MAP_connections, choose, &sweep);

	vec_for_each(key, &sweep.gone)
		map_delete(&job->object, MAP_connections, key);
	vec_free(&sweep.gone);
	return err;
}

static int sweep_gone(struct job *job)
{
	struct turns *turns = PART_STATE(job, turns);
	int err = list_sockets(job) ?: sweep_connections(job, find_gone);

	turns->swept_at = turns->listed_at;
	return err;
}

static int tick(struct job *job)
{
	const struct turns *turns = PART_STATE(job, turns);

	return turns->paused || host_bpf_time() - turns->swept_at < SWEEP_NS ? 0 : sweep_gone(job);
}

static int attach(struct job *job)
{
	PART_STATE(job, turns)->swept_at = host_bpf_time();
	return list_sockets(job);
}

/* While some are off, no turn may begin that cannot end. So they stop in this order. */
static const char *const hooks[] = { "inet_sock_set_state", "net_dev_queue",
				     "skb_copy_datagram_iovec", "sk_data_ready",
				     "netif_receive_skb" };

static void forget(void *context, const void *key, const void *value)
{
	struct sweep *sweep = context;

	take_unflushed(sweep->job, value, &PART_STATE(sweep->job, turns)->all_tallies);
	vec_push(&sweep->gone, *(const u64 *)key);
}

/* What the connections held at the last look was counted then, and may have been flushed since. */
static void take_back(struct dict *tallies, const struct dict *counted)
{
	const u64 *less;

	dict_for_each(less, counted) {
		u64 *sums = dict_get(tallies, dict_key(less), dict_key_size(less));

		for (size_t i = 0; sums && i < sizeof(struct tally) / sizeof(u64); i++)
			sums[i] -= MIN(sums[i], less[i]);
	}
}

int turns_pause(struct job *job)
{
	struct turns *turns = PART_STATE(job, turns);
	int err;

	turns->paused = true;
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		object_set_tracepoint(&job->object, hooks[i], false);
	err = sweep_connections(job, forget);
	take_back(&turns->all_tallies, &turns->unflushed);
	dict_free(&turns->unflushed);
	return err;
}

int turns_resume(struct job *job)
{
	int err = object_set_tracepoint(&job->object, "netif_receive_skb", true);

	PART_STATE(job, turns)->paused = false;
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		err = err ?: object_set_tracepoint(&job->object, hooks[i], true);
	return err ?: attach(job);
}

static void report_open(struct job *job, const struct connection *connection)
{
	const struct turns *turns = PART_STATE(job, turns);
	struct turn turn = connection->turn;
	u64 end = job->closed_at;

	if (connection->state != TURN_OPEN || connection->asked_at >= end ||
	    !is_shown(job, connection))
		return;
	turn.header.time = end;
	turn.outcome = OUTCOME_ONGOING;
	turn.latency_ns = end - connection->asked_at;
	turn.queue_ns = MIN(MAX(connection->read_at ?: end, connection->asked_at), end) -
			connection->asked_at;
	if (!turns->ongoing)
		turns->unfinished(job, &turn);
	else if (turn.latency_ns >= turns->config.min_ns)
		turns->ongoing(turns->ongoing_context, &turn);
}

/* Those that it adds to `gone` only may be, as no listing is recent enough to tell. */
static void take_unfinished(void *context, const void *key, const void *value)
{
	const struct connection *connection = value;
	struct sweep *sweep = context;
	struct job *job = sweep->job;
	struct turns *turns = PART_STATE(job, turns);

	take_unflushed(job, connection, &turns->unflushed);
	if (has_gone(job, connection))
		return report_gone(job, connection);
	if (connection->resolver)
		vec_push(&turns->resolvers, connection->turn);
	if (job->object.window.open && connection->turn.service.transport != OVER_TCP &&
	    connection->state == TURN_OPEN &&
	    connection->asked_at + turns->config.min_ns < job->closed_at)
		vec_push(&sweep->gone, *(const u64 *)key);
	else
		report_open(job, connection);
}

static int report_unless_gone(struct job *job, const u64_vec *keys)
{
	int err = keys->len ? sweep_gone(job) : 0;
	struct connection connection;

	vec_for_each(key, keys)
		if (map_get(&job->object, MAP_connections, key, &connection))
			report_open(job, &connection);
	return err;
}

static int emit_unfinished(struct job *job)
{
	struct turns *turns = PART_STATE(job, turns);
	struct dict counted = turns->unflushed;
	struct sweep sweep = { job };
	const struct tally *tally;
	int err;

	turns->unflushed = (struct dict){};
	err = map_visit(&job->object, MAP_connections, take_unfinished, &sweep)
		      ?: report_unless_gone(job, &sweep.gone);
	vec_free(&sweep.gone);
	dict_for_each(tally, &turns->unflushed)
		add_tally(&turns->all_tallies, dict_key(tally), tally);
	take_back(&turns->all_tallies, &counted);
	dict_free(&counted);
	return err;
}

static void take_tally(void *context, const void *key, const void *value)
{
	struct turns *turns = context;

	add_tally(&turns->tallies, (const void *)((const u64 *)key + 1), value);
	add_tally(&turns->all_tallies, (const void *)((const u64 *)key + 1), value);
}

static int take_tallies(struct job *job)
{
	struct turns *turns = PART_STATE(job, turns);

	dict_free(&turns->tallies);
	return generation_take(&job->object, MAP_table_keyed, job->generation, take_tally, turns);
}

int turns_end_interval(struct job *job, bool with_open)
{
	return take_tallies(job) ?: with_open ? emit_unfinished(job) : 0;
}

void turns_begin_interval(struct job *job)
{
	struct turns *turns = PART_STATE(job, turns);

	dict_free(&turns->tallies);
	dict_free(&turns->all_tallies);
	dict_free(&turns->texts);
	vec_free(&turns->resolvers);
}

static void note_doubts(struct job *job, const struct service *service, const struct tally *tally,
			size_t *noted)
{
	struct service_names names = turns_name(job, service);

	if (tally->overlapped * 100 >= MAX(tally->count, 1ULL) * OVERLAPPED_PERCENT &&
	    ++*noted <= SERVICES_NOTED_MAX)
		job_note(
			job,
			"%s %s: in %llu of %llu turns, more was asked before the answer or the answer went on after a pause. With pipelining or multiplexing (HTTP/2, gRPC) a turn is not a request, and these counts and times are wrong; a streamed answer is timed to its first byte",
			names.role, names.endpoint, MIN(tally->overlapped, tally->count),
			tally->count);
	if (tally->opening * OPENING_TURNS * 3 >= MAX(tally->count, 1ULL) && tally->opening > 2 &&
	    ++*noted <= SERVICES_NOTED_MAX)
		job_note(
			job,
			"%s %s: connections are short, so a TLS handshake or a login would be many of the turns; --skip N leaves out the first N of each",
			names.role, names.endpoint);
}

static int conclude(struct job *job)
{
	struct turns *turns = PART_STATE(job, turns);
	const struct tally *tally;
	size_t noted = 0;
	int err = take_tallies(job);

	if (turns->config.survey)
		return err;
	dict_for_each(tally, &turns->all_tallies)
		note_doubts(job, dict_key(tally), tally, &noted);
	if (noted > SERVICES_NOTED_MAX)
		job_note(job, "%zu more such notes are left out; narrow it with --port",
			 noted - SERVICES_NOTED_MAX);
	return err;
}

static int release(struct job *job)
{
	turns_begin_interval(job);
	dict_free(&PART_STATE(job, turns)->unflushed);
	return 0;
}

const struct part turns_part = {
	.opts = opts,
	.before = { .prepare = prepare,
		    .attach = attach,
		    .tick = tick,
		    .flush = list_sockets,
		    .emit_unfinished = emit_unfinished,
		    .report = take_tallies },
	.after = { .configure = configure, .conclude = conclude, .release = release },
};
