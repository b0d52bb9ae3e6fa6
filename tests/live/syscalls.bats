#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "syscount names and counts every ABI's calls, and those that start or end oddly" {
	trace syscount -L -- "$WORK" odd-calls
	check 'rows | map({(.syscall): [.count, .errors]}) | add |
		[.getpid, .writev, .syscall_999, .syscall_5999, .rmdir, .rt_sigreturn, .clone, .getpgrp, .execve, .execveat, .exit_group, .bpf] ==
		[[3, 0], null, [1, 1], [1, 1], [5, 5], [1, 0], [1, 0], [1, 1], [1, 0], [2, 1], [2, 0], null]' \
		'rows | any(.syscall == "getsid" and .count == 1)' \
		'rows | any(.syscall == "clock_nanosleep" and (.total_ns | between(5e7; elapsed)))' \
		'rows | any(.syscall == "execveat" and (.total_ns | between(1e4; elapsed)))' \
		'rows | map(.total_ns) | . == (sort | reverse)' lossless
}

# bats test_tags=scope,exact
@test "syscount splits failures by process, call and errno, and leaves an out-of-scope task out" {
	gated "$WORK" odd-calls
	out_of_scope=$pid
	gated "$WORK" odd-calls
	start syscount --json -x --breakdown -p "$pid"
	complete "$out_of_scope" "$pid"
	stop
	check --argjson pid "$pid" 'rows | every(.pid == $pid and .count == .errors and .total_ns == null)' \
		'rows | map(select(.syscall | test("rmdir|getpgrp|sigreturn|_-1")) | [.comm, .syscall, .errno, .error, .count]) ==
		[["work", "rmdir", 2, "ENOENT", 3], ["work", "rmdir", 20, "ENOTDIR", 2], ["work", "getpgrp", 1, "EPERM", 1]]'
}

# bats test_tags=exact
@test "syscount's intervals and CPUs add up, by call and by process" {
	each=$(scaled 250000 5000)
	for split in --json -P; do
		trace syscount "$split" -i 20ms --syscall getppid -- "$WORK" getppids "$each" 4
		check --argjson truth $((4 * each)) '(rows | total(.count)) == $truth' lossless \
			'rows | group_by(.time) | every(length == 1)'
	done
}

@test "syscount agrees with strace -c on tar" {
	host_only 'strace is slow under emulation'
	command=(tar cf archive -C "$ROOT" docs no-such-file)
	run -2 strace -f -c -U name,calls,errors -o counted "${command[@]}"
	rm archive
	run -2 trace syscount -- "${command[@]}"
	# strace leaves out a call that never returns.
	diff <(awk '$2 ~ /^[0-9]/ && $1 != "total" {print $1, $2, $3 + 0}' counted | sort) \
		<(jq -r 'select(.type == "row" and .syscall != "exit_group") | "\(.syscall) \(.count) \(.errors)"' out | sort)
	check 'rows | length > 10 and total(.errors) > 0'
}

@test "syscount has BCC's columns and filters, and sums what finds no room" {
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" syscount -Lm -T 1 -- "$WORK" odd-calls >out
	grep -qE '^SYSCALL +COUNT +TIME \(ms\)$' out
	grep -qE '^\([0-9]+ more rows\)$' out
	"$BPFLIGHT" syscount -P -e enotdir -- "$WORK" odd-calls >out
	grep -qE '^PID +COMM +COUNT$' out
	grep -qE '^[0-9]+ +work +2$' out
	gated "$WORK" odd-calls
	start syscount --json --tree "$pid" -c "$pid" --syscall exit_group,rmdir
	complete "$pid"
	stop
	check 'rows | map([.syscall, .count]) == [["exit_group", 1]]'
	trace syscount --breakdown --syscall rmdir --map-size 1 -- "$WORK" odd-calls
	check 'rows | map([.count, .other]) == [[3, null], [2, true]]' 'note("no room")'
	refused 2 'system calls with commas' syscount --syscall read,nosuch
	refused 2 'an errno' syscount -e EWHAT
}

@test "syssnoop decodes paths, file descriptors, flags and addresses in both ABIs, and no payload" {
	trace syssnoop -- "$WORK" decoded-calls
	run ! grep PAYLOAD out
	jq -r 'select(.type == "event") | "\(.abi) \(.syscall)(\(.args | join(", "))) = \(.error // .result)"' out |
		sed -E "s/0x[0-9a-f]{6,}/P/g; s/:$(cat said)([]}-])/:PORT\1/g; s/<UNIX:\[[0-9]+/<UNIX:[INODE/; s|<$HERE/|<|" >lines
	run ! grep -vxFf lines <<-'END'
		x86_64 socket(AF_INET, SOCK_DGRAM|SOCK_CLOEXEC, 0) = 3
		x86_64 bind(3<UDP:[127.0.0.1:PORT]>, {AF_INET, 127.0.0.1:0}, 16) = 0
		x86_64 getsockname(3<UDP:[127.0.0.1:PORT]>, {AF_INET, 127.0.0.1:PORT}, P) = 0
		x86_64 openat(AT_FDCWD, "made", O_RDWR|O_CREAT|O_EXCL, 0640) = 4
		x86_64 pwrite64(4<made>, P, 7, 8589934592) = 7
		x86_64 close(4<made>) = 0
		x86_64 renameat2(AT_FDCWD, "made", AT_FDCWD, "a \"b\"", RENAME_NOREPLACE) = 0
		x86_64 sendto(3<UDP:[127.0.0.1:PORT]>, P, 7, MSG_NOSIGNAL, {AF_INET, 127.0.0.1:PORT}, 16) = 7
		x86_64 recvmsg(3<UDP:[127.0.0.1:PORT]>, {msg_name={AF_INET, 127.0.0.1:PORT}}, 0) = 7
		x86_64 recvfrom(3<UDP:[127.0.0.1:PORT]>, P, 7, 0, {AF_INET, ...}, P) = 7
		x86_64 connect(4<UNIX:[INODE]>, {AF_UNIX, "no-socket"}, 110) = ENOENT
		i386 open("a \"b\"", O_RDONLY|O_LARGEFILE) = 5
		i386 pread64(5<a "b">, P, 1, 8589934592) = 1
		i386 connect(3<UDP:[127.0.0.1:PORT->127.0.0.1:PORT]>, {AF_INET, 127.0.0.1:PORT}, 16) = 0
		i386 nanosleep({tv_sec=0, tv_nsec=1000}, NULL) = 0
	END
	check 'events | map(select(.syscall == "rmdir") | [.truncated, .error, (.path | length), .args[0][-5:]]) ==
		[[true, "ENAMETOOLONG", 4096, "x\"..."]]' lossless
}

