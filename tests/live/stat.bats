#!/usr/bin/env bats
# stat, llcstat and profile --event, on software events.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# The total of one event, as a jq filter.
of() { echo "(rows | map(select(.event == \"$1\")) | total(.count))"; }
# all_faults COUNT LOW HIGH EACH prints a filter. An on-CPU slice that is lost takes its faults with it:
# EACH of them, or those of the program's start.
all_faults() { echo "(if lossless then 0 else 200 + summary.lost * $4 end) as \$lost | $1 | between($2 - \$lost; $3)"; }
# all_time LOW HIGH prints a filter. A slice that is lost may have been most of the time, and is never made light of.
all_time() { echo "(if lossless then $1 else 1e6 end) as \$low | ($(of task-clock) | between(\$low; $2)) and (note(\"too few\") | not)"; }
has_counters() { compgen -G '/sys/bus/event_source/devices/cpu*' >/dev/null; }

@test "stat agrees with perf stat on one run of a process, and leaves out an out-of-scope task" {
	host_only "Debian's perf is for the host"
	gated "$WORK" countable 20000 100 0 0
	out_of_scope=$pid
	gated "$WORK" countable 5000 100 50 400
	mkfifo control acknowledged
	perf stat -x, -o perf.csv -p "$pid" -D -1 --control fifo:control,acknowledged \
		-e task-clock,context-switches,cpu-migrations,page-faults,minor-faults 3>&- &
	perf=$!
	started+=("$perf")
	echo enable >control
	read -r <acknowledged
	start stat --json --pid "$pid" -e task-clock,cs,migrations,faults,minor-faults
	complete "$out_of_scope" "$pid"
	stop
	kill -INT "$perf" 2>/dev/null || true
	wait "$perf" || true
	cat perf.csv
	check --argjson perf "$(awk -F, 'NF > 3 {printf "%s\"%s\": %s", n++ ? "," : "{", $3, $1} END {print "}"}' perf.csv)" \
		'summary.lost <= 20' \
		"$(all_faults "$(of page-faults)" '$perf["page-faults"]' '$perf["page-faults"]' 50)" \
		"$(all_faults "$(of minor-faults)" '$perf["minor-faults"]' '$perf["minor-faults"]' 50)" \
		"slack as \$slack | $(of context-switches) - \$perf[\"context-switches\"] | between(-2 * \$slack; 3)" \
		"slack as \$slack | $(of cpu-migrations) - \$perf[\"cpu-migrations\"] | between(-2 * \$slack; 2)" \
		"$(all_time '0.85e6 * $perf["task-clock"]' '1.15e6 * $perf["task-clock"]')"
}

# bats test_tags=scope,exact
@test "stat counts by name and by user, and its intervals add up" {
	cp "$WORK" "counted-$$"
	uid=$((60000 + $$ % 5000))
	start stat --json --comm "counted-$$" --uid "$uid" --interval 100ms
	setpriv --reuid "$uid" "$WORK" countable 9000 0 0 0
	"./counted-$$" countable 9000 0 0 0
	timed target setpriv --reuid "$uid" "./counted-$$" countable 3000 100 0 500
	stop
	check 'summary.lost <= 20' "$(all_faults "$(of page-faults)" 3000 3299 30)" \
		"$(of context-switches) >= 90" "$(all_time 4e8 'spent("target")')" \
		'rows | map(select(.event == "task-clock")) | length >= 3 and all(.metric_unit == "cpus" and .counted_percent == 100)' \
		'rows | every(.supported == (.counted_percent != null) and (.supported or .count == null))'
}

@test "stat says 'not supported', never 0, and llcstat and profile say what they lack" {
	! has_counters || skip 'this machine has hardware counters'
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" stat -- /bin/true >out
	grep -qE '^ +[0-9.]+ ms task-clock +[0-9.]+ CPUs in use$' out
	grep -qE '^ +not supported cycles$' out
	"$BPFLIGHT" stat --format prom -- /bin/true >out
	grep -qE '^bpflight_stat_events_total\{event="page-faults",.*\} [1-9][0-9]+$' out
	run -1 grep 'events_total{event="cycles"' out
	"$BPFLIGHT" stat --csv -e cycles -- /bin/true >out
	grep -q 'cycles,false,,' out
	refused 1 'no hardware counter for cache-references' llcstat -- /bin/true
	trace profile -e cycles -F 499 -- "$WORK" countable 1 0 0 200
	check 'note("no hardware counter.*cycles.*cpu-clock")' 'stacks | value > 20 and all(.unit == "samples")'
}

@test "events that make no sense are refused" {
	host_only 'this does not depend on the kernel'
	refused 2 'choose from: .*page-faults' stat -e cycles,nonsense
	refused 2 'named twice' stat -e faults,page-faults
	refused 2 'two events' llcstat -e cycles
	refused 2 'no sampling' llcstat -c 100
	refused 2 'cannot take --event' profile --wall -e faults
	refused 2 '10000 or more' profile -c 100
}

# bats test_tags=scope
@test "llcstat counts a pair of events by process and CPU" {
	every_guest
	in_guest || export BPFLIGHT_AVOID=counter-times
	watched 'llcstat -t -e page-faults,major-faults' "$WORK" countable 4000 80 20 0
	check "rows | every(.pid == $pid and .tid == $pid)" \
		'summary.lost <= 20' "$(all_faults '(rows | total(.references))' 4000 4399 50)" \
		"rows | map(.cpu) | unique | length >= $(($(nproc) > 1 ? 2 : 1))" \
		'rows | max_by(.references) | .misses < 100 and .hit_percent > 50'
	in_guest && return
	"$BPFLIGHT" llcstat -e page-faults,minor-faults -- /bin/true >out
	grep -qE '^PID +NAME +CPU +REFERENCE +MISS +HIT%$' out
	tail -n 1 out | grep -qE '^Total References: [0-9]+ Total Misses: [0-9]+ Hit Rate: [0-9.]+%$'
}

# bats test_tags=scope
@test "profile --event gives each page fault to the code that took it" {
	watched 'profile -e page-faults -U --buffer-size 64M' "$WORK" countable 1000 0 0 0
	check lossless "stacks | every(.pid == $pid and .unit == \"events\")" 'through(";touch_pages;$") | value | between(1000; 1002)'
	in_guest && return
	trace profile -e faults -c 100 -U -- "$WORK" countable 20000 0 0 0
	check 'through(";main;countable;touch_pages;$") | value | near(20000; 0.05)'
}

@test "stat goes on counting on a CPU that has been offline" {
	guest_only 'this takes a CPU offline'
	defer sh -c 'echo 1 >/sys/devices/system/cpu/cpu1/online'
	gated taskset -c 1 "$WORK" countable 2000 0 0 0
	start stat --json --pid "$pid" -e page-faults
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online
	eventually warned 'a CPU came online'
	complete "$pid"
	stop
	check 'rows[0] | .counted_percent == 100 and (.count | between(2000; 2500))'
}
