#!/usr/bin/env bats
# tcpretrans -l.
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

# Port 80 loses a whole window while more data waits, and port 81 a request's only segment.
lose_tails() {
	new_netns
	inside ip link set lo mtu 1500 gso_max_segs 1
	serve :: 80 30000 1
	serve :: 81 500 1
	lose input 'tcp dport 80 meta length > 400 numgen inc mod 1000 < 11 drop' \
		'tcp dport 81 meta length > 400 numgen inc mod 1000 < 1 drop'
	start tcpretrans --netns-id "$netns" "$@"
	inside "$WORK" tcp-ask 127.0.0.1 80 30000 1 1
	inside "$WORK" tcp-ask 127.0.0.1 81 500 1 1
	eventually all_acknowledged
	stop
}

@test "tcpretrans -l has every loss probe that its namespace counts" {
	guest_only 'this kernel has no kprobes'
	every_guest
	lose_tails -l --json
	show 'events[] | [.rport, .loss_probe, .segments]'
	check lossless 'summary.notes == []' "events | map(select(.loss_probe)) | length == $(counter TcpExtTCPLossProbes)" \
		"events | total(.segments) == $(counter TcpRetransSegs)" \
		'events | map(select(.rport == 80)) | first.loss_probe and first.segments == 0 and any(.loss_probe | not)' \
		'events | map(select(.rport == 81)) | first | .loss_probe and .segments == 1 and .comm == "work"'
}

@test "without kprobes, tcpretrans -l marks the loss probes that resend, and says what it misses" {
	host_only 'the guests have kprobes'
	BPFLIGHT_AVOID=kprobe lose_tails -l
	warned 'loss probes that send new data are missed'
	[ "$(grep -c 'L> 127.0.0.1:81 ' out)" = 1 ]
	grep -q 'R> 127.0.0.1:80 ' out
	[ "$(grep -c ' L> ' out)" -lt "$(counter TcpExtTCPLossProbes)" ]
}
