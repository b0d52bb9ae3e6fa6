#!/usr/bin/env bats
# What the runner gives every tool: signals, flushing, losses, intervals and escaped output.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "SIGINT, SIGTERM and SIGHUP each give the full report" {
	for signal in INT TERM HUP; do
		gated "$WORK" naps 20 100
		start runqlat --json --tree "$pid"
		complete "$pid"
		stop $signal
		check 'count >= 15' only_unmatched
	done
}

@test "timeout(1), which signals twice, gives the full report" {
	background "$WORK" naps 1000000 1000
	run -124 timeout "$(scaled 2 8)" "$BPFLIGHT" runqlat -p "$pid" -o out --json
	check 'count > 0'
}

@test "one event reaches a pipe while the trace goes on" {
	gated /bin/true lonely
	mkfifo pipe
	exec 8<>pipe
	TO=pipe start execsnoop --tree "$pid"
	read -r -u 8 header
	[[ $header =~ ^COMM\ +PID\ +PPID\ +RET\ ARGS$ ]]
	complete "$pid"
	read -r -t 30 -u 8 line
	[[ $line =~ ^true\ +$pid\ +[0-9]+\ +0\ /bin/true\ lonely$ ]]
	stop
}

@test "a closed pipe ends an idle trace, with status 1" {
	holding "$WORK" parked 0
	"$BPFLIGHT" execsnoop -p "$pid" 2>err | head -1 >out
	[ "${PIPESTATUS[0]}" = 1 ]
	warned 'Broken pipe'
}

@test "a full disk is status 1, in a stream, a report and the help" {
	for arguments in 'execsnoop -- true' 'runqlat -- sleep 0.01' help; do
		code=0
		# shellcheck disable=SC2086
		"$BPFLIGHT" $arguments >/dev/full 2>err || code=$?
		[ $code = 1 ]
		warned 'No space left'
	done
}

# bats test_tags=exact
@test "with a stalled reader, events written plus lost is exactly what happened" {
	cp "$BUILD/tests/exec-chain" .
	gated ./exec-chain 9999
	mkfifo pipe
	exec 8<>pipe
	TO=pipe start execsnoop --json --tree "$pid" --buffer-size 64K
	complete "$pid"
	exec 9<pipe 8>&-
	kill -INT "$tracer"
	cat <&9 >out
	wait "$tracer"
	check 'summary.lost_by.ring_full > 0' '(events | length) + summary.lost == 10000'
	warned 'lost [0-9]+ events .*--buffer-size'
}

@test "a second signal gives up on a reader that is stuck" {
	cp "$BUILD/tests/exec-chain" .
	gated ./exec-chain 999
	mkfifo pipe
	exec 8<>pipe
	TO=pipe start execsnoop --json --tree "$pid"
	complete "$pid"
	has_given_up() { ! kill -INT "$tracer" 2>/dev/null; }
	eventually has_given_up
	warned 'nothing is reading it'
}

# bats test_tags=exact
@test "the intervals sum to every wait of a million" {
	waits=$(scaled 1000000 40000)
	WORK_HOLD=1 gated "$WORK" pingpong $((waits / 2)) >said
	before=$(switches "$pid")
	start runqlat --json -p "$pid" -L --interval 50ms
	release "$pid"
	eventually grep -q ready said
	eventually is_asleep "$pid"
	stop
	check "accounted($(($(switches "$pid") - before)))" "count >= 0.99 * $waits" \
		'hists | map(.time) | unique | length > 3'
}

@test "an interval and a count give that many reports" {
	background "$WORK" naps 1000000 1000
	"$BPFLIGHT" runqlat -T -p "$pid" 0.3 3 >out
	[ "$(grep -cE '^[0-9]{2}:[0-9]{2}:[0-9]{2}$' out)" = 3 ]
}

# bats test_tags=exact
@test "keys that find no room are summed as [other], so the total stays true" {
	trace runqlat -L --map-size 400 -- "$WORK" crowd 300
	check 'hists | map(select(.other)) | length == 1 and .[0].comm == "[other]"' \
		'count + summary.lost >= 590' 'note("--map-size")'
}

