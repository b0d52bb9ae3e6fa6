#!/usr/bin/env bats
# Checks what `record` left in $RECORDED. A test's name starts with its case.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/../live/helpers.bash"

# Makes one of the case's runs the ./out and ./err that `check` reads.
recorded() {
	local directory=$RECORDED/${BATS_TEST_DESCRIPTION%%:*}
	cp "$directory/$1.err" err
	cp "$directory/$1.json" out
	[ ! -f "$directory/$1.spans" ] || cp "$directory/$1.spans" .spans
}

# stacks_complete ANCHOR PATTERN
stacks_complete() {
	show "through(\"$1\") | map([.value, .cut_by, path[-300:]]) | sort | .[-4:]"
	check "through(\"$1\") | value >= 10" "complete_share(\"$1\"; \"$2\") >= 0.95"
}

stacks_are_whole() {
	recorded profile
	stacks_complete ';middle;leaf;' '^;_start;.*;main;spin;outer;middle;leaf;'
	stacks_complete ';recurse;leaf;' '^;_start;.*;deep(;recurse){300};leaf;'
	stacks_complete ';handler;leaf;' '^;_start;.*;in_signal;interrupted;.*;__kernel_rt_sigreturn;handler;leaf;'
	stacks_complete ';realigned;leaf;' ';odd_thread;large_frame;realigned;leaf;'
	stacks_complete ';.jit.;leaf;' '^;_start;.*;main;jit;.jit.;leaf;'
	stacks_complete ';main.leaf;$' '^;runtime.goexit;runtime.main;main.main;main.middle;main.leaf;$'
	stacks_complete ';__kernel_clock_gettime;' '^;_start;.*;now_ns;clock_gettime;|^;_start;.*;read_clock;clock_gettime;|;odd_thread;.*;now_ns;clock_gettime;|runtime'
	check 'through(";handler;leaf;") | map(.comm) | unique == ["alternate", "plain"]'
}

@test "types: the structs of vmlinux/ agree with the kernel's" {
	cat "$RECORDED/types/said"
	[ "$(cat "$RECORDED/types/status")" = 0 ]
}

@test "doctor: every tool loads, or names what the kernel lacks" {
	recorded doctor
	show 'rows | map(select(.ok | not))'
	check 'rows | map(select(.kind == "tool")) | length > 40 and all(.ok or (.detail | test("hardware counter")))'
}

@test "disk: biolatency puts 50 of 50 reads of a 10 ms device at 8 ms or more, and leaves out an out-of-scope task's" {
	recorded biolatency
	check 'hists | length == 1 and .[0].disk == "nullb0" and .[0].count == 50 and (.[0] | at_least(8e6)) == 50' lossless \
		'hists[0].sum <= spent("trace")'
}

@test "sched: runqlat counts 200 wakeups, and no out-of-scope task's" {
	recorded runqlat
	check 'hists | length == 1 and (.[0].count | between(180; 600))' lossless
}

@test "sched: offcputime sums the time asleep by stack, and leaves out an out-of-scope task" {
	recorded offcputime
	check 'through(";naps;nap_us;") | map(select(.state == "sleep")) | (value | between(45e7; 2e9)) and all(.complete and
			(path | test("^;_start;")) and (kernel_path | test("nanosleep;.*schedule;(finish_task_switch[^;]*;)?$")))' \
		'stacks | all(.comm != "out_of_scope")' lossless 'through(";naps;nap_us;") | value <= 1.05 * spent("nap")'
}

@test "timeline: each switch is there with its call, and no out-of-scope task's" {
	recorded switches
	check lossless 'events | none(.comm == "out_of_scope")' 'events | total(.cpu_ns) | part_of(spent("trace"))' \
		'events | map(select(.next_comm == "portable-work" and .comm == .next_comm)) | length | between(590; 900)' \
		'events | map(select(.comm == "ringer" and .state == "S") | .reason) | length == 20 and all(. == "clock_nanosleep")'
}

