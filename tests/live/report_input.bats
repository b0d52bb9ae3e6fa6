#!/usr/bin/env bats
# report's readers of other tools' files, and of our own JSON.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'
INPUTS=$WORKLOADS/profiles

# folds 'REPORT-ARGUMENTS' LINE...: report writes exactly these folded stacks.
folds() {
	# shellcheck disable=SC2086
	"$BPFLIGHT" report -f $1 >folded 2>err
	diff <(sort folded) <(printf '%s\n' "${@:2}" | sort)
}

@test "perf script's events stay apart, with their threads, inlines and losses" {
	cp "$INPUTS"/*.perf .
	folds '-a events.perf' 'app;main;parse;inner 1' 'other;LazyCompile:*run a.js:3_[j] 1' '[lost events] 4' \
		'my worker 12;main;ns::load(int, char const*) const;[libc.so.6];vfs_read_[k] 1'
	warned 'read only cpu-clock:u; --sample-type chooses another: page-faults'
	folds '--sample-type page-faults events.perf' 'app;main;touch 2' '[lost events] 4'
	warned 'periods differ'
	folds '--sample-type page-faults --by-period events.perf' 'app;main;touch 40' '[lost events] 4'
	refused 1 'no sample type cycles' report --sample-type cycles events.perf
	"$BPFLIGHT" report --json events.perf >out
	check 'stacks | map([.pid, .tid, (.kernel | length)]) == [[70, 70, 0], [70, 71, 1], [90, 90, 0]]' \
		'stacks[0].user | last | .inlined and .module == "app"' 'summary.lost_by.ring_full == 4'
	folds '--lines flat.perf' 'app;leaf (app.c:5) 1' 'app;leaf (app.c:6) 1' 'dd;vfs_read 1'
	sed -n 4,7p events.perf | head -c -14 >short
	folds short 'app;[truncated];parse;inner 1'
	{ cat events.perf; echo 'a line of something else'; } >bad
	refused 1 "line $(wc -l <bad): expected a sample or a frame" report bad
}

@test "times, CPUs, names and losses go through perf-script output, which sums cannot become" {
	"$BPFLIGHT" report --format perf-script "$INPUTS/events.perf" >ours
	grep -qE '^my worker.*12 +70/71 \[000\] +10.001100: +1000000 cpu-clock:' ours
	"$BPFLIGHT" report -fa "$INPUTS/events.perf" | diff - <("$BPFLIGHT" report -fa ours)
	"$BPFLIGHT" report --format perf-script ours | grep -v '^#' | diff - <(grep -v '^#' ours)
	printf 'app 7/7 1.5: 3000 offcpu-time:\n\t 10 run ([python])\n' >waits
	folds '-a waits' 'app;run_[p] 3'
	refused 2 'needs the time of each sample' report -o a.pftrace "$INPUTS/paired.folded"
}

@test "what the real perf prints gives the same counts, whichever fields it has" {
	perf record -q -g -F 999 -e cpu-clock -o perf.data -- "$WORK" spin 100 || skip 'perf cannot record here'
	refused 1 'perf script' report perf.data
	perf script -F ip,sym -G -i perf.data >leaves
	[ "$(grep -c ' leaf$' leaves)" -gt 10 ]
	for options in '' --header -G '-F +pid --ns' '-F comm,ip,sym' '-F ip,sym,dso' '-F ip,sym -G' '-F comm,tid,ip,sym -G' \
		'-F -time' '-F +misc' '--show-task-events --show-mmap-events'; do
		echo "perf script $options"
		# shellcheck disable=SC2086
		perf script $options -i perf.data | "$BPFLIGHT" report --json --top 1000 - >out
		check "rows | total(.self) == $(wc -l <leaves)" "rows[0] | .function == \"leaf\" and .self == $(grep -c ' leaf$' leaves)"
	done
}

@test "DTrace's and bpftrace's stacks are read in order, and refused if cut short or unclear" {
	cp "$INPUTS"/{stacks.dtrace,maps.bpftrace} .
	# shellcheck disable=SC2016
	folds stacks.dtrace 'app;main;app`0x4010;__read;sys_syscall;read 3' 'thread_start;idle 1641'
	folds '-a maps.bpftrace' 'app;main;inner 40' 'app;main;read;do_syscall_64_[k];vfs_read_[k] 2' 'idle 1'
	warned 'read only @cpu'
	folds '--sample-type faults maps.bpftrace' 'main;touch 7'
	head -n -1 stacks.dtrace >short
	refused 1 'line 14: this stack has no count' report short
	sed 's/^  app$/  4711/' stacks.dtrace >by_pid
	refused 1 'line 5: this number could be a key' report by_pid
	head -n -1 maps.bpftrace >short
	refused 1 'line 17: this stack has no value' report short
	printf '@[\n    a+1\n, \n    b+2\n]: 3\n' >unclear
	refused 1 "line 5: nothing tells which" report unclear
	printf '@[\n    a+1\n]: count 2, average 3, total 6\n' >stats
	refused 1 'line 3: expected a whole number' report stats
}

@test "folded files may have two values, fractions, empty stacks, suffixes and losses" {
	cp "$INPUTS"/*.folded .
	"$BPFLIGHT" report -f paired.folded | sort | diff - <(sort paired.folded)
	"$BPFLIGHT" report --json paired.folded >out
	check 'rows | map([.function, .self_before, .self]) == [["gone", 5, 0], ["new", 0, 10], ["parse", 10, 30], ["main", 0, 0]]' \
		'summary.lost == 3' 'note("lost 3 events")'
	refused 1 'comparison already' report paired.folded fractions.folded
	printf 'line 1;line 2 30\nline 1;line 3 10\n' >numbered
	refused 1 'line 1: every stack ends in two numbers' report numbered
	folds '--input-format folded numbered' 'line 1;line 2 30' 'line 1;line 3 10'
	folds fractions.folded 'java;run_[j];step_[j];add_[j] 150' 'java;run_[j];read_[k] 25' '[no stack] 200'
	warned 'multiplied by 100'
}

@test "every text format reads the same with CRLF, a BOM, UTF-16, blank lines or a title" {
	for file in "$INPUTS"/*; do
		"$BPFLIGHT" report -f "$file" >wanted
		{ printf '\xef\xbb\xbf'; sed 's/$/\r/' "$file"; } >windows
		{ printf '\xff\xfe'; iconv -t UTF-16LE "$file"; } >wide
		{ echo 'Profile of the web server'; sed G "$file"; } >spaced
		for form in windows wide spaced; do
			echo "$file $form"
			"$BPFLIGHT" report -f $form | diff - wanted
		done
	done
}

@test "our own JSON reads back, also from jq or after a kill" {
	"$BPFLIGHT" report --json "$INPUTS/events.perf" >a.json
	"$BPFLIGHT" report -fa "$INPUTS/events.perf" >wanted
	jq -S . a.json >sorted.json
	jq -s . a.json >array.json
	for file in a.json sorted.json array.json; do
		"$BPFLIGHT" report -fa $file | diff - wanted
	done
	head -c -20 a.json >killed.json
	"$BPFLIGHT" report -fa killed.json 2>err | diff - <(grep -v lost wanted)
	warned 'has no summary'
	sed '2s/"value":/"value"/' a.json >bad.json
	refused 1 'line 2: expected a record' report bad.json
	for tool in offcputime memleak; do
		jq -nc --arg tool $tool '{type: "start", tool: $tool}, (1, 2 | {type: "stack", time: "2026-01-01T00:00:0\(.)Z",
			value: (. * 10), unit: "bytes", user: [{name: "f"}]})' >$tool.json
	done
	folds offcputime.json 'f 30'
	folds memleak.json 'f 20'
	echo '{"nodes":[]}' >other.json
	refused 1 "not bpflight's" report other.json
	"$BPFLIGHT" report --json --top 3 a.json >rows.json
	refused 1 'records has a stack' report rows.json
}

@test "unlike sample types are refused, also after a conversion, and --sample-type chooses" {
	cp "$ROOT"/tests/interface/samples/{go-heap.pb.gz,go-cpu.pb.gz,stackcount.pprof} .
	"$BPFLIGHT" report --sample-type inuse_space -o inuse.pb.gz go-heap.pb.gz
	"$BPFLIGHT" report --sample-type alloc_space -o alloc.pb.gz go-heap.pb.gz
	refused 1 'counts alloc_space, but the files before it count inuse_space' report --diff inuse.pb.gz alloc.pb.gz
	refused 1 'counts events, but the files before it count samples' report go-cpu.pb.gz stackcount.pprof
	"$BPFLIGHT" report --json --sample-type cpu go-cpu.pb.gz >out
	check 'stacks | value == 590000000 and every(.unit == "ns")'
}
