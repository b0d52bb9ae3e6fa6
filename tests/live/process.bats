#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# beside_another WORKLOAD TOOL [options]: traces one of two copies of a workload, which is $pid.
beside_another() {
	local out_of_scope
	gated "$WORK" "$1"
	out_of_scope=$pid
	gated sh -c 'exec "$0" "$1" >said' "$WORK" "$1"
	start "$2" --json --tree "$pid" "${@:3}"
	timed target complete "$out_of_scope" "$pid"
	stop
}

# bats test_tags=scope,exact
@test "exitsnoop reports each process once, with its status, age and parent" {
	beside_another exits exitsnoop
	check --argjson pid "$pid" 'events | map([.comm, .exit_code, .signal, .signal_name, .core_dumped]) ==
		[["late", 3, 0, null, false], ["killed", null, 9, "SIGKILL", false], ["first", 5, 0, null, false]] +
		[range(20) | ["threads", 7, 0, null, false]] + [["work", 0, 0, null, false]]' \
		'events[:-1] | every(.ppid == $pid and .pcomm == "work" and .tid == .pid)' \
		'events | (.[0].age_ns | between(5e7; spent("target"))) and .[-1].age_ns > .[0].age_ns and .[-1].age_ns < 6e11' lossless
}

@test "exitsnoop has BCC's columns, and each thread with -T" {
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" exitsnoop -xTt --label tag -- "$WORK" exits >out
	grep -qE '^TIME +LABEL +PCOMM +PID +PPID +TID +AGE\(s\) +EXIT_CODE$' out
	grep -qE ' tag +killed .* signal 9 \(KILL\)$' out
	grep -qE ' survivor .* code 5$' out
	[ "$(grep -c ' threads .* code 7$' out)" = 100 ]
	run -1 grep ' work ' out
}

@test "exitsnoop sees a core dump" {
	guest_only 'where cores go is set for the whole machine'
	defer sysctl -qw "kernel.core_pattern=$(cat /proc/sys/kernel/core_pattern)"
	sysctl -qw "kernel.core_pattern=$HERE/core"
	run -134 trace exitsnoop -- "$WORK" dump-core
	check 'events | map([.signal_name, .core_dumped]) == [["SIGABRT", true]]'
}

# bats test_tags=scope
@test "killsnoop sees every kill call, with failures and signal 0" {
	beside_another signals killsnoop
	check --argjson pid "$pid" 'events | map([.syscall, .signal, .outcome, .error]) == [
		["kill", 0, "checked", null], ["kill", 10, "queued", null], ["rt_sigqueueinfo", 10, "already_pending", null],
		["tgkill", 12, "queued", null], ["tkill", 23, "ignored", null], ["kill", 28, "failed", "ESRCH"],
		["pidfd_send_signal", 9, "queued", null], ["kill", 28, "failed", "EPERM"]]' \
		'events | .[0].target as $child | [.[:5][], .[6]] | every(.pid == $pid and .tpid == $child)' \
		'events | .[3].ttid == .[3].tpid and .[1].ttid == null and .[1].tcomm == "work" and .[1].signal_name == "SIGUSR1"' \
		'events[-1] | .comm == "nobody" and .tpid == $pid' lossless
}

@test "sigsnoop blames a timer's signal on the interrupt" {
	trace sigsnoop -s ALRM,CHLD -- "$WORK" alarms 50
	# Some hosts' kernels skip an interrupt's tracepoint now and then.
	check --argjson least "$(scaled 45 50)" \
		'events | map(select(.signal == 14 and .interrupt == "irq:timer" and .pid == 0 and .comm == "[irq:timer]" and .tcomm == "work")) |
		length | between($least; 50)' \
		'events | map(select(.signal == 17) | [.comm, .interrupt, .syscall])[0] == ["work", null, null]'
}

