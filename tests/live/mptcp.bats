#!/usr/bin/env bats
# The kernel makes an MPTCP socket's later subflows, which belong to that socket's owner.
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

serve_multipath() {
	new_netns
	inside grep -qsx 1 /proc/sys/net/mptcp/enabled || skip 'this kernel has no MPTCP'
	inside ip mptcp limits set subflows 4
	# The server shares its clients' endpoints, and tries them too.
	lose output 'ip saddr 127.0.0.2 tcp dport != 80 drop'
	export MPTCP=1
	serve 127.0.0.1 80 1000 200000
}

has_subflows() { [ "$(inside ss -Htn state established | wc -l)" = "$1" ]; }

# Starts a client, as $client, which gets a second subflow from 127.0.0.2 once it has been accepted.
connect() {
	inside ip mptcp endpoint flush
	resident client tcp-converse 127.0.0.1 80 1000 200000 10
	client=$pid
	inside ip mptcp endpoint add 127.0.0.2 subflow
	eventually has_subflows 4
}

hang_up() {
	kill -USR1 "$client"
	wait "$client"
	eventually all_closed
}

@test "a later subflow belongs to the client that connected and the server that accepted" {
	every_guest
	serve_multipath
	start tcplife --json --tree $$ --netns-id "$netns"
	connect
	hang_up
	stop
	check lossless "events | map([.pid, .comm, .laddr, .raddr]) | sort == ([[$client, \"client\", \"127.0.0.1\", \"127.0.0.1\"],
		[$client, \"client\", \"127.0.0.2\", \"127.0.0.1\"], [$acceptor, \"acceptor\", \"127.0.0.1\", \"127.0.0.1\"],
		[$acceptor, \"acceptor\", \"127.0.0.1\", \"127.0.0.2\"]] | sort)" 'events | every(.duration_ns | part_of(elapsed))'
	start tcpconnect --json --comm client --netns-id "$netns"
	connect
	stop
	check lossless "events | map([.pid, .uid, .laddr, .errno]) == [[$client, 0, \"127.0.0.1\", 0], [$client, 0, \"127.0.0.2\", 0]]"
}

@test "subflows that are older than the trace have their owner, and tcptop reads them all" {
	serve_multipath
	WORK_HOLD=1 connect
	# The sender must turn to the second subflow.
	lose input 'ip daddr 127.0.0.1 tcp sport 80 meta length > 1000 numgen inc mod 8 == 0 drop'
	start tcptop --json --pid "$client" -i 600
	kill -USR1 "$client"
	eventually grep -q 'done' held-*
	stop
	check lossless "rows | every(.pid == $client) and any(.laddr == \"127.0.0.2\")" 'rows | total(.rx_bytes) | between(2000000; 3900000)'
}

@test "each scope takes in its own side's subflows, and not the other's" {
	host_only 'scopes do not depend on the kernel'
	serve_multipath
	start tcpstates --json --pid "$listener,$acceptor"
	connect
	hang_up
	stop
	check lossless "events | every(.pid == $listener or .pid == $acceptor)" \
		"events | map(select(.raddr == \"127.0.0.2\" and .new_state == \"ESTABLISHED\") | .pid) == [$acceptor]"
	connect
	start tcplife --json --pid "$client,$listener"
	hang_up
	stop
	check lossless "events | map([.pid, .laddr]) | sort == [[$client, \"127.0.0.1\"], [$client, \"127.0.0.2\"]]"
	start tcprtt --json --comm client --netns-id "$netns" -b
	connect
	hang_up
	stop
	check 'hists | map(.laddr) | sort == ["127.0.0.1", "127.0.0.2"]'
}

@test "a subflow that joins before the accept goes to the acceptor too" {
	host_only 'older kernels may refuse to join so early'
	serve_multipath
	inside ip mptcp endpoint add 127.0.0.2 subflow
	start tcplife --json --pid "$listener,$acceptor"
	kill -STOP "$acceptor"
	background "${INSIDE[@]}" "$WORK" tcp-converse 127.0.0.1 80 1000 200000 1 >said
	eventually has_subflows 4
	kill -CONT "$acceptor"
	eventually grep -q ready said
	# The kernel closes it. A close by the acceptor would tell the owner anyway.
	inside ip mptcp endpoint flush
	eventually grep -q event out
	stop
	check lossless "events | map([.pid, .raddr]) == [[$acceptor, \"127.0.0.2\"]]"
}

@test "tcpconnect, tcpretrans and tcpdrop give a server the subflow that it tries to open" {
	host_only 'the first test covers the kernels'
	serve_multipath
	for tool in tcpconnect tcpretrans tcpdrop; do
		start $tool --json --pid "$listener,$acceptor"
		connect
		# The kernel may send all data on the first subflow, but the second must have its FIN.
		[ $tool != tcpretrans ] || { lose input 'ip daddr 127.0.0.2 drop' && kill -USR1 "$client"; }
		[ $tool = tcpconnect ] || eventually grep -q '127\.0\.0\.2' out
		stop
		kill "$client"
		inside nft delete chain inet loss input 2>/dev/null || true
		check "events | every(.pid == $acceptor) and any(.laddr == \"127.0.0.2\" or .raddr == \"127.0.0.2\")"
		inside ip mptcp endpoint flush
		eventually has_subflows 0
	done
}

@test "a subflow to an endpoint's own port is not given to the task that set that up" {
	host_only 'the first test covers the kernels'
	serve_multipath
	inside ip mptcp limits set subflows 4 add_addr_accepted 1
	start tcpstates --json --netns-id "$netns" -L 81
	inside ip mptcp endpoint add 127.0.0.3 port 81 signal
	resident client tcp-converse 127.0.0.1 80 1000 200000 10
	client=$pid
	eventually grep -q ESTABLISHED out
	hang_up
	stop
	check 'events | none(.comm == "ip")' "events | any(.new_state == \"CLOSE\" and .pid == $acceptor)"
}
