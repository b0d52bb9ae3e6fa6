#!/usr/bin/env bats
# The trees are those that the workload made, also where returns are missed.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

PROBED=$BUILD/tests/graphed
# A tree as text: each call's depth and name, and ! if its return was missed.
# A guest's CPU can stall before it switches, so not every sleep of 20 ms is that long off the CPU.
WORDS='def calls: records("call"); def named($name): calls | map(select(.function == $name));
	def drawn: map("\(.depth)\(.function | sub("^anon_"; ""))\(if .return_missed then "!" else "" end)") | join(" ");
	def trees: reduce calls[] as $call ([]; if $call.depth == 0 then . + [[$call]] else .[-1] += [$call] end);
	def slept: all(.off_cpu_ns <= .duration_ns) and any(.off_cpu_ns > 15e6);'
HANDLE='"0handle 1parse 2checksum 2checksum 1fetch 1reply 2checksum"'

graph_is() { check "${@/#/$WORDS }"; }

ftrace_settings() { (cd /sys/kernel/tracing && cat current_tracer set_ftrace_filter set_graph_function tracing_on kprobe_events); }

# bats test_tags=scope
@test "funcgraph finds a program's callees, with times and results, and no out-of-scope task's" {
	every_guest
	clocked beside 'trees 8' funcgraph "$PROBED:handle"
	graph_is lossless "trees | length == 8 and all(drawn == $HANDLE)" \
		'trees[4] | map(.retval) == [-22, 204, 104, 100, 7, 105, 105]' 'calls | map(select(.failed)) | length == 1' \
		'named("handle") | total(.duration_ns) | between(40e6; 1e12)' '(named("handle") | total(.duration_ns)) <= spent("handle")' \
		'(named("fetch") | total(.duration_ns)) >= spent("fetch")' \
		'[named("fetch")[3, 7]] | slept or (all(.off_cpu_ns == null) and ($ENV.IN_GUEST | not))' \
		'trees | all(.[0].duration_ns >= (map(select(.depth == 1)) | total(.duration_ns)))' 'note("other files.*usleep")'
}

@test "funcgraph keeps slow or failed trees, the callees asked for, or one merged tree" {
	host_only 'this does not depend on the kernel'
	own_libraries
	trace funcgraph -m 19 :handle -- "$PROBED" trees 12
	graph_is "trees | every(drawn == $HANDLE and .[0].duration_ns >= 19e6)" '[3, 7, 11] - (named("handle") | map(.retval)) == []'
	trace funcgraph -x :handle -- "$PROBED" trees 12
	graph_is 'named("parse") | map(.retval) == [204, 209]' "trees | every(drawn == $HANDLE)"
	trace funcgraph -m 60000 :handle -- "$PROBED" trees 3
	graph_is 'calls == []' 'note("returned 3 times, but always sooner")'
	trace funcgraph :handle --depth 1 -- "$PROBED" trees 1
	graph_is 'calls | drawn == "0handle 1parse 1fetch 1reply"'
	trace funcgraph :handle --include 'ch*' --include fetch -- "$PROBED" trees 1
	graph_is 'calls | drawn == "0handle 1checksum 1checksum 1fetch 1checksum"'
	trace funcgraph :handle --exclude 'check*,reply' --include c:usleep -- "$PROBED" trees 4
	graph_is 'trees[3] | drawn == "0handle 1parse 1fetch 2usleep"'
	trace funcgraph :handle --max-probes 2 -- "$PROBED" trees 1
	graph_is 'calls | drawn == "0handle 1parse 1fetch"' 'note("nearest 2 callees")'
	clocked trace funcgraph --merge :handle -- "$PROBED" trees 20
	graph_is 'rows | drawn == "0handle 1parse 2checksum 1fetch 1reply 2checksum"' 'rows | map(.count) == [20, 20, 40, 20, 20, 20]' \
		'rows[0].failed == 4' 'rows[0].duration_ns == (rows | total(.self_ns))' \
		'spent("fetch") <= rows[3].duration_ns and rows[0].duration_ns <= spent("handle")'
	"$BPFLIGHT" funcgraph :handle -- "$PROBED" trees 1 >out 2>err
	grep -qE '^graphed +[0-9]+ +[0-9.]+ +[-0-9.]+     checksum = 100$' out
}

