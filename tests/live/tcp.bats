#!/usr/bin/env bats
# Connections: tcpconnect, tcpconnlat, tcpaccept, tcplife, tcpstates, tcptop and tcprtt.
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

# bats test_tags=exact
@test "tcplife gives each side its owner and exact payload, in IPv4, IPv6 and mapped IPv4" {
	every_guest
	new_netns
	start tcplife --json --pid-netns "$netns_pid"
	serve :: 80 1000 300000
	# With a backlog of 0, only its counters tell a server's socket from a client's.
	serve 127.0.0.1 81 7 5 0
	WORK_COMM=client timed clients inside sh -c '"$0" tcp-ask 127.0.0.1 80 1000 300000 3 20000 && "$0" tcp-ask ::1 80 1000 300000 2 &&
		"$0" tcp-ask ::ffff:127.0.0.1 80 1000 300000 1 && "$0" tcp-ask 127.0.0.1 81 7 5 1 && "$0" tcp-ask 127.0.0.1 81 0 0 1' "$WORK"
	eventually all_closed
	stop
	check lossless "events | length == 16 and all(.netns == $netns and .errno == 0 and .laddr == .raddr)" \
		'events | map(select(.rport == 80) | [.comm, .tx_bytes, .rx_bytes]) | unique == [["client", 1000, 300000]]' \
		'events | map(select(.lport == 80) | [.comm, .tx_bytes, .rx_bytes]) | unique == [["acceptor", 300000, 1000]]' \
		"events | map(select(.lport == 81) | [.pid, .tx_bytes, .rx_bytes]) == [[$acceptor, 5, 7], [$acceptor, 0, 0]]" \
		'events | map(select(.rport == 81) | [.tx_bytes, .rx_bytes]) == [[7, 5], [0, 0]]' \
		'events | group_by(.family) | map([.[0].family, (map(.laddr) | unique), length]) == [[4, ["127.0.0.1"], 12], [6, ["::1"], 4]]' \
		'events | map(select(.duration_ns >= 20e6)) | length >= 6' \
		'events | map(select(.comm == "client")) | total(.duration_ns) <= spent("clients")'
}

# bats test_tags=scope
@test "sockets from before the trace have their owner, and one in a queue has its listener's" {
	new_netns
	serve 127.0.0.1 80 10 20
	resident old tcp-converse 127.0.0.1 80 10 20 4
	old=$pid
	resident deaf tcp-neglect 127.0.0.1 81 9
	deaf=$pid
	WORK_HOLD=1 resident out_of_scope tcp-knock 127.0.0.1 81 2
	start tcplife --json --pid "$old,$acceptor,$deaf"
	WORK_HOLD=1 resident out_of_scope tcp-knock 127.0.0.1 81 3
	kill -USR1 "$old"
	kill "$deaf"
	wait "$old"
	eventually all_closed
	stop
	check lossless 'events | length == 7' \
		"events | map(select(.rport == 80) | [.pid, .tx_bytes, .rx_bytes, .duration_ns]) == [[$old, 50, 100, null]]" \
		"events | map(select(.lport == 80) | [.pid, .tx_bytes, .rx_bytes]) == [[$acceptor, 100, 50]]" \
		"events | map(select(.lport == 81)) | length == 5 and all(.pid == $deaf and .comm == \"deaf\")"
}

@test "a socket that is accepted through io_uring or a 32-bit socketcall belongs to its acceptor" {
	guest_only 'a host may lack either'
	new_netns
	IO_URING=1 serve 127.0.0.1 80 1 1
	first=$acceptor first_listener=$listener
	SOCKETCALL=1 serve 127.0.0.1 81 1 1
	start tcpstates --json --pid "$first_listener,$first,$listener,$acceptor"
	inside sh -c '"$0" tcp-ask 127.0.0.1 80 1 1 1; "$0" tcp-ask 127.0.0.1 81 1 1 1' "$WORK"
	stop
	check "events | map(select(.new_state == \"LAST_ACK\") | .pid) == [$first, $acceptor]" \
		"events | map(select(.new_state == \"CLOSE_WAIT\" and .lport == 81) | .pid) == [$acceptor]"
}