# bats test_tags=scope
@test "sigsnoop's filters and columns, and pids from another namespace" {
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" sigsnoop -xn -- "$WORK" signals >out
	grep -qE '^TIME +PID +COMM +SIG +TPID +TCOMM +RESULT$' out
	[ "$(awk 'NR > 1 {print $4, $7}' out | xargs)" = 'SIGWINCH ESRCH SIGWINCH EPERM' ]
	trace sigsnoop -k -s 0,USR1 -- "${CONTAINED_WORK[@]}" signals
	check 'events | length == 3 and .[0].tpid == null and .[1].target == .[0].target and .[1].tpid != .[1].target'
	for way in '--received -p' "--tree $BASHPID -T"; do
		holding env WORK_HOLD=1 "$WORK" getppids 1
		out_of_scope=$pid
		holding env WORK_HOLD=1 "$WORK" getppids 1
		# shellcheck disable=SC2086
		start sigsnoop --json $way "$pid"
		kill -WINCH "$out_of_scope" "$pid"
		stop
		check --argjson pid "$pid" --argjson shell "$BASHPID" 'events | map([.pid, .tpid, .signal]) == [[$shell, $pid, 28]]'
	done
}

# bats test_tags=scope
@test "mountsnoop sees the old and the new calls, and masks passwords" {
	mkdir point
	beside_another mounts mountsnoop
	run ! grep hunter2 out
	check --argjson pid "$pid" --arg namespace "$(cat said)" 'events | every(.pid == $pid and "mnt:[\(.mntns)]" == $namespace)' \
		'events | map(.syscall) == ["mount", "mount", "mount", "umount2", "fsopen", "fsconfig", "fsconfig", "fsconfig",
		"fsmount", "move_mount", "open_tree", "mount_setattr"]' \
		'events[:3] | map([.source, .target, .fstype, .args[3], .options, .error]) == [[null, "/", null, "MS_REC|MS_PRIVATE", null, null],
		["scratch", "point", "tmpfs", "MS_NOSUID|MS_NODEV", "size=1m", null], ["share", "missing", "tmpfs", "0", "user=me,pass=***,ro", "ENOENT"]]' \
		'events[5:7] | map(.args[1:4] | join(" ")) == ["FSCONFIG_SET_STRING \"size\" \"2m\"", "FSCONFIG_SET_STRING \"password\" \"***\""]' \
		'events | .[3].args[1] == "MNT_DETACH" and .[4].fstype == "tmpfs" and .[9].target == "point" and .[10].source == "point"' \
		'events[-1].args[3] == "{attr_set=MOUNT_ATTR_RDONLY, attr_clr=0, propagation=0}"' lossless
}

@test "mountsnoop has BCC's columns, and syssnoop masks passwords too" {
	host_only 'this does not depend on the kernel'
	mkdir point
	"$BPFLIGHT" mountsnoop -tP -o out -- "$WORK" mounts
	grep -qE '^TIME +COMM +PID +TID +PCOMM +PPID +MNT_NS +CALL$' out
	grep -qE ' bpflight .* umount2\("point", MNT_DETACH\) = 0$' out
	"$BPFLIGHT" syssnoop -o out -- "$WORK" mounts
	[ "$(grep -cF '***' out)" = 2 ]
	run ! grep hunter2 out
}

# bats test_tags=scope
@test "capable sees grants and denials, with their stacks" {
	beside_another chowns capable -KU
	# A change of owner can be checked more than once.
	check --argjson pid "$pid" 'events | every(.pid == $pid)' \
		'events | map(select(.cap == 0) | [.cap_name, .uid, .verdict]) |
		unique == [["CAP_CHOWN", 0, "allow"], ["CAP_CHOWN", 65534, "deny"]] and (map(select(.[2] == "deny")) | length | . > 0 and . % 3 == 0)' \
		'events | map(select(.cap == 0)) | every(.complete and (path | test(";main;chowns;give_away")) and (kernel_path | test("chown")))' \
		'if note("audited") then events | every(.audit == null) else events | every(.audit) and any(.cap_name == "CAP_SETUID" and .insetid) end' lossless
}

@test "capable drops repeats and grants, and says what it needs" {
	trace capable -v --unique --denied -- "$WORK" chowns
	check 'events | every(.verdict == "deny") and (map(select(.cap == 0)) | length == 1)'
	BPFLIGHT_AVOID=cap_capable,kprobe refused 1 'tracepoint cap_capable or a kprobe' capable -- true
}

@test "capable has BCC's columns, and drops repeats by cgroup" {
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" capable -x --unique cgroup -- sh -c '"$0" chowns; "$0" chowns' "$WORK" >out
	grep -qE '^TIME +UID +PID +TID +COMM +CAP +NAME +AUDIT +VERDICT +INSETID$' out
	[ "$(awk '$7 == "CAP_CHOWN" {print $9}' out | xargs)" = 'allow deny' ]
}
