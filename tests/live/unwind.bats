#!/usr/bin/env bats
# Stacks are complete, in both modes, through code with no frame pointers.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

MODES=(kernel copy)
CHAIN='^;_start;.*;main;spin;outer;middle;leaf;'

# stacks_complete ANCHOR PATTERN COMMAND...: in each mode, stacks through ANCHOR are complete and match.
stacks_complete() {
	for mode in "${MODES[@]}"; do
		trace profile -U -F 499 --unwind "$mode" -- "${@:3}"
		show "through(\"$1\") | map([.value, .cut_by, path]) | sort | .[-3:]"
		check "through(\"$1\") | value >= 10" "complete_share(\"$1\"; \"$2\") >= 0.98"
	done
}

@test "a chain of calls, by table and not by frame pointer" {
	stacks_complete ';leaf;' "$CHAIN" "$WORK" spin 300
	trace profile -U -F 499 --unwind fp -- "$WORK" spin 300
	check 'through(";leaf;") | length > 0 and all(.complete == false)' 'note("no usable unwind table")'
}

@test "--unwind fp follows frame pointers where a program keeps them" {
	gcc -O1 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -o framed "$WORKLOADS/named.c"
	trace profile -U -F 499 --unwind fp -- ./framed 300
	check 'through(";main;hot;$") | value > 50'
}

@test "through a signal handler, on either stack" {
	stacks_complete ';leaf;' '^;_start;.*;in_signal;interrupted;.*;handler;leaf;' "$WORK" signal 300
	stacks_complete ';leaf;' '^;_start;.*;in_signal;interrupted;.*;handler;leaf;' "$WORK" signal 300 alternate
}

@test "through a PLT stub and the vDSO" {
	stacks_complete ';read_clock;' '^;_start;.*;main;read_clock;' "$WORK" clock 500
	check 'stacks | any(.user[-1].module == "[vdso]" and .complete)' 'complete_share > 0.98'
}

@test "on a second thread, through a 100 KiB frame and a realigned one" {
	stacks_complete ';leaf;' ';odd_thread;large_frame;realigned;leaf;' "$WORK" odd-frames 300
}

@test "through generated code, named by the newest entry of its perf map" {
	stacks_complete ';leaf;' '^;_start;.*;main;jit;JS:.hot one;leaf;' "${CONTAINED_WORK[@]}" jit 300 'JS:*hot one'
	trace profile -U -F 499 -- "$WORK" jit 300
	check 'through(";jit;.jit.;leaf;") | length > 0' 'note("generated code of pid .*--perf-basic-prof")'
}

@test "generated code in shared memory, a memfd or /dev/zero is named by its perf map" {
	for memory in shared memfd /dev/zero; do
		JIT_MEMORY=$memory stacks_complete ';leaf;' '^;_start;.*;main;jit;hot;leaf;' \
			"${CONTAINED_WORK[@]}" jit "$(scaled 400 1500)" hot
	done
}

@test "recursion 300 deep is complete; past the limit the truncation is marked; more is had on request" {
	stacks_complete ';leaf;' ';deep(;recurse){300};leaf;' "$WORK" deep 300 300
	for mode in "${MODES[@]}"; do
		trace profile -U -F 199 --no-inlines --unwind "$mode" -- "$WORK" deep 300 2000
		check 'through(";leaf;") | length > 0 and all(.cut_by == "depth" and (.user | length) == 512)' 'note("--max-depth")'
		trace profile -U --unwind "$mode" --max-depth 3000 -- "$WORK" deep 400 2000
		check 'complete_share(";leaf;"; "^;_start;") == 1'
	done
	"$BPFLIGHT" profile -fU --max-depth 3 -F 199 -- "$WORK" spin 200 | grep -q '^work;\[truncated\];outer;middle;leaf '
}

@test "10,000 distinct stacks are all kept, even with a small map" {
	count=$(scaled 10000 2000)
	trace offcputime -U --exact -m 0 --map-size 500 -- "$WORK" paths "$count"
	# A nap whose timer fires before the thread has left the CPU is no wait. One that is also
	# preempted has a second stack, which differs only below nap_us.
	check "through(\";paths;.*nap_us\") | map(path | split(\"nap_us\")[0]) | unique | length | between(0.97 * $count; $count)" \
		'complete_share == 1' lossless
}

@test "a long run's store of stacks is renewed without losing any" {
	BPFLIGHT_AVOID=large-store trace profile -U -F 499 -i 100ms -- "$WORK" spin 1500
	check "complete_share(\";leaf;\"; \"$CHAIN\") == 1" 'through(";leaf;") | value > 400' lossless
}

@test "files that have gone are forgotten in a long run, and every stack keeps its names" {
	host_only 'this does not depend on the kernel'
	for mode in kernel copy; do
		BPFLIGHT_AVOID=large-store trace offcputime -U --unwind $mode -i 100ms -- sh -c '"$0" naps 1 2000000 &
			for n in $(seq 40); do cp "$0" job-$n && echo $n >>job-$n && ./job-$n naps 2 20000; done; wait' "$WORK"
		check 'through(";main;naps;nap_us;") | every(.complete) and (map(.comm) | unique | length) == 41' \
			'through(";main;naps;") | map(select(.comm == "work")) | value | between(19e8; elapsed)' 'summary.lost < 3'
	done
}

@test "if BPF cannot read the mappings, /proc stands in and says so" {
	BPFLIGHT_AVOID=vma-tree trace profile -U -F 499 -- "$WORK" spin 600
	check "complete_share(\";leaf;\"; \"$CHAIN\") > 0.95" 'note("came from /proc")'
}

@test "frames agree one by one with eu-stack, on stopped processes" {
	for workload in 'spin 0' 'deep 0 40' 'signal 0' 'odd-frames 0'; do
		# shellcheck disable=SC2086
		holding "$WORK" $workload
		stopped+=("$pid")
	done
	holding /usr/bin/python3 -c 'import signal; print("ready", flush=True); sorted([1], key=lambda _: signal.pause())'
	stopped+=("$pid")
	kill -STOP "${stopped[@]}"
	is_stopped() { ! grep -q '^State:.[^T]' /proc/"$1"/task/*/status; }
	for pid in "${stopped[@]}"; do eventually is_stopped "$pid"; done
	trace offcputime -U --no-inlines -p "$(IFS=,; echo "${stopped[*]}")" 100ms
	/usr/bin/python3 "$WORKLOADS/compare_stacks.py" out "${stopped[@]}"
}

@test "a 32-bit program has its leaf, and is marked as truncated" {
	"$BUILD/tests/exec-32" 0 || skip 'this kernel runs no 32-bit programs'
	gcc -m32 -O1 -static -nostdlib -o spin32 -xc - <<<'void _start(void) { for (;;); }'
	background ./spin32
	eventually grep -q spin32 "/proc/$pid/comm"
	trace profile -U -p "$pid" 500ms
	check 'stacks | length > 0 and all(path == ";_start;" and .cut_by == "32_bit")'
}