@test "each scope selects by a socket's owner, and the same ports in two namespaces stay apart" {
	host_only 'scopes do not depend on the kernel'
	[ -n "$(cgroup_mount)" ] || skip 'cgroup v2 is not mounted'
	new_cgroup "$(cgroup_mount)"
	new_netns
	serve 127.0.0.1 80 10 20
	first=$netns FIRST=("${INSIDE[@]}")
	echo "$acceptor" >"$cgroup/cgroup.procs"
	new_netns
	serve 127.0.0.1 80 10 20
	for scope in "--cgroup $cgroup" "--tree $listener" "--tid $acceptor" "--comm acceptor --uid 0 --netns-id $netns"; do
		# shellcheck disable=SC2086
		start tcplife --json $scope
		"${FIRST[@]}" "$WORK" tcp-ask 127.0.0.1 80 10 20 2
		inside "$WORK" tcp-ask 127.0.0.1 80 10 20 3
		eventually all_closed
		stop
		[[ $scope = --cgroup* ]] && truth="2, [$first]" || truth="3, [$netns]"
		check "events | [length, (map(.netns) | unique)] == [$truth]" 'events | every(.lport == 80)'
	done
}

@test "tcplife agrees with the bytes that redis and an HTTP client of nginx count" {
	host_only 'the servers are slow under emulation'
	new_netns
	background "${INSIDE[@]}" redis-server --port 6379 --bind 127.0.0.1 --save '' >/dev/null
	redis=$pid
	eventually inside redis-cli ping
	eventually all_closed
	start tcplife --json --pid "$redis"
	inside redis-cli config resetstat
	inside redis-benchmark -q -n 500 -c 5 -d 3000 -t set,get
	inside redis-cli info stats >figures
	eventually all_closed
	stop
	# The reset's request came before it, and the last reply after the figures in it.
	stat_of() { tr -d '\r' <figures | sed -n "s/^total_net_$1_bytes://p"; }
	check lossless "events[1:] | total(.rx_bytes) == $(stat_of input)" \
		"events[:-1] | total(.tx_bytes) == $(stat_of output)"

	start_nginx
	trace tcplife -- python3 -c '
import socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as server:
    sent = server.send(b"GET / HTTP/1.0\r\n\r\n")
    print([sent, len(server.makefile("rb").read())])' "$port"
	check "events | map([.tx_bytes, .rx_bytes]) == [$(cat said)]" 'events[0].rx_bytes > 20000'
}

@test "the TCP tools load and work on a kernel whose sockets have no IPv6 fields" {
	host_only 'it is libbpf that adapts them'
	new_netns
	serve 127.0.0.1 80 10 20
	LC_ALL=C sed 's/skc_v6_/skc_no_/g; s/mptcp_sock\x00/mptcp_none\x00/g' /sys/kernel/btf/vmlinux >types
	LAUNCHER=(unshare -m sh -c 'mount --bind types /sys/kernel/btf/vmlinux && exec "$@"' sh)
	for tool in tcpaccept tcpstates tcpretrans tcpdrop tcprtt tcptop tcpconnect tcplife; do
		trace $tool -- "${INSIDE[@]}" "$WORK" tcp-ask 127.0.0.1 80 10 20 1
	done
	check 'events | map([.family, .raddr, .rport, .tx_bytes]) == [[4, "127.0.0.1", 80, 10]]'
}

