#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "profile's samples match the CPU time, and leave out an out-of-scope task" {
	WORK_COMM=out_of_scope background "$WORK" compete 1 900000
	trace profile -F 199 -- "$WORK" spin 1000
	show 'through(";leaf;") | value'
	check 'through(";leaf;") | value | near(199; 0.3)' 'stacks | map(.pid) | unique | length == 1' \
		'stacks | every(.comm != "out_of_scope" and .unit == "samples")' lossless \
		'note("^[0-9.]+% of [0-9]+ user stacks are complete")'
}

@test "--tree sees all four nginx workers, and -p on the master suggests it" {
	start_nginx
	workers=$(pgrep -d, -P "$pid")
	start profile --json -F 499 --tree "$pid"
	wrk -t1 -c32 -d3s -H 'Accept-Encoding: gzip' "http://127.0.0.1:$port/" >said
	stop
	check "[$workers] - (stacks | map(.pid)) == []"
	trace profile -p "$pid" 100ms
	warned "pid $pid has 4 children.*try --tree $pid"
}

@test "kernel frames are named from the system call down, and -U and -K choose a side" {
	dd=(dd if=/dev/urandom of=/dev/null bs=64k count="$(scaled 2000 300)" status=none)
	for avoid in '' snprintf; do
		BPFLIGHT_AVOID=$avoid trace profile -F 499 -- "${dd[@]}"
		check 'stacks | map(select((kernel_path | test("^;entry_SYSCALL_64.*;vfs_read;")) and (path | test("read;$")))) | value > 10'
	done
	trace profile -F 499 -K -- "${dd[@]}"
	check 'stacks | length > 0 and all(.user == [])'
	"$BPFLIGHT" profile -F 499 -fda -- "${dd[@]}" >out
	grep -qE '^dd;.*read;-;entry_SYSCALL_64[a-z_]*_\[k\];.* [0-9]+$' out
	"$BPFLIGHT" profile -F 499 -fUa -- "${dd[@]}" >out
	grep -qE '^dd;.*read [0-9]+$' out
	run ! grep -F '_[k]' out
}

@test "a kernel module's frames are named, with their module" {
	guest_only 'this loads brd'
	load_module brd rd_nr=1 rd_size=1048576 /dev/ram0
	for avoid in '' snprintf; do
		BPFLIGHT_AVOID=$avoid trace profile -K -F 499 -- dd if=/dev/ram0 of=/dev/null iflag=direct bs=1M count=400 status=none
		check 'stacks | any(.kernel | any(.name == "brd_submit_bio" and .module == "[brd]"))'
	done
}

@test "text has BCC's layout, with the largest stack last" {
	"$BPFLIGHT" profile -U -F 199 -- "$WORK" spin 500 >out
	tail -n 12 out | tr '\n' '|' | grep -qE '    leaf\|    middle\|    outer\|.*    _start\|    - {16}work \([0-9]+\)\|        [0-9]+\|\|$'
}

@test "--top ranks functions by self and total" {
	trace profile -F 199 --top 3 -- "$WORK" spin 1000
	check 'rows | length == 3' 'rows[0] | .function == "leaf" and .module == "work" and .self_percent > 60 and .total >= .self'
}

@test "--live redraws in place on a terminal" {
	host_only 'this does not depend on the kernel'
	background "$WORK" spin 900000
	screen=(tmux -S "$HERE/tmux" -f /dev/null)
	"${screen[@]}" new-session -d -x 90 -y 12 "env -u NO_COLOR $BPFLIGHT profile --live -i 200ms -p $pid" 3>&-
	defer "${screen[@]}" kill-server
	shows_table() { "${screen[@]}" capture-pane -p >out && sed -n 3p out | grep -qE ' work +leaf$'; }
	clock_has_moved() { shows_table && [ "$(head -1 out)" != "$first" ]; }
	eventually shows_table
	first=$(head -1 out)
	eventually clock_has_moved
	[ "$(grep -c 'SELF%' out)" = 1 ]
	"$BPFLIGHT" profile --live -i 200ms --intervals 2 -p "$pid" >out
	[ "$(grep -c 'SELF%' out)" = 2 ]
	run ! grep -q $'\e' out
}

@test "--wall adds up to the wall time, running and waiting" {
	clocked gated sh -c "$WORK naps 1 600000; $WORK spin 600"
	start profile --json --wall -F 199 --tree "$pid"
	complete "$pid"
	stop
	check 'stacks | every(.unit == "ns")' 'through(";naps;") | map(select(.state == "sleep")) | value | between(59e7; 9e8) and . <= 1.05 * spent("nap")' \
		'through(";leaf;") | map(select(.state == "running")) | value | near(6e8; 0.3)'
}

@test "softirq work on an idle CPU is profiled, and idleness only with -I" {
	guest_only 'this traces the whole machine'
	ip netns add delayed
	defer ip netns del delayed
	ip -n delayed link set lo up
	ip netns exec delayed tc qdisc add dev lo root netem delay 20ms limit 100000
	start profile --json -K -F 499
	ip netns exec delayed perl -MSocket -e 'socket S, AF_INET, SOCK_DGRAM, 0;
		for (1..40) { send S, "x", 0, sockaddr_in(9, INADDR_LOOPBACK) for 1..100; select undef, undef, undef, 0.06 }'
	stop
	check 'stacks | map(select(.pid == 0 and (kernel_path | test("net_rx_action|net_tx_action")))) | value > 0' \
		'stacks | map(select(.pid == 0)) | every(kernel_path | test("softirq|irq_exit"))'
	trace profile -K -I 1
	check 'stacks | map(select(.pid == 0 and (kernel_path | test("idle")))) | value > 10'
}

@test "sampling starts with a CPU offline, and follows it on, off and on again" {
	guest_only 'this takes a CPU offline'
	online=/sys/devices/system/cpu/cpu1/online
	defer sh -c "echo 1 >$online"
	echo 0 >$online
	gated sh -c "taskset -c 1 $WORK spin 2500"
	start profile --json --tree "$pid"
	echo 1 >$online
	eventually warned 'a CPU came online'
	echo 0 >$online
	echo 1 >$online
	complete "$pid"
	stop
	check 'through(";leaf;") | value > 40'
}
