#!/usr/bin/env bats
# Each start is timed to its own end, or counted as one that had none.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

PROBED=$BUILD/tests/graphed

# bats test_tags=scope
@test "probelat pairs by thread, with conditions and returns, and no out-of-scope task's" {
	every_guest
	clocked beside 'trees 12' probelat "$PROBED:parse (arg1 % 4 == 3)" "r:$PROBED:fetch"
	check lossless 'count == 3' 'hists[0] | at_least(16e6) == 3' 'summary.in_flight == 0' \
		'hists[0].sum | between(spent("fetch"); spent("handle"))' 'note("^9 ends had no start$")'
}

# bats test_tags=exact
@test "probelat pairs by a key across threads, and counts the starts that never end" {
	every_guest
	clocked beside 'queue 20' probelat "$PROBED:submit" "$PROBED:finish" --key arg1 --end-key arg2
	check 'count == 18' 'hists[0].sum | between(18 * 30e6; spent("queued"))' \
		'summary.lost == 2 and only_unmatched' 'note("2 starts never ended: the task exited")'
}

@test "probelat takes strings as keys, keeps processes apart, and explains ends with no start" {
	host_only 'this does not depend on the kernel'
	trace probelat :submit :finish --key '*(long *)arg1,str(arg2)' --end-key '*(long *)arg2,str(arg3)' -- "$PROBED" queue 20
	check 'count == 18' 'hists[0] | at_least(25e6) == 18'
	trace probelat :submit :finish -- "$PROBED" queue 20
	check 'count == 0' 'summary.lost == 20' 'note("18 ends had no start in the same thread")' 'note("19 starts.*started again")'
	# The first process ends none of its two requests, and the second starts only others.
	set -- "$PROBED:submit (*(long *)arg1 < 2 && comm == \"graphed\")" "$PROBED:finish" --key 'str(arg2)' --end-key 'str(arg3)'
	ln -s "$PROBED" second
	trace probelat "$@" -- sh -c "$PROBED queue 2; ./second queue 4"
	check 'count == 0' 'note("2 ends had no start.*--across-processes")'
	trace probelat "$@" --across-processes -- sh -c "$PROBED queue 2; ./second queue 4"
	check 'count == 2' lossless
}

@test "probelat's starts expire and free their room, or are in flight, or find none" {
	trace probelat :submit :finish --key arg1 --end-key arg2 --expire 10ms -- "$PROBED" queue 20
	check 'count == 0' 'summary.lost == 20 and only_unmatched' 'note("20 starts never ended: expired after 10")'
	trace probelat :submit :finish --key arg1 --end-key arg2 --map-size 4 -- "$PROBED" queue 20
	check 'count == 4' 'summary.lost == 16' 'summary.lost_by.map_full == 16'
	WORK_HOLD=1 gated sh -c "exec $PROBED queue 20 >said"
	start probelat --json "$PROBED:submit" "$PROBED:finish" --key arg1 --end-key arg2 --tree "$pid"
	release "$pid"
	eventually grep -qs ready said
	stop
	check 'count == 18' lossless 'summary.in_flight == 2'
	WORK_HOLD=1 gated sh -c "exec $PROBED queue 2 >said"
	start probelat --json "$PROBED:submit" "$PROBED:finish" --key arg1 --expire 50ms --interval 100ms --tree "$pid"
	release "$pid"
	eventually warned '2 events lost so far'
	stop
	check 'summary.lost == 2' 'summary.in_flight == 0'
}

@test "probelat times from a probe to its own next hit, and follows a goroutine" {
	host_only 'this does not depend on the kernel'
	clocked trace probelat :handle :handle -- "$PROBED" trees 9
	check 'count == 8' 'hists[0].sum | between(spent("fetch"); elapsed)'
	trace probelat ':main.(*Well).Descend' 'r:::main.(*Well).Descend' -- "$BUILD/tests/grower"
	check 'count > 0' 'count + summary.lost == 100' 'summary.in_flight == 0'
}

@test "probelat pairs tracepoints, also where another task ends the span" {
	every_guest
	clocked beside 'trees 16' probelat 't:sched:sched_switch (prev->on_cpu && prev->comm == "graphed")' t:sched:sched_waking \
		--key 'prev->pid' --end-key 'p->pid'
	# Of four sleeps: a host's kernel can skip a switch, and a guest's CPU can stall before one.
	check 'hists[0] | at_least(8e6) >= 2' 'hists[0].sum | between(16e6; elapsed)'
}

@test "probelat pairs kernel functions, by each route" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	every_guest
	for avoid in '' fentry; do
		BPFLIGHT_AVOID=$avoid clocked beside 'trees 8' probelat hrtimer_nanosleep r::do_nanosleep
		check lossless 'count == 2' 'hists[0].sum | between(2 * 19e6; spent("fetch"))'
	done
}

@test "probelat says what is wrong with its probes and keys" {
	host_only 'this does not depend on the kernel'
	refused 2 'needs two probes' probelat "$PROBED:submit"
	refused 2 'end-key needs --key' probelat "$PROBED:submit" "$PROBED:finish" --end-key arg1
	refused 2 'can never be equal' probelat "$PROBED:submit" "$PROBED:finish" --key arg1 --end-key 'str(arg3)' -p $$
	refused 2 'room for 128' probelat "$PROBED:submit" "$PROBED:finish" --key 'str(arg1),str(arg2)' -p $$
	refused 1 'no function matches' probelat "$PROBED:submit" "$PROBED:finnish" -p $$
}