# bats test_tags=scope
@test "tcpconnect shows each connect once, with the reason that it failed" {
	every_guest
	new_netns
	serve :: 80 1 1
	inside sh -c 'echo 1 >/proc/sys/net/ipv4/tcp_syn_retries
		[ ! -e /proc/sys/net/ipv4/tcp_syn_linear_timeouts ] || echo 0 >/proc/sys/net/ipv4/tcp_syn_linear_timeouts
		ip route add unreachable 10.1.0.0/16'
	lose input 'tcp dport 82 drop' 'tcp dport 83 reject with icmpx type host-unreachable'
	background "${INSIDE[@]}" sh -c 'while "$0" tcp-ask 127.0.0.1 80 1 1 1; do sleep 0.3; done' "$WORK"
	clocked trace tcpconnect -- "${INSIDE[@]}" sh -c '
		for to in "127.0.0.1 80" "::1 80 poll" "127.0.0.1 81" "::1 81 poll" "127.0.0.1 82" "127.0.0.1 83" \
			"10.1.0.1 84" "10.2.0.1 85" "fd00::1 86" "::ffff:10.2.0.1 87"; do "$0" tcp-attempt $to; done
		"$0" tcp-knock 127.0.0.1 82 1' "$WORK"
	show 'events[] | [.family, .raddr, .rport, .error]'
	check --rawfile said said lossless "events | every(.netns == $netns and .comm == \"work\" and .uid == 0)" \
		'events[:10] | map(.error // "connected") == ($said | split("\n")[:10])' \
		'events | map([.family, .raddr, .rport, .errno]) == [[4, "127.0.0.1", 80, 0], [6, "::1", 80, 0],
			[4, "127.0.0.1", 81, 111], [6, "::1", 81, 111], [4, "127.0.0.1", 82, 110], [4, "127.0.0.1", 83, 113],
			[4, "10.1.0.1", 84, 113], [4, "10.2.0.1", 85, 101], [6, "fd00::1", 86, .[8].errno], [4, "10.2.0.1", 87, 101],
			[4, "127.0.0.1", 82, 125]]' \
		'events | (.[:6] | every(.lport > 0)) and .[4].latency_ns > 1e9 and (.[6:10] | every(.latency_ns == null))' \
		'events[4].latency_ns | near(longest("connect"); 0.2)'
}

@test "tcpconnlat keeps to its minimum, and shows a connect that is still unanswered at the end" {
	new_netns
	serve 127.0.0.1 80 1 1
	lose input 'tcp dport 82 drop' 'tcp dport 80 tcp flags == syn numgen inc mod 100 == 0 drop'
	start tcpconnlat --json --netns-id "$netns" 900
	WORK_HOLD=1 resident waiter tcp-knock 127.0.0.1 82 1
	inside "$WORK" tcp-ask 127.0.0.1 80 1 1 5
	stop
	check 'events | map([.comm, .rport, .error]) == [["work", 80, null], ["waiter", 82, "EINPROGRESS"]]' \
		'events | every(.latency_ns | between(0.9e9; elapsed))'
}

