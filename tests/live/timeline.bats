#!/usr/bin/env bats
# timeline. Its switches are checked as JSON, which any kernel can; its traces by Perfetto's own reader.
# shellcheck source=tests/live/sched.bash
. "$BATS_TEST_DIRNAME/sched.bash"
# shellcheck source=tests/live/perfetto.bash
. "$BATS_TEST_DIRNAME/perfetto.bash"

# The last reason of each thread or process with a name in the list, without the holder's id.
REASONS='def reasons($names): events | map(select(.comm | IN($names[])) | select(.reason)) | group_by(.comm)
	| map(.[-1] | "\(.comm) \(.reason | sub(" \\(\\d+\\)$"; ""))");'

# bats test_tags=scope,exact
@test "timeline has each switch that the kernel counts, with its call, and no out-of-scope task's" {
	every_guest
	rounds=$(scaled 20000 500)
	gated "$WORK" pingpong "$rounds"
	other=$pid
	gated env WORK_HOLD=1 "$WORK" pingpong "$rounds" >said
	before=$(switches "$pid")
	start timeline --json -p "$pid"
	complete "$other"
	release "$pid"
	eventually grep -q ready said
	eventually is_asleep "$pid"
	counted=$(($(switches "$pid") - before))
	stop
	check "$counted > 1.9 * $rounds" "$counted - (events | length) | between(0; 2 * $(show summary.lost))" only_unmatched \
		'summary.lost < 20' "events | every(.pid == $pid)" "events | total(.cpu_ns) | part_of(elapsed)" \
		"events | map(select(.state == \"S\")) | length > $rounds / 2 and (map(select(.reason != \"read\")) | length < 10)"
}

@test "timeline names the holder of each kind of futex, also in a container" {
	every_guest
	gated unshare -pf --kill-child "$WORK" stuck-threads >said
	start timeline --json --tree "$pid"
	release "$pid"
	eventually grep -q ready said
	target=$(pgrep -P "$pid")
	eventually is_asleep "$target"
	stop
	cat >wanted <<-END
		after-reader futex: rwlock
		joiner futex: join of middle
		middle futex: mutex held by sleeper
		next-reader futex: rwlock held by writer
		next-writer futex: rwlock held by writer
		orphan futex: mutex
		retrier futex: mutex held by sleeper
		wants-pi futex: mutex held by has-pi
		wants-recursive futex: mutex held by has-recursive
		wants-robust futex: mutex held by has-robust
	END
	show "$REASONS reasons($(cut -d' ' -f1 wanted | jq -Rn '[inputs]'))[]" | tr -d '"' | diff wanted -
	check "events | map(select(.comm == \"middle\"))[-1].holder_tid == $(grep -l sleeper /proc/"$target"/task/*/comm | cut -d/ -f5)"
}

@test "timeline names the holder of a file lock where that is certain, and a CPU quota" {
	every_guest
	new_limited_cgroup
	holding flock --no-fork lock env WORK_COMM=owner WORK_HOLD=1 "$WORK" naps 0 0
	owner=$pid
	gated flock lock true
	waiter=$pid
	gated_in "$cgroup" "$WORK" spin 300
	start timeline --json -p "$waiter,$pid"
	release "$waiter"
	complete "$pid"
	eventually grep -q -- "-> FLOCK .* $waiter " /proc/locks
	eventually is_asleep "$waiter"
	stop
	throttles=$(awk '/^nr_throttled/ {print $2}' "$cgroup/cpu.stat")
	check "events | map(select(.pid == $waiter))[-1] | .reason == \"flock: file lock held by owner ($owner)\" and .holder_tid == $owner" \
		"events | map(select(.reason == \"throttled by a CPU quota\")) | every(.pid == $pid) and (length | between($throttles / 3; 2 * $throttles + 2))"
}

# Scalar subqueries for trace_holds.
utid() { echo "(select utid from thread where tid = $1)"; }
count() { echo "(select count(*) from $*)"; }

