#!/usr/bin/env bats
# Without what it needs, bpflight does what it can, and otherwise names the real cause.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "without privileges, the cause is named, and doctor has the fix for each tool" {
	drop_privileges
	refused 1 'needs root.*CAP_BPF and CAP_PERFMON' runqlat
	"${LAUNCHER[@]}" "$BPFLIGHT" doctor --json >out || [ $? = 1 ]
	check 'rows | map(select(.kind == "tool" and .name != "limits")) | length >= 7 and all(.ok == false)' \
		'rows | map(select(.ok == false)) | every(.fix | length > 0)' \
		'rows | map(select(.kind == "host") | .fix // "" | scan("CAP_[A-Z_]+")) |
			contains(["CAP_SYS_PTRACE", "CAP_CHECKPOINT_RESTORE", "CAP_DAC_READ_SEARCH", "CAP_SYS_ADMIN"])'
}

@test "CAP_BPF alone is told about CAP_PERFMON" {
	drop_privileges +bpf
	refused 1 'lacks CAP_PERFMON' runqlat
}

@test "CAP_BPF and CAP_PERFMON are enough" {
	cp "$WORK" work
	ulimit -l unlimited 2>/dev/null || true
	drop_privileges +bpf,+perfmon
	"${LAUNCHER[@]}" "$BPFLIGHT" runqlat --json -- ./work naps 20 100 >out
	check 'count >= 15'
	"${LAUNCHER[@]}" "$BPFLIGHT" offcputime --json -- ./work naps 2 50000 >out
	check 'complete_share(";naps;"; "^;_start;") == 1'
}

@test "a user namespace is named as the cause" {
	unshare -r true || skip 'this kernel has no user namespaces'
	LAUNCHER=(unshare -r)
	refused 1 'user namespace' runqlat
}

@test "missing BTF is named as the cause" {
	LAUNCHER=(unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh)
	refused 1 CONFIG_DEBUG_INFO_BTF runqlat -p $$
}

@test "profile takes no user stacks on a version of Linux that they can deadlock" {
	grep -q ' __check_object_size$' /proc/kallsyms || skip 'this kernel lacks the check that deadlocks'
	# posing RELEASE VERSION
	posing() {
		echo "$1" >osrelease && echo "#1 SMP $2" >version
		LAUNCHER=(unshare -m sh -c 'for f in osrelease version; do mount --bind $f /proc/sys/kernel/$f; done; exec "$@"' sh)
	}
	posing 6.2.0-39-generic ''
	refused 1 'can deadlock' profile -- true
	trace profile -K -- true
	trace profile --risk-deadlock -- true
	BPFLIGHT_AVOID=usercopy-check trace profile -- true
	trace triage -- true
	check 'records("tool")[] | select(.name == "profile") | .skipped | test("can deadlock")'
	trace triage --risk-deadlock -- true
	check 'records("tool")[] | select(.name == "profile") | .skipped == null'
	posing 6.1.0-9-amd64 'Debian 6.1.27-1 (2023-05-08)'
	refused 1 'can deadlock' profile -- true
	posing 6.1.0-10-amd64 'Debian 6.1.37-1 (2023-07-03)'
	trace profile -- true
}

@test "a missing tracepoint is named as the cause" {
	BPFLIGHT_AVOID=block_rq_issue refused 1 'needs the tracepoint block_rq_issue' biolatency -p $$
}

@test "BPFLIGHT_AVOID takes whole names, and refuses one that it does not know" {
	BPFLIGHT_AVOID=kprobe,sched_wakeup refused 1 'needs the tracepoint sched_wakeup,' runqlat -p $$
	BPFLIGHT_AVOID=sched_wakeup_new refused 1 'needs the tracepoint sched_wakeup_new,' runqlat -p $$
	BPFLIGHT_AVOID=tracefs,task-storge refused 2 "'task-storge'" runqlat -p $$
	warned task-storage
	BPFLIGHT_AVOID=no-usercopy-check refused 2 "'no-usercopy-check'" profile -p $$
}

@test "every tool starts without tracefs and kprobes" {
	host_only 'this starts every tool'
	BPFLIGHT_AVOID=kprobe unshare -m sh -c 'umount -q /sys/kernel/tracing; umount -qR /sys/kernel/debug; exec "$@"' \
		sh "$BPFLIGHT" doctor --json >out
	check 'rows[0].detail | test("without tracefs")' 'rows | map(select(.kind == "tool")) | every(.ok or (.detail | test("hardware counter")) or
		(.name == "capable" and (.detail | test("kprobe|cap_capable"))))'
}

@test "with kptr_restrict=2, user frames are named and the cause is given for the rest" {
	guest_only 'this sets a sysctl'
	defer sysctl -q "kernel.kptr_restrict=$(sysctl -n kernel.kptr_restrict)"
	sysctl -q kernel.kptr_restrict=2
	trace offcputime -- "$WORK" naps 2 50000
	check 'through(";naps;") | length > 0 and all(.kernel == [{name: "[kernel]", module: "[kernel]", offset: "0x0", kind: "kernel"}])' \
		'note("kptr_restrict=2")'
}
