#!/usr/bin/env bats
# Finding and attaching probes, and the tools that count and time them.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

COUNTS='rows | map({(.function): .count}) | add'

# bats test_tags=scope,exact
@test "funccount counts functions, tracepoints and USDT probes exactly, and no out-of-scope task's" {
	host_only 'the routes have a test of their own'
	beside 'sales 300' funccount "$PROBED:s[ae]l*" "$PROBED:sell" "u:$PROBED:shop:sold" t:sched:sched_process_exit
	check lossless "$COUNTS"' == {sales: 1, sell: 300, sold: 300, "sched:sched_process_exit": 1}'
	beside 'calls 200' funccount -r -i 10ms 't:syscalls:sys_enter_(getpid|write)$'
	check lossless 'rows | group_by(.function) | map([.[0].function, total(.count)]) ==
		[["syscalls:sys_enter_getpid", 200], ["syscalls:sys_enter_write", 200]]'
}

@test "an IFUNC's calls are counted unharmed, and so is each version of a symbol" {
	host_only 'this does not depend on the kernel'
	own_libraries
	trace funccount c:strlen c:memset versioned:versioned -- "$PROBED" library 0
	before=$(show "$COUNTS")
	trace funccount c:strlen c:memset versioned:versioned -- "$PROBED" library 1000
	check --argjson before "$before" "$COUNTS"' | .versioned == 2000 and .strlen - ($before.strlen // 0) == 1000 and
		.memset - ($before.memset // 0) == 1000'
	trace funccount versioned:versioned@V1 -- "$PROBED" library 10
	check "$COUNTS == {versioned: 10}"
}

@test "a library is the one that the process has mapped, in a container and deleted too" {
	host_only 'this does not depend on the kernel'
	mkdir -p root/{lib,lib64}
	cp /lib/x86_64-linux-gnu/libc.so.6 "$BUILD/tests/libversioned.so" root/lib
	cp /lib64/ld-linux-x86-64.so.2 root/lib64
	cp "$BUILD/tests/resolve" root
	cp /lib/x86_64-linux-gnu/libgcc_s.so.1 root/lib
	mkfifo go
	exec 8<>go
	holding sh -c 'exec "$@" <go' sh unshare -nm --root root /resolve wait one.test two.test
	rm root/lib/libc.so.6
	start funccount --json --pid "$pid" c:getaddrinfo
	echo >&8
	wait "$pid" "$tracer"
	check "$COUNTS == {getaddrinfo: 2}"
}

@test "names come from a split debug file" {
	host_only 'this does not depend on the kernel'
	cp "$PROBED" "$BUILD/tests/libversioned.so" .
	objcopy --only-keep-debug probed probed.debug
	objcopy -S --add-gnu-debuglink=probed.debug probed
	trace funclatency :descend -- ./probed recursion 1
	check 'count == 20'
	rm probed.debug
	refused 1 'no function matches :descend' funccount :descend -- ./probed
}

# bats test_tags=scope,exact
@test "funclatency times each level of recursion in two threads, by each route, and no out-of-scope task's" {
	every_guest
	for avoid in '' $(in_guest || echo uprobe-multi) cookies; do
		BPFLIGHT_AVOID=$avoid clocked beside 'recursion 2' funclatency -F "$PROBED:descend"
		# Level N takes N ms or more.
		check lossless 'hists | length == 1 and .[0].function == "descend" and .[0].count == 40 and .[0].sum >= 4 * 55e6' \
			'hists[0] | [range(1; 11) as $level | at_least($level * 9e5) >= 4 * (11 - $level)] | all' \
			'hists[0] | at_least(0.9 * .max) < 30' 'hists[0].sum | between(spent("inside"); spent("around"))' \
			'hists[0].max | between(longest("inside"); longest("around"))'
	done
}

# first_byte PID FUNCTION prints it in hex, from the memory of that process of $PROBED.
first_byte() {
	local base offset
	base=$(grep -m1 -F "$PROBED" "/proc/$1/maps" | cut -d- -f1)
	offset=$(nm "$PROBED" | sed -n "s/ T $2\$//p")
	dd if="/proc/$1/mem" bs=1 count=1 skip=$((0x$base + 0x$offset)) status=none | od -An -tx1 | tr -d ' '
}

@test "a breakpoint for --pid is in that process alone, and follows all its threads" {
	waiting "$PROBED" recursion 1
	out_of_scope=$pid
	waiting "$PROBED" recursion 1
	start funccount --json --pid "$pid" "$PROBED:descend"
	[ "$(first_byte "$pid" descend)" = cc ]
	[[ $(first_byte "$out_of_scope" descend) = @([^c]?|c[^c]) ]]
	printf '\n\n' >&8
	wait "$out_of_scope" "$pid"
	stop
	check "$COUNTS == {descend: 20}"
}

@test "timing harms neither Go nor C++ that throws under a seccomp filter" {
	every_guest
	trace funclatency ':main.(*Well).Descend' -- "$BUILD/tests/grower"
	check lossless 'count == 100' 'hists[0].max | between(25e6; elapsed)' 'note("had not returned") | not'
	trace funclatency :shop::check -- "$BUILD/tests/thrower"
	check 'count == 20' 'summary.lost == 10 and only_unmatched'
}

# bats test_tags=scope
@test "funcslower follows a jump to another function, and accounts for what never returns" {
	host_only 'this does not depend on the kernel'
	clocked beside naps funcslower -m 15 -a 1 -U "$PROBED:nap" "$PROBED:nap_*" "$PROBED:maybe_escape"
	check 'events | map([.function, .args[0], .retval]) | sort == [["nap", "0x14", "0x14"], ["nap", "0x1e", "0x1e"], ["nap_by_jump", "0x1d", "0x1e"]]' \
		'events | every((.latency_ns | between(2e7; longest("around"))) and .complete and (path | test(";main;naps;nap;$")))' \
		'summary.lost == 3 and only_unmatched'
	trace funclatency :leave_for_libc -- "$PROBED" naps
	check lossless 'count == 1'
}

# bats test_tags=scope,exact
@test "stackcount has the direct caller at a function's entry, and no out-of-scope task's" {
	beside 'orders 50' stackcount "$PROBED:take_order"
	check lossless 'stacks | value == 100 and all(.unit == "events" and .complete and .pid == '"$pid"')' \
		'through(";main;orders;order_twice;take_order;$") | value == 100'
}

@test "USDT probes work in Debian's python3, with their semaphore" {
	host_only 'this does not depend on the kernel'
	cp -L /usr/bin/python3 python3
	printf 'import gc, sys\nfor n in range(7):\n    sys.audit("known")\n    gc.collect(1)\n' >script.py
	trace trace 'u:python3:audit (str(arg1) == "known") "%s", arg1' 'u:python3:python:gc__start (arg1 == 1) "%d", arg1' -- ./python3 -S script.py
	check 'events | map(.message) == [range(7) | "known", "1"]'
}

# bats test_tags=exact
@test "kernel functions give exact counts, arguments and results by each route" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	every_guest
	local links
	WHILE_ATTACHED='links=$(grep -hE "^link_type" /proc/$tracer/fdinfo/* | cut -f2 | sort -u | xargs)'
	declare -A taken=([none]=tracing [fentry,fprobe]=perf [fentry,cookies]='^(raw_tracepoint)?$')
	! grep -q ' register_fprobe$' /proc/kallsyms || taken[fentry]=kprobe_multi
	# Older kernels can take only the last of those routes.
	grep -q ' bpf_get_attach_cookie_trace$' /proc/kallsyms || taken=([none]='^(raw_tracepoint)?$')
	for avoid in "${!taken[@]}"; do
		BPFLIGHT_AVOID=${avoid#none} beside 'calls 40' trace -A 'vfs_read (arg3 > 4096) "%u", count' \
			'r::vfs_read (count < 200) "%d of %u", retval, arg3' 'r::__x64_sys_getpid "%d", retval == $task->tgid'
		echo "without $avoid: $links"
		[[ $links =~ ${taken[$avoid]} ]]
		# The gate is a read of one byte.
		check 'summary.lost == summary.lost_by.recursion' 'rows | map([.message, .count]) - [["1 of 1", 1]] | sort == [["-9 of 1", 40], ["1", 40], ["100 of 100", 20], ["5000", 20]]'
	done
}

@test "kernel functions by wildcard, with their times and stacks" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	every_guest
	local pipe=pipe
	! grep -q ' anon_pipe_write$' /proc/kallsyms || pipe=anon_pipe
	beside 'calls 40' funccount '*pipe_[rw]*' '__x64_sys_get[pu]*'
	check "$COUNTS | .${pipe}_read == 1 + 40 and .${pipe}_write == 40 and .__x64_sys_getpid == 40"
	beside 'recursion 1' funcslower -u 900 -U do_nanosleep
	# 5.10 follows one sleeper for each CPU, and there are four.
	[[ $(uname -r) == 5.10.* ]] || check 'summary.lost_by.unmatched == 0'
	check '(events | length) + summary.lost_by.unmatched == 20' \
		'events | all(.latency_ns >= 9e5 and (path | test(";descend;usleep;")))' \
		'events | total(.latency_ns) <= 2 * spent("target")'
	for avoid in '' fentry; do
		BPFLIGHT_AVOID=$avoid beside 'calls 40' stackcount ${pipe}_write
		show 'stacks[0] | kernel_path'
		check 'stacks | value == 40 and all((kernel_path | test(";ksys_write;vfs_write;(.*;)?(anon_)?pipe_write;$")) and (path | test(";main;system_calls;")))'
	done
}

