// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads each socket's own counters at every report and at its close: nothing runs for a packet. */
#include "bpf/abi/tcptop.h"
#include "bpf/net/socket_owner.h"
#include "bpf/lib/table.h"

struct reading {
	struct tcptop_key key;
	struct payload payload;
};

/*
 * A report and the close may come at once. Each raises its flag before it looks at the other's.
 * A close that meets a report leaves its reading for the next report, or for the socket's end.
 */
struct meter {
	struct payload counted;
	struct reading last;
	u64 reporting, closed, left_over;
};

TABLE_BY_KEY(struct tcptop_key, struct traffic)
GROWING_MAP(meters, u64, struct meter, 131072);
/* A connection that once has no meter is lost for good: a later one would not know its start. */
SOCKET_SET(unmetered);

static __always_inline bool carries_data(u32 state)
{
	return state != STATE_CLOSE && state != STATE_LISTEN && state != STATE_SYN_SENT;
}

static __always_inline bool is_raised(const volatile u64 *flag)
{
	return *flag;
}

/* NULL if the socket is not wanted, or lost. */
static __always_inline struct meter *take_reading(struct reading *reading, const struct sock *sk,
						  u32 state)
{
	static const struct meter zero;
	struct meter *meter;
	struct owner owner;
	u64 key = (u64)sk;

	if (!read_owner(&owner, sk) || !owner.in_scope || socket_set_has(&unmetered, sk))
		return NULL;
	reading->key.pid = owner.pid;
	__builtin_memcpy(reading->key.comm, owner.comm, COMM_SIZE);
	socket_flow(&reading->key.flow, sk);
	if (!flow_is_wanted(&reading->key.flow))
		return NULL;
	reading->payload = socket_payload(sk, state);
	meter = owner_is_lost(&owner) ? NULL : map_entry(&meters, &key, &zero);
	if (!meter && (reading->payload.tx || reading->payload.rx)) {
		socket_set_add(&unmetered, sk);
		overflow(OVERFLOW_OWN);
		lose(LOSS_MAP_FULL);
	}
	return meter;
}

static __always_inline void count(struct meter *meter, const struct reading *reading)
{
	struct payload now = reading->payload, *counted = &meter->counted;
	u64 tx = now.tx > counted->tx ? now.tx - counted->tx : 0;
	u64 rx = now.rx > counted->rx ? now.rx - counted->rx : 0;
	struct traffic *traffic = window.open && (tx || rx) ? table_entry(&reading->key) : NULL;

	counted->tx += tx;
	counted->rx += rx;
	if (traffic) {
		add_to(&traffic->tx_bytes, tx);
		add_to(&traffic->rx_bytes, rx);
	}
}

static __always_inline void count_left_over(struct meter *meter)
{
	if (meter && is_raised(&meter->left_over))
		count(meter, &meter->last);
}

GLOBAL int read_meter(u64 socket)
{
	const struct sock *sk = (void *)socket;
	u32 state = socket_state(sk);
	struct reading reading = {};
	struct payload again;
	struct meter *meter;

	if (!carries_data(state)) {
		count_left_over(bpf_map_lookup_elem(&meters, &socket));
		return 0;
	}
	meter = take_reading(&reading, sk, state);
	if (!meter)
		return 0;
	/* The socket is not locked, and a reading that is torn by a packet can be too high. */
	again = socket_payload(sk, socket_state(sk));
	reading.payload.tx = again.tx < reading.payload.tx ? again.tx : reading.payload.tx;
	add_to(&meter->reporting, 1);
	if (!is_raised(&meter->closed))
		count(meter, &reading);
	add_to(&meter->reporting, -1);
	return 0;
}

/* Its first run comes before the window opens, and so only notes where each socket starts. */
SEC("iter/task_file")
int read_meters_required(struct bpf_iter__task_file *ctx)
{
	for_each_subflow(socket, visited_socket(ctx)) read_meter(socket);
	return 0;
}

static __always_inline int forget(const struct sock *sk)
{
	u64 key = (u64)sk;
	struct meter *meter = bpf_map_lookup_elem(&meters, &key);

	count_left_over(meter);
	if (meter)
		bpf_map_delete_elem(&meters, &key);
	socket_set_remove(&unmetered, sk);
	return 0;
}

SEC("tp_btf/tcp_destroy_sock")
int BPF_PROG(destroyed, struct sock *sk)
{
	return forget(sk);
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(changed, const struct sock *sk, int from, int to)
{
	struct reading reading = {};
	struct meter *meter;

	if (!changes_tcp(sk) || carries_data(from) == carries_data(to))
		return 0;
	/* A socket that connects again counts from zero. */
	if (to != STATE_CLOSE)
		return forget(sk);
	meter = take_reading(&reading, sk, from);
	if (!meter)
		return 0;
	add_to(&meter->closed, 1);
	if (!is_raised(&meter->reporting)) {
		count(meter, &reading);
		return 0;
	}
	meter->last = reading;
	add_to(&meter->left_over, 1);
	return 0;
}
