#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# bats test_tags=scope
@test "biosnoop has the owner, sector and size of 100 direct writes, and no out-of-scope task's" {
	new_loop
	watched "biosnoop -d $disk" dd if=/dev/zero of="$device" oflag=direct bs=64k seek=16 count=100 status=none
	check '(events | length) + summary.lost | between(98; 100)' only_unmatched \
		"events | every(.pid == $pid and .comm == \"dd\" and .disk == \"$disk\" and .op == \"write\" and .bytes == 65536 and
			.sector % 128 == 0 and (.sector | between(2048; 14720)) and .latency_ns > 0 and .queue_ns >= 0 and .error == null and
			.writeback == false)" 'events | map(.sector) | unique == .' 'events | map(select(.sequential)) | length >= 90' \
		'events | total(.latency_ns + .queue_ns) | part_of(spent("target"))'
}

# bats test_tags=scope,exact
@test "biotop's and bitesize's counts and bytes equal fio's, and leave out an out-of-scope task" {
	new_loop
	echo 2 >"/sys/block/$disk/queue/nomerges"
	defer sh -c "echo 0 >/sys/block/$disk/queue/nomerges"
	fio=(fio --name=mixed --filename="$device" --direct=1 --rw=randrw --bssplit=4k/50:64k/50 --norandommap --ioengine=libaio --iodepth=8
		--number_ios=500 --output-format=json --output=fio.json)
	background sh -c 'while dd if="$0" of=/dev/null iflag=direct count=1 status=none; do sleep 0.05; done' "$device"
	trace biotop -d "$disk" -i 100ms -- "${fio[@]}"
	check --slurpfile fio fio.json 'rows | every(.comm == "fio")' only_unmatched 'slack as $slack | rows | group_by(.op) |
		length == 2 and all($fio[0].jobs[0][.[0].op] as $truth |
			($truth.total_ios - total(.count) | between(0; $slack)) and ($truth.io_bytes - total(.bytes) | between(0; $slack * 65536)))' \
		'rows | total(.total_ns) | part_of($fio[0] | fio_ns)'
	trace bitesize -d "$disk" -- "${fio[@]}"
	check --slurpfile fio fio.json 'hists | map(.comm) == ["fio"] and (.[0].buckets | map(.lo)) == [4096, 65536]' \
		'slack as $slack | ($fio[0].jobs[0] | .read.io_bytes + .write.io_bytes) - hists[0].sum | between(0; $slack * 65536)' \
		'slack as $slack | ($fio[0].jobs[0] | .read.total_ios + .write.total_ios) - count | between(0; $slack)'
}

# bats test_tags=scope
@test "biopattern tells 200 sequential reads from 100 random ones, and leaves out an out-of-scope task" {
	new_loop
	background sh -c 'while dd if="$0" of=/dev/null iflag=direct count=1 status=none; do sleep 0.05; done' "$device"
	trace biopattern -d "$disk" -- sh -c 'dd if="$0" of=/dev/null iflag=direct bs=4k count=200 status=none
		fio --name=gaps --filename="$0" --direct=1 --rw=read:4k --number_ios=100' "$device"
	check 'slack as $slack | rows | length == 1 and (.[0] | (300 - .count | between(0; $slack)) and .bytes == .count * 4096 and
		(.random - 101 | fabs <= $slack))'
}

