#!/usr/bin/env bats
# sockq, and the listing of sockets under it.
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

ROW='def row(f): rows | map(select(f)) | if length == 1 then .[0] else error("\(length) rows") end;'

window_is_shut() { [[ $(inside ss -Htno "dport = :$1") = *persist* ]]; }
udp_drops() { inside awk '$2 ~ /:1FBD$/ {print $NF}' /proc/net/udp; }

# bats test_tags=scope
@test "sockq shows each queue with its owner and peer, in another namespace, and no out-of-scope socket" {
	every_guest
	began=${EPOCHREALTIME/[.,]/}
	new_netns
	plays server never-accept:80:5 never-read:81 never-read:82 greet:83 receive:8125 \
		never-accept:door never-read:desk receive:log
	server=$pid
	plays client connect:80:2 connect-and-leave:80 ask:81:77 flood:82 connect:83 datagrams:8125:50 \
		connect:door:3 tell:desk:1000 datagrams:log:4
	client=$pid
	eventually window_is_shut 82
	trace sockq --duration 1 --pid "$server"
	age=$(((${EPOCHREALTIME/[.,]/} - began) * 1000))
	check "rows | length == 7 and every(.pid == $server and .comm == \"server\" and .netns == $netns and
			.peer_pid == $client and .peer_comm == \"client\" and (.wait_ns | between(9e8; $age)) and
			(.stalled_ns | between(9e8; elapsed)))" \
		"$ROW row(.lport == 80) | [.state, .connections, .abandoned, .backlog, .full] == [\"LISTEN\", 3, 1, 5, false]" \
		"$ROW row(.lport == 81) | [.role, .laddr, .unread_bytes, .zero_window, .peer_blocked] == [\"server\", \"127.0.0.1\", 77, false, true]" \
		"$ROW row(.lport == 82) | .zero_window and .unread_bytes > 30000" \
		"$ROW row(.protocol == \"udp\") | .drops == $(udp_drops) and .drops + .unread_messages == 50 and .new_drops == 0 and
			.rcvbuf_bytes == 8192 and .rcvbuf_set and .raddr == \"127.0.0.1\"" \
		"$ROW row(.path == \"@door\") | [.protocol, .connections] == [\"unix\", 3]" \
		"$ROW row(.path == \"@desk\") | [.role, .unread_bytes, .peer_blocked] == [\"server\", 1000, false]" \
		"$ROW row(.path == \"@log\") | [.protocol, .unread_messages, .unread_bytes] == [\"unix-dgram\", 4, 4]" lossless
	trace sockq --duration 200ms --pid "$client" --peers --tcp -P 82,83
	check 'rows | length == 3' "$ROW row(.lport == 82) | .pid == $server" \
		"$ROW row(.rport == 82) | .peer_zero_window and .unsent_bytes > 0 and .blocked and .peer_pid == $server" \
		"$ROW row(.rport == 83) | [.role, .unread_bytes] == [\"client\", 5]"
}

@test "sockq counts each drop once over its intervals, also of a socket that has closed" {
	new_netns
	plays server receive:8125
	server=$pid
	plays early datagrams:8125:30
	before=$(udp_drops)
	start sockq --json --netns-id "$netns" 300ms
	plays late datagrams:8125:200
	eventually grep -q "\"drops\":$((before + 200))" out
	kill "$server"
	stop
	check 'rows | total(.new_drops) == 200' lossless
}

@test "sockq pairs sockets across namespaces, names a single worker, and explains an empty result" {
	host_only 'this does not depend on the kernel'
	new_netns
	far=$netns_pid
	holding "${INSIDE[@]}" python3 -Sc 'import os, socket, time
s = socket.create_server(("", 80))
if not os.fork(): c = s.accept(); time.sleep(900)
print("ready", flush=True); time.sleep(900)'
	worker=$(pgrep -P "$pid")
	defer kill "$worker"
	new_netns
	inside ip link add near type veth peer name far netns "$far"
	inside sh -c 'ip address add 10.9.0.1/24 dev near && ip link set near up'
	nsenter -t "$far" -n sh -c 'ip address add 10.9.0.2/24 dev far && ip link set far up'
	holding "${INSIDE[@]}" bash -c 'exec 5<>/dev/tcp/10.9.0.2/80 6<>/dev/tcp/10.9.0.2/80; echo hi >&5; echo ready; exec sleep 900'
	trace sockq --duration 200ms --pid "$pid" --peers
	check "rows | map([.state, .pid, .holders, .peer_pid]) | sort == [[\"ESTABLISHED\", $worker, 1, $pid], [\"LISTEN\", $worker, 2, $pid]]"
	trace sockq --duration 200ms --pid "$pid"
	check 'rows == []' 'note("no sockets with anything queued or dropped in this scope")'
}

@test "syssnoop shows both ends of a connection" {
	new_netns
	plays server never-read:80 never-read:desk
	trace syssnoop -s sendto -- "${INSIDE[@]}" python3 -Sc 'import socket
socket.create_connection(("127.0.0.1", 80), source_address=("127.0.0.2", 999)).send(b"x")
s = socket.socket(socket.AF_UNIX); s.connect("\0desk"); s.send(b"x")'
	check 'events | map(select(.result == 1)) | length == 2 and .[0].socket == "TCP:[127.0.0.2:999->127.0.0.1:80]" and
		(.[0].args[0] | test("^[0-9]+<TCP:.*:80]>$")) and (.[1].socket | test("^UNIX:\\[[0-9]+(->[0-9]+)?,\"@desk\"]$"))'
}

@test "tcpconnect -x shows failures and fallbacks, and no other success" {
	new_netns
	plays server never-accept:80 never-accept:81
	trace tcpconnect -x -- "${INSIDE[@]}" bash -c \
		'for to in 127.0.0.1/81 ::1/80 127.0.0.1/80 127.0.0.1/80 127.0.0.1/82; do true <"/dev/tcp/$to"; done; true'
	check 'events | map([.raddr, .rport, .error]) ==
		[["::1", 80, "ECONNREFUSED"], ["127.0.0.1", 80, null], ["127.0.0.1", 82, "ECONNREFUSED"]]'
}
