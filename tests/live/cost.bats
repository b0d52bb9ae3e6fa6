#!/usr/bin/env bats
# What a run says of its own cost, and --max-overhead.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "a summary states the tool's own CPU time and memory" {
	trace opensnoop --buffer-size 16M -- /bin/true
	check 'summary | (.cpu_ns | between(1e6; elapsed)) and .resident_bytes > 1e6 and (has("bpf_ns") | not)' \
		'summary.map_bytes | between(16 * 1048576; 32 * 1048576)'
	run ! warned 'own cost'
	in_guest && return
	"$BPFLIGHT" syscount -- /bin/true >out 2>err
	warned '^bpflight: own cost: [0-9.]+ m?s of CPU outside its BPF programs, [0-9.]+ MiB resident, [0-9.]+ [KM]iB in maps$'
	"$BPFLIGHT" syscount --csv -- /bin/true >out 2>err
	[ ! -s err ]
}

@test "--max-overhead stops a trace whose BPF programs cost too much, with its report and the reason" {
	background "$WORK" getppids 100000000000
	start syscount --json --pid "$pid" --max-overhead "$(awk -v cpus="$(nproc --all)" 'BEGIN {printf "%f", 0.5 / cpus}')"
	eventually warned 'stopped early'
	wait "$tracer"
	check 'note("stopped early: it took [0-9.]+% of [0-9]+ CPUs?, over --max-overhead")' \
		'rows[0] | .syscall == "getppid" and .count > 100' 'summary.bpf_ns | between(1e6; elapsed)'
	kill -0 "$pid"
}

@test "--max-overhead leaves alone a trace within its limit, and refuses what it cannot do" {
	host_only 'this does not depend on the kernel'
	holding "$WORK" parked 0
	trace execsnoop --pid "$pid" --max-overhead 60% --duration 1.5
	check 'note("stopped early") | not' 'summary | (.duration_ns | between(15e8; elapsed)) and (.bpf_ns | between(0; elapsed))'
	for bad in 0 101 -1 1e1 nan 5x ''; do
		refused 2 'a percentage' runqlat --max-overhead "$bad"
	done
	[ "$(sysctl -n kernel.bpf_stats_enabled)" = 0 ] || return 0
	drop_privileges +bpf,+perfmon
	refused 1 'CAP_SYS_ADMIN' execsnoop --max-overhead 5 -- /bin/true
}
