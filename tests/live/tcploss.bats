#!/usr/bin/env bats
# tcpretrans and tcpdrop.
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

needs_reasons() { grep -qa SKB_DROP_REASON_TCP_OLD_DATA /sys/kernel/btf/vmlinux || skip 'this kernel gives no reasons'; }

# bats test_tags=exact
@test "tcpretrans agrees with its namespace's counter, for SYNs, SYN-ACKs and data" {
	every_guest
	new_netns
	inside ip link set lo mtu 1500 gso_max_segs 4
	serve :: 80 100000 100000
	resident old tcp-converse ::1 80 100000 100000 2
	old=$pid
	resident deaf tcp-neglect :: 81 9
	deaf=$pid
	eventually all_acknowledged
	before=$(counter TcpRetransSegs)
	start tcpretrans --json --netns-id "$netns"
	lose input 'meta length > 1000 numgen inc mod 20 == 0 drop' \
		'tcp dport 81 tcp flags == syn numgen inc mod 100 == 0 drop' \
		'tcp dport 81 tcp flags == ack numgen inc mod 100 == 0 drop'
	kill -USR1 "$old"
	WORK_HOLD=1 resident late tcp-attempt 127.0.0.1 81
	wait "$old"
	has_queued() { [ "$(inside ss -Hltn 'sport = :81' | awk '{print $2}')" = 1 ]; }
	eventually has_queued
	eventually all_acknowledged
	stop
	show 'events | group_by([.comm, .state])[] | [.[0].comm, .[0].state, length, total(.segments)]'
	check lossless "events | total(.segments) == $(($(counter TcpRetransSegs) - before))" \
		"events | map(select(.rport == 80)) | length > 0 and all(.pid == $old and .family == 6)" \
		"events | map(select(.lport == 80)) | length > 0 and all(.comm == \"acceptor\" or .comm == \"listener\")" \
		"events | map(select(.rport == 81) | [.comm, .state]) | unique == [[\"late\", \"SYN_SENT\"]]" \
		"events | map(select(.lport == 81) | [.pid, .state, .family, .raddr]) | unique == [[$deaf, \"SYN_RECV\", 4, \"127.0.0.1\"]]"
}

# bats test_tags=scope
@test "tcpretrans and tcpdrop share one run, and leave out an out-of-scope task" {
	host_only 'sharing does not depend on the kernel'
	new_netns
	lose output 'tcp dport 81 drop'
	lose input 'tcp dport 80 drop'
	WORK_HOLD=1 resident out_of_scope tcp-knock 127.0.0.1 80 3
	WORK_HOLD=1 resident out_of_scope tcp-knock 127.0.0.1 81 3
	"$BUILD/tests/two-tools" tcpretrans tcpdrop --json --output out -- "${INSIDE[@]}" sh -c '
		timeout 2.5 "$0" tcp-attempt 127.0.0.1 80 & timeout 2.5 "$0" tcp-attempt 127.0.0.1 81; wait' "$WORK"
	check 'events | map([.tool, .comm, .rport, .state]) | unique ==
			[["tcpdrop", "work", 81, "SYN_SENT"], ["tcpretrans", "work", 80, "SYN_SENT"]]' \
		'events | map(select(.tool == "tcpretrans") | .lport) | unique | length == 1'
}

@test "tcpdrop gives the kernel's reason, the owner or unknown, and the stack" {
	needs_reasons
	every_guest
	new_netns
	serve :: 80 1000 1000
	resident old tcp-converse ::1 80 1000 1000 1
	old=$pid
	start tcpdrop --json --netns-id "$netns" -K
	lose input 'tcp sport 80 meta length > 1000 numgen inc mod 100 == 0 drop' \
		'tcp dport 80 tcp flags == syn numgen inc mod 100 == 0 drop'
	lose output 'tcp dport 82 drop'
	kill -USR1 "$old"
	inside sh -c '"$0" tcp-attempt 127.0.0.1 81; "$0" tcp-knock ::1 82 1; "$0" tcp-ask 127.0.0.1 80 0 0 1' "$WORK"
	wait "$old"
	stop
	show 'events[] | [.comm, .direction, .lport, .rport, .state, .flags, .reason]'
	check lossless "events | every(.netns == $netns)" \
		'events | map(select(.lport == 81) | [.pid, .comm, .reason, .flags, .state]) == [[0, "[unknown]", "NO_SOCKET", "SYN", null]]' \
		"events | map(select(.reason == \"NETFILTER_DROP\") | [.comm, .direction, .family, .state, ([.lport, .rport] | min)]) | unique ==
			[[\"listener\", \"in\", 4, \"LISTEN\", 80], [\"old\", \"in\", 6, \"ESTABLISHED\", 80], [\"work\", \"out\", 6, \"SYN_SENT\", 82]]" \
		'events | map(select(.reason == "NETFILTER_DROP")) | every(kernel_path | test("nf_hook_slow|nft_"))'
}

@test "tcpdrop finds the owner of a segment that TCP itself discards" {
	needs_reasons
	every_guest
	new_netns
	serve 127.0.0.1 80 1000 1000
	resident old tcp-converse 127.0.0.1 80 1000 1000 1
	start tcpdrop --json --pid "$acceptor"
	# With its first answers lost, the client sends again what the server already has.
	lose input 'tcp sport 80 numgen inc mod 100 < 4 drop'
	kill -USR1 "$pid"
	wait "$pid"
	stop
	check "events | map(select(.reason | test(\"^TCP_OLD\"))) | length > 0 and
		all(.pid == $acceptor and .netns == $netns and .lport == 80 and .direction == \"in\")"
}

# bats test_tags=exact
@test "tcpdrop shows every listen overflow that its namespace counts, with the port and its owner" {
	every_guest
	new_netns
	resident deaf tcp-neglect :: 80 1
	deaf=$pid
	REUSEPORT=1 resident full tcp-neglect 127.0.0.1 81 0
	full=$pid
	REUSEPORT=1 resident roomy tcp-neglect 127.0.0.1 81 100
	start tcpdrop --json --netns-id "$netns"
	resident late tcp-neglect ::1 82 2
	# Two handshakes are held up while three fill the queue, so their last packets find no room.
	lose input 'tcp dport 82 tcp flags == ack numgen inc mod 100 < 2 drop'
	WORK_HOLD=1 resident knocker tcp-knock ::1 82 5
	knocker=$pid
	eventually counter_reaches TcpExtListenOverflows 1
	inside sh -c '"$0" tcp-knock 127.0.0.1 80 6; "$0" tcp-knock ::1 80 3; "$0" tcp-knock 127.0.0.1 81 40' "$WORK"
	lose prerouting 'meta l4proto tcp drop'
	kill "$knocker"
	stop
	show 'events | group_by([.comm, .reason, .flags])[] | [.[0] | .comm, .reason, .flags] + [length]'
	overflows='events | map(select(.reason == "TCP_LISTEN_OVERFLOW"))'
	check lossless "$overflows | length == $(counter TcpExtListenOverflows) and all(.state == \"LISTEN\")" \
		"$overflows | map(select(.lport == 80)) | length >= 7 and all(.pid == $deaf and .backlog == 1) and (map(.family) | unique == [4, 6])" \
		"$overflows | map(select(.lport == 81)) | length > 0 and all(.pid == $full)" \
		"$overflows | map(select(.lport == 82)) | any(.flags == \"ACK\") and all(.comm == \"late\")"
}