@test "a trace has the kernel's count of switches, each waker and reason, and no out-of-scope sleeper" {
	needs_perfetto
	WORK_COMM=out_of_scope holding "$WORK" parked 1
	WORK_COMM=sleeper holding "$WORK" parked 0
	sleeper=$pid
	WORK_COMM=$HOSTILE gated env WORK_HOLD=1 "$WORK" pingpong 5000 >said
	player=$pid
	gated "$WORK" bell 10 20000 >ringer
	before=$(switches "$player")
	began=$(date +%s)
	start timeline --sched-only -o trace -p "$sleeper,$player,$pid"
	complete "$pid"
	release "$player"
	eventually grep -q ready said
	eventually is_asleep "$player"
	counted=$(($(switches "$player") - before))
	stop
	missed=$(sed -n 's/.* lost \([0-9]*\) event.*/\1/p' err)
	# The ringer is outside the scope, and shows only as a waker.
	trace_holds trace \
		"$counted - $(count "sched join thread using (utid) join process using (upid) where pid = $player and dur > 0") between 0 and 2 * ${missed:-0}" \
		"$(count "thread_state where utid = $(utid $pid) and waker_utid = $(utid "$(<ringer)")") between 5 and 12" \
		"$(count "thread_state where utid = $(utid $pid) and blocked_function = 'read' and dur > 1e7") between 5 and 11" \
		"(select sum(dur) from thread_state where utid = $(utid $pid) and blocked_function = 'read') between 1e8 and (select end_ts - start_ts from trace_bounds)" \
		"(select name from thread where tid = $(<ringer)) = 'ringer'" \
		"(select name from process where pid = $player) = '=1\\n\\x1b;\\xff</script>'" \
		"$(count "thread_state where utid = $(utid $sleeper) and state = 'S' and blocked_function = 'pause'") = 1" \
		"$(count "thread where name = 'out_of_scope'") = 0" \
		"(select to_realtime(start_ts) / 1e9 from trace_bounds) between $began and $(date +%s) + 1"
}

@test "under a scope, a trace shows who took its CPU, and how long it queued" {
	needs_perfetto
	WORK_COMM=rival background "$WORK" compete 1 20000
	rival=$pid
	clocked gated "$WORK" compete 1 500
	start timeline --sched-only -o trace -p "$pid"
	complete "$pid"
	wait "$tracer"
	queued="(select sum(dur) from thread_state where utid = $(utid $pid) and state in ('R', 'R+'))"
	trace_holds trace "$queued between 1e8 and (select end_ts - start_ts from trace_bounds)" \
		"(select sum(dur) from sched where utid = $(utid $rival)) between 5e7 and $queued + 2e7" \
		"(select sum(value * dur) / $queued from (select value, lead(ts) over (order by ts) - ts dur from counter
			join counter_track t on t.id = track_id where name like 'run queue%')) between 0.4 and 1.2" \
		"$(count "counter join counter_track t on t.id = track_id where name like 'memory: avail%' and value between 1 and 1e8") >= 2"
}

@test "a trace of a command has its samples, waits, locks, calls, I/O, execs, exits and signals, and no arguments unless asked" {
	needs_perfetto
	new_loop
	cat >script <<-END
		$WORK spin 300
		$WORK contend 3 30000
		dd if=$device of=/dev/null iflag=direct bs=4k count=25 status=none
		sh -c 'kill -TERM \$\$' a-secret
		true
	END
	"$BPFLIGHT" timeline -F 199 -o trace -- sh script >said 2>err
	trace_holds trace \
		"$(count "perf_sample join stack_profile_callsite c on c.id = callsite_id join stack_profile_frame f on f.id = frame_id where f.name = 'leaf'") between 10 and 90" \
		"$(count "on_thread where track = 'blocked' and name like 'futex: mutex held by work (%)' and dur >= 2.5e7") = 3" \
		"$(count "on_thread where track = 'waits' and extract_arg(arg_set_id, 'debug.stack') like '%;contend;nap_us;%' and dur >= 3e7") = 3" \
		"$(count "on_thread where track = 'system calls' and name = 'clock_nanosleep' and dur >= 3e7") = 3" \
		"$(count "on_thread where track = 'block I/O' and comm = 'dd' and extract_arg(arg_set_id, 'debug.disk') = '$disk'") = 25" \
		"$(count "slice where category = 'execsnoop'") = 5" "$(count "slice where category = 'exitsnoop'") = 5" \
		"$(count "slice where category = 'sigsnoop' and name like 'SIGTERM%'") = 1" \
		"$(count "process where name = 'dd' and parent_upid is not null") = 1"
	run ! grep -q a-secret trace
	"$BPFLIGHT" timeline --args --without profile,offcputime,syssnoop,reqslower,biosnoop -o trace -- true a-secret
	grep -q a-secret trace
}

