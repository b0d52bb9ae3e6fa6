#!/usr/bin/env bats
# One job with two consumers: the output, and one in tests/workloads/two_sinks.c that writes "second".
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
HOST_ONLY='this does not depend on the kernel'

# As `start`, which puts --ready-fd 7 after its first argument.
start_two_sinks() {
	# shellcheck disable=SC2016
	LAUNCHER=(sh -c 'shift; exec "$0" second "$@"' "$BUILD/tests/two-sinks")
	start "$@"
}

check_both() { check --slurpfile second second "$@"; }

NO_GAPS='.[0].start == 0 and (. as $all | [range(1; length)] | all($all[.].start == $all[. - 1].start + $all[. - 1].span))'

@test "one job feeds two consumers, and each loss is in one of its intervals" {
	gated "$BUILD/tests/exec-chain" 1999
	start_two_sinks execsnoop --json --tree "$pid" --buffer-size 64K
	kill -STOP "$tracer"
	eventually grep -q '^State:.T' "/proc/$tracer/status"
	complete "$pid"
	kill -CONT "$tracer"
	eventually grep -q '"type":"lost"' out
	stop
	check_both '($second | records("copy") | length) == (events | length)' \
		'($second | records("interval") | total(.lost)) as $lost |
			$lost > 0 and $lost + (events | length) == 2000 and $lost == (records("lost") | total(.events))' \
		'$second | records("interval") | length >= 2 and .[-1].lost == 0 and total(.last) == 1 and .[-1].last == 1' \
		"\$second | records(\"interval\") | $NO_GAPS" \
		'summary.duration_ns as $all | $second | records("copy") | map(.time) | . == sort and .[0] > 0 and .[-1] < $all'
}

@test "jobs have their own intervals, stacks have times, and anyone can add to the loop" {
	start_two_sinks profile --json -F 199 -i 400ms --duration 1200ms -- "$WORK" spin 60000
	wait "$tracer"
	check_both 'summary.duration_ns as $all | $second | [records("interval"), records("child")] | all(total(.span) == $all)' \
		'$second | records("interval") | length | between(2; 3)' \
		'$second | records("child") | length | between(5; 18)' \
		"\$second | records(\"child\") | $NO_GAPS" \
		'$second | records("wakeup") | length | between(3; 40)' \
		'(stacks | value) as $samples | $samples > 0 and ($second | records("copy") | value) == $samples' \
		'$second | records("copy") | any(.leaf == "leaf")' \
		'$second | (records("interval") | map(.start + .span)) as $ends | records("copy") |
			every(.time as $time | $ends | any(. - $time | fabs < 1e8))'
}