@test "syssnoop shows exec, exit, sigreturn and what seccomp refuses" {
	trace syssnoop -- "$WORK" odd-calls
	check 'events | .[0].syscall == "execve" and (.[-1] | [.syscall, .args, .result, .duration_ns, .ongoing] == ["exit_group", ["0"], null, null, false])' \
		'events | map(select(.syscall == "execveat") | [.comm, .path, .args[2], .error]) ==
		[["work", "/no/such/program", "[\"x\", \"a b\"]", "ENOENT"], ["true", "/bin/true", "[\"true\", \"a b\"]", null]]' \
		'events | map(select(.syscall | test("sigreturn|getpgrp|_999")) | [.syscall, .result, .error, .duration_ns != null]) ==
		[["syscall_999", -1, "ENOSYS", true], ["rt_sigreturn", null, null, true], ["getpgrp", -1, "EPERM", false]]' \
		'events | map(select(.syscall | test("clone|wait4|getsid")) | [.syscall, .abi]) ==
		[["getsid", "x32"], ["clone", "x86_64"], ["wait4", "x86_64"]]' \
		'events | any(.syscall == "wait4" and .args[1] == "[code 3]")' \
		'events | any(.syscall == "clock_nanosleep" and (.duration_ns | between(5e7; elapsed)))' lossless
}

# bats test_tags=scope
@test "syssnoop says what is still blocked, from before the trace too, and leaves an out-of-scope task out" {
	mkfifo pipe
	holding env WORK_HOLD=1 "$WORK" getppids 1
	holding env WORK_HOLD=1 "$WORK" getppids 1
	earlier=$pid
	gated sh -c 'echo >arrived; read -r line <pipe'
	start syssnoop --json -p "$earlier,$pid"
	release "$pid"
	timed blocked eventually test -s arrived
	eventually grep -q '^257 ' "/proc/$pid/syscall"
	stop
	check --argjson earlier "$earlier" --argjson pid "$pid" 'events | every(.pid == $earlier or .pid == $pid)' \
		'events | map(select(.ongoing) | [.syscall, .path, .began_earlier, .result, .duration_ns > 0]) | sort ==
		[["openat", "pipe", false, null, true], ["pause", null, true, null, true]]' \
		'events | map(select(.ongoing).duration_ns) | max | between(spent("blocked"); elapsed)' \
		'events | map(select(.pid == $pid))[0] | .syscall == "openat" and .began_earlier and .result >= 0'
}

@test "syssnoop filters by name, failure and duration, and keeps up" {
	host_only 'this does not depend on the kernel'
	trace syssnoop -s connect,close --exclude close -- "$WORK" decoded-calls
	check 'events | map([.syscall, .abi]) == [["connect", "x86_64"], ["connect", "i386"]]'
	trace syssnoop -x -- "$WORK" odd-calls
	check 'events | length > 8 and all(.errno > 0)'
	trace syssnoop -m 40 -- "$WORK" odd-calls
	check 'events | every(.duration_ns | between(4e7; elapsed)) and any(.syscall == "clock_nanosleep")'
	"$BPFLIGHT" syssnoop -e ENOTDIR -- "$WORK" odd-calls >out
	grep -qE '^TIME\(s\) +COMM +TID +LAT\(ms\) CALL$' out
	[ "$(grep -cE ' work .* rmdir\("/dev/null"\) = -1 ENOTDIR$' out) $(wc -l <out)" = '2 3' ]
	run -1 "$BPFLIGHT" syssnoop -s rmdir -o out -- rmdir "$HOSTILE"
	[ "$(wc -l <out)" = 2 ]
	trace syssnoop --count-by syscall,path -- "$WORK" file-calls 25000
	check 'rows[:4] | map([.syscall, .path, .count]) | sort == [["access", "/no/such/file", 25000],
		["close", "/dev/zero", 25000], ["openat", "/dev/zero", 25000], ["read", "/dev/zero", 25000]]' lossless
	holding env WORK_HOLD=1 "$WORK" getppids 1
	trace syssnoop --count-by syscall,ongoing -p "$pid" --duration 10ms
	check 'rows | map([.syscall, .ongoing, .count]) == [["pause", true, 1]]'
}
