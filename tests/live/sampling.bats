#!/usr/bin/env bats
# Samples that the kernel does not take.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "samples that the kernel skips during BPF map calls are counted, and only in the scope" {
	every_guest
	hertz=$(scaled 1999 199)
	trace profile -K -F "$hertz" -- "$WORK" map-calls "$(scaled 500 2000)"
	show '[(stacks | value), summary.lost_by, summary.notes]'
	check --argjson due "$(scaled 1000 398)" 'summary.lost_by.recursion > $due / 40' \
		'(stacks | value) + summary.lost + ([summary.notes[] | capture("skipped (?<n>[0-9]+) samples").n | tonumber] | add // 0) |
			between($due * (if $ENV.IN_GUEST then 0.4 else 0.8 end); $due * 1.2)'
	background "$WORK" map-calls 900000
	trace profile -K -F 199 -- sleep 0.5
	check lossless
	trace runqlen -f "$hertz" --duration 1
	check --argjson due $((hertz * $(getconf _NPROCESSORS_ONLN))) 'summary.lost_by.recursion > 3' \
		'count + summary.lost <= 1.05 * $due * summary.duration_ns / 1e9' 'summary.duration_ns | between(1e9; elapsed)'
}

@test "samples that the kernel throttles are counted" {
	guest_only 'this lowers perf_event_max_sample_rate'
	every_guest
	limit=/proc/sys/kernel/perf_event_max_sample_rate
	defer sh -c "echo $(cat $limit) >$limit"
	for tool in 'profile -K -I -C 1 -F' 'runqlen -f'; do
		echo 100000 >$limit
		# shellcheck disable=SC2086
		start $tool 2000 --json --duration 2
		echo 1 >$limit
		wait "$tracer"
		show '[(stacks | value), count, summary.lost_by]'
		check --argjson due "$([[ $tool = profile* ]] && echo 2000 || echo 4000)" \
			'summary.lost_by.throttled > (stacks | value) + count' 'note("perf_event_max_sample_rate")' \
			'((stacks | value) + count + summary.lost) / ($due * summary.duration_ns / 1e9) | between(0.4; 1.05)'
	done
}

@test "a CPU that leaves and returns is sampled again, and a gap at the very end is said" {
	guest_only 'this takes a CPU offline'
	every_guest
	online=/sys/devices/system/cpu/cpu1/online
	defer sh -c "echo 1 >$online"
	start runqlen --json -C
	echo 0 >$online
	echo 1 >$online
	eventually warned 'a CPU came online'
	sleep 1
	stop
	check 'hists | map(select(.cpu == 1)) | total(.count) > 50' 'summary.lost < 10'
	start profile --json -K
	kill -STOP "$tracer"
	echo 0 >$online
	echo 1 >$online
	kill -INT "$tracer"
	stop CONT
	check 'note("a CPU came online")'
}
