#!/usr/bin/env bats
# Many threads that wake together, while the tool is stopped and so cannot empty its ring buffer.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Sets $pid and $threads.
start_herd() {
	threads=$(scaled 2000 150)
	rm -f gate herd.err
	mkfifo gate
	WORK_COMM=herd-$$ background "$WORK" herd "$threads" gate >truth 2>herd.err
	eventually grep -q ready herd.err
}

burst() {
	kill -STOP "$tracer"
	echo >gate
	wait "$pid"
	kill -CONT "$tracer"
	stop
}

@test "the first burst of a running process is complete and lossless, in each scope" {
	for scope in pid $(in_guest || echo tree comm); do
		start_herd
		case $scope in
		pid | tree) options=("--$scope" "$pid") ;;
		comm) options=(--comm "herd-$$") ;;
		esac
		# A guest's herd is smaller, and so is its ring buffer.
		! in_guest || options+=(--buffer-size 256k)
		start futexctn --json "${options[@]}"
		burst
		check --argjson truth "$(cat truth)" lossless 'complete_share == 1' \
			'hists | map(select(path | test(";wait_in_herd;"))) | total(.count) == $truth.waits'
	done
}

@test "with no scope, the tables of the process with the most threads are loaded first" {
	guest_only 'this traces the whole machine'
	start_herd
	start futexctn --json --buffer-size 256k
	burst
	check --argjson truth "$(cat truth)" lossless \
		"hists | map(select(.pid == $pid)) | total(.count) | between(\$truth.waits; 2 * \$truth.waits)"
}

@test "offcputime's total through a first burst is the threads' own" {
	start_herd
	start offcputime --json --pid "$pid" --buffer-size "$(scaled 4M 1M)"
	burst
	check --argjson truth "$(cat truth)" lossless 'summary.stacks.table_not_loaded == null' \
		'through(";wait_in_herd;") | value | near($truth.ns; 0.1)'
}

@test "a burst through a file that is new to the trace has truncated stacks, and right totals" {
	threads=$(scaled 2000 150)
	mkfifo gate
	gated "$WORK" herd "$threads" gate >truth 2>herd.err
	start futexctn --json --pid "$pid" --buffer-size "$(scaled 4M 256k)"
	release "$pid"
	eventually grep -q ready herd.err
	burst
	check --argjson truth "$(cat truth)" lossless 'summary.stacks.table_not_loaded > 0' \
		'count | between($truth.waits; 2 * $truth.waits)' 'note("before their file.s table was loaded")'
}

# bats test_tags=exact
@test "with a tiny ring buffer and tiny maps, stacks written and lost add up to what happened" {
	tiny=(--json --buffer-size 64k --map-size 16)
	for mode in kernel copy; do
		start_herd
		start stackcount "${tiny[@]}" --unwind $mode --pid "$pid" "$WORK:wait_in_herd"
		burst
		check '(stacks | value) + summary.lost == '"$threads" "\"$mode\" == \"kernel\" or summary.lost > 0"
	done
}

@test "a wait whose waker's stack is lost is not also written, or lost again" {
	host_only 'the count needs a thread to wait just once'
	count=300
	gated "$WORK" naps $count 2000
	start offwaketime --json --buffer-size 64k --map-size 16 --unwind copy --state 1 --pid "$pid"
	kill -STOP "$tracer"
	complete "$pid"
	kill -CONT "$tracer"
	stop
	check "(summary.stacks | add) + summary.lost | between($count; $count + 8)" 'summary.lost > 0'
}
