#!/usr/bin/env bats
# JavaScript's frames in Node, with no flags.
# shellcheck source=tests/live/vms.bash
. "$BATS_TEST_DIRNAME/vms.bash"

CHAIN=';Module._compile;[^;]*;outer;middle;leaf;'

find_node() {
	if [ $# = 0 ]; then installed node nodejs; else from_conda node nodejs "$1"; fi
}

names_node() {
	host_only 'one version is enough for the guests'
	find_node "$@"
	chain_named "$CHAIN" "$program" "$WORKLOADS/chain.js"
	check 'through(";leaf;") | every(.user[] | select(.name == "leaf") |
		.kind == "javascript" and (.file | endswith("/chain.js")) and .line == 3)'
}

@test "Node: the system's" { names_node; }
@test "Node 18" { names_node 18; }
@test "Node 22" { names_node 22; }
@test "Node 24" { names_node 24; }
@test "Node 25" { names_node 25; }
@test "Node 26" { names_node 26; }

@test "Node is named on each kernel" {
	guest_only 'the host has tests of its own'
	every_guest
	exhaustive 'Node is slow to start under emulation'
	find_node
	chain_emulated "$CHAIN" "$program" "$WORKLOADS/chain.js" 20
}

@test "Node is named at every tier" {
	host_only 'this does not depend on the kernel'
	exhaustive 'it starts Node three times'
	find_node
	for flag in --max-opt=0 --max-opt=1 --no-turbo-inlining; do
		chain_attached "$CHAIN" "$program" $flag "$WORKLOADS/chain.js" 20
	done
}

@test "Node's waits are named, in a container and in a worker, and when they outlast the trace" {
	host_only 'this does not depend on the kernel'
	find_node
	cat >waits.js <<-'END'
		const threads = require("worker_threads"), cell = new Int32Array(new SharedArrayBuffer(4));
		function döze(ms) { Atomics.wait(cell, 0, 0, ms); }
		function stuck() { döze(1e9); }
		function rest() { for (;;) döze(20); }
		if (threads.isMainThread) new threads.Worker(__filename).on("message", stuck);
		else { threads.parentPort.postMessage(0); require("fs").writeSync(1, "ready\n"); rest(); }
	END
	warmed "$program" waits.js
	warmed unshare -mpf --kill-child --mount-proc "$program" waits.js
	trace offcputime -U --tree "$pid" 1
	show 'through("döze")[] | [.value, .cut_by, path]'
	check 'elapsed as $elapsed | [through(";stuck;döze;", ";rest;döze;") | map(select(.complete)) | value] | all(between(3e8; $elapsed))'
}

# With inlining, V8's own profiler blames callers. It gives a builtin's time to the JavaScript that called it,
# but an inline cache's, which has no frame, to the caller of that.
tsc_agrees() {
	host_only 'the compiler takes minutes under emulation'
	exhaustive 'it needs thousands of samples'
	installed tsc node-typescript
	find_node "$@"
	warmed "$program" "$WORKLOADS/tsc.js"
	trace profile -U -F 499 -p "$pid" 5
	check 'complete_share >= 0.95' '(through("unknown js") | value) < (stacks | value) / 50'
	kill "$pid"
	trace profile -U -F 499 -- "$program" --no-turbo-inlining "${NO_INLINING[@]}" --cpu-prof --cpu-prof-name cpuprofile "$WORKLOADS/tsc.js" 8
	jq '(.nodes | INDEX(.id)) as $nodes | [.samples[] | $nodes[tostring].callFrame |
		select((.url | test("typescript")) and .functionName != "") | {name: .functionName, value: 1}]' cpuprofile >oracle
	agrees_with_oracle 'stacks | map(select(path | test("Heap::CollectGarbage") | not) |
		((.user[-1].name | test("^Builtins_.*IC")) and .user[-2].kind == "javascript") as $skips |
		{value} + (.user | map(select(.kind == "javascript" and .file))[if $skips then -2 else -1 end] // empty) |
		select((.file | test("typescript")) and .name != "(anonymous)"))'
	check 'complete_share >= 0.95'
}

@test "the TypeScript compiler agrees with V8's profiler" { tsc_agrees; }
@test "the TypeScript compiler on Node 24 agrees with V8's profiler" {
	NO_INLINING=(--no-maglev-inlining)
	tsc_agrees 24
}
