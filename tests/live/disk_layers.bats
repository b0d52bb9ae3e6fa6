#!/usr/bin/env bats
# I/O that the kernel passes down, chains or holds back.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/live/disk.bash
. "$BATS_TEST_DIRNAME/disk.bash"

settled='lossless and summary.in_flight == 0'

@test "NVMe multipath has all its bytes, and each I/O once" {
	guest_only 'this loads nvmet'
	every_guest
	load_module brd rd_nr=1 rd_size=16384 /dev/ram0
	new_multipath_disk /dev/ram0
	# Small bios merge into requests, and large ones are split.
	start biotop --json -d "$disk"
	dd if=/dev/zero of="$device" bs=4k count=512 conv=fsync status=none
	echo 64 | tee /sys/block/nvme0c?n1/queue/max_sectors_kb >/dev/null
	dd if="$device" of=/dev/null iflag=direct bs=512k count=4 status=none
	stop
	check 'rows | group_by(.op) | map([.[0].op, total(.bytes)]) == [["read", 2097152], ["write", 2097152]]' \
		'rows | all(.comm == "dd" and .retries == 0)' "$settled"
	start biolatency --json -D
	read_directly "$device" 50
	stop
	check 'hists | map(select(.disk | test("nvme")) | [.disk, .count]) == [["nvme0n1", 50]]' "$settled"
}

@test "an NVMe failover is a retry of one I/O, timed from its start" {
	guest_only 'this loads nvmet'
	new_slow_disk 2000
	dmsetup create fast --noudevsync --table '0 16384 linear /dev/ram0 0'
	defer dmsetup remove fast --noudevsync
	new_multipath_disk /dev/dm-1
	dmsetup reload fast --table '0 16384 linear /dev/dm-0 0'
	dmsetup resume fast --noudevsync --nolockfs
	start biosnoop --json -d "$disk"
	began=$(date +%s%N)
	background dd if="$device" of=/dev/null iflag=direct bs=4k count=1 status=none
	eventually grep -q 'submit_bio_wait\|io_schedule\|blkdev_direct_IO' "/proc/$pid/stack"
	sleep 0.5
	echo 1 >/sys/class/nvme/nvme0/reset_controller
	wait "$pid"
	took=$(($(date +%s%N) - began))
	stop
	check "events | length == 1 and (.[0] | .retries == 1 and .error == null and .pid > 0 and (.latency_ns | between(2.5e9; $took)))" \
		"$settled" 'summary.retries == 1'
}

@test "raid0 and its partitions are seen, with I/O that spans its disks" {
	guest_only 'this loads md'
	every_guest
	load_module null_blk nr_devices=2 gb=1 irqmode=2 completion_nsec=10000000 /dev/nullb1
	modprobe raid0
	mdadm --build /dev/md0 --level=0 --chunk=64 --raid-devices=2 /dev/nullb0 /dev/nullb1
	defer eventually mdadm --stop /dev/md0
	read_directly /dev/md0 1
	addpart /dev/md0 1 2048 20480
	eventually test -b /dev/md0p1
	# Without statistics, kernels up to 6.5 pass a bio down as it is, as 5.10 always does.
	echo 0 >/sys/block/md0/queue/iostats
	began=$(date +%s%N)
	trace biosnoop -d md0 -- sh -c 'dd if=/dev/md0 of=/dev/null iflag=direct bs=4k count=20
		dd if=/dev/md0p1 of=/dev/null iflag=direct bs=256k count=10'
	took=$(($(date +%s%N) - began))
	check 'events | group_by(.partition) | map([.[0].partition, length, total(.bytes)]) == [["md0", 20, 81920], ["md0p1", 10, 2621440]]' \
		"events | all(.latency_ns >= 1e7) and total(.latency_ns) < $took" "$settled"
}

@test "chained bios on a dm device have all their bytes, and do not stay in flight" {
	guest_only 'this loads dm-delay'
	every_guest
	new_slow_disk 0 20
	# The device cannot write zeroes by itself, so the kernel chains bios of 1 MiB.
	trace biotop -d "$disk" -- blkdiscard --zeroout --force "$device"
	check 'rows | map(select(.op == "write")) | total(.bytes) == 8388608 and (total(.total_ns) | between(1e7; 1e10))' "$settled"
}

@test "I/O that a cgroup's limit held back is the cgroup's, and a scope of processes says what it missed" {
	guest_only 'this sets an I/O limit'
	load_module null_blk /dev/nullb0
	disk=nullb0
	new_io_limited_cgroup 100
	reads=(sh -c 'echo $$ >"$0/cgroup.procs"; exec dd if=/dev/nullb0 of=/dev/null iflag=direct bs=4k count=100 status=none' "$cgroup")
	start biotop --json -d nullb0 --cgroup "$cgroup"
	read_directly /dev/nullb0 30
	"${reads[@]}"
	stop
	check 'rows | total(.count) == 100 and all(.cgroup == "/limited") and (map(.comm) | unique) == ["[unknown]", "dd"]' \
		"$settled" 'note("left out") | not'
	trace biolatency -d nullb0 -- "${reads[@]}"
	check 'count < 100' '(100 - count) as $missed | note("^left out \($missed) request")' "$settled"
}
