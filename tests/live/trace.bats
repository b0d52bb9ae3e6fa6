#!/usr/bin/env bats
# trace's language. Its routes into kernel functions are in probes.bats.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

# bats test_tags=scope
@test "trace shows arguments, strings and results, marks what it cannot read, and leaves out an out-of-scope task" {
	every_guest
	beside 'orders 2' trace "$PROBED"':take_order(int n, char *name, long *order) "%d %s %d %s", n, name, *(int *)order, order[1]' \
		"r:$PROBED"':take_order ((int)retval < 0) "%d %x %d", retval, retval, $latency > 0' "$PROBED"':take_order (arg1 && arg3) "%ld", arg7'
	check lossless "events | every(.pid == $pid and .function == \"take_order\")" \
		'events | map(select(.values | length == 4) | [.values, .unreadable]) == [[["0", "tea", "100", "tea"], false],
			[["0", "[unreadable]", "[unreadable]", "[unreadable]"], true], [["1", "tea", "101", "tea"], false],
			[["1", "=1\n\u001b;\\xff" + "x" * 74 + "[truncated]", "[unreadable]", "[unreadable]"], true]]' \
		'events | map(select(.values | length < 4) | .message) == ["7", "-1 ffffffff 1", "-1 ffffffff 1"]'
}

@test "trace's latency is the call's" {
	host_only 'this does not depend on the kernel'
	clocked trace trace "r:$PROBED"':nap (arg1 != 0) "%lu", $latency' -- "$PROBED" naps
	check 'events | length == 2 and (total(.message | tonumber) | between(5e7; spent("around")))'
}

@test "trace computes as C does" {
	host_only 'this does not depend on the kernel'
	trace trace -M 1 ':take_order "%d %d %d %d %d %d %u %d %d %d %d|%-4d|%04x|%5s|%c%%", -arg4 / 3, -arg5 % 3, arg4 + arg5 * arg6, arg4 << 2 | 1,
		(char)(arg4 * 50), -arg4 >> 1, ntohs(arg4), !arg1 || *(int *)0, arg4 >= 4 && arg5 != 5, STRCMP("te", arg2), str(arg2) == "te", arg4, 255, str(arg2, 2), 65' \
		-- "$PROBED" orders 3
	check 'events | map(.message) == ["-1 -2 34 17 -56 -2 1024 1 0 1 0|4   |00ff|   te|A%"]'
	trace trace ':take_order (*(int *)arg3 == 101) "%U %K", *(long *)0 * 0, 0' -- "$PROBED" orders 3
	check 'events | map(.message) == ["[unreadable] 0x0"]' 'note("3 hits are left out: the condition")'
}

@test "USDT arguments may be a global, an array's element or a double" {
	host_only 'this does not depend on the kernel'
	beside 'sales 2' trace "u:$PROBED:shop:sold \"%d %d %d %s\", arg1, arg2, arg3, arg4" "u:$PROBED:odd \"%.1f %f %d\", arg1, arg2, arg3"
	check 'events | map(.message) == ["77 10 0 text", "2.5 [unreadable] -20", "77 -20 -1 text", "2.5 [unreadable] -20"]'
}

@test "a tracepoint has typed arguments and its record's fields, with no tracefs mounted" {
	every_guest
	LAUNCHER=(unshare -m sh -c 'umount -q /sys/kernel/tracing; umount -qR /sys/kernel/debug; exec "$@"' sh)
	trace trace 't:sched:sched_process_exec "%s %d", args->filename, args->pid == $pid' \
		't:sched:sched_process_exec "%s %s %d %d", arg3->file->f_path.dentry->d_name.name, $task->real_parent->comm, arg1->in_execve, $ppid == arg1->real_parent->tgid' \
		't:syscalls:sys_exit_read (args->ret < 0) "%d", retval' -- "$PROBED" calls 1
	check --arg path "$PROBED" 'events | map(.message) | sort == ["-9", $path + " 1", "probed bpflight 1 1"]'
	BPFLIGHT_AVOID=tracefs trace trace t:raw_syscalls:sys_enter --count-by arg2 -- "$PROBED" calls 30
	check 'rows | any(.arg2 == 39 and .count == 30)'
}

