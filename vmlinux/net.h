/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define SOCK_RCVBUF_LOCK 2
#define RCV_SHUTDOWN 1
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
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
	unsigned int skc_hash;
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
	struct socket *sk_socket;
};

struct socket {
	struct file *file;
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

#define ICSK_TIME_LOSS_PROBE 5

struct inet_connection_sock {
	struct request_sock_queue icsk_accept_queue;
	__u8 icsk_pending;
	void *icsk_ulp_data;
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
	__u32 lost_out;
	struct list_head tsorted_sent_queue;
};

struct mptcp_sock___optional {
	struct list_head conn_list;
	struct list_head join_list;
};

struct mptcp_subflow_context___optional {
	struct list_head node;
	struct sock *tcp_sock;
	struct sock *conn;
};

struct bpf_iter__task_file {
	struct task_struct *task;
	struct file *file;
};

/* What gethostlatency reads of a process. */
struct mm_struct___program {
	struct file *exe_file;
};

/* What is read of sockets' queues. */
struct sk_buff___queued {
	struct sk_buff___queued *next;
	unsigned int len;
	unsigned int truesize;
	__u16 transport_header;
};

struct sk_buff_head {
	struct sk_buff *next;
	struct sk_buff *prev;
	__u32 qlen;
};

struct wait_queue_entry___socket {
	void *private;
	struct list_head entry;
};

struct socket_wq {
	struct {
		struct list_head head;
	} wait;
};

struct sock___queues {
	struct sk_buff_head sk_receive_queue;
	struct {
		struct {
			int counter;
		} rmem_alloc;
	} sk_backlog;
	struct {
		struct {
			int counter;
		} refs;
	} sk_wmem_alloc;
	int sk_rcvbuf;
	int sk_sndbuf;
	__u8 sk_shutdown;
	__u8 sk_userlocks;
	struct sk_filter *sk_filter;
	struct socket_wq *sk_wq;
};

struct numa_drop_counters___optional {
	struct {
		int counter;
	} drops0, drops1;
};

struct sock___numa_drops { /* from 6.18 */
	struct numa_drop_counters___optional *sk_drop_counters;
};

#define ICSK_TIME_PROBE0 3

struct inet_connection_sock___queues {
	struct {
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock___queues {
	__u32 rcv_nxt;
	__u32 copied_seq;
	__u32 rcv_wup;
	__u32 rcv_wnd;
	__u32 snd_wnd;
	__u32 snd_wl1;
	__u32 lsndtime;
	__u32 rcv_tstamp;
	__u32 data_segs_in;
	__u32 data_segs_out;
	__u64 tcp_clock_cache;
};

struct udp_sock {
	struct sk_buff_head reader_queue;
};

struct unix_address___builtin {
	struct {
		struct {
			int counter;
		} refs;
	} refcnt;
	int len;
	struct sockaddr_un___builtin {
		unsigned short sun_family;
	} name[1];
};

struct unix_sock___builtin {
	struct unix_address___builtin *addr;
	struct sock *peer;
	struct socket_wq peer_wq;
};

struct unix_skb_parms___builtin {
	__u32 consumed;
};

struct bpf_iter__task_file___numbered {
	struct bpf_iter_meta *meta;
	__u32 fd;
};
