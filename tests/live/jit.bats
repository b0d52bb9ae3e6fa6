#!/usr/bin/env bats
# Processes with generated code that come and go, and running out of file descriptors.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Runs a script that has a /tmp of its own, and the workload program as /dev/fd/5.
OWN_TMP=(unshare -m sh -c 'exec 5<"$0" && mount -t tmpfs tmp /tmp && eval "$1"' "$WORK")

descriptors() { find /proc/"$tracer"/fd -mindepth 1 | wc -l; }
holds_at_most() { [ "$(descriptors)" -le "$1" ]; }

@test "processes with generated code are named, and leave no file descriptor behind" {
	host_only 'this does not depend on the kernel'
	gated "${OWN_TMP[@]}" 'for i in $(seq 60); do /dev/fd/5 jit 40 "code$i"; done'
	start profile --json -U -F 499 --tree "$pid"
	before=$(descriptors)
	complete "$pid"
	eventually holds_at_most $((before + 15))
	stop
	check '[stacks[].user[] | select(.kind == "jit") | .name | select(test("^code"))] | unique | length | between(50; 60)'
}

@test "two processes with one pid each get their own names, and never the other's" {
	LAUNCHER=(unshare -pf --mount-proc)
	trace profile -U -F 199 -- "${OWN_TMP[@]}" 'again() { echo 499 >/proc/sys/kernel/ns_last_pid; /dev/fd/5 jit "$@"; }
		again 600 first; again 600 second; again 600; :'
	show 'through(";leaf;") | map([.pid, .value, path])'
	check 'through(";leaf;") | all(.pid == 500)' \
		'[through(";first;leaf;", ";second;leaf;", ";.jit.;leaf;") | value] | all(between(if $ENV.IN_GUEST then 8 else 40 end; 150))'
}

@test "with few file descriptors to spare, generated code is still named and the report written" {
	host_only 'this does not depend on the kernel'
	# Niced, or thirty of them leave the tool no time to load their tables.
	gated nice -n 10 "${OWN_TMP[@]}" 'for i in $(seq 30); do /dev/fd/5 jit 60 "code$i" & done; wait'
	TO=/dev/null start profile --json -U -F 499 --tree "$pid" --wall -o "$HERE/out"
	# Only the numbers that it has set aside are below this.
	prlimit --pid "$tracer" --nofile=20
	complete "$pid"
	stop
	check 'elapsed as $elapsed | through(";code[0-9]+;leaf;") | value | between(1e9; 30 * $elapsed)'
}

@test "with no file descriptor at all, the report is written, and says what it could not name" {
	unsanitized 'LeakSanitizer needs a file descriptor at the exit'
	host_only 'this does not depend on the kernel'
	cp "$WORK" fresh
	for tool in 'profile -F 499' offcputime threadtime; do
		gated sh -c './fresh spin 200; ./fresh naps 3 20000; :'
		rm -f out
		# shellcheck disable=SC2086
		TO=/dev/null start $tool --json --tree "$pid" -o "$HERE/out"
		prlimit --pid "$tracer" --nofile=3
		complete "$pid"
		stop
		check '(stacks + rows | length) > 0' 'note("ran out of file descriptors")'
	done
}
