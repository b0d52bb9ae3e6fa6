#!/usr/bin/env bats
# triage on sockets that are not served, connects and failing system calls, in scopes of our own.
HOST_ONLY='sockq.bats has what depends on the kernel'
# shellcheck source=tests/live/triage.bash
. "$BATS_TEST_DIRNAME/triage.bash"

OF='def of($kind): findings | map(select(.kind == $kind));'

@test "scoped to a client, triage names the servers that leave it waiting, and the one that drops its datagrams" {
	new_netns
	plays deaf never-accept:80
	deaf=$pid
	plays sink never-read:81
	sink=$pid
	plays local never-read:desk
	local=$pid
	plays statsd receive:8125:100
	statsd=$pid
	plays client ask:80:5 flood:81 flood:desk stream-datagrams:8125
	trace triage 3 --pid "$pid"
	check "$OF of(\"unserved-socket\") | (map([.subject.pid, .subject.port // .subject.path]) | sort) ==
			([[$deaf, 80], [$sink, 81], [$local, \"@desk\"]] | sort) and
			every(.severity == \"critical\" and (.victims | map(.pid)) == [$pid])" \
		"$OF of(\"udp-drops\") | length == 1 and (.[0] | .subject.pid == $statsd and .subject.port == 8125 and
			.victims[0].pid == $pid and (.detail | test(\"8192 bytes, set by SO_RCVBUF\")) and
			(.evidence.drops | between(10; elapsed / 5e6)))"
	next_commands_run
}

@test "triage finds a busy pool, an unread request, a full log socket and an overflow outside its scope" {
	new_netns
	plays pool accept-slowly:80:200
	pool=$pid
	plays hung never-read:81
	hung=$pid
	plays syslog receive:log
	syslog=$pid
	plays narrow never-accept:82:0
	narrow=$pid
	plays client ask-again:80:6 ask:81:9 stream-datagrams:log connect:82 connect-in-vain:82
	trace triage 3 --pid "$pid"
	check "$OF records(\"check\") | any(.kind == \"unserved-socket\" and .findings == 4)" \
		"$OF of(\"listen-overflow\") | map([.subject.pid, .subject.port, .victims[0].pid]) == [[$narrow, 82, $pid]]" \
		"$OF of(\"tcp-connect-failures\") | map([.subject.port, .follows_from]) == [[82, \"listen-overflow\"]]"
	trace triage 3 --pid "$pool,$hung,$syslog"
	check "$OF of(\"unserved-socket\") | (map(.subject.pid) | sort) == ([$pool, $hung, $syslog] | sort) and
		any(.title | test(\"^pool .* too slowly\"))"
}

@test "triage is silent on leftovers, flow control, a fallback from ::1 and optional files" {
	new_netns
	plays server greet:80 never-read:81 never-accept:82 read-steadily:83 accept-slowly:84:0 never-read:desk
	server=$pid
	plays client connect:80 tell:81:2 connect-and-leave:82 flood:83 fall-back:84 tell:desk:2 look-for:missing
	trace triage 3 --pid "$server,$pid"
	check 'findings | none(.kind | test("socket|udp|tcp-connect|listen|syscall"))' \
		'records("check") | any(.kind == "unserved-socket" and .status == "healthy")'
}

@test "triage misses neither rare refusals nor rare exhaustion while it samples system calls" {
	new_netns
	background dd if=/dev/zero of=/dev/null bs=1
	plays client retry:80:700 write-to:/dev/full:1000
	trace triage 2.5 --pid "$pid"
	check 'records("cost")[0].syscalls_watched_percent < 90' \
		"$OF of(\"tcp-connect-failures\") | map([.subject.port, .evidence.error]) == [[80, \"ECONNREFUSED\"]]" \
		"$OF of(\"syscall-errors\") | map([.subject.pid, .evidence.error]) == [[$pid, \"ENOSPC\"]]"
}

@test "a table that routine errors have filled hides no exhaustion" {
	trace triage --map-size 16 -- sh -c 'for n in $(seq 20); do ls missing; done
		for n in 1 2 3; do echo x >/dev/full; done; true'
	check "$OF of(\"syscall-errors\") | map([.subject.comm, .evidence.error]) == [[\"sh\", \"ENOSPC\"]]" \
		"$OF of(\"crash-loop\") == []" 'records("tool") | any(.name == "syscount" and .lost > 0)'
}
