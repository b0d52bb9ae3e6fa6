#!/usr/bin/env bats
# runqlen, runqslower and cpudist.
# shellcheck source=tests/live/sched.bash
. "$BATS_TEST_DIRNAME/sched.bash"

has_threads() { [ "$(find "/proc/$1/task" -mindepth 1 -maxdepth 1 | wc -l)" = "$2" ]; }

run_until_held() {
	release "$pid"
	eventually grep -q ready said
	eventually is_asleep "$pid"
}

# turns TOOL [options]: traces 300 naps beside an out-of-scope task's, and sets $truth to their switches.
turns() {
	local before
	background "$WORK" naps 1000000 10000
	WORK_HOLD=1 gated "$WORK" naps 300 2000 >said
	before=$(switches "$pid")
	start "$@" --json -p "$pid"
	timed target run_until_held
	stop
	truth=$(($(switches "$pid") - before))
}

# bats test_tags=scope,exact
@test "cpudist counts each on-CPU slice, and no out-of-scope task's" {
	turns cpudist -P
	check "accounted($truth)" 'count >= 270' "hists | every(.pid == $pid)" 'hists | total(.sum) | part_of(spent("target"))'
}

@test "cpudist -O times the gaps between on-CPU slices" {
	turns cpudist -O
	# The last sleep has not ended.
	check "accounted($truth - 1)" 'hists[0] | .p50 >= 1.5e6 and (.sum | between(270 * 1.5e6; spent("target")))'
}

@test "cpudist's slices add up to the time on the CPU, in three equal shares" {
	host_only 'this does not depend on the kernel'
	trace cpudist -L -- bash -c "TIMEFORMAT='%3U + %3S'; { time '$WORK' compete 3 1000; } 2>&1"
	# Time that a hypervisor steals is in a slice, but not in the kernel's accounts.
	check "hists | map(select(.comm == \"work\")) | total(.sum) / 1e9 | between(0.8 * ($(cat said)); 1.5)" \
		'hists | map(select(.comm == "work").sum) | length == 3 and min > max / 3'
}

@test "cpudist leaves out the idle tasks unless it is asked" {
	guest_only 'this traces the whole machine'
	trace cpudist -L --duration 0.5
	check 'count > 0' 'hists | every(.tid > 0)'
	trace cpudist -LI --duration 0.5
	check 'hists | any(.tid == 0 and (.comm | startswith("swapper/")))' lossless
}

# bats test_tags=scope,exact
@test "runqslower 0 has an event for each wait, and none of an out-of-scope task" {
	turns runqslower 0
	check "[{type: \"hist\", count: (events | length)}, summary] | accounted($truth)" \
		"events | every(.tid == $pid and .throttled == false)"
}

@test "runqslower shows only long waits, with the thread that ran before" {
	host_only 'this does not depend on the kernel'
	trace runqslower 5ms -- "$WORK" compete 8 500
	check 'events | length >= 20 and all(.latency_ns >= 5e6)' 'events | total(.latency_ns) | between(2e9; 8 * elapsed)' \
		'events | any(.prev_pid == .pid and .prev_tid != .tid and .prev_comm == "work")'
	"$BPFLIGHT" runqslower -P 1000 -- "$WORK" compete 4 100 >out
	grep -qE '^TIME +COMM +TID +LAT\(us\) PREV COMM +PREV TID$' out
	grep -qE '^[0-9:]{8} work +[0-9]+ +[0-9]{4,} .* [0-9]+$' out
}

@test "runqslower calls a wait for a quota throttled" {
	new_limited_cgroup
	gated_in "$cgroup" "$WORK" stalled 8 50
	start runqslower --json -p "$pid" 50ms
	timed target complete "$pid"
	stop
	check 'events | map(select(.throttled)) | length >= 3' 'events | total(.latency_ns) | between(3 * 5e7; spent("target"))'
}

@test "runqlen finds three of four spinners waiting, though a cgroup holds them" {
	every_guest
	cpu=$(first_cpu)
	new_limited_cgroup
	if [ -f "$cgroup/cpu.max" ]; then echo max >"$cgroup/cpu.max"; else echo -1 >"$cgroup/cpu.cfs_quota_us"; fi
	background "$WORK" compete 1 600000
	gated_in "$cgroup" "$WORK" compete 3 600000
	release "$pid"
	eventually has_threads "$pid" 3
	trace runqlen -C --duration 1
	show 'hists | map([.cpu, .buckets])'
	# On the host, other work joins the queue.
	check "hists | map(select(.cpu == $cpu))[0] | .unit == \"tasks\" and (.count | between(30; 1 + 99 * elapsed / 1e9))
		and at_least(3) >= 0.9 * .count and (.p50 == 3 or (\$ENV.IN_GUEST | not))"
}

@test "runqlen prints BCC's linear histogram and occupancy, and refuses a scope" {
	host_only 'this does not depend on the kernel'
	cpu=$(first_cpu)
	background "$WORK" compete 3 600000
	eventually has_threads "$pid" 3
	"$BPFLIGHT" runqlen 0.3 1 >out
	grep -qx '     runqlen       : count     distribution' out
	grep -qE '^        2          : [0-9 ]{8} \|[* ]{40}\|$' out
	"$BPFLIGHT" runqlen -OC 0.3 1 >out
	grep -qE "^runqocc, CPU $cpu +100.00%$" out
	"$BPFLIGHT" runqlen -C --format prom --duration 0.3 >out
	grep -qx "bpflight_runqlen_tasks_bucket{cpu=\"$cpu\",le=\"1\"} 0" out
	refused 2 'belongs to a CPU' runqlen -p "$pid"
}
