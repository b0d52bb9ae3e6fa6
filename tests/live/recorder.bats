#!/usr/bin/env bats
# The recorder, on a few faults. tests/incidents/record scores it on many.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/live/perfetto.bash
. "$BATS_TEST_DIRNAME/perfetto.bash"

# service NAME FUNCTION ARG...: a function of brief.py under that name, as $pid, in $cgroup.
service() {
	ln -s /usr/bin/python3 "$1"
	holding "./$1" -IS "$ROOT/tests/incidents/brief.py" "${@:2}"
	[ -n "${OUTSIDE-}" ] || echo "$pid" >"$cgroup/cgroup.procs"
}

in_scope() {
	new_cgroup "$(cgroup_mount)"
	scope=(--cgroup "$cgroup")
}

record() { start recorder --dir snapshots --json "${scope[@]}" "$@"; }
saved() { [ "$(grep -c "\"type\":\"snapshot\".*$2" out)" -ge "$1" ]; }

# Makes `check` read the report of the snapshot that a filter selects, and sets $snapshot.
open_snapshot() {
	[ -e records ] || mv out records
	snapshot=$(jq -rs "map(select(.type == \"snapshot\" and $1))[0].path" records)
	cp "$snapshot/report.json" out
}

# A snapshot by hand.
take_one() {
	local count
	count=$(grep -c '"type":"snapshot"' out) || true
	kill -USR1 "$tracer"
	eventually saved $((count + 1)) ''
}

# bats test_tags=scope
@test "recorder catches a lock that was held for two seconds, and explains it afterwards" {
	every_guest
	in_scope
	service indexer locker inside.lock
	victim=$pid
	service backup lock_holder inside.lock
	culprit=$pid
	OUTSIDE=1 service stranger crasher
	stranger=$pid
	record
	# The time before, which it compares with.
	sleep 3
	[ ! -e snapshots ]
	struck=$EPOCHREALTIME
	kill -USR2 "$culprit" "$stranger"
	eventually saved 1 blocked
	stop
	check --argjson culprit "$culprit" --argjson struck "$struck" \
		'records("snapshot") | none(.comm == "stranger")' \
		'records("snapshot") | map(select(.trigger == "blocked")) | length == 1 and .[0].pid == $culprit and
			(.[0].time[:19] + "Z" | fromdate - $struck | between(-0.2; elapsed / 1e9))'
	open_snapshot '.trigger == "blocked"'
	check --argjson culprit "$culprit" --argjson victim "$victim" \
		'findings[0] | .kind == "blocked" and .subject.pid == $culprit and .victims[0].pid == $victim' \
		'findings[0].evidence.wait_ns | between(7e8; elapsed)' \
		'records("change") | any(.of == "indexer" and .measure == "lock" and .before < 10 and (.during | between(20; 101)))' \
		'records("check") | any(.kind == "syscall-errors" and .status == "unchecked")'
	[ "$(stat -c %a snapshots "$snapshot" "$snapshot"/* | xargs)" = '700 700 600 600 600' ]
	grep -q 'href="timeline.pftrace"' "$snapshot/report.html"
	"$BPFLIGHT" report snapshots | grep -qE "^${snapshot##*/} +critical +blocked: backup \($culprit\) holds a lock"
}

@test "recorder names a process that crashed and has gone, in its report and its timeline" {
	host_only 'the trace processor is too slow under emulation'
	needs_perfetto
	in_scope
	service parser crasher
	record
	kill -USR2 "$pid"
	eventually saved 1 crash-loop
	stop
	open_snapshot '.trigger == "crash-loop"'
	check 'findings[0] | .subject.comm == "parser" and .evidence.signal_name == "SIGSEGV" and .evidence.count == 1'
	trace_holds "$snapshot/timeline.pftrace" \
		"(select count(*) from slice where name like 'trigger: crash-loop: parser died of SIGSEGV%') = 1" \
		"(select count(distinct utid) from sched join thread using (utid) where name = 'parser') = 2" \
		"(select max(ts) from counter) - (select ts from slice where name like 'trigger: crash%') between 2e9 and 6e10"
}

@test "recorder saves a fault that lasts once, with command lines only if asked" {
	host_only 'this does not depend on the kernel'
	in_scope
	mkfifo gate
	gated sh -c 'exec 5<>gate 6>held.lock && flock 6 && { flock held.lock true hunter2 & read -r line <&5; }' hunter2
	holder=$pid
	echo "$holder" >"$cgroup/cgroup.procs"
	defer sh -c 'xargs -r kill -KILL <"$0/cgroup.procs"' "$cgroup"
	TO=with_args start recorder --dir with_args.d --json --args "${scope[@]}"
	other=$tracer
	record
	release "$holder"
	eventually saved 1 blocked
	take_one
	take_one
	stop
	kill "$other"
	check 'records("snapshot") | map(select(.trigger == "blocked")) | length == 1' \
		'records("snapshot") | map(select(.trigger == "signal")) | length == 2 and every(.title | test("holds a lock"))'
	run ! grep -rl hunter2 snapshots
	wait "$other"
	for file in report.json report.html timeline.pftrace; do grep -q hunter2 with_args.d/*-blocked/$file; done
}

@test "recorder removes only its own oldest snapshots, counts them, and hooks no system call" {
	host_only 'this does not depend on the kernel'
	in_scope
	mkdir -p snapshots/{20200101T000000.000Z-signal,mine}
	touch snapshots/{20200101T000000.000Z-signal/notes,mine/report.json}
	record --max-disk 1K --metrics counts.prom --window 5
	grep -qx 'bpflight_recorder_snapshots_total{kind="oom-kill"} 0' counts.prom
	cat /proc/"$tracer"/fdinfo/* >links
	grep -q 'tp_name:.sched_switch' links
	run ! grep 'tp_name:.sys_' links
	take_one
	take_one
	stop
	check 'records("snapshot") | length == 2 and every(.trigger == "signal" and .title == null)'
	latest=$(jq -rs '.[-2].path' out)
	[ "$(echo snapshots/*)" = "snapshots/20200101T000000.000Z-signal $latest snapshots/mine" ]
	warned 'larger than --max-disk by itself'
	promtool check metrics <counts.prom
	grep -qx 'bpflight_recorder_snapshots_total{kind="signal"} 2' counts.prom
	"$BPFLIGHT" report --json snapshots >out
	check --arg latest "$latest" 'rows | map([.path, .trigger, .findings]) | .[1:] == [[$latest, "signal", 0]]' \
		'note("cannot read .*20200101")'
	"$BPFLIGHT" report snapshots/20200101T000000.000Z-signal 2>err
	warned 'has no snapshots'
}

@test "recorder forgets the files of programs that have gone, and its snapshot still names their frames" {
	host_only 'this does not depend on the kernel'
	in_scope
	BPFLIGHT_AVOID=large-store,steal record
	background "$BPFLIGHT" trace --pid "$tracer" "$BPFLIGHT:modules_keep_only" >forgotten
	sh -c 'echo $$ >"$1/cgroup.procs"
		for n in $(seq 20); do cp "$0" job-$n && echo $n >>job-$n && ./job-$n spin 100; rm job-$n; done' "$WORK" "$cgroup"
	eventually grep -q ' modules_keep_only *$' forgotten
	kill "$pid"
	take_one
	stop
	needs_perfetto
	open_snapshot '.trigger == "signal"'
	trace_holds "$snapshot/timeline.pftrace" \
		"(select count(distinct utid) from perf_sample join stack_profile_callsite c on c.id = callsite_id
			join stack_profile_frame f on f.id = c.frame_id where f.name = 'leaf') between 15 and 20"
}

@test "a full disk loses that snapshot and says so, and the next is saved" {
	host_only 'this does not depend on the kernel'
	in_scope
	mkdir snapshots
	mount -t tmpfs -o size=8k none snapshots
	defer eventually umount "$HERE/snapshots"
	record --metrics counts.prom
	kill -USR1 "$tracer"
	eventually warned 'lost the snapshot snapshots/.*No space left on device; recording goes on'
	[ -z "$(ls -A snapshots)" ]
	mount -o remount,size=64m snapshots
	take_one
	stop
	check 'records("snapshot") | length == 1' 'note("1 snapshot could not be written")'
	grep -qx 'bpflight_recorder_lost_snapshots_total 1' counts.prom
}

hung_writers() { ps -o pid=,stat= --ppid "$tracer" | awk '$2 ~ /^D/ {print $1}'; }
writers_hang() { [ "$(hung_writers | wc -l)" = "$1" ]; }
has_ended() { ! grep -qs '^State:.[RSD]' "/proc/$1/status"; }

@test "a hung disk does not stop the recording, and SIGKILL leaves no part of a snapshot" {
	host_only 'this does not depend on the kernel'
	in_scope
	service parser crasher
	new_filesystem ext4
	frozen=$PWD
	cd "$HERE"
	ln -s "$frozen" snapshots
	record
	fsfreeze -f "$frozen"
	defer fsfreeze -u "$frozen"
	kill -USR1 "$tracer"
	eventually warned 'cannot write the snapshot .*-signal yet, as the disk does not answer'
	kill -USR2 "$pid"
	eventually writers_hang 2
	fsfreeze -u "$frozen"
	eventually saved 1 crash-loop
	fsfreeze -f "$frozen"
	kill -USR1 "$tracer"
	eventually writers_hang 1
	writer=$(hung_writers)
	stop KILL || [ $? = 137 ]
	fsfreeze -u "$frozen"
	eventually has_ended "$writer"
	[ "$(echo snapshots/2*/ | wc -w) $(echo snapshots/2*/* | wc -w)" = '2 6' ]
	# The next one clears away what that left.
	record
	take_one
	stop
	[ "$(echo snapshots/.[a-z]*)" = 'snapshots/.[a-z]*' ]
}

@test "--when takes a snapshot at a slow request and at a probe, and none below its threshold" {
	host_only 'this does not depend on the kernel'
	in_scope
	free_port
	service pricing line_server "$port"
	server=$pid
	gated "$WORK" repeat call 1
	echo "$pid" >"$cgroup/cgroup.procs"
	record --when "request:$port > 300ms" --when "request:$port>30s" --when "probe:$WORK:probed_function" --when 'runq>1m'
	exec {client}<>"/dev/tcp/127.0.0.1/$port"
	kill -USR2 "$server"
	echo ping >&"$client"
	read -r -u "$client"
	eventually saved 1 request
	complete "$pid"
	eventually saved 1 probe
	stop
	check --arg request "request:$port > 300ms" \
		'records("snapshot") | map(select(.trigger | test(":"))) | map(.trigger | sub("/.*"; "")) == [$request, "probe:"]'
	grep -q '"trigger":"request:' snapshots/*-request/report.json
}

@test "--when takes a snapshot at a slow disk request, a wait for a CPU and pressure" {
	guest_only 'this needs a slow disk, and loads the whole machine'
	new_slow_disk 200
	scope=()
	record --when "disk:$disk>150ms" --when 'runq>1500ms' --when 'pressure:io>60%'
	dd if="$device" of=/dev/null bs=4k count=1 iflag=direct status=none
	eventually saved 1 'disk:'
	dd if="$device" of=/dev/null bs=4k count=15 iflag=direct status=none
	eventually saved 1 'pressure:'
	chrt -f 1 taskset -c 1 bash -c 'chrt -o 0 true & while ((SECONDS < 3)); do :; done; wait'
	stop
	check 'records("snapshot") | map(select(.trigger | test(">")) | .trigger[:4]) == ["disk", "pres", "runq"]'
}

@test "recorder refuses bad rules and directories, and explains that it saved nothing" {
	host_only 'this does not depend on the kernel'
	in_scope
	refused 2 'in quotes for the shell' recorder --when runq
	refused 2 'a time with its unit' recorder --when 'disk>20'
	refused 2 'starts with runq, disk' recorder --when 'cpu>20%'
	refused 2 'no disk .nosuch' recorder --when 'disk:nosuch>1s'
	refused 2 'window must be from' recorder --window 1h
	touch file
	refused 1 'cannot write file: Not a directory' recorder --dir file "${scope[@]}"
	refused 1 'cannot write no/such' recorder --dir no/such "${scope[@]}"
	trace recorder --dir snapshots "${scope[@]}" 1
	check 'length == 2' 'note("no snapshots in this scope")'
	[ ! -e snapshots ]
}
