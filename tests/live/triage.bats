#!/usr/bin/env bats
# triage's formats and failures, on scopes of our own. triage_faults.bats has the findings.
HOST_ONLY='this does not depend on the kernel'
# shellcheck source=tests/live/triage.bash
. "$BATS_TEST_DIRNAME/triage.bash"

failing=("$WORK" opens 1000000000 sought-in-vain)

# bats test_tags=scope
@test "triage blames the process in its scope and no out-of-scope task, and its next commands run" {
	WORK_COMM=out_of_scope background "${failing[@]}"
	WORK_COMM=$HOSTILE background "${failing[@]}"
	trace triage --duration 1 -p "$pid"
	check "findings | map(select(.kind == \"syscall-errors\")) | length == 1 and (.[0] | .subject.pid == $pid and
			.evidence.syscall == \"openat\" and .evidence.error == \"ENOENT\" and (.subject | has(\"args\") | not))" \
		'records("check") | length >= 16 and all(.status != "unchecked")' 'records("tool") | every(.skipped == null)' \
		"records(\"cpu_user\") | map(.pid) == [$pid]" 'records("hot_function") | length > 0' \
		'records("counters") | map(.name) | contains(["load", "cpu", "core", "pressure", "memory", "tcp", "kernel"])' \
		'records("cost")[0] | (.cpu_ns | between(1e6; elapsed)) and .map_bytes > 0'
	# On a loaded machine it is rightly named for the CPU that it takes.
	check 'map(select(.type != "finding" or (.kind | startswith("cpu-") | not))) | tojson | test("out_of_scope") | not'
	run ! grep -q sought-in-vain out
	next_commands_run
}

@test "on a host that is busy in the kernel, triage samples system calls, says so, and scales them" {
	background "${failing[@]}"
	trace syscount -x --duration 1 -p "$pid"
	rate=$(show 'rows | total(.count)')
	trace triage --duration 3 -p "$pid"
	check 'records("cost")[0].syscalls_watched_percent | between(2; 60)' \
		"findings | map(select(.kind == \"syscall-errors\"))[0] | (.detail | test(\"about\")) and
			(.evidence | .count > 1.5 * .seen and (.count / 3 | between($rate / 4; $rate * 4)))"
}

@test "triage's text fits 100 columns, is escaped, and has arguments only on request" {
	new_cgroup "$(cgroup_mount)" "bpflight-test-$$-$(printf 'long%.0s' {1..40})"
	WORK_COMM=$HOSTILE gated "${failing[@]}" "$(printf 'secret%.0s' {1..30})"
	echo "$pid" >"$cgroup/cgroup.procs"
	release "$pid"
	"$BPFLIGHT" triage --cgroup "$cgroup" 1 >out
	[ "$(grep -xE '[A-Z][a-z ]+' out | xargs)" = 'Findings Checklist Where time goes Checks' ]
	[ "$(wc -L <out)" -le 100 ]
	run ! grep -qP '[\x00-\x09\x0b-\x1f]|secret' out
	"$BPFLIGHT" triage --args -p "$pid" 1 >out
	[ "$(wc -L <out)" -le 100 ]
	grep -q secretsecret out
	refused 2 'no --interval' triage -i 1
	refused 2 'choose from: text, json, html$' triage --csv
}

@test "triage counts the CPU time of processes that have exited" {
	trace triage -- sh -c 'for n in 1 2 3 4 5; do WORK_COMM=brief "$0" spin 100; done' "$WORK"
	check 'records("cpu_user")[0] | .comm == "brief" and .processes == 5 and .exited == 5 and (.cpu_ns | between(3e8; elapsed))' \
		'records("hot_function")[0].function == "leaf"'
}

@test "a table that short processes have filled does not hide the busiest" {
	trace triage --map-size 64 -- sh -c 'for n in $(seq 150); do (:); done; WORK_COMM=hog "$0" spin 500' "$WORK"
	check 'records("cpu_user")[0] | .comm == "hog" and (.cpu_ns | between(3e8; elapsed))'
}

@test "triage names its scope and its window, and a command does not inherit its priority" {
	local before
	before=$(date -u +%FT%T)
	trace triage -- sh -c 'cut -d" " -f19 /proc/$PPID/stat; nice'
	[ "$(xargs <said)" = '-20 0' ]
	check "records(\"window\")[0] | .start >= \"$before\" and .end >= .start and .end <= \"$(date -u -d '1 second' +%FT%T)\""
	holding "$WORK" parked 1
	"$BPFLIGHT" triage --pid "$pid" 100ms >out
	grep -q "^Triage of --pid $pid on " out
	grep -qE '^  work +2 .*never ran$' out
}

@test "a tool that cannot load is skipped with its reason, and the rest go on" {
	BPFLIGHT_AVOID=block_rq_issue,sched_process_exec trace triage -p $$ 200ms
	check 'records("tool") | map(select(.skipped) | .name) == ["biotop", "biolatency", "execsnoop"]' \
		'records("check") | map(select(.reason) | [.kind, .status == "unchecked", .by]) ==
			[["disk-latency", false, "counters"], ["disk-errors", true, null], ["exec-storm", true, null]]' \
		'records("check") | any(.reason // "" | test("needs the tracepoint block_rq_issue"))'
}

@test "without privileges triage gives the counters, and says what root would add" {
	drop_privileges
	"${LAUNCHER[@]}" "$BPFLIGHT" triage -- sleep 0.2 >out
	grep -qE '^  cpu +[0-9]+% user, ' out
	grep -qE '^  skipped +threadtime ' out
	grep -qE '^  root adds ' out
	tr -s ' \n' ' ' <out | grep -q 'tracing needs root.*run it with sudo'
}

@test "steal is found in recorded counters" {
	printf 'cpu  9000 0 1000 50000 0 0 0 700 0 0\ncpu0 9000 0 1000 50000 0 0 0 700 0 0\n' >stat
	LAUNCHER=(unshare -m sh -c 'mount --bind stat /proc/stat && exec "$@"' sh)
	unset BPFLIGHT_AVOID
	trace triage -- sh -c 'printf "cpu  9050 0 1010 50000 0 0 0 740 0 0\ncpu0 9050 0 1010 50000 0 0 0 740 0 0\n" >stat'
	check 'findings[0] | .kind == "cpu-steal" and .severity == "critical" and .evidence.steal_percent == 40 and .cost_ns == 4e8'
	next_commands_run
}
