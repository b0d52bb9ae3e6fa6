#!/usr/bin/env bats
# The tools that hook only their own system calls, and when they take the tracepoint instead.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

PREEMPT=/sys/kernel/debug/sched/preempt

# preempt MODE, where the kernel lets it be chosen.
preempt() {
	[ -f $PREEMPT ] || return 0
	defer sh -c "echo $(grep -o '(.*)' $PREEMPT | tr -d '()') >$PREEMPT"
	echo "$1" >$PREEMPT
}

# Of the test kernels, those that let the mode be chosen are those whose fentry is safe.
needs_fentry() {
	[ -f $PREEMPT ] || skip 'before Linux 5.12, fexit is not safe on a function that sleeps'
	preempt voluntary
	export BPFLIGHT_AVOID=dwarf
}

on_tracepoint() { grep -qE '^tp_name:.sys_(enter|exit)$' /proc/"$tracer"/fdinfo/*; }

# same_records TOOL FILTER...: the filters are true by fentry, and the tracepoint gives the same events.
same_records() {
	local avoid events=()
	for avoid in fentry ''; do
		BPFLIGHT_AVOID=$avoid start "$1" --json --comm wrapped-calls
		if [ "$avoid" ]; then on_tracepoint; else run ! on_tracepoint; fi
		"$WORK" wrapped-calls
		stop
		check "note(\"ran at fexit\") == $([ "$avoid" ] && echo false || echo true)"
		events+=("$(show 'events | map(del(.time, .time_ns, .pid, .tid, .creator_pid, .age_ns))')")
	done
	check lossless "${@:2}"
	diff <(echo "${events[0]//\},/$'\n'}") <(echo "${events[1]//\},/$'\n'}")
}

@test "opensnoop gives the same records by fentry and by the tracepoint, in both ABIs" {
	guest_only 'this kernel refuses fentry'
	every_guest
	needs_fentry
	same_records opensnoop 'events | map([.path, .fd >= 0]) == ([1, 2] | map(["a", true], ["b", true], ["c", true], ["d", true], [null, false], ["a", true]))'
}

@test "statsnoop, syncsnoop and filelife give the same records by fentry and by the tracepoint, in both ABIs" {
	guest_only 'this kernel refuses fentry'
	every_guest
	exhaustive 'this attaches to 56 functions'
	needs_fentry
	same_records statsnoop 'events | length == 7 + 15' 'events | map(select(.errno > 0)) | length == 3 + 6'
	same_records syncsnoop 'events | map(.syscall) == ([1, 2] | map("sync", "msync", "fsync", "fdatasync", "syncfs", "sync_file_range", "fsync"))'
	same_records filelife 'events | map(.ended_by) == ([1, 2] | map("rename", "rename", "rename", "unlink", "unlink"))'
}

@test "the tracepoint is kept for an open that is already blocked, for seccomp's refusals, in a short run and under preemption" {
	guest_only 'this kernel refuses fentry'
	every_guest
	needs_fentry
	gated true
	start opensnoop --json --pid "$pid"
	complete "$pid"
	stop
	check 'events | map(select(.path | test("/gate-"))) | length == 1'
	start opensnoop -x --json --comm work
	"$WORK" refused-open
	stop
	check 'events | map(select(.path == "refused") | .error) == ["EPERM"]'
	start syncsnoop --pid $$ --duration 9
	on_tracepoint
	stop
	preempt full
	start syncsnoop --pid $$
	on_tracepoint
	stop
}