@test "a probe that cannot be had is refused with its reason" {
	host_only 'this does not depend on the kernel'
	refused 1 'no kernel function matches vfs_raed' funccount vfs_raed
	warned 'nearest are: vfs_read,'
	refused 1 'nearest are: take_order' funccount "$PROBED:take_ordre"
	refused 1 'nearest are: sched_switch' funccount t:sched:sched_swich
	refused 1 'nearest are: sold' funccount "u:$PROBED:sell"
	refused 1 'matches [0-9]{5,} attach points' funccount '*'
	refused 1 "no library or program named 'nonesuch'" funccount -p $$ nonesuch:f
	refused 1 'no ELF file' funccount /etc/passwd:f
	refused 1 'could hang the kernel' funccount _raw_spin_lock
	BPFLIGHT_AVOID=kprobe,fentry refused 1 'no kprobes, and refuses fentry' funccount -p $$ vfs_read
	refused 2 'has no return' funclatency t:sched:sched_switch
	refused 2 'needs something to probe' stackcount
}

@test "tplist lists tracepoints, kernel functions, and a file's functions and USDT probes" {
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" tplist 'sched:*exec' | grep -qx sched:sched_process_exec
	trace tplist -v sched_process_exec
	check 'rows | length == 1 and (.[0] | .probe == "t:sched:sched_process_exec" and
		(.signature | startswith("(struct task_struct *p, pid_t old_pid")) and (.fields | contains("char[] filename")))'
	BPFLIGHT_AVOID=tracefs trace tplist sched_switch
	check 'rows | any(.probe == "t:sched_switch")' 'note("only tracefs")'
	"$BPFLIGHT" tplist -f 'vfs_rea[d]' | grep -qxF 'ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)'
	trace tplist -f -l "$BUILD/tests/thrower" 'shop::*'
	check 'rows | map(.name) == ["shop::check", "shop::hoard"]'
	holding env WORK_HOLD=1 "$PROBED" sales 1
	"$BPFLIGHT" tplist -p "$pid" shop >out
	[ "$(cat out)" = "$PROBED shop:odd"$'\n'"$PROBED shop:sold" ]
	drop_privileges
	"${LAUNCHER[@]}" "$BPFLIGHT" tplist sched_switch 2>err | grep -q sched_switch
}
