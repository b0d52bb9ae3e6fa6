#!/usr/bin/env bats
# Checks what `record` left in $RECORDED. A test's name starts with its case.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/../live/helpers.bash"

# Makes one of the case's runs the ./out and ./err that `check` reads.
recorded() {
	local folder=$RECORDED/${BATS_TEST_DESCRIPTION%%:*}
	cp "$folder/$1.err" err
	cp "$folder/$1.json" out
}

# whole ANCHOR PATTERN
whole() {
	show "through(\"$1\") | map([.value, .cut_by, path[-300:]]) | sort | .[-4:]"
	check "through(\"$1\") | value >= 10" "whole_share(\"$1\"; \"$2\") >= 0.95"
}

stacks_are_whole() {
	recorded profile
	whole ';middle;leaf;' '^;_start;.*;main;spin;outer;middle;leaf;'
	whole ';recurse;leaf;' '^;_start;.*;deep(;recurse){300};leaf;'
	whole ';handler;leaf;' '^;_start;.*;in_signal;interrupted;.*;__kernel_rt_sigreturn;handler;leaf;'
	whole ';realigned;leaf;' ';odd_thread;large_frame;realigned;leaf;'
	whole ';.jit.;leaf;' '^;_start;.*;main;jit;.jit.;leaf;'
	whole ';main.leaf;$' '^;runtime.goexit;runtime.main;main.main;main.middle;main.leaf;$'
	whole ';__kernel_clock_gettime;' '^;_start;.*;now_ns;clock_gettime;|^;_start;.*;read_clock;clock_gettime;|;odd_thread;.*;now_ns;clock_gettime;|runtime'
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

@test "disk: biolatency puts 50 of 50 reads of a 10 ms device at 8 ms or more, and leaves out a bystander's" {
	recorded biolatency
	check 'hists | length == 1 and .[0].disk == "nullb0" and .[0].count == 50 and (.[0] | at_least(8e6)) == 50' lossless
}

@test "sched: runqlat counts 200 wakeups, and no bystander's" {
	recorded runqlat
	check 'hists | length == 1 and (.[0].count | between(180; 600))' lossless
}

@test "sched: offcputime sums the time asleep by stack, and leaves out a bystander" {
	recorded offcputime
	check 'through(";naps;nap_us;") | map(select(.state == "sleep")) | (value | between(45e7; 2e9)) and all(.complete and
			(path | test("^;_start;")) and (kernel_path | test("nanosleep;.*schedule;(finish_task_switch[^;]*;)?$")))' \
		'stacks | all(.comm != "bystander")' lossless
}

@test "sleepers: a thread that sleeps in a signal handler all along has its whole stack" {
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
	check 'through(";naps;nap_us;") | map(select(.waker.interrupt == "irq:timer")) | value >= 15e7'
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

@test "kernel_stacks: profile walks signed returns, signals, the vDSO, large frames, generated code and Go" {
	stacks_are_whole
}

@test "copied_stacks: the same from copies" {
	stacks_are_whole
}

@test "probes: calls are timed under recursion, through a jump and in Go, and no bystander's" {
	recorded funclatency
	check 'count == 20' 'hists[0] | at_least(9e6) >= 2' lossless
	recorded funcslower
	check 'events | map(select(.retval != "0x0") | [.function, .retval]) | sort == [["nap", "0x14"], ["nap", "0x1e"], ["nap_by_jump", "0x1e"]]' \
		'events | all(.complete and (path | test(";main;naps;nap;$")))'
	recorded go
	check 'count == 100' lossless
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

# QEMU counts a cycle for each nanosecond, and has no counters for the caches.
@test "counters: stat and profile count the cycles of their command, and not a bystander's" {
	recorded stat
	show 'rows | map([.event, .count, .counted_percent])'
	check 'rows | INDEX(.event) | .["task-clock"].count as $ns | $ns > 2e8 and (.cycles.count | near($ns; 0.2))' \
		'rows | INDEX(.event) | .cycles | .supported and .counted_percent == 100 and .metric_unit == "ghz"' \
		'rows | INDEX(.event)["cache-misses"] | .count == null and (.supported | not)'
	recorded profile
	show 'stacks | map([.value, .comm, path[-60:]]) | sort | .[-4:]'
	check 'note("cpu-clock|never counted") | not' 'stacks | all(.unit == "events" and .comm != "bystander")' \
		'through(";spin;outer;middle;leaf;") | value | between(1e8; 2e9)'
}