# bats test_tags=scope
@test "biostacks has the submitter's stack, with user frames on request, and no out-of-scope task's" {
	new_loop
	watched "biostacks -U -d $disk" dd if="$device" of=/dev/null iflag=direct bs=4k count=50 status=none
	check 'accounted(50)' "hists | length == 1 and all(.pid == $pid and .comm == \"dd\" and .disk == \"$disk\" and .complete and
		(path | test(\"read;$\")) and (kernel_path | test(\"vfs_read;.*submit_bio\") and (test(\"bpf\") | not)))" \
		'hists[0].sum | part_of(spent("target"))'
	in_guest && return
	"$BPFLIGHT" biostacks -d "$disk" --format folded -- dd if="$device" of=/dev/null iflag=direct count=50 status=none >out
	grep -qE '^dd;.*;submit_bio.* [0-9]+$' out
}

@test "writeback is marked, and belongs to the file, cgroup and process that dirtied it" {
	every_guest
	[ -n "$(cgroup_mount)" ] || skip 'cgroup v2 is not mounted'
	new_cgroup "$(cgroup_mount)"
	megabytes=$(scaled 150 8)
	for type in ext4 xfs btrfs; do
		new_filesystem $type
		gated dd if=/dev/zero of=dirty bs=1M count="$megabytes" status=none
		writer=$pid
		echo "$writer" >"$cgroup/cgroup.procs"
		start biosnoop --json --cgroup "$cgroup" -d "$disk"
		complete "$writer"
		dd if=/dev/zero of=out_of_scope bs=1M count=2 status=none
		sync -f .
		stop
		# A request that merges both files goes to the first.
		check "events | map(select(.path)) | (total(.bytes) / 1048576 | near($megabytes; 0.2)) and
			all(.writeback and .path == \"$PWD/dirty\" and .pid == $writer and .comm == \"dd\" and .cgroup == \"${cgroup#"$(cgroup_mount)"}\")"
	done
}

@test "writeback of pages that were dirty before the trace is no kworker's, and has its cgroup" {
	guest_only 'this traces the whole machine'
	new_filesystem ext4
	echo '+io +memory' >"$(cgroup_mount)/cgroup.subtree_control"
	new_cgroup "$(cgroup_mount)" early
	sh -c 'echo $$ >"$0/cgroup.procs"; exec dd if=/dev/zero of=dirty bs=1M count=4 status=none' "$cgroup"
	start biosnoop --json -d "$disk"
	sync -f .
	stop
	check 'events | map(select(.path)) | total(.bytes) == 4194304 and all(.comm == "[writeback]" and .pid == 0 and .cgroup == "/early")'
}

@test "a disk error is shown by name" {
	guest_only 'this loads scsi_debug'
	every_guest
	new_failing_disk
	start biosnoop --json -d "$disk"
	run ! dd if="$device" of=/dev/null iflag=direct bs=512 skip=4658 count=3
	stop
	check 'events | map(select(.comm == "dd") | [.sector, .error, .status]) == [[4658, null, null], [4659, null, null], [4660, "ENODATA", "critical medium"]]' \
		"note(\"1 request to $disk failed: ENODATA .critical medium\")"
}

@test "biolatency --slowest lists the worst requests with their issuers" {
	guest_only 'this loads dm-delay'
	new_slow_disk 0 500
	start biolatency --json --slowest 3 -d "$disk"
	dd if="$device" of=/dev/null iflag=direct bs=4k count=100 status=none
	background dd if=/dev/zero of="$device" oflag=direct bs=4k seek=7 count=2 status=none
	wait "$pid"
	dd if="$device" of=/dev/null iflag=direct bs=4k count=100 status=none
	stop
	check 'count == 202' 'rows[0].latency_ns == hists[0].max' 'rows | map(.op) == ["write", "write", "read"]' \
		"rows[:2] | every(.pid == $pid and .comm == \"dd\" and .latency_ns > 4e8) and (map(.sector) | sort) == [56, 64]" \
		'rows | total(.latency_ns) <= elapsed'
}

@test "the disk tools have BCC's columns, and --slowest stands under the histogram" {
	host_only 'this does not depend on the kernel'
	new_loop
	text() { "$BPFLIGHT" "$@" -d "$disk" -- dd if="$device" of=/dev/null iflag=direct bs=4k count=20 status=none | tr -s ' \n' ' '; }
	[[ $(text biosnoop -Q) =~ ^'TIME(s) COMM PID DISK T SECTOR BYTES QUE(ms) LAT(ms) '[0-9.]+' dd '[0-9]+" $disk R " ]]
	[[ $(text biotop) =~ ' PID COMM D MAJ MIN DISK I/O Kbytes AVGms '[0-9]+' dd R 7 ' ]]
	[[ $(text biopattern) =~ ^'TIME DISK %RND %SEQ COUNT KBYTES ' ]]
	[[ $(text bitesize) =~ 'Process Name = dd Kbytes : count ' ]]
	[[ $(text biolatency --slowest 2) =~ ' max '.*' LAT(ms) QUE(ms) TIME COMM PID DISK T SECTOR BYTES '.*' dd '.*' dd ' ]]
	refused 2 'choose from: text, json$' biolatency --slowest 2 --csv
	refused 1 "no disk 'nosuchdisk'" biosnoop -d nosuchdisk
}