@test "a hostile name is escaped in every format" {
	WORK_COMM=$HOSTILE background "$WORK" compete 2 900000
	eventually grep -q script "/proc/$pid/comm"
	for format in text json csv prom; do
		"$BPFLIGHT" runqlat -P -p "$pid" --duration 300ms --format $format >hist.$format
	done
	for format in text csv folded html svg; do
		"$BPFLIGHT" profile -U -F 199 -p "$pid" 300ms --format $format >stack.$format
	done
	run -1 env LC_ALL=C grep -lP '[\x1b\xff]' hist.* stack.*
	escaped='=1\n\x1b;\xff</script>'
	grep -qF "pid = $pid $escaped" hist.text
	grep -qF '"comm":"=1\n\u001b;\\xff</script>"' hist.json
	grep -qF ",\"'$escaped\"," hist.csv
	grep -qF 'comm="=1\\n\\x1b;\\xff</script>"' hist.prom
	grep -qF "$escaped ($pid)" stack.text
	grep -qF '=1\n\x1b\x3b\xff</script>;' stack.folded
	[ "$(grep -c '</script>' stack.html)" = 2 ]
	xmllint --noout stack.svg
}

@test "the file's extension chooses the format, and only metrics are public" {
	echo 'old contents, longer than any one line of the report that replaces them' >old.csv
	"$BPFLIGHT" execsnoop -o old.csv -- /bin/true 'a,b'
	[ "$(head -1 old.csv)" = time,pid,tid,comm,uid,pcomm,ppid,cpu,filename,args,truncated,errno,error,lost ]
	[ "$(wc -l <old.csv)" = 2 ]
	grep -q ',/bin/true,"/bin/true a,b",false,0,,$' old.csv
	"$BPFLIGHT" runqlat -o new.prom -- sleep 0.01
	[ "$(stat -c %a old.csv new.prom | xargs)" = '600 644' ]
	in_guest || promtool check metrics <new.prom
}

@test "an empty result says why" {
	holding "$WORK" parked 0
	trace runqlat -p "$pid" --duration 100ms
	check 'hists == []' 'note("^no run-queue waits in this scope in .*only after it wakes")'
	trace execsnoop --comm no-such-name --duration 100ms
	warned "no running process is named exactly 'no-such-name'"
}

@test "a timed run shows its progress on a terminal, and nowhere else" {
	holding "$WORK" parked 0
	TERM=xterm script -qec "$BPFLIGHT runqlat -p $pid --duration 1.2" /dev/null >out </dev/null
	grep -q 'tracing run-queue waits for 1.20 s' out
	grep -qE '\[#+ *\] 1 of 1.2 s' out
	"$BPFLIGHT" runqlat -p "$pid" --duration 100ms 2>err
	[ "$(grep -vc 'own cost' err)" = 1 ]
}

@test "two tools run in one process, over one window and one scope" {
	"$BUILD/tests/two-tools" runqlat execsnoop --json -- "$WORK" naps 50 100 >out
	check '.[0].tool == "runqlat,execsnoop"' 'count >= 40' 'hists | every(.tool == "runqlat")' \
		'events | length == 1 and .[0].tool == "execsnoop"'
}

@test "two stack tools share one symbolizer" {
	clocked "$BUILD/tests/two-tools" offcputime profile --json -F 199 -- sh -c "$WORK spin 300; $WORK naps 2 100000" >out
	check 'through(";leaf;") | any(.tool == "profile" and .unit == "samples")' \
		'through(";naps;") | map(select(.tool == "offcputime")) | value | between(19e7; 1.05 * spent("run"))'
}

@test "every fallback for an older kernel gives the same answers" {
	export BPFLIGHT_AVOID=typed-tasks,task-storage,growing-maps
	trace runqlat -P -- "$WORK" naps 100 100
	check 'count >= 85' only_unmatched
	trace execsnoop -x -- "$WORK" exec-routes
	check 'events | length == 6'
	clocked trace offcputime -- "$WORK" naps 3 50000
	check 'complete_share(";naps;"; "^;_start;") == 1' 'through(";naps;") | value | between(14e7; 1.05 * spent("run"))'
}
