#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

evict() { dd if="$1" iflag=nocache count=0 status=none; }

# counts FILTER COMMAND...: the filter sees the totals of cachestat. The program's own pages add a few.
counts() {
	trace cachestat -- "${@:2}"
	check "rows | {hits: total(.hits), misses: total(.misses), dirties: total(.dirties)} | $1"
}

misses_then_hits() {
	new_filesystem "$1"
	counts '.dirties >= 4096 and .dirties < 4200 and .misses < 200' dd if=/dev/zero of=data bs=1M count=16 conv=fsync status=none
	evict data
	head -c 4M /dev/zero >out_of_scope
	background sh -c 'while cat out_of_scope; do sleep 0.01; done' >/dev/null
	counts '(.misses | between(4096; 4300)) and .hits < 200' "$WORK" read-file data "$2"
	counts '.misses < 200 and (.hits | between(4096; 4300))' "$WORK" read-file data "$2"
	kill "$pid"
}

# bats test_tags=scope
@test "cachestat gives misses, then hits, in pages, with large folios too, and no out-of-scope task's" {
	every_guest
	misses_then_hits xfs 1048576
}

@test "cachestat's other filesystems and routes agree" {
	host_only 'the guests take one route each'
	misses_then_hits ext4 4096
	misses_then_hits btrfs 65536
	BPFLIGHT_AVOID=mm_filemap_get_pages misses_then_hits ext4 1048576
	warned 'no tracepoint for hits'
}

@test "cachestat counts a mapped file's misses, and its faults as hits" {
	new_filesystem ext4
	dd if=/dev/zero of=data bs=1M count=16 conv=fsync status=none
	evict data
	counts '(.misses | between(4096; 4300)) and .hits < 200' "$WORK" read-file data 0
	! warned 'no tracepoint for hits' || skip 'this kernel has no tracepoint for hits'
	counts '.misses < 200 and .hits >= 8' "$WORK" read-file data 0
}

# bats test_tags=scope,exact
@test "cachetop gives each process its own misses, hits and dirtied pages, and no out-of-scope task a row" {
	every_guest
	new_filesystem ext4
	dd if=/dev/zero of=data bs=1M count=8 conv=fsync status=none
	evict data
	head -c 1M /dev/zero >out_of_scope
	background sh -c 'while cat out_of_scope; do sleep 0.05; done' >/dev/null
	trace cachetop -i 600 -s misses -- sh -c 'WORK_COMM=cold "$0" read-file data 65536; WORK_COMM=warm "$0" read-file data 65536
		dd if=/dev/zero of=new bs=1M count=4 status=none' "$WORK"
	kill "$pid"
	check lossless 'rows | none(.comm == "cat") and every(.uid == 0)' \
		'rows[0] | .comm == "cold" and (.misses | between(2048; 2200)) and .hits < 200 and .dirties == 0' \
		'rows | map(select(.comm == "warm")) | length == 1 and (.[0] | (.hits | between(2048; 2200)) and .misses < 100 and .hit_percent > 95)' \
		'rows | map(select(.comm == "dd")) | total(.dirties) | between(1024; 1100)'
}

# bats test_tags=scope
@test "readahead times each page's first use, and counts those that get none" {
	every_guest
	new_filesystem ext4
	for file in data other; do
		dd if=/dev/zero of=$file bs=1M count=8 conv=fsync status=none
		evict $file
	done
	gated "$WORK" read-ahead other 800 800 0
	out_of_scope=$pid
	gated "$WORK" read-ahead data 1600 400 300
	start readahead --json -p "$pid"
	complete "$out_of_scope"
	timed target complete "$pid"
	stop
	# Where files come through 9p, the program's own pages are read in too.
	check lossless 'count as $used | rows | length == 1 and (.[0] | .used_pages == $used and .read_pages == $used + .unused_pages)' \
		'rows[0] | (.used_pages | between(400; 600)) and (.unused_pages | between(1200; 1500))' \
		'hists[0] | (at_least(256e6) | between(400; 420)) and .max <= spent("target")'
}

swapped_in() { awk '$1 == "pswpin" {print $2}' /proc/vmstat; }

# bats test_tags=scope
@test "swapin counts the pages that a process reads back, by a kprobe and from block I/O" {
	guest_only 'this adds swap'
	every_guest
	load_module zram /dev/zram0
	echo 32M >/sys/block/zram0/disksize
	mkswap /dev/zram0 >/dev/null
	swapon /dev/zram0
	defer swapoff /dev/zram0
	watched 'swapin -i 600' "$WORK" swap 1000
	check lossless "rows | length == 1 and (.[0] | .pid == $pid and .comm == \"work\" and (.count | between(950; 1000)) and .bytes == .count * 4096)"
	swapoff /dev/zram0

	# What is written to a disk stays in the swap cache until memory is short. Each read passes two layers.
	new_slow_disk 0
	mkswap "$device" >/dev/null
	swapon "$device"
	defer swapoff "$device"
	new_memory_cgroup 4M
	gated "$WORK" swap 1500
	echo "$pid" >"$cgroup/cgroup.procs"
	before=$(swapped_in)
	BPFLIGHT_AVOID=kprobe start swapin --json -i 600 -p "$pid"
	complete "$pid"
	stop
	check 'note("without a kprobe")' "rows | total(.count) | . > 400 and near($(($(swapped_in) - before)); 0.05)"
}

