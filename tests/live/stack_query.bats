#!/usr/bin/env bats
# Filters and tables of stacks, in report and in the stack tools.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

ask() {
	host_only 'this does not depend on the kernel'
	printf '%s\n' 'main;walk;walk;alloc 10' 'main;walk;visit;walk;visit 20' 'main;parse;alloc 60' '[truncated];walk 10' >a.folded
	"$BPFLIGHT" report --json "$@" >out
}

@test "--callers and --callees count each edge once in a stack, and not recursion" {
	ask --callers walk a.folded
	check 'rows | map([.function, .total, .total_percent, .function_percent]) ==
		[["main", 30, 30, 75], ["visit", 20, 20, 50], ["[truncated]", 10, 10, 25]]'
	ask --callees walk a.folded
	check 'rows | map([.function, .total]) == [["visit", 20], ["alloc", 10]]'
	ask --callees alloc a.folded
	check 'rows == []' 'note("alloc has no callees")'
	ask --callers all a.folded
	check 'rows == []' 'note("no stack has a function named all; similar: alloc")'
	refused 2 'choose one of' report --callers a --call-tree a.folded
}

@test "--focus and --ignore keep and drop whole stacks, and say how much" {
	ask --focus '^alloc$' --ignore 'pars|nothing' a.folded
	check 'stacks | map([.value, .user[1].name]) == [[10, "walk"]]' 'note("kept 10.00% of 100 samples")'
	ask --focus nothing a.folded
	check 'stacks == []' 'note("--focus kept none")'
}

@test "--call-tree puts the largest first, and sums what it leaves out" {
	ask --call-tree --top 4 a.folded
	check 'rows | map([.depth, .function, .self, .total]) == [[0, "main", 0, 90], [1, "parse", 0, 60], [2, "alloc", 60, 60],
		[1, "walk", 0, 30], [2, "[2 more]", 0, 30], [0, "[1 more]", 0, 10]]'
	"$BPFLIGHT" report --call-tree a.folded | sed -n 4p | grep -qE '^ +60.00 +60.00 +60 +60     alloc$'
}

@test "--group-by sums by process, thread or module, and pprof keeps the ids" {
	"$BPFLIGHT" report -o a.pb.gz "$WORKLOADS/profiles/events.perf"
	ask --group-by process a.pb.gz
	check 'rows | map([.pid, .comm, .total]) == [[70, "app", 2], [90, "other", 1]]'
	ask --group-by thread a.pb.gz
	check 'rows | map([.tid, .comm]) == [[70, "app"], [71, "my worker 12"], [90, "other"]]'
	ask --group-by module a.pb.gz
	check 'rows | map(select(.module == "app" or .module == "libc.so.6") | [.self, .total]) == [[1, 2], [0, 1]]'
	"$BPFLIGHT" report -f --group-by thread a.pb.gz | grep -qx 'thread 70;app;main;parse;inner 1'
	refused 1 'do not say which module' report --group-by module a.folded
}

@test "profile takes the same filters and tables, and report reads its JSON" {
	trace profile -F 499 --callers leaf -- "$WORK" spin 300
	check 'rows | length == 1 and .[0].function == "middle" and .[0].function_percent == 100'
	trace profile -F 499 --group-by thread --focus '^leaf$' -- "$WORK" spin 300
	check 'rows | length == 1 and .[0].tid == .[0].pid and .[0].tid > 0 and .[0].comm == "work"'
	trace profile -F 499 --ignore '^leaf$' -- "$WORK" spin 300
	check 'stacks | none(.user | any(.name == "leaf"))' 'note("--ignore kept")'
	trace profile -F 499 -- "$WORK" spin 300
	samples=$(jq -s 'map(.value) | add' out)
	mv out cpu.json
	"$BPFLIGHT" report --json --top 100 cpu.json >out
	check "rows | total(.self) == $samples and .[0].function == \"leaf\""
}

@test "bpflight alone says where to start, with the status of a wrong command line" {
	host_only 'this does not depend on the kernel'
	run -2 "$BPFLIGHT"
	[[ $output = *'bpflight triage'*'bpflight help'* ]]
}
