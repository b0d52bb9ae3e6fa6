/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A bit for each socket, by its address. It remembers those that found no room in a table, so that
 * their events can be counted. It never fills, but sockets a multiple of 8 GiB apart share a bit.
 */
#pragma once

#include "bpf/lib/base.h"

#define SOCKET_SET_WORDS (1 << 17)
/* A TCP socket is larger than 1 KiB. */
#define SOCKET_SET_SHIFT 10

/* The last word is set once the others are in use, which saves most runs a cache miss. */
#define SOCKET_SET(name) MAP(name, ARRAY, u32, u64, SOCKET_SET_WORDS + 1)

static __always_inline u64 *socket_set_used(void *set)
{
	u32 index = SOCKET_SET_WORDS;

	return bpf_map_lookup_elem(set, &index);
}

static __always_inline u64 *socket_set_word(void *set, u64 socket)
{
	u32 index = (socket >> SOCKET_SET_SHIFT) / 64 % SOCKET_SET_WORDS;

	return bpf_map_lookup_elem(set, &index);
}

static __always_inline u64 socket_set_bit(u64 socket)
{
	return 1ULL << (socket >> SOCKET_SET_SHIFT) % 64;
}

static __always_inline bool socket_set_is_used(void *set)
{
	const u64 *used = socket_set_used(set);

	return used && *used;
}

static __always_inline bool socket_set_has(void *set, const struct sock *sk)
{
	const u64 *word;
	u64 socket;

	if (!socket_set_is_used(set))
		return false;
	socket = address_of(sk);
	word = socket_set_word(set, socket);
	return word && *word & socket_set_bit(socket);
}

/* Linux 5.10 has no atomic operation but addition. */
static __always_inline void socket_set_put(void *set, const struct sock *sk, bool present)
{
	u64 socket = address_of(sk), bit = socket_set_bit(socket);
	u64 *word = socket_set_word(set, socket);

	if (word && !!(*word & bit) != present)
		__sync_fetch_and_add(word, present ? bit : -bit);
}

static __always_inline void socket_set_add(void *set, const struct sock *sk)
{
	u64 *used = socket_set_used(set);

	if (used && !*used)
		*used = true;
	socket_set_put(set, sk, true);
}

static __always_inline void socket_set_remove(void *set, const struct sock *sk)
{
	if (socket_set_is_used(set))
		socket_set_put(set, sk, false);
}