@test "switches that are overwritten are counted, and marked in the trace" {
	needs_perfetto
	gated env WORK_HOLD=1 "$WORK" pingpong 20000 >said
	start timeline --sched-only --buffer-size 64K -o trace -p "$pid"
	kill -STOP "$tracer"
	release "$pid"
	eventually grep -q ready said
	kill -CONT "$tracer"
	stop
	warned 'lost [0-9]{5,6} events \(ring_full\)'
	trace_holds trace "$(count "slice where name like 'lost: CPU $(first_cpu) %' and dur > 1e6") >= 1" \
		"$(count "sched join thread using (utid) where name = '[lost]' and cpu = $(first_cpu) and dur > 1e6") >= 1" \
		"$(count "sched where utid = $(utid $pid)") < 2048"
}

@test "timeline refuses what it cannot do" {
	host_only 'this does not depend on the kernel'
	refused 2 "runs no tool 'profiler'" timeline --without profiler
	refused 2 'cannot write' timeline -o trace.svg
	refused 2 'no --interval' timeline -i 1
}

@test "the recorder's timeline has what came before and after a hold, names those who have gone, and hooks no system call" {
	needs_perfetto
	new_cgroup "$(cgroup_mount)"
	WORK_COMM=sleeper holding "$WORK" parked 0
	echo "$pid" >"$cgroup/cgroup.procs"
	WORK_COMM=before gated_in "$cgroup" "$WORK" contend 2 120000 >said
	before=$pid
	WORK_COMM=after gated_in "$cgroup" "$WORK" spin 300
	BPFLIGHT=$BUILD/tests/flight start flight --cgroup "$cgroup"
	grep -hs '^tp_name' /proc/"$tracer"/fdinfo/* >hooks || true
	grep -q sched_switch hooks
	run ! grep -w 'sys_enter\|sys_exit' hooks
	complete "$before"
	kill -USR1 "$tracer"
	eventually test -e held
	complete "$pid"
	stop
	trigger="(select ts from slice where name = 'trigger')"
	trace_holds trace \
		"$(count "on_thread where process = 'before' and name like 'futex: mutex held by before ($before)' and dur > 1e8 and ts < $trigger") = 2" \
		"$(count "on_thread where track = 'waits' and tid = $before and name like '%nanosleep' and dur > 1e8") = 2" \
		"(select sum(dur) from sched join thread using (utid) where name = 'after' and ts > $trigger) between 2e7 and 6e8" \
		"$(count perf_sample) = $(<out) and $(<out) between 2 and 40" \
		"$(count "thread_state join thread using (utid) where name = 'sleeper' and blocked_function = 'pause'") = 1" \
		"$(count "slice where name like 'not kept%'") = 0"
}

@test "the recorder's timeline says where a ring has wrapped" {
	needs_perfetto
	gated "$WORK" pingpong 150000
	BPFLIGHT=$BUILD/tests/flight start flight --tree $$
	complete "$pid"
	stop
	trace_holds trace "$(count "sched where utid = $(utid $pid)") between 2000 and 140000" \
		"(select name from thread where tid = $pid) = 'work'" \
		"(select min(ts) from sched) - (select ts + dur from slice where name like 'not kept, as a CPU''s ring wrapped%') between 0 and 1e9"
}