@test "recorder: a crash gives a snapshot, with its finding and its timeline" {
	recorded recorder
	check 'records("snapshot") | any(.kind == "crash-loop" and .comm == "sh")'
	snapshots=("$RECORDED"/recorder/snapshots/*-crash-loop)
	grep -q 'sh died of SIGSEGV' "${snapshots[0]}/report.json"
	grep -qa portable-work "${snapshots[0]}/timeline.pftrace"
}

@test "sleepers: a thread that sleeps in a signal handler all along has its complete stack" {
	recorded offcputime
	check 'stacks | length == 1 and all(.complete and .ongoing and (path | test("^;_start;.*;interrupted;.*;handler;leaf;hold;")))'
}

@test "exec: execsnoop sees each route, and a failure with its arguments" {
	recorded execsnoop
	check 'events[-5:] | map([.args[1], .error]) ==
		[["execveat", null], ["fexecve", null], ["thread", null], ["untouched", null], ["failed-execveat", "EACCES"]]' lossless
}

@test "calls: opensnoop sees opens in both ABIs" {
	recorded opensnoop
	check 'events | map(select(.path | startswith("by-")) | [.path, .error, .flags % 1024]) ==
		[["by-64", null, 577], ["by-nothing", "ENOENT", 0], ["by-32", null, 65]]' lossless
}

@test "calls: syssnoop decodes both ABIs" {
	recorded syssnoop
	show 'events[-5:]'
	check 'events | map(select(.syscall == "clock_nanosleep") | .abi) == ["aarch64", "aarch64"]' \
		'events | map(select(.abi == "arm" and (.syscall | test("open|pwrite"))) | [.syscall, .result, (.args | join(", ") | test("O_LARGEFILE, 0600$|, 1, 8589934592$"))]) ==
			[["open", 3, true], ["pwrite64", 1, true]]'
}

@test "interrupts: hardirqs has the timer, and a wakeup by it is no task's" {
	recorded hardirqs
	check 'rows | any(.name == "arch_timer" and .count > 0)' 'note("left out") | not'
	recorded offwaketime
	show 'through(";naps;") | map(del(.user))'
	check 'through(";naps;nap_us;") | map(select(.waker.interrupt == "irq:timer")) | value | between(15e7; 1.05 * spent("nap"))'
}

@test "arguments: calls are counted, and a kprobe's and a running call's registers are read" {
	recorded syscount
	check 'rows | map({(.syscall): .count}) | add | .clock_nanosleep == 20 and .rt_sigreturn >= 1' lossless
	recorded sigsnoop
	show events
	check 'events | map(select(.signal == 10) | [.pid == .tpid, .syscall]) == [[true, "tgkill"]]'
	recorded capable
	show events
	check 'events | any(.cap_name == "CAP_CHOWN" and .verdict == "allow")'
	recorded filetop
	show rows
	check 'rows | map(select(.path | endswith("data")) | .read_bytes) == [4194304]'
}

@test "kernel_stacks: profile unwinds signed returns, signals, the vDSO, large frames, generated code and Go" {
	stacks_are_whole
}

@test "copied_stacks: the same from copies" {
	stacks_are_whole
}

@test "sigreturn: a sample in that call is not given to the function after the trampoline" {
	recorded profile
	show 'stacks | map(select(.user[-1].module // "" | test("vdso"))) | map([.value, .cut_by, path[-200:]])'
	check 'through(";__kernel_rt_sigreturn;$") | value >= 5' \
		'through(";raise;") | map(.user[-1] | select(.module == "[vdso]").name) | every(. == "__kernel_rt_sigreturn")'
}

# has_inlines FILE FUNCTION INLINED INLINED: each is defined above its caller.
has_inlines() {
	check --arg file "$1" --arg names "$2;$3;$4" 'through(";\($names);$") | (value | between(10; spent("trace") / 1e7)) and
		every(.complete and (.user[-3:] | map(.inlined) == [null, true, true] and all(.file | endswith($file)) and
			.[0].line > .[1].line and .[1].line > .[2].line))'
}

@test "inlines: C's inlined functions and Go's have their frames and lines" {
	recorded c
	has_inlines inlined.c hot middle inner
	recorded go
	has_inlines hot_chain.go main.outer main.middle main.leaf
}

@test "probes: calls are timed under recursion, through a jump and in Go, and no out-of-scope task's" {
	recorded funclatency
	check 'count == 20' 'hists[0] | at_least(9e6) >= 2' lossless 'hists[0].sum | between(spent("inside"); spent("around"))'
	recorded funcslower
	check 'events | map(select(.retval != "0x0") | [.function, .retval]) | sort == [["nap", "0x14"], ["nap", "0x1e"], ["nap_by_jump", "0x1e"]]' \
		'events | all(.complete and (path | test(";main;naps;nap;$")))'
	recorded go
	check 'count == 100' lossless
}

@test "graphs: funcgraph draws a program's and the kernel's calls, and probelat pairs across threads" {
	local tree='records("call") | map("\(.depth)\(.function)") | join(" ")'
	recorded user
	check lossless "($tree)"' == ([range(4) | "0handle 1parse 2checksum 2checksum 1fetch 1reply 2checksum"] | join(" "))' \
		'records("call")[25] | .retval == 7 and .off_cpu_ns >= 15e6 and (.duration_ns | between(spent("fetch"); spent("handle")))'
	recorded escapes
	check "($tree)"' == "0recover 1attempt 2checksum 2give_up 1detour 2checksum 1fetch"' 'summary.lost == 2'
	recorded kernel
	check "$tree"' | test("0vfs_read 1rw_verify_area .*1pipe_read .*2schedule")' \
		'records("call") | map(select(.function == "pipe_read"))[-1] | .retval == 1 and (.off_cpu_ns | between(10e6; spent("read")))'
	recorded probelat
	check 'count == 18' 'hists[0].sum | between(18 * 30e6; spent("queued"))' 'summary.lost == 2'
}

@test "probes: clones, parts and tail calls are timed once for each call" {
	recorded clones
	check lossless 'hists | map({(.function): .count}) | add ==
		{scale: 20, shrunk: 10, splitting: 30, nesting: 40, looping: 10, sizeless: 10, typeless: 10}'
	recorded tails
	check lossless 'hists | length == 8 and all(.count == 10)' \
		'hists | map(select(.function != "by_switch") | .sum) | all(between(2e7; 1e10))'
}

@test "probes: trace reads the arguments of user functions, USDT probes and kernel functions" {
	recorded trace
	show 'events | map(.message)'
	check 'events | map(.message) | .[0] == "0 tea 6 0" and .[2] == "1 tea 6 -1" and
		.[4:] == ["77 10 0 text", "77 -20 -1 text", "wrote 100", "wrote 100", "wrote 100"]'
}

@test "probes: funccount follows versions and IFUNCs, and memleak finds the leak" {
	recorded funccount
	check 'rows | map({(.function): .count}) | add | .versioned == 1000 and (.strlen | between(500; 520))'
	recorded memleak
	check 'through(";leak_plainly;malloc;$") | value == 4000 and all(.complete)'
}

@test "dwarf: a program's own types are read" {
	for level in O0 O2; do
		recorded $level
		check 'events | map(.message) == ["FAILED home -10 1000", "BUSY home 0 1001", "12 -5", "0", "1"]'
	done
	recorded go
	check 'events | map(.message) == ["/index 99 </in> -7", "/inde 99 </in> -7", "/ind 99 <> 6"]'
}

@test "conventions: arguments are placed for C, Go, the kernel and system calls" {
	recorded user
	diff <(show 'events[].message' | jq -r .) "$WORKLOADS/conventions.said"
	recorded go
	check 'events | map(.message) == ["tea 1 -7"]'
	for route in kernel kprobes; do
		recorded $route
		check 'events | map(.message) == ["77 4", "3 3", "-1 -3 6 -9"]'
	done
}

# QEMU counts a cycle for each nanosecond, and has no counters for the caches.
@test "counters: stat and profile count the cycles of their command, and not an out-of-scope task's" {
	recorded stat
	show 'rows | map([.event, .count, .counted_percent])'
	check 'rows | INDEX(.event) | .["task-clock"].count as $ns | ($ns | between(2e8; spent("trace"))) and (.cycles.count | near($ns; 0.2))' \
		'rows | INDEX(.event) | .cycles | .supported and .counted_percent == 100 and .metric_unit == "ghz"' \
		'rows | INDEX(.event)["cache-misses"] | .count == null and (.supported | not)'
	recorded profile
	show 'stacks | map([.value, .comm, path[-60:]]) | sort | .[-4:]'
	check 'note("cpu-clock|never counted") | not' 'stacks | all(.unit == "events" and .comm != "out_of_scope")' \
		'through(";spin;outer;middle;leaf;") | value | between(1e8; 2e9)'
}
