// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The listing of sockets, and how sockq follows their queues. */
#include "tests/unit/unit.h"

#include <arpa/inet.h>

#include "tools/net/lib/queues.h"

static struct socket_record connection(u64 address, u32 netns, const char *from, u32 lport,
				       const char *to, u32 rport)
{
	return (struct socket_record){ { .pid = address, .comm = "app" },
				       { address, address, .protocol = PROTOCOL_TCP,
					 .state = STATE_ESTABLISHED, .connected = true,
					 .flow = { ipv4_address(inet_addr(from)),
						   ipv4_address(inet_addr(to)), lport, rport, 4,
						   netns } } };
}

static u32 peer_of_first(const struct socket_record *records, size_t count)
{
	struct socket_list list = {};
	const struct listed_socket *peer;
	u32 pid;

	socket_list_parse(&list, (const char *)records, count * sizeof(*records));
	peer = socket_list_find(&list, records->info.inode)->peer;
	pid = peer ? peer->owner.pid : 0;
	socket_list_free(&list);
	return pid;
}

TEST(a_peer_in_another_namespace_needs_the_same_sequence_numbers_and_no_loopback)
{
	struct socket_record ends[] = { connection(1, 10, "10.0.0.1", 999, "10.0.0.2", 80),
					connection(2, 20, "10.0.0.2", 80, "10.0.0.1", 999) };
	struct socket_record local[] = { connection(1, 10, "127.0.0.1", 999, "127.0.0.1", 80),
					 connection(2, 20, "127.0.0.1", 80, "127.0.0.1", 999) };

	assert_int_equal(peer_of_first(ends, 2), 2);
	ends[1].info.next_sent = 1U << 30;
	assert_int_equal(peer_of_first(ends, 2), 0);
	assert_int_equal(peer_of_first(local, 2), 0);
	local[1].info.flow.netns = 10;
	assert_int_equal(peer_of_first(local, 2), 2);
}

static u32 owner_among(const struct socket_holder *holders, size_t count)
{
	struct socket_list list = {};
	struct buf records = {};
	u32 pid;

	for (size_t i = 0; i < count; i++)
		buf_add(&records, &(struct socket_record){ holders[i], { 1, 1 } },
			sizeof(struct socket_record));
	socket_list_parse(&list, records.data, records.len);
	pid = socket_list_find(&list, 1)->owner.pid;
	socket_list_free(&list);
	buf_free(&records);
	return pid;
}

TEST(the_owner_is_the_oldest_holder_but_init_or_its_only_worker)
{
	struct socket_holder holders[] = { { 1, 1, 0, .comm = "init" },
					   { 2, 10, 1, .comm = "nginx" },
					   { 3, 11, 10, .comm = "nginx" },
					   { 4, 12, 10, .comm = "nginx" } };

	assert_int_equal(owner_among(holders, 2), 10);
	assert_int_equal(owner_among(holders, 3), 11);
	assert_int_equal(owner_among(holders, 4), 10);
	holders[3].in_scope = true;
	assert_int_equal(owner_among(holders, 4), 12);
}

static const struct queue *look(struct queues *queues, const struct socket_record *record,
				u64 second)
{
	struct socket_list list = {};

	socket_list_parse(&list, (const char *)record, sizeof(*record));
	queues_look(queues, &list, second * NS_PER_SEC);
	socket_list_free(&list);
	return queues->sockets.values.at[0];
}

TEST(a_byte_waits_from_the_look_that_first_saw_it)
{
	struct socket_record record = connection(1, 10, "10.0.0.1", 80, "10.0.0.2", 999);
	struct queues queues = {};

	record.info.next_received = record.info.unread = 100;
	assert_int_equal(look(&queues, &record, 1)->wait_ns, 0);
	assert_int_equal(look(&queues, &record, 2)->stalled_ns, NS_PER_SEC);
	record.info.position = 99;
	record.info.next_received = 200;
	assert_int_equal(look(&queues, &record, 3)->wait_ns, 2 * NS_PER_SEC);
	record.info.position = 100;
	assert_int_equal(look(&queues, &record, 4)->wait_ns, 0);
	record.info.position = 150;
	assert_int_equal(look(&queues, &record, 5)->taken_bytes, 150);
	queues_free(&queues);
}