# bats test_tags=scope
@test "tcpaccept names the process that accepts, on the chosen port, over MPTCP too" {
	new_netns
	serve :: 80 1 1
	first=$acceptor
	serve :: 81 1 1
	unlisted=$acceptor
	serve :: 82 1 1
	! inside grep -qsx 1 /proc/sys/net/mptcp/enabled || export MPTCP=1
	serve :: 83 1 1
	start tcpaccept --json --pid "$first,$unlisted,$acceptor" -P 80,82,83
	inside sh -c '"$0" tcp-ask ::1 83 1 1 1; unset MPTCP
		for to in "127.0.0.1 80" "::1 80" "::1 81" "::1 82"; do "$0" tcp-ask $to 1 1 10; done' "$WORK"
	stop
	check lossless "events | group_by([.lport, .family]) | map([length] + (.[0] | [.pid, .lport, .raddr])) ==
		[[10, $first, 80, \"127.0.0.1\"], [10, $first, 80, \"::1\"], [1, $acceptor, 83, \"::1\"]]" \
		'events | every(.comm == "acceptor" and .rport > 1024)'
}

# bats test_tags=scope
@test "tcpstates follows a server's socket from its listener's owner to its acceptor" {
	new_netns
	gated "${INSIDE[@]}" "$WORK" tcp-serve 127.0.0.1 80 1 1 >said
	start tcpstates --json --tree "$pid"
	release "$pid"
	eventually grep -q ready said
	timed client inside "$WORK" tcp-ask 127.0.0.1 80 1 1 1 30000
	eventually all_closed
	stop
	check lossless 'events | map([.comm, .old_state, .new_state]) == [["work", "CLOSE", "LISTEN"],
			["work", "LISTEN", "SYN_RECV"], ["work", "SYN_RECV", "ESTABLISHED"], ["acceptor", "ESTABLISHED", "CLOSE_WAIT"],
			["acceptor", "CLOSE_WAIT", "LAST_ACK"], ["acceptor", "LAST_ACK", "CLOSE"]]' \
		'events | every(.lport == 80) and (map(.skaddr) | unique | length == 2)' \
		'events | .[1].duration_ns == null and (.[3].duration_ns | between(30e6; spent("client")))'
}

# bats test_tags=scope,exact
@test "tcptop's intervals sum to the payload moved since it began, on open and closed connections" {
	new_netns
	serve ::1 80 1000 50000
	WORK_HOLD=1 resident old tcp-converse ::1 80 1000 50000 "$(scaled 2000 100)"
	old=$pid
	serve 127.0.0.1 81 7 3000
	gated "${INSIDE[@]}" "$WORK" tcp-ask 127.0.0.1 81 7 3000 10 10000
	start tcptop --json --pid "$old,$pid" 20ms
	kill -USR1 "$old"
	complete "$pid"
	eventually grep -q 'done' held-*
	stop
	check lossless "rows | map(.pid) | unique == ([$old, $pid] | sort)" \
		"rows | map(select(.raddr == \"::1\" and .rport == 80)) | [total(.tx_bytes), total(.rx_bytes)] ==
			[$(scaled 2000 100) * (1000, 50000)]" \
		'rows | map(select(.rport == 81)) | (total(.tx_bytes) | between(70; 72)) and (total(.rx_bytes) | between(30000; 30002))'
}

# bats test_tags=scope
@test "tcprtt samples the owner's connections, by address" {
	new_netns
	serve :: 80 1 1
	gated "${INSIDE[@]}" sh -c 'for to in 127.0.0.2 ::1; do "$0" tcp-ask $to 80 1 1 30; done; "$0" tcp-churn 127.0.0.4 81 3' "$WORK"
	start tcprtt --json -B -P 80 --tree "$pid"
	inside "$WORK" tcp-ask 127.0.0.3 80 1 1 3
	timed target complete "$pid"
	stop
	check "hists | map([.raddr, .family, .netns, .laddr]) == [[\"127.0.0.2\", 4, $netns, null], [\"::1\", 6, $netns, null]]" \
		'hists | every(.count | between(30; 90))' 'hists | every(.p50 >= 1e3 and .p50 <= spent("target") / 15)'
}

# bats test_tags=scope
@test "tcprtt and tcpconnlat see a round trip of 50 ms" {
	guest_only "this needs netem"
	new_netns
	serve 127.0.0.1 80 1 1
	inside tc qdisc add dev lo root netem delay 25ms
	clocked trace tcprtt -- "${INSIDE[@]}" "$WORK" tcp-ask 127.0.0.1 80 1 1 5
	check 'count >= 5' 'hists[0] | at_least(45e6) == .count and .p50 < 1e9 and .p50 <= spent("run") / 5'
	clocked gated "${INSIDE[@]}" "$WORK" tcp-ask 127.0.0.1 80 1 1 5
	start tcpconnlat --json --pid "$pid"
	inside "$WORK" tcp-ask 127.0.0.1 80 1 1 1
	complete "$pid"
	stop
	check 'events | length == 5 and all(.latency_ns >= 50e6) and total(.latency_ns) <= spent("connect")'
}

@test "the TCP tools print BCC's columns, and refuse what makes no sense" {
	host_only 'text does not depend on the kernel'
	new_netns
	serve :: 80 1024 2048
	text() { "$BPFLIGHT" "$@" -- "${INSIDE[@]}" "$WORK" tcp-ask ::1 80 1024 2048 2 | tr -s ' ' >out; }
	text tcplife
	grep -qx 'PID COMM LADDR LPORT RADDR RPORT TX_KB RX_KB MS' out
	grep -qE '^[0-9]+ work ::1 [0-9]+ ::1 80 1.00 2.00 [0-9.]+$' out
	"$BPFLIGHT" tcplife -4 -s -- "${INSIDE[@]}" sh -c 'for to in ::1 127.0.0.1; do "$0" tcp-ask $to 80 1024 2048 1; done' "$WORK" >out
	[ "$(wc -l <out)" = 2 ]
	grep -q ',127.0.0.1,80,' out
	text tcpconnect -U
	grep -qx 'UID PID COMM IP SADDR DADDR DPORT ERROR' out
	text tcpconnect -c
	grep -qx " 2 $netns ::1 ::1 80 -" out
	text tcptop
	grep -qE '^[0-9]+ work \[::1\]:[0-9]+ \[::1\]:80 2 1$' out
	refused 2 'exclude each other' tcplife -46
	refused 2 'ports with commas' tcpconnect -P 80,65536
	refused 2 'IPv4 or IPv6 address' tcprtt -A example
	refused 1 'no process' tcpdrop --pid-netns 99999999
}