@test "swapin does not take direct reads for swap" {
	new_filesystem ext4
	dd if=/dev/zero of=data bs=1M count=1 conv=fsync status=none
	BPFLIGHT_AVOID=kprobe trace swapin -- dd if=data of=/dev/null bs=4k iflag=direct status=none
	check 'rows == []' 'note("no reads from swap")'
}

# bats test_tags=scope
@test "compactsnoop shows each zone that a task compacts, and no out-of-scope task's" {
	guest_only 'this compacts all memory'
	every_guest
	zones=$(awk '{print "\"" $4 "\""}' /proc/buddyinfo | paste -sd,)
	watched 'compactsnoop -K' sh -c 'echo 1 >/proc/sys/vm/compact_memory'
	check lossless "events | map(.zone) == [$zones]" 'events | total(.latency_ns) | part_of(spent("target"))' \
		"events | every(.pid == $pid and .node == 0 and .order == -1 and .mode == \"sync\")" \
		'events | any(.status == "complete") and every(.status | IN("complete", "contended"))' \
		'events | every(0 < .min_pages and .min_pages < .low_pages and .low_pages < .high_pages and (.free_pages | between(1; 262144)))' \
		'events | every(kernel_path | test("sysctl_compaction_handler"))'
}

# bats test_tags=scope
@test "drsnoop sees reclaim at a cgroup's limit, and not an out-of-scope task's" {
	new_filesystem ext4
	truncate -s 64M data other
	new_memory_cgroup 16M
	gated "$WORK" read-file other 65536
	out_of_scope=$pid
	echo "$pid" >"$cgroup/cgroup.procs"
	new_memory_cgroup 16M
	gated "$WORK" read-file data 65536
	echo "$pid" >"$cgroup/cgroup.procs"
	start drsnoop --json -p "$pid"
	complete "$out_of_scope"
	timed target complete "$pid"
	stop
	check "events | every(.pid == $pid and .kind == \"cgroup\" and .cgroup == \"/${cgroup##*/}\" and .latency_ns > 0)" \
		'events | total(.bytes) / 1048576 | between(44; 66)' only_unmatched 'events | total(.latency_ns) | part_of(spent("target"))'
}

# bats test_tags=scope
@test "oomkill names the victim, its size and the ancestor whose limit it was, and no out-of-scope task" {
	guest_only 'this runs out of memory'
	every_guest
	new_memory_cgroup 40M
	limited=$cgroup
	echo +memory >"$limited/cgroup.subtree_control"
	new_cgroup "$limited" other
	new_cgroup "$limited" inner
	echo 200M >"$cgroup/memory.max"
	start oomkill --json --cgroup "$cgroup"
	run -137 sh -c 'echo $$ >"$0/other/cgroup.procs"; exec "$1" hog 100' "$limited" "$WORK"
	gated "$WORK" hog 100
	echo "$pid" >"$cgroup/cgroup.procs"
	complete "$pid" || true
	stop
	check "events | length == 1 and (.[0] | .pid == $pid and .trigger_pid == $pid and .comm == \"work\" and .kind == \"cgroup\" and
		.limit_cgroup == \"/${limited##*/}\" and .cgroup == .limit_cgroup + \"/inner\" and .limit_bytes == 40 * 1048576 and
		(.anon_bytes / 1048576 | between(34; 40)) and .rss_bytes >= .anon_bytes)"
}

@test "drsnoop and oomkill call it global when it is no cgroup's limit" {
	guest_only 'this takes all memory'
	holding choom -n 1000 -- env WORK_HOLD=1 "$WORK" hog 8
	start oomkill
	echo f >/proc/sysrq-trigger
	wait "$pid" || true
	stop
	grep -qE "^[0-9:]{8} Triggered by PID .*, OOM kill of PID $pid \(\"work\"\), 2[0-9]{5} pages, loadavg: .* MiB of the .* of the host$" out
	defer sh -c 'echo 0 >/proc/sys/vm/nr_hugepages'
	trace drsnoop --count-by kind -- sh -c 'cd /proc/sys/vm && echo 1000 >nr_hugepages && echo 0 >nr_hugepages'
	check 'rows | length == 1 and .[0].kind == "global"'
}
