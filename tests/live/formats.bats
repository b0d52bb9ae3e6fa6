#!/usr/bin/env bats
# The formats that have times, read by the programs that they are for.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"
# shellcheck source=tests/live/perfetto.bash
. "$BATS_TEST_DIRNAME/perfetto.bash"
# shellcheck source=tests/live/runtimes.bash
. "$BATS_TEST_DIRNAME/runtimes.bash"

SAMPLES=$ROOT/tests/interface/samples
SPEEDSCOPE=1.22.2
SPEEDSCOPE_SHA256=094d7b66e53678a8340199cf0e98d768cd7020eb2ffc9860daf45286bfd97392

needs_speedscope() {
	local home=$CACHE/speedscope-$SPEEDSCOPE
	host_only 'this does not depend on the kernel'
	command -v node >/dev/null || skip 'there is no node here; Debian has it in nodejs'
	speedscope=$home.js
	[ ! -f "$speedscope" ] || return 0
	command -v npm >/dev/null || skip 'there is no speedscope here, and no npm to fetch it'
	npm pack --silent "speedscope@$SPEEDSCOPE" >said || skip 'npm could not fetch speedscope'
	sha256sum -c <<<"$SPEEDSCOPE_SHA256  speedscope-$SPEEDSCOPE.tgz"
	mkdir -p "$CACHE"
	tar -xzOf "speedscope-$SPEEDSCOPE.tgz" --wildcards '*/speedscope-*.js' >"$home.$$"
	mv "$home.$$" "$speedscope"
}

# imported FILE FILTER: speedscope takes the file for perf's, and the filter is true of its profiles.
imported() {
	node "$WORKLOADS/speedscope_import.js" "$speedscope" "$1" >imported.json
	jq -e "(.said | any(test(\"linux perf script\"))) and (.profiles | $2)" imported.json
}

# The headings of perf script's text that match, counted.
headings() { grep -cE "^[^#[:space:]].* [0-9]+/[0-9]+ \[[0-9]{3}\] [0-9]+\.[0-9]{6}: +$2:\$" "$1"; }
has_headings() { [ "$(headings "$1" "$2")" -ge "$3" ]; }

# The time of a slice since the epoch, in microseconds.
WALL_US="(ts + (select clock_value - ts from clock_snapshot where clock_name = 'REALTIME')) / 1000"

@test "an event is an instant on its thread, with its name, columns and wall-clock time" {
	needs_perfetto
	touch "$(printf 'a\e\xff')"
	gated "$WORK" opens 7 /dev/null
	other=$pid
	gated "$WORK" opens 5 "$HERE/$(printf 'a\e\xff')"
	start opensnoop -p "$pid" -o t.pftrace
	before=${EPOCHREALTIME/[.,]/}
	complete "$other" "$pid"
	after=${EPOCHREALTIME/[.,]/}
	stop
	trace_holds t.pftrace "(select count(*) from on_thread where name = 'open $HERE/a\x1b\xff' and dur = 0
			and tid = $pid and comm = 'work' and process = 'work' and track = 'opensnoop' and category = 'opensnoop'
			and extract_arg(arg_set_id, 'debug.fd') >= 3 and $WALL_US between $before - 1000 and $after + 1000) = 5" \
		"(select count(*) from on_thread where pid != $pid) = 0" \
		"(select str_value from metadata where name = 'system_release') = '$(uname -r)'"
}

@test "a slice covers its event, whether the tool's time is the start or the end" {
	needs_perfetto
	gated "$WORK" naps 3 200000
	start syssnoop -s clock_nanosleep -p "$pid" -o calls.pftrace
	calls=$tracer
	start offcputime -p "$pid" -m 150000 -o waits.pftrace
	waits=$tracer
	start funcslower -m 150 c:clock_nanosleep -U -p "$pid" -o functions.pftrace
	before=${EPOCHREALTIME/[.,]/}
	complete "$pid"
	after=${EPOCHREALTIME/[.,]/}
	stop
	tracer=$calls stop
	tracer=$waits stop
	nap="select count(*) from on_thread where name glob '*clock_nanosleep*' and tid = $pid and dur >= 190e6
		and $WALL_US >= $before - 1000 and $WALL_US + dur / 1000 <= $after + 1000"
	stack="extract_arg(arg_set_id, 'debug.stack') glob '*main;*clock_nanosleep*'"
	trace_holds calls.pftrace "($nap and dur = extract_arg(arg_set_id, 'debug.duration_ns')) = 3"
	trace_holds functions.pftrace "($nap and $stack) = 3"
	trace_holds waits.pftrace "($nap and $stack and name glob 'sleep in *') = 3"
}

@test "slices that overlap keep their own lengths" {
	needs_perfetto
	new_netns
	"$BPFLIGHT" tcplife -o t.pftrace -- "${INSIDE[@]}" "$WORK" tcp-crowd 10 2 >said 2>err
	trace_holds t.pftrace "(select count(*) from on_thread where name glob '127.0.0.1:*' and depth = 0
			and dur = extract_arg(arg_set_id, 'debug.duration_ns')) = 40" \
		'(select count(distinct track_id) from on_thread) between 10 and 39'
}

