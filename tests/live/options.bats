#!/usr/bin/env bats
# Repeated options, and BCC's ways to give a command, a duration or a header.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'

@test "a repeated list adds up, and any other repeat says what it replaces" {
	trace execsnoop --count-by comm --count-by error,comm -- /bin/true
	check 'rows | map([.comm, has("error"), .count]) == [["true", true, 1]]'
	run ! warned replaces
	trace stat -e task-clock -e page-faults -- /bin/true
	check 'rows | map(.event) == ["task-clock", "page-faults"]'
	trace syssnoop -s getpid -s exit_group,execve --comm false --comm true --comm true -- /bin/true
	check 'events | length > 0 and all(.comm == "true")'
	[ "$(grep replaces err)" = "bpflight: --comm takes one value, so 'true' replaces 'false'" ]
	trace runqlat -i 5 7 -- /bin/true
	warned "interval takes one value, so '7' replaces '5'"
}

@test "--exec and memleak -c run a command, as -- does" {
	trace opensnoop -f O_WRONLY -f O_RDWR --exec sh -c ': >written; : <>both; : <written' -x
	check 'events | map(.path) == ["written", "both"]'
	run ! warned replaces
	trace syscount --exec "$BUILD/tests/probed" calls 30
	check 'rows | any(.syscall == "getpid" and .count == 30)'
	trace memleak -c "$BUILD/tests/probed leaks 20" -o 0
	check 'through(";leak_plainly;malloc;$") | value == 4000'
	refused 2 'two commands' memleak -c true -- true
	refused 2 'outside the quotes' export -o a.prom 'syscount --exec true'
	refused 2 'bpflight --version' runqlat -V
}

@test "biosnoop's positional is a duration" {
	new_loop
	trace biosnoop -d "$disk" 0.3
	check 'summary.duration_ns | between(3e8; 3e9)'
}

@test "trace adds up its keys, keeps each sum, and takes BCC's headers" {
	: >own.h
	trace trace -I linux/fs.h -I net/sock.h,own.h ':signed_result(int n, long size)' --count-by n --count-by function --sum size --sum n -- "$BUILD/tests/conventions"
	check 'rows | map([.n, .function, .sum, .sum_n]) == [[-1, "signed_result", -7, -7], [2, "signed_result", 6, 6]]' \
		'rows | map(.sum_size / .count) == [3221225472, 3221225472]' \
		'summary.notes | length == 1' 'note("own.h is not read")'
	trace trace -I net/sock.h 't:sock:inet_sock_set_state (arg3 == 2) "%d", ntohs(arg1->sk_dport)' -- unshare -n sh -c \
		'ip link set lo up && "$0" tcp-attempt 127.0.0.1 81' "$WORK"
	check 'events | map(.message) == ["81"]'
}
