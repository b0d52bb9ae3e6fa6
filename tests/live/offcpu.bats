#!/usr/bin/env bats
# offcputime, offwaketime and wakeuptime. They sample short waits, so a total may be a little over the clock's.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

sums_naps() {
	WORK_COMM=out_of_scope background "$WORK" naps 100000 10000
	clocked trace offcputime -- "$WORK" naps 10 50000
	check '(through(";naps;nap_us;") | map(select(.state == "sleep")) | value) + summary.lost * 5e7 | between(49e7; 9e8)' \
		'through(";naps;nap_us;") | value <= 1.05 * spent("nap")' \
		'through(";naps;nap_us;") | map(select(.state == "sleep")) | every(.complete and .unit == "ns" and .tid == .pid and
			.ongoing == false and (kernel_path | test("nanosleep;.*schedule")) and (kernel_path | test("bpf") | not))' \
		'stacks | every(.comm != "out_of_scope") and map(.value) == (map(.value) | sort | reverse)' only_unmatched 'summary.lost <= 2'
}

# bats test_tags=scope,exact
@test "offcputime sums the time asleep by stack, and leaves out an out-of-scope task" {
	sums_naps
	every_guest
	# The guests' kernels lack sched_exit_tp, so this shows that the kprobe did the work.
	! in_guest || check 'note("at every context switch") | not'
}

@test "the same with no tracepoint on the way back, in both modes" {
	export BPFLIGHT_AVOID=sched_exit_tp,kprobe
	sums_naps
	warned 'at every context switch'
	clocked gated "$WORK" naps 4 50000
	start offcputime --json --unwind copy -p "$pid"
	complete "$pid"
	stop
	check '(through(";naps;") | value) + summary.lost * 5e7 >= 19e7' 'through(";naps;") | value <= 1.05 * spent("run")' \
		'(through("open(64)?;$") | length) + summary.lost > 0' only_unmatched 'summary.lost <= 2'
}

@test "text and folded output are in microseconds, with the largest last" {
	"$BPFLIGHT" offcputime -- "$WORK" naps 1 300000 >out
	tail -n 3 out | tr '\n' '|' | grep -qE '^    - {16}work \([0-9]+\) \[sleep\]\|        [34][0-9]{5}\|\|$'
	"$BPFLIGHT" offcputime -f -- "$WORK" naps 1 300000 | grep -qE '^work;_start;.*;naps;.* [34][0-9]{5}$'
}

@test "threads that are blocked for the whole trace are shown, with their stacks" {
	holding "$WORK" parked 20
	trace offcputime -p "$pid" 1
	check 'stacks | length == 21 and all(.ongoing and .complete and .state == "sleep" and (kernel_path | test("pause")))' \
		'through(";parked_thread;") | map(.tid) | unique | length == 20' \
		'([summary.duration_ns, elapsed] | min) as $whole | stacks | every(.value | between(99e7; $whole))'
	trace offcputime -p "$pid" -i 300ms --intervals 3
	check '([summary.duration_ns, elapsed] | min) as $whole | through(";hold;") | length == 3 and (value | between(89e7; $whole))'
}

@test "with 11,000 blocked threads, none is left out" {
	threads=$(scaled 11000 1500)
	holding "$WORK" parked "$threads"
	trace offcputime -U -p "$pid" 100ms
	check "stacks | map(select(.complete) | .tid) | unique | length == $threads + 1" lossless
}

@test "a wait that began before the trace counts from its start, and one that outlasts it up to its end" {
	WORK_HOLD=1 gated "$WORK" naps 1 1 >said
	start offcputime --json -p "$pid"
	sleep 0.3 # the truth to be measured
	release "$pid"
	eventually grep -q ready said
	sleep 0.3
	stop
	check 'through("open(64)?;$") | map(select(.ongoing == false)) | value >= 3e8' \
		'through(";hold;") | map(select(.ongoing)) | value >= 28e7' '(stacks | value) <= summary.duration_ns + 1e6' \
		'(stacks | value) <= elapsed'
}

@test "I/O and preemption are told from sleep" {
	new_loop
	trace offcputime --exact -- dd if="$device" of=/dev/null iflag=direct bs=64k count=500 status=none
	check 'stacks | map(select(.state == "io")) | length > 0 and (.[0] | kernel_path | test("io_schedule"))'
	trace offcputime -- "$WORK" compete 2 1000
	check 'through(";take_turns;") | map(select(.state == "preempted")) | value | between(8e8; 2e9)' \
		'stacks | every(.state != "throttled")'
	trace offcputime --state 1 -- sh -c '"$0" compete 2 300; "$0" naps 3 10000' "$WORK"
	check 'through(";take_turns;") == []' 'through(";naps;") | every(.state == "sleep")'
}