@test "a trace marks its losses, and they add up" {
	needs_perfetto
	gated "$WORK" opens 3000 /dev/null
	start opensnoop -p "$pid" --buffer-size 64k -o t.pftrace
	kill -STOP "$tracer"
	complete "$pid"
	kill -CONT "$tracer"
	stop
	lost="(select sum(extract_arg(arg_set_id, 'debug.lost')) from slice where name glob 'lost * (ring_full)' and dur > 0)"
	trace_holds t.pftrace "$lost > 2000" "$lost + (select count(*) from on_thread) between 3000 and 3030"
}

@test "profile's samples have their time, CPU, thread and stack in Perfetto" {
	needs_perfetto
	WORK_COMM=out_of_scope background "$WORK" compete 1 900000
	"$BPFLIGHT" profile -F 199 -o t.pftrace -- taskset -c 0 "$WORK" spin 500 2>err
	leaf="from perf_sample join thread using (utid) join stack_profile_callsite c on c.id = callsite_id
		join stack_profile_frame f on f.id = frame_id where f.name = 'leaf' and cpu = 0 and thread.name = 'work' and depth > 2"
	trace_holds t.pftrace "(select count(distinct ts) $leaf) between 50 and 150" "(select max(ts) - min(ts) $leaf) > 3e8" \
		'(select count(distinct utid) from perf_sample) = 1' '(select count(*) from perf_sample where callsite_id is null) = 0'
}

@test "timed samples come out while the run goes on, however stacks are unwound, and each loss is counted" {
	every_guest
	background "$WORK" spin 600000
	for mode in auto copy; do
		start profile -F 99 -U -p "$pid" --unwind $mode --format perf-script
		eventually has_headings out '10101010 cpu-clock' 10
		eventually grep -qE '^\s+[0-9a-f]+ leaf \(/.*/work\)$' out
		stop
	done
	start profile -F 999 -U -p "$pid" --buffer-size 64k --format perf-script
	kill -STOP "$tracer"
	ticks=$(cpu_ticks "$pid")
	eventually has_run_for "$pid" $((ticks + 80))
	kill -CONT "$tracer"
	stop
	lost=$(awk '/^# \[lost events\]/ { n += $4 } END { print n + 0 }' out)
	[ "$lost" -gt 20 ]
	warned 'lost [0-9]+ events \(ring_full\)'
	[ "$lost" = "$(sed -nE 's/.* lost ([0-9]+) events? \(.*/\1/p' err | awk '{ n += $1 } END { print n }')" ]
	mv out saved
	"$BPFLIGHT" report --json --top 1000 saved >out
	check "summary.lost == $lost"
}

@test "a page keeps the samples that found no room for their times" {
	host_only 'this does not depend on the kernel'
	background "$WORK" spin 600000
	start profile -F 999 -U -p "$pid" --buffer-size 64k --unwind fp -o page.html
	kill -STOP "$tracer"
	ticks=$(cpu_ticks "$pid")
	eventually has_run_for "$pid" $((ticks + 80))
	kill -CONT "$tracer"
	stop
	run ! warned 'ring_full'
	untimed=$(sed -nE 's/.* ([0-9]+) samples found no room for their times.*/\1/p' err)
	all=$(sed -nE 's/.*"caption":\["([0-9]+) samples.*/\1/p' page.html)
	# Half of the ring buffer holds 200 or so.
	[ "$untimed" -gt 200 ]
	[ "$all" -gt $((untimed + 100)) ]
}

@test "offcputime writes each long wait once, and one that has not ended" {
	every_guest
	gated "$WORK" naps 4 100000
	napper=$pid
	holding "$WORK" parked 1
	start offcputime -p "$napper,$pid" --state 1 --format perf-script
	complete "$napper"
	stop
	# The gate's wait, and the naps.
	[ "$(grep -cE "^work +$napper/$napper .* [0-9]{8,} offcpu-time:" out)" -ge 4 ]
	[ "$(grep -c " $napper/" out)" -le 6 ]
	[ "$(grep -c " $pid/" out)" = 2 ]
}

@test "speedscope imports every sample of perf-script, whatever the thread's name" {
	needs_speedscope
	for comm in w '# 1 2/3 4.5: x'; do
		WORK_COMM=$comm gated "$WORK" spin 300
		start profile -F 199 -U -p "$pid" --format perf-script
		complete "$pid"
		stop
		imported out "all(.name | test(\"pid: $pid tid: $pid\")) and
			(map(.samples[] | select(.path | test(\";main;.*;leaf;$\")).seconds) | add | . > 0.15 and . < 30)"
	done
}

@test "the saved traces still load" {
	needs_perfetto
	needs_speedscope
	trace_holds "$SAMPLES/wall.pftrace" '(select count(*) from perf_sample) = 3' '(select count(*) from on_thread) = 23'
	imported "$SAMPLES/timed.perf-script" 'map(.samples[].path) | any(test(";main;.*;leaf;$"))'
}

@test "formats with times are refused where there are none" {
	refused 2 'choose from: ' runqlat --format perfetto
	refused 2 'choose from: ' opensnoop --count-by comm --format perfetto
	refused 2 'choose from: ' opensnoop --format perf-script
	refused 2 'choose from: ' offwaketime -o t.pftrace
	refused 2 'a table of functions' profile --top 5 --format perf-script
	refused 2 'takes no --interval' profile -i 1 -o t.pftrace
}