@test "funcgraph takes the types of a program's results from its DWARF" {
	host_only 'this does not depend on the kernel'
	cat >typed.c <<-'END'
		#define KEPT __attribute__((noipa))
		KEPT void nothing(int a) {}
		KEPT signed char small(int a) { return a; }
		KEPT unsigned large(int a) { return a; }
		KEPT char *pointer(long a) { return (char *)a; }
		KEPT double real(int a) { return a; }
		int main(void) { nothing(1); small(0x1ff); large(-1); pointer(16); real(1); return 0; }
	END
	gcc -O2 -g -o typed typed.c
	trace funcgraph :main -- ./typed
	graph_is 'calls | map(.retval) == [0, null, -1, 4294967295, "0x10", null]' 'calls | map(select(.failed).function) == ["small"]' \
		'note("whatever") | not'
	strip -g typed
	trace funcgraph :main -- ./typed
	graph_is 'calls[2].retval == 511' 'note("^results in .*/typed are a register, whatever.* has no DWARF")'
	gcc -O2 -g -o typed typed.c
	yes | head -c 64 >junk
	objcopy --update-section .debug_info=junk typed
	trace funcgraph :main -- ./typed
	graph_is 'calls[2].retval == 511' 'note("^results in .*/typed are a register, whatever")'
}

@test "funcgraph marks missed returns, and puts no later call under them" {
	every_guest
	trace funcgraph :recover -- "$PROBED" escapes 3
	graph_is 'trees | length == 3 and all(drawn == "0recover 1attempt! 2checksum 2give_up! 1detour 2checksum 1fetch")' \
		'summary.lost == 6 and only_unmatched' 'named("attempt") | every(.duration_ns == null and .retval == null)'
	# The checksum under detour, which is not probed, is deep enough to look like a callee of give_up.
	trace funcgraph :recover --include attempt,give_up,checksum -- "$PROBED" escapes 1
	graph_is 'calls | drawn == "0recover 1attempt! 2checksum 2give_up! 1checksum"' 'calls | map(.uncertain) == [false, false, false, false, true]'
	trace funcgraph :attempt -- "$PROBED" escapes-root 2
	graph_is 'trees | length == 2 and all(drawn == "0attempt! 1checksum 1give_up!")' 'note("2 calls are left out")'
}

@test "funcgraph follows recursion, goroutines, exceptions and tail calls" {
	host_only 'this does not depend on the kernel'
	trace funcgraph :descend --include descend -- "$BUILD/tests/probed" recursion 2
	graph_is lossless 'trees | length == 4 and all(map([.depth, .retval]) == [range(10) | [., 10 - .]] and (map(.tid) | unique | length == 1))'
	trace funcgraph ':main.(*Well).Descend' -- "$BUILD/tests/grower"
	graph_is lossless 'trees | length == 4 and all(map(select(.function == "time.Sleep") | .depth) == [range(1; 26)])' \
		'calls | every(.off_cpu_ns == null)'
	trace funcgraph :main -- "$BUILD/tests/thrower"
	graph_is 'trees | length == 1' 'named("shop::check") | length > 1 and any(.return_missed) and (map(.depth) | unique | length == 1)'
	own_libraries
	trace funcgraph ':by_[pc]*' --include 'by_*' -- "$BUILD/tests/leaving" tails 3
	graph_is lossless 'calls | length == 9 and all(.depth == 0 and .duration_ns >= 2e6)'
}

@test "funcgraph shows where a call hangs" {
	gated sh -c "exec $PROBED hangs >said"
	start funcgraph --json -m 1 "$PROBED:hang" --tree "$pid"
	release "$pid"
	eventually grep -qs ready said
	eventually is_asleep "$pid"
	stop
	graph_is 'calls | drawn == "0hang 1checksum 1await_signal" and map(.ongoing) == [true, false, true]' lossless \
		'elapsed as $all | calls[0].duration_ns | between(1e6; $all)'
}

@test "funcgraph sends a large tree whole, marks one that it cuts, and counts one that it loses" {
	host_only 'this does not depend on the kernel'
	trace funcgraph :batch -- "$PROBED" batches 1000
	graph_is lossless 'calls | length == 1002' 'named("checksum") | all(.depth == 2)' 'calls[0].retval == 100001' \
		'note("probes. own") == (calls[0] | .duration_ns - .off_cpu_ns < 2003 * 20000) or calls[0].off_cpu_ns == null'
	trace funcgraph :batch --max-calls 100 -- "$PROBED" batches 1000
	graph_is lossless 'calls | length == 100 and .[0].omitted == 902 and .[1].retval == 100000' 'note("902 calls are omitted")'
	for scenario in 'batches 5000 batch 5002' 'trees 3 handle 21' 'escapes 300 detour 600'; do
		read -r name count root truth <<<"$scenario"
		gated "$PROBED" "$name" "$count"
		start funcgraph --json "$PROBED:$root" --buffer-size 64K --tree "$pid"
		kill -STOP "$tracer"
		complete "$pid"
		kill -CONT "$tracer"
		stop
		graph_is "(calls | length) + summary.lost == $truth" "(summary.lost > 0) == ($truth > 21)" 'calls | none(.return_missed)'
	done
}

