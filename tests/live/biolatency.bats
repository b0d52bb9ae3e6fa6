#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

direct_reads() { dd if="$1" of=/dev/null iflag=direct bs=4k count="$2" status=none; }

@test "biolatency puts 50 of 50 reads of a 10 ms device at 8 ms or more" {
	guest_only 'this loads null_blk'
	load_module null_blk irqmode=2 completion_nsec=10000000 /dev/nullb0
	start biolatency --json -d nullb0
	timed reads direct_reads /dev/nullb0 50
	stop
	check 'hists | length == 1 and .[0].disk == "nullb0" and .[0].count == 50 and (.[0] | at_least(8e6)) == 50' lossless \
		'hists[0].sum <= spent("reads")'
}

# bats test_tags=exact
@test "biolatency's counts equal fio's, by operation" {
	new_loop
	echo 2 >"/sys/block/$disk/queue/nomerges"
	defer sh -c "echo 0 >/sys/block/$disk/queue/nomerges"
	start biolatency --json -d "$device" --ops
	fio --name=mixed --filename="$device" --direct=1 --rw=randrw --ioengine=libaio --iodepth=16 \
		--number_ios="$(scaled 15000 3000)" --output-format=json --output=fio.json
	stop
	check --slurpfile fio fio.json 'accounted($fio[0].jobs[0] | .read.total_ios + .write.total_ios)' \
		'summary.lost as $lost | hists | map(.op) == ["read", "write"] and
			all($fio[0].jobs[0][.op].total_ios - .count | between(0; $lost + 2))' \
		'hists | total(.sum) | part_of($fio[0] | fio_ns)'
}

# bats test_tags=scope,exact
@test "by cgroup, 1,000 direct reads count and an out-of-scope task's do not, even when a worker issues them" {
	[ -n "$(cgroup_mount)" ] || skip 'cgroup v2 is not mounted'
	new_loop
	echo mq-deadline >"/sys/block/$disk/queue/scheduler"
	defer sh -c "echo none >/sys/block/$disk/queue/scheduler"
	new_cgroup "$(cgroup_mount)"
	gated dd if="$device" of=/dev/null iflag=direct bs=4k count=1000 status=none
	target=$pid
	echo "$pid" >"$cgroup/cgroup.procs"
	gated dd if="$device" of=/dev/null iflag=direct bs=4k count=700 skip=5000 status=none
	start biolatency --json --cgroup "$cgroup" -d "$disk"
	complete "$target" "$pid"
	stop
	check 'accounted(1000)'
}

@test "partitions are told apart" {
	new_loop
	addpart "$device" 1 2048 20480
	addpart "$device" 2 40960 20480
	eventually test -b "${device}p2"
	reads="for n in 1 2; do dd if=${device}p\$n of=/dev/null iflag=direct bs=4k count=\${n}0 status=none; done"
	trace biolatency --partitions -d "$disk" -- sh -c "$reads"
	check "hists | map([.disk, .count]) == [[\"${disk}p1\", 10], [\"${disk}p2\", 20]]"
	trace biolatency -d "${disk}p2" -- sh -c "$reads"
	check "hists | map([.disk, .count]) == [[\"${disk}p2\", 20]]"
}

@test "flags and flushes are named, and a flush belongs to who asked for it" {
	new_loop
	"$BPFLIGHT" biolatency -F -d "$disk" -- dd if=/dev/zero of="$device" oflag=direct conv=fsync bs=64k count=100 status=none >out
	grep -A40 -E "^disk = $disk, flags = .*Sync-Write$" out | grep -m1 ^count | grep -q '^count 100,'
	grep -qE "^disk = $disk, flags = .*Flush$" out
}

@test "-Q adds the time in the queue" {
	guest_only 'this loads null_blk'
	load_module null_blk irqmode=2 completion_nsec=10000000 hw_queue_depth=2 /dev/nullb0
	echo mq-deadline >/sys/block/nullb0/queue/scheduler
	echo 32 >/sys/block/nullb0/queue/nr_requests
	fio=(fio --name=deep --filename=/dev/nullb0 --direct=1 --rw=randread --ioengine=libaio --iodepth=16 --number_ios=200
		--output-format=json --output=fio.json)
	trace biolatency -d nullb0 -- "${fio[@]}"
	check 'count == 200' 'hists[0].sum | between(200 * 8e6; 2 * elapsed)'
	device_time=$(show 'hists[0].p50')
	trace biolatency -d nullb0 -Q -- "${fio[@]}"
	check --slurpfile fio fio.json 'count == 200' "hists[0].p50 > 3 * $device_time" 'hists[0].sum / ($fio[0] | fio_ns) | between(0.5; 1)'
}

@test "dm, md and zram are seen, each layer by itself" {
	guest_only 'this loads dm, md and zram'
	load_module brd rd_nr=3 /dev/ram2
	load_module zram /dev/zram0
	echo 16M >/sys/block/zram0/disksize
	dmsetup create slow --noudevsync --table '0 8192 delay /dev/ram0 0 20'
	defer dmsetup remove slow --noudevsync
	mdadm --build /dev/md0 --level=1 --raid-devices=2 --assume-clean /dev/ram1 /dev/ram2
	defer mdadm --stop /dev/md0
	# The first open reads the partition table.
	direct_reads /dev/md0 1
	start biolatency --json -D
	timed reads direct_reads /dev/dm-0 10
	direct_reads /dev/md0 20
	direct_reads /dev/zram0 30
	stop
	check 'hists | map({(.disk): .count}) | add | [."dm-0", .ram0, .md0, .ram1 + .ram2, .zram0] == [10, 10, 20, 20, 30]' \
		'hists | map(select(.disk == "dm-0"))[0] | at_least(12e6) == 10 and .sum <= spent("reads")' lossless
}
