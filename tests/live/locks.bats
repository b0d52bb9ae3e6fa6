#!/usr/bin/env bats
# futexctn and klockstat.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

has_tracepoint() { grep -qa "btf_trace_$1" /sys/kernel/btf/vmlinux; }
has_kprobes() { [ -d /sys/bus/event_source/devices/kprobe ]; }
is_stopped() { grep -q '^State:.T' "/proc/$1/status"; }

needs_contention() { has_tracepoint contention_begin || skip 'this kernel has no contention_begin'; }

# bats test_tags=scope,exact
@test "futexctn times each wait for a mutex, with its complete stack, and no out-of-scope task's" {
	background "$WORK" contend 1000000 20000
	clocked trace futexctn -- "$WORK" contend 20 20000
	check --arg lock "$(cat said)" lossless 'hists | map(.pid) | unique | length == 1' \
		'hists | map(select(.lock == $lock)) | total(.count) == 20 and total(at_least(19e6)) == 20' \
		'hists | map(select(.lock == $lock)) | total(.sum) | between(20 * 19e6; spent("lock"))' \
		'hists | map(select(.lock == $lock)) | every(.op == "wait" and .result == "woken" and .complete
			and (path | test(";run_sleeper;want_mutex;.*mutex_lock")))'
}

@test "futexctn sees every kind of wait in both ABIs, and no call that is none" {
	every_guest
	clocked trace futexctn -- "$WORK" futex-kinds
	check --slurpfile waits said lossless '$waits | length >= 6' \
		'[hists[] | "\(.op) \(.result) \(.lock)" as $wait | range(.count) | $wait] | sort == ($waits | sort)' \
		'hists | every(.complete and (path | test(";futex_kinds;|;await_either;")))' \
		'hists | map(select(.op == "wait" or .result == "woken")) | every(.sum >= .count * 10e6)' 'hists | total(.sum) <= spent("run")'
}

@test "futexctn follows a wait that goes on after a stop" {
	gated "$WORK" futex-sleep >said
	start futexctn --json -s -p "$pid"
	release "$pid"
	eventually grep -q ready said
	eventually is_asleep "$pid"
	kill -STOP "$pid"
	eventually is_stopped "$pid"
	kill -CONT "$pid"
	eventually is_asleep "$pid"
	kill -USR1 "$pid"
	wait "$pid" "$tracer"
	check 'hists | map([.op, .result, .count, .user]) == [["wait", "signal", 2, null]]' lossless
}

@test "futexctn keeps to one lock, and prints BCC's heading" {
	host_only 'this does not depend on the kernel'
	lock=$(setarch -R "$WORK" contend 0 0)
	"$BPFLIGHT" futexctn -l "$lock" -o out -- setarch -R "$WORK" contend 3 1000 >said
	[ "$(grep -c ' lock 0x' out)" = 3 ]
	[ "$(grep -cE "^work\[[0-9]+\] lock $lock, op = wait, result = woken$" out)" = 3 ]
	grep -qx '    want_mutex' out
	refused 2 'address in hex' futexctn -l 12x
	trace futexctn --map-size 1 -- "$WORK" contend 3 1000
	check 'hists | any(.other and .lock == null)' 'note("summed as")'
}

# bats test_tags=scope
@test "klockstat times each wait for a kernel mutex, by its caller, and no out-of-scope task's" {
	needs_contention
	background "$WORK" two-readers 1000000 20000
	clocked trace klockstat -s 2 -- "$WORK" two-readers 20 20000
	check 'rows | map(select(.lock_type == "mutex" and (.caller | test("^n_tty_read\\+0x")))) | length == 1
			and (.[0] | .waits == 20 and (.wait_ns | between(400e6; spent("run"))) and (.called_from | test("tty_read")))' \
		'rows | every(.holds == null and .hold_ns == null and .max_hold_ns == null)' \
		'rows | every(.caller | test("^_*(bpf_|mutex_lock|raw_spin_lock|down_read|down_write)") | not)'
}

@test "klockstat adds hold times where there are kprobes, and elsewhere says why not" {
	needs_contention
	if ! has_kprobes; then
		refused 1 'hold times need a kprobe on mutex_lock' klockstat -S hld_max
		return
	fi
	clocked trace klockstat -S hld_total -c n_tty_read -- "$WORK" two-readers 5 300000
	# Of the two holds in a round, only the first is long: the second's wait is no part of it.
	check 'rows | every(.caller | startswith("n_tty_read+"))' 'summary.lost_by.unmatched == 0' \
		'rows[0] | .waits == 5 and .holds == 10 and (.hold_ns | between(1.5e9; spent("run"))) and .hold_ns < 1.9 * .wait_ns'
}

@test "klockstat keeps to a lock that is given by name" {
	guest_only 'this needs kprobes'
	needs_contention
	trace klockstat -L rtnl_mutex --holds -- sh -c "ip link set lo up; '$WORK' two-readers 1 1000"
	check 'rows | total(.holds) > 0' 'rows | every(.caller | test("rtnl|netlink|netdev"))'
}

@test "klockstat splits by thread, prints BCC's columns, and names what it lacks" {
	host_only 'this does not depend on the kernel'
	needs_contention
	clocked trace klockstat -P -- "$WORK" two-readers 5 50000
	check 'rows | map(select(.lock_type == "mutex" and .max_wait_ns >= 50e6)) | length >= 5' \
		'rows | map(select(.lock_type == "mutex")) | every(.max_wait_ns <= spent("run"))' \
		'rows | every(.caller == null and .tid > 0) and (map(.pid) | unique | length == 1)'
	"$BPFLIGHT" klockstat -n 1 -c n_tty -- "$WORK" two-readers 1 50000 >out
	grep -qE '^ +Caller +Avg Spin +Count +Max spin +Total spin Type$' out
	grep -qE '^ +n_tty_read\+0x[0-9a-f]+ +[0-9]+ +1 +[0-9]+ +[0-9]+ mutex$' out
	refused 1 "no symbol 'no_such_lock'" klockstat -L no_such_lock
	BPFLIGHT_AVOID=contention_begin refused 1 'contention_begin, which came with Linux 5.19' klockstat
}
