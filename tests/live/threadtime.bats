#!/usr/bin/env bats
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

# adds_up_to LOW HIGH prints a filter: the parts make up the time that the threads lived, by another clock.
adds_up_to() {
	echo "def parts: .cpu_ns + .runqueue_ns + .throttled_ns + .disk_ns + .lock_ns + .network_ns + .sleep_ns;
		rows | (total(parts) | between($1; $2)) and all(.wall_ns == parts)"
}

# bats test_tags=scope
@test "threadtime counts threads that were stuck before the trace, each for its reason, and no out-of-scope task" {
	new_netns
	serve 127.0.0.1 80 10 10
	holding "$WORK" parked 3
	parked=$pid
	holding flock --no-fork lock env WORK_HOLD=1 "$WORK" naps 0 0
	background flock lock true
	eventually grep -q -- "-> FLOCK .* $pid " /proc/locks
	trace threadtime --duration 1 -p "$acceptor,$parked,$pid"
	check "$(adds_up_to '6 * 9e8' '6 * elapsed')" \
		'summary.duration_ns as $run | rows | length == 3 and all(.wall_ns / .threads | between(9e8; $run))' \
		"rows | map({(.pid | tostring): [.threads, .network_ns / .wall_ns, .sleep_ns / .wall_ns, .lock_ns / .wall_ns]}) | add ==
			{\"$acceptor\": [1, 1, 0, 0], \"$parked\": [4, 0, 1, 0], \"$pid\": [1, 0, 0, 1]}"
}

# bats test_tags=exact
@test "threadtime's CPU and run-queue times agree with the kernel's, over several intervals" {
	clocked gated env WORK_HOLD=1 "$WORK" compete 1 1500 >target
	target=$pid
	gated "$WORK" compete 2 1500
	start threadtime --json -i 200ms -p "$target"
	read -r cpu queued _ <"/proc/$target/schedstat"
	release "$target"
	complete "$pid"
	eventually grep -q ready target
	read -r cpu_after queued_after _ <"/proc/$target/schedstat"
	stop
	check "$(adds_up_to '0.9 * spent("run")' elapsed)" "rows | length > 4 and all(.pid == $target)" only_unmatched \
		"rows | total(.cpu_ns) - $((cpu_after - cpu)) | fabs < 3e8" "rows | total(.runqueue_ns) | near($((queued_after - queued)); 0.25)"
}

@test "threadtime tells a quota from a busy CPU, by cgroup" {
	every_guest
	new_limited_cgroup
	clocked gated "$WORK" compete 2 2000
	echo "$pid" >"$cgroup/cgroup.procs"
	start threadtime --json --cgroups --cgroup "$cgroup"
	complete "$pid"
	stop
	check "$(adds_up_to '1.6 * spent("run")' '2 * elapsed')" \
		"rows | length == 1 and (.[0] | .cgroup == \"/${cgroup##*/}\" and .pid == null and .throttled_ns > 0.5 * .wall_ns)"
}

@test "threadtime sees a mutex, and the threads of a command that have exited" {
	clocked trace threadtime -L -- "$WORK" contend 10 50000
	check "$(adds_up_to '0.8 * (spent("run") + spent("lock"))' 'elapsed + spent("run")')" 'rows | length == 11 and total(.threads) == 11' \
		'rows | map(select(.tid != .pid)) | (total(.lock_ns) | between(3e8; 1.1 * spent("lock"))) and
			(total(.lock_waits) | between(9; 17))'
}

@test "threadtime sees a slow disk" {
	guest_only 'this loads dm-delay'
	new_slow_disk 20
	trace threadtime -- dd if="$device" of=/dev/null iflag=direct bs=4k count=40 status=none
	check "$(adds_up_to 6e8 elapsed)" 'rows | length == 1 and .[0].disk_ns >= 6e8'
}