@test "spinners in a cgroup with a 10% quota are called throttled" {
	new_limited_cgroup
	gated "$WORK" compete 2 2000
	echo "$pid" >"$cgroup/cgroup.procs"
	start offcputime --json --cgroup "$cgroup"
	timed target complete "$pid"
	stop
	show 'stacks | group_by(.state) | map([.[0].state, value])'
	check 'through(";take_turns;") | (map(select(.state == "throttled")) | value) as $throttled |
		$throttled > 2.4e9 and $throttled > 0.75 * value and value <= 2 * spent("target")'
}

@test "short waits are sampled without bias, and --exact takes them all" {
	for exact in '' --exact; do
		trace offcputime -U $exact -- "$WORK" two-waits "$(scaled 3000 2000)"
		read -r short longer <said
		show "[$short, (through(\";short_wait;\") | value), $longer, (through(\";longer_wait;\") | value)]"
		check "through(\";short_wait;\") | value | near($short; $(scaled 0.25 0.5))" \
			"through(\";longer_wait;\") | value | near($longer; $(scaled 0.1 0.25))"
		unwound+=("$(show 'summary.stacks.complete')")
	done
	in_guest || [ "${unwound[0]}" -lt $((unwound[1] * 3 / 4)) ]
	[ "${unwound[1]}" -ge "$(scaled 5800 3500)" ]
}

@test "-m and -M bound the waits" {
	trace offcputime -m 30000 -M 150000 -- sh -c "WORK_COMM=short $WORK naps 3 2000; WORK_COMM=fits $WORK naps 1 50000; WORK_COMM=long $WORK naps 1 300000"
	check 'through(";naps;") | map(.comm) | unique - ["short"] == ["fits"]' 'stacks | every(.value >= 3e7)' \
		'through(";naps;") | map(select(.comm == "fits")) | every(.value <= 15e7)'
}

@test "offwaketime and wakeuptime name the waker's pid and stack" {
	for tool in offwaketime wakeuptime; do
		clocked trace $tool -- "$WORK" bell 10 30000
		check "stacks | map(select(.waker.pid == $(cat said) and .waker.comm == \"ringer\" and .comm == \"work\" and .waker.complete and
			(.waker | path | test(\";bell;ring_bell;\")) and (.waker | kernel_path | test(\"pipe_write\")))) | value |
			between(24e7; 9e8) and . <= 1.05 * spent(\"bell\")"
	done
	"$BPFLIGHT" offwaketime -fU -- "$WORK" bell 3 30000 | grep -qE '^work;_start;.*;await_bell;[_a-z]*;--;[_a-z]*;ring_bell;.*;_start;ringer [0-9]+$'
	"$BPFLIGHT" wakeuptime -fU -- "$WORK" bell 3 30000 | grep -qE '^ringer;_start;.*;ring_bell;[_a-z]*;work [0-9]+$'
}

# bats test_tags=scope
@test "a wakeup from an interrupt names the interrupt, not the task that it interrupted" {
	WORK_COMM=interrupted background taskset -c 0 "$WORK" compete 1 900000
	for tool in offwaketime wakeuptime; do
		# After a stall, a nap can be too short for its waker to be sampled.
		clocked trace $tool --exact -- taskset -c 0 "$WORK" naps 20 10000
		check 'stacks | map(select(.waker.interrupt == "irq:timer")) | (value | between(15e7; 1.05 * spent("nap"))) and
			all(.waker | .pid == 0 and .user == [] and (kernel_path | test("hrtimer_wakeup")))' \
			'stacks | every(.waker.comm != "interrupted") and (map(.pid) | unique | length == 1)'
	done
}

@test "a softirq and a device's interrupt are named as wakers" {
	guest_only 'this needs files that are read through a virtio interrupt'
	trace wakeuptime --exact -- sh -c "cat $ROOT/docs/tools/* $ROOT/bpf/lib/*.h; perl -MSocket -e '
		socket S, AF_INET, SOCK_DGRAM, 0; bind S, \$to = sockaddr_in(4000, INADDR_LOOPBACK);
		fork or select(undef, undef, undef, 0.3), send(S, 1, 0, \$to), exit; recv S, \$_, 1, 0'"
	show 'stacks | map(.waker.interrupt) | unique'
	check 'stacks | any(.waker.interrupt == "softirq:net_rx")' 'stacks | any(.waker.interrupt // "" | test("^irq:virtio"))'
}

@test "on an idle machine, the idle task and bpflight itself have no waits" {
	guest_only 'this traces the whole machine'
	trace offcputime -K 1
	check 'stacks | length > 10 and all(.tid > 0 and .comm != "bpflight")'
}

@test "a waker whose stack was not sampled is not called complete" {
	host_only 'this does not depend on the kernel'
	trace offwaketime -- taskset -c 0 "$WORK" pingpong 100000
	check 'stacks | map(.waker | select(.comm == "work" and .kernel == [])) | every(.cut_by == "not_sampled" and (.complete | not))' \
		'stacks | map(.waker | select(.comm == "work" and .kernel != [])) | every(.cut_by != "not_sampled")'
}
