#!/usr/bin/env bats
# How losses and early ends are told: at once, in every format, and in proportion.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
HOST_ONLY='this does not depend on the kernel'

pause_tracer() {
	kill -STOP "$tracer"
	eventually grep -q '^State:.T' "/proc/$tracer/status"
}

# overflow COUNT TOOL [options]: that many execs happen while the tool is stopped. It then goes on.
overflow() {
	cp "$BUILD/tests/exec-chain" .
	gated ./exec-chain $(($1 - 1))
	start "${@:2}" --tree "$pid" --buffer-size 64K
	pause_tracer
	complete "$pid"
	kill -CONT "$tracer"
}

kill_once_it_says() {
	eventually grep -qE "$1" out
	eventually warned 'events lost so far \(ring_full\): .*--buffer-size'
	kill -KILL "$tracer"
	wait "$tracer" || true
}

@test "an event stream that is killed has told of its losses" {
	overflow 2000 execsnoop --json
	kill_once_it_says '"type":"lost"'
	jq -es '(map(select(.type == "lost" and .reason == "ring_full").events) | add) as $lost |
		$lost > 0 and $lost + (map(select(.type == "event")) | length) == 2000 and
		all(.type != "summary")' out
}

@test "each interval carries its losses, in text, JSON and CSV" {
	overflow 2000 execsnoop --count-by comm -i 50ms
	kill_once_it_says '^\(lost [0-9]+ events\)$'
	[ "$(awk '/^\(lost/ {n += $2} /exec-chain/ {n += $1} END {print n}' out)" = 2000 ]
	overflow 2000 execsnoop --count-by comm -i 50ms --csv
	kill_once_it_says '^,+[0-9]+$'
	[ "$(awk -F, 'NR == 1 {for (i = 1; i <= NF; i++) at[$i] = i} {n += $at["count"] + $NF} END {print n}' out)" = 2000 ]
	overflow 2000 execsnoop --count-by comm -i 50ms --json
	eventually grep -q '"type":"lost"' out
	stop
	check 'summary.lost > 0' '(records("lost") | total(.events)) == summary.lost' \
		'(rows | total(.count)) + summary.lost == 2000'
}

@test "a loss is told with its share, and a negligible one without alarm" {
	overflow 2000 execsnoop --json
	stop
	check '(summary.notes[] | capture("raise --buffer-size.*lacks (?<share>[0-9.]+)% of all").share | tonumber)
		as $share | summary.lost / 20 | near($share; 0.01)'
	# One open too many for the ring buffer, after many that fit.
	mkfifo go opened
	background bash -c 'while read -r n; do while ((n--)); do : </dev/null; done; echo; done <go >opened'
	exec 8>go 9<opened
	opens() { echo "$1" >&8 && read -r -u 9; }
	opens 0
	start opensnoop --json -p "$pid" --count-by comm --buffer-size 64K
	pause_tracer
	opens 2000
	kill -CONT "$tracer"
	stop
	fitting=$(show 'rows[0].count')
	start opensnoop --json -p "$pid" --count-by comm --buffer-size 64K
	pause_tracer
	opens $((fitting + 1))
	kill -CONT "$tracer"
	for _ in 1 2 3 4; do
		eventually is_asleep "$tracer"
		opens $((fitting / 2))
	done
	stop
	check 'summary.lost == 1' 'note("^lost 1 event \\(ring_full\\): under 0.1% of all, too few")' \
		'note("--buffer-size") | not'
}

@test "no number of notes hides a loss" {
	"$BUILD/tests/many-notes" --json --duration 10ms -p $$ >out 2>err
	check 'summary.notes | length | between(64; 140)' 'note("some notes are left out")' \
		'note("^lost 7 events")' 'note("said at the end")' 'note("^no ")'
}

@test "a command is not ended without a word" {
	"$BPFLIGHT" execsnoop -- sh -c 'echo $$ >pid; while :; do /bin/true; done' 2>err | head -n 3 >out || true
	warned 'Broken pipe'
	warned "sh \(pid $(<pid)\) gets SIGTERM"
	trace runqlat --duration 100ms -- sleep 60
	warned 'sleep \(pid [0-9]+\) gets SIGTERM'
	trace runqlat -- true
	run ! warned SIGTERM
}