# bats test_tags=exact
@test "trace counts, sums and draws histograms in the kernel, over intervals, and leaves out an out-of-scope task" {
	every_guest
	calls=$(scaled 20000 200)
	beside "calls $calls" trace 't:raw_syscalls:sys_enter (arg2 == 0 && arg1->di > 2 && arg1->dx != 832)' --count-by comm,arg1-\>dx --sum 'arg1->dx' -i 20ms
	check --argjson calls "$calls" lossless 'rows | map(select(.comm == "probed")) | group_by(.arg1_dx) | map([.[0].arg1_dx, total(.count), total(.sum)]) ==
		[[1, $calls, $calls], [100, $calls / 2, 50 * $calls], [5000, $calls / 2, 2500 * $calls]]'
	beside 'orders 101' trace "r:$PROBED:take_order" --hist '(int)retval' --count-by 'arg3 != 0'
	check 'hists | map([.arg3_0, .count, .sum, .max]) == [[0, 51, 2550, 100], [1, 51, 2550, 100]]' 'note("100 hits are left out: a histogram has no negative")'
}

# bats test_tags=exact
@test "keys that find no room are summed as [other], in a table and in a histogram" {
	host_only 'this does not depend on the kernel'
	trace trace :order_twice --count-by arg1 --map-size 10 -- "$PROBED" orders 100
	check 'rows | total(.count) == 100 and last.other and last.count == 90' 'note("no room")'
	trace trace :order_twice --count-by arg1 --hist 7 --map-size 10 -- "$PROBED" orders 100
	check 'count == 100' 'hists | last | .other and .count == 90'
}

@test "trace has BCC's columns, stacks and filters, and escapes a hostile string" {
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" trace -U -f '=1' ':take_order "<%s>", arg2' -Z 8 -- "$PROBED" orders 2 >out
	grep -qE '^PID +TID +COMM +FUNC +-$' out
	grep -qF 'take_order       <=1\n\x1b;\xffxx[truncated]>' out
	[ "$(sed -n '3,5p' out | xargs)" = 'take_order order_twice orders' ]
	[ "$(grep -c '<' out)" = 1 ]
}

@test "a mistake gets a caret, and what would be valid" {
	host_only 'this does not depend on the kernel'
	mistaken "struct task_struct has no field 'tgdi'" '$task->' 'nearest fields are: tgid' 't:sched:sched_switch "%d", $task->tgdi'
	mistaken "struct path has no field 'dentri'" f_path. 'its fields are: mnt, dentry' 'vfs_read "%s", arg1->f_path.dentri'
	mistaken "has no 'next_com'" 'args->' 'next_comm' 't:sched:sched_switch (args->next_com == "x")'
	mistaken "has no 'arg5'" '"%d", ' 'arg4 or pos' 'vfs_read "%d", arg5'
	mistaken 'neither is its sign' '(' '\(int\)retval' "r:$PROBED:nap (retval < 0)"
	mistaken 'only a return has a retval' '"%d", ' 'r::vfs_read' 'vfs_read "%d", retval'
	mistaken 'needs a value' 'arg3' '' 'vfs_read "%d %d", arg3'
	mistaken "'\\)' is missing" 'arg3 ' '' 'vfs_read (arg3 = 1)'
	mistaken 'nested more than 32' '((' '' "vfs_read $(printf '(%.0s' {1..40})"
	mistaken "has no 'cmm'" 'pid,' '[$]comm' t:sched:sched_switch --count-by pid,cmm
	refused 2 'at most 4096 bytes' trace -p $$ "vfs_read ($(printf '1+%.0s' {1..3000})1)"
}
