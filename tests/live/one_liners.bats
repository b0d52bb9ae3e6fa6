#!/usr/bin/env bats
# Runs the commands of docs/one-liners.md as they are printed, each on a workload with a known truth.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

PAGE=$ROOT/docs/one-liners.md

# answers QUESTION 'COMMAND' FILTER
answers() {
	local line
	line=$(grep -F "| $1 |" "$PAGE")
	line=${line%\` |}
	echo "$1"
	eval "trace ${line##*\`} -- $2"
	check "$3"
}

@test "the one-liners for tracepoints, counters and user space give the right answers" {
	host_only 'this does not depend on the kernel'
	own_libraries
	cp -L /usr/bin/python3 python3
	calls="$PROBED calls 50" leaks="$PROBED leaks 50"
	answers 'Files opened' 'cat /dev/null' 'events | last.message == "/dev/null"'
	answers 'System calls by program' "$calls" 'rows[0] | .comm == "probed" and (.count | between(200; 400))'
	answers 'System calls by name' "$calls" 'rows | any(.syscall == "getpid" and .count == 50)'
	answers 'Failed system calls' "$calls" 'rows | any(.comm == "probed" and .ret == -9 and .count == 50)'
	answers 'Bytes read by program' "$calls" 'rows[0] | .sum - 832 * (.count - 50) == 5000'
	answers 'Sizes of writes' "$calls" 'hists | map([.comm, .count, .sum]) == [["probed", 50, 5000]]'
	answers 'New programs' /bin/true 'events | map(.message) == ["/bin/true, child of bpflight"]'
	answers 'Scheduler events' "sh -c '/bin/true; /bin/true; :'" 'rows | any(.function == "sched:sched_process_exec" and .count == 3)'
	answers 'Stacks that switch out' "$PROBED recursion 5" 'through(";descend;usleep;") | value >= 90'
	answers 'Page faults by program' "$calls" 'rows | any(.comm == "probed" and .count > 20)'
	answers 'Kernel allocations by caller' "$PROBED pipes 20" 'rows | map(select(.ksym_call_site == "alloc_pipe_info")) | total(.count) == 80'
	answers Counters "$calls" 'rows | any(.event == "page-faults" and .count > 20)'
	answers 'Page faults by stack' "$calls" 'stacks | value > 20'
	answers 'Sizes of allocations' "$leaks" 'hists[0].buckets | any(.lo == 100 and .count == 100)'
	answers 'Who allocates' "$leaks" 'through(";leak_plainly;malloc;$") | value == 200'
	answers 'Calls into a library' "$leaks" 'rows | any(.function == "calloc" and .count == 3)'
	answers "Python's collections" "./python3 -S -c 'import gc; [gc.collect(1) for _ in range(7)]'" 'rows | any(.arg1 == 1 and .count == 7)'
	[ "$(grep -c '^| .*` |$' "$PAGE")" = "$(grep -cE '^\sanswers ' "$BATS_TEST_FILENAME")" ]
}

@test "the one-liners for kernel functions give the right answers" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	calls="$PROBED calls 50"
	answers 'Calls of the VFS *' "$calls" 'rows | any(.function == "vfs_write" and .count == 50)'
	answers 'Time in a function *' "$calls" 'count | between(100; 110)'
	answers 'Large reads by file *' 'cat /etc/passwd' 'events | any(.message == "passwd")'
}
