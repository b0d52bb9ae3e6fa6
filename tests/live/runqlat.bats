#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# bats test_tags=scope,exact
@test "runqlat by cgroup counts each of 1,000 timer wakeups, and no out-of-scope task's" {
	[ -n "$(cgroup_mount)" ] || skip 'cgroup v2 is not mounted'
	new_cgroup "$(cgroup_mount)"
	background "$WORK" naps 1000000 500
	WORK_HOLD=1 gated "$WORK" naps 1000 200 >said
	echo "$pid" >"$cgroup/cgroup.procs"
	before=$(switches "$pid")
	start runqlat --json --cgroup "$cgroup" --cgroups
	release "$pid"
	eventually grep -q ready said
	eventually is_asleep "$pid"
	stop
	check "accounted($(($(switches "$pid") - before)))" 'count >= 900' \
		"hists | map(.cgroup) == [\"/${cgroup##*/}\"]"
}

@test "three threads on one CPU wait, together, for twice the time" {
	clocked trace runqlat -L -- "$WORK" compete 3 1500
	show 'hists | map([.tid, .sum])'
	# Whatever else wants that CPU adds to the waits, up to the whole time of all three.
	check 'hists | total(.sum) | between(2.7e9; 4.8e9)' 'hists | map(select(.sum > 0.7e9)) | length == 3' \
		'hists | map(.pid) | unique | length == 1' \
		'hists | every(.count == (.buckets | total(.count)) and .p50 <= .p99 and .p99 <= .max)'
	# The buckets alone must give the time that the threads did not run, and each percentile.
	check '(3 * spent("run") - spent("cpu")) as $waited |
			hists | [total(.sum), total(.buckets[] | .count * (.lo + .hi) / 2)] | every(near($waited; 0.15))' \
		'def holds($value; $share): ($share * .count) as $rank | (.buckets | map(select(.hi <= $value)) | total(.count)) <= $rank + 1
			and (.buckets | map(select(.lo <= $value)) | total(.count)) >= $rank - 1;
			hists | every(holds(.p50; 0.5) and holds(.p90; 0.9) and holds(.p99; 0.99) and holds(.max; 1))'
}

@test "runqlat keeps 11,000 threads apart" {
	threads=$(scaled 11000 3000)
	trace runqlat -L -- "$WORK" crowd "$threads"
	check "hists | map(.tid) | unique | length == $threads + 1" only_unmatched
}

@test "runqlat prints BCC's layout, by process and by namespace, and then statistics" {
	"$BPFLIGHT" runqlat -m -P --pidnss -- "$WORK" naps 10 100 >out
	grep -qE "^pidns = $(stat -Lc %i /proc/self/ns/pid), pid = [0-9]+ work$" out
	grep -qx '     msecs               : count     distribution' out
	grep -qE '^         0 -> 1          : [0-9 ]{8} \|[* ]{40}\|$' out
	grep -qE '^count [0-9]+, mean .*s, p50 .*s, p90 .*s, p99 .*s, max .*s$' out
}

@test "the idle task never waits" {
	guest_only 'this traces the whole machine'
	trace runqlat -L --duration 1
	check 'count > 0' 'hists | every(.tid > 0)'
}
