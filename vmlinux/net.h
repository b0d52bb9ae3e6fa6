/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define IPPROTO_TCP 6
#define IPPROTO_MPTCP 262
#define ETH_P_IP 0x0800
#define ETH_P_IPV6 0x86dd
#define SKB_DST_NOREF 1UL

struct net {
	struct ns_common ns;
};

struct net_device {
	struct {
		struct net *net;
	} nd_net;
};

struct dst_entry {
	struct net_device *dev;
};

struct sk_buff {
	struct net_device *dev;
	struct sock *sk;
	unsigned long _skb_refdst;
	char cb[48];
	int skb_iif;
	__u16 protocol;
	__u16 network_header;
	unsigned char *head;
	unsigned char *data;
};

struct tcp_skb_cb {
	__u32 seq;
	__u16 tcp_gso_segs;
};

struct in6_addr {
	union {
		__u32 u6_addr32[4];
	} in6_u;
};

struct sock_common {
	__u32 skc_daddr;
	__u32 skc_rcv_saddr;
	__u16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	struct {
		struct net *net;
	} skc_net;
	unsigned long skc_flags;
};

struct sock_common___ipv6 {
	struct in6_addr skc_v6_daddr;
	struct in6_addr skc_v6_rcv_saddr;
};

enum sock_flags {
	SOCK_DONE,
};

struct sock_reuseport {
	__u16 num_socks;
	struct sock *socks[1];
};

struct sock {
	struct sock_common __sk_common;
	struct {
		int counter;
	} sk_drops;
	__u16 sk_type;
	__u16 sk_protocol;
	int sk_err;
	int sk_err_soft;
	__u32 sk_ack_backlog;
	__u32 sk_max_ack_backlog;
	struct sock_reuseport *sk_reuseport_cb;
};

struct socket {
	struct sock *sk;
};

struct inet_sock {
	__u16 inet_sport;
};

struct request_sock_ops {
	int family;
};

struct request_sock {
	struct sock_common __req_common;
	struct request_sock *dl_next;
	const struct request_sock_ops *rsk_ops;
	struct sock *sk;
};

struct sock_common___request {
	struct sock *skc_listener;
};

struct tcp_request_sock {
	__u32 snt_isn;
};

struct request_sock_queue {
	struct request_sock *rskq_accept_head;
};

struct inet_connection_sock {
	struct request_sock_queue icsk_accept_queue;
};

struct tcp_sock {
	__u64 bytes_received;
	__u64 bytes_sent;
	__u64 bytes_acked;
	__u64 bytes_retrans;
	__u32 segs_out;
	__u32 snd_nxt;
	__u32 snd_una;
	__u32 write_seq;
	__u32 srtt_us;
	struct list_head tsorted_sent_queue;
};

struct mptcp_sock___optional {
	struct sock *first;
};

struct bpf_iter__task_file {
	struct task_struct *task;
	struct file *file;
};

/* What gethostlatency reads of a process. */
struct mm_struct___program {
	struct file *exe_file;
};
