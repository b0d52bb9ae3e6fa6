#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

evict() { dd if="$1" iflag=nocache count=0 status=none; }

# counts FILTER COMMAND...: the filter sees the totals of cachestat. The program's own pages add a few.
counts() {
	trace cachestat -- "${@:2}"
	show 'rows | {hits: total(.hits), misses: total(.misses), dirties: total(.dirties)}' | tee totals
	jq -e -L "$BATS_TEST_DIRNAME" "include \"checks\"; $1" totals
}

misses_then_hits() {
	new_filesystem "$1"
	counts '.dirties >= 4096 and .dirties < 4200 and .misses < 200' dd if=/dev/zero of=data bs=1M count=16 conv=fsync status=none
	evict data
	head -c 4M /dev/zero >bystander
	background sh -c 'while cat bystander; do sleep 0.01; done' >/dev/null
	counts '(.misses | between(4096; 4300)) and .hits < 200' "$WORK" read-file data "$2"
	counts '.misses < 200 and (.hits | between(4096; 4300))' "$WORK" read-file data "$2"
	kill "$pid"
}

@test "cachestat gives misses, then hits, in pages, with large folios too, and no bystander's" {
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

@test "drsnoop sees reclaim at a cgroup's limit, and not a bystander's" {
	new_filesystem ext4
	truncate -s 64M data other
	new_memory_cgroup 16M
	gated "$WORK" read-file other 65536
	bystander=$pid
	echo "$pid" >"$cgroup/cgroup.procs"
	new_memory_cgroup 16M
	gated "$WORK" read-file data 65536
	echo "$pid" >"$cgroup/cgroup.procs"
	start drsnoop --json -p "$pid"
	complete "$bystander"
	complete "$pid"
	stop
	check "events | all(.pid == $pid and .kind == \"cgroup\" and .cgroup == \"/${cgroup##*/}\" and .latency_ns > 0)" \
		'events | total(.bytes) / 1048576 | between(44; 66)' only_unmatched
}

@test "oomkill names the victim, its size and the ancestor whose limit it was, and no bystander" {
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