@test "funcgraph finds a kernel function's callees, and leaves Ftrace alone" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	every_guest
	ftrace_settings >before
	WHILE_ATTACHED='ftrace_settings >during' clocked beside 'reads 2' funcgraph vfs_read --depth 2 --max-probes 24
	cmp before during
	graph_is 'trees | map(select(drawn | test("pipe_read")) | .[0].retval) | .[-6:] == [1, -14, 1, 1, -14, 1]' \
		'trees[-6:] | all(drawn | test("^0vfs_read 1rw_verify_area .*[12]pipe_read"))' 'calls | map(.pid) | unique | length == 1' \
		'trees[-5] | map(select(.failed)) | length >= 2 and .[0].depth == 0 and all(.error == "EFAULT")' \
		'spent("read") as $all | [trees[-6, -3][0]] | total(.off_cpu_ns) | between(10e6; $all)' \
		'spent("read") as $all | [trees[-6, -3][0]] | total(.duration_ns) | between(10e6; $all)' \
		'calls | all(.depth <= 2)' 'named("vfs_read") | none(.return_missed)'
}

@test "funcgraph keeps a kernel function's failures by kprobes too, and puts the kernel under a program" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	every_guest
	BPFLIGHT_AVOID=fentry trace funcgraph -x vfs_read --include '*pipe_read,rw_verify_area' -- "$PROBED" reads 2
	graph_is 'trees | length == 2 and all(drawn == "0vfs_read 1rw_verify_area 1pipe_read" and map(.retval) == [-14, 0, -14])'
	# Every timer's interrupt calls hrtimer_run_queues.
	trace funcgraph --merge :batch --include ::hrtimer_run_queues -- "$PROBED" batches 1000
	graph_is 'rows | drawn == "0batch 1repeat 2checksum"' 'rows[2].count == 1000'
	trace funcgraph :fetch --include ::hrtimer_nanosleep -- "$PROBED" trees 12
	graph_is 'calls | drawn == ([range(3) | "0fetch 0fetch 0fetch 0fetch 1hrtimer_nanosleep"] | join(" "))' \
		'named("hrtimer_nanosleep") | slept'
}

@test "funcgraph counts the returns that a kprobe has no room for, and draws no wrong tree" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	every_guest
	BPFLIGHT_AVOID=fentry,fprobe trace funcgraph :read_byte --include '::*pipe_read,::mutex_unlock' -- "$PROBED" sleepers
	graph_is 'trees | length == 50 and all(.[0].return_missed | not)' \
		'trees | map(map(select(.function | test("pipe_read")))) | all(length == 1 and .[0].depth == 1)' \
		'(calls | map(select(.return_missed)) | length) as $missed | $missed >= 20 and $missed == summary.lost_by.unmatched' \
		'trees | map(select(drawn | test("pipe_read!"))) | every(.[1:] | all(.depth == 1) and any(.uncertain))'
}

@test "funcgraph guesses callees where it cannot read the kernel's code, and says so" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	BPFLIGHT_AVOID=kcore trace funcgraph ksys_read --max-probes 3 -- "$PROBED" pipes 2
	graph_is 'named("ksys_read") | length >= 2' 'note("guessed from the root")'
}

@test "funcgraph says what it cannot do, and what to use" {
	BPFLIGHT_AVOID=fentry,kprobe refused 1 'no kprobes' funcgraph vfs_read -p $$
	warned 'profile and offcputime'
	refused 2 'has no return' funcgraph t:sched:sched_switch
	refused 2 'takes one root' funcgraph "$PROBED:handle" "$PROBED:parse"
	refused 1 'no function matches parze' funcgraph "$PROBED:handle" --include parze -p $$
	refused 2 'not a function that vfs_read can call' funcgraph vfs_read --include c:malloc -p $$
	refused 2 'negative result' funcgraph -x schedule --depth 0 -p $$
}
