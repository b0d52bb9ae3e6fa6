#!/usr/bin/env bats
# Limits that are used up, each in a scope of its own. tests/unit has both sides of each threshold.
# shellcheck source=tests/live/limits.bash
. "$BATS_TEST_DIRNAME/limits.bash"

FILES='this reads the same files on each kernel'

look() {
	trace triage --duration "${FOR:-$(scaled 0.5 2)}" "$@"
	show 'findings[] | [.severity, .kind, .title, .detail]'
}

# As root, but with no capabilities for BPF.
look_without_bpf() {
	LAUNCHER=(setpriv --bounding-set '-bpf,-perfmon,-sys_admin')
	look "$@"
	LAUNCHER=()
	check 'records("tool") | any(.name == "threadtime" and .skipped)'
}

# leads KIND FILTER: of the findings that are not about CPUs, which a loaded machine adds.
leads() { check "findings | map(select(.kind | startswith(\"cpu-\") | not))[0] | .kind == \"$1\" and ($2)"; }
no_limit_found() { check 'findings | none(.kind | test("limit|memory|thrashing|io-throttling"))'; }

# /dev/nullb0, which keeps what is written and takes 2 ms. On 5.10 only configfs can ask for that.
new_memory_disk() {
	local setting disk=$HERE/config/nullb/nullb0
	modprobe null_blk nr_devices=0
	defer modprobe -r null_blk
	mkdir config
	mount -t configfs none config
	defer umount "$HERE/config"
	mkdir "$disk"
	defer rmdir "$disk"
	for setting in size=1024 memory_backed=1 irqmode=2 completion_nsec=2000000 power=1; do
		echo "${setting#*=}" >"$disk/${setting%=*}"
	done
	eventually test -b /dev/nullb0
}

# A new cgroup, with a file of this many MiB at $DATA that is not cached, on a disk that takes a while.
cached_by_a_cgroup() {
	new_memory_disk
	modprobe -q -a crc32c_generic ext4 || true
	device=/dev/nullb0
	mkfs.ext4 -q -O ^has_journal -E nodiscard "$device" 64M
	mkdir data
	mount "$device" data
	defer eventually umount "$HERE/data"
	DATA=$HERE/data/index
	dd if=/dev/zero of="$DATA" bs=1M count="$1" oflag=direct status=none
	new_controlled_cgroup memory
}

@test "triage names a descriptor limit, above the calls that fail, with and without BPF" {
	host_only "$FILES"
	exhaust leaker descriptors 50
	look --pid "$pid"
	leads resource-limit ".subject.pid == $pid and .severity == \"critical\" and .evidence.limit == 50 and
		.evidence.error == \"EMFILE\" and (.title | test(\"RLIMIT_NOFILE\")) and .victims[0].pid == $pid"
	next_commands_run
	look_without_bpf --pid "$pid"
	leads resource-limit ".subject.pid == $pid"
}

@test "triage names pids.max of a parent cgroup" {
	new_controlled_cgroup pids
	echo 8 >"$cgroup/pids.max"
	new_child_cgroup pids
	IN=$cgroup exhaust spawner threads
	look --cgroup "$cgroup"
	leads resource-limit ".subject.pid == $pid and .subject.limit_cgroup == \"$name\" and .evidence.setting == \"$parent/pids.max\""
}

@test "triage names RLIMIT_NPROC" {
	host_only "$FILES"
	exhaust spawner user-threads $((60000 + $$ % 4000)) 15
	look --pid "$pid"
	leads resource-limit ".subject.pid == $pid and .evidence.used == 15 and .evidence.setting == \"RLIMIT_NPROC\""
}

# bats test_tags=scope
@test "triage names who fills a filesystem from outside the scope, and is silent for a bystander" {
	host_only "$FILES"
	new_private_tmpfs size=1m
	exhaust bystander hold-descriptors 5 100
	bystander=$pid
	exhaust filler hold-deleted "$DATA/debug" 1000000
	filler=$pid
	exhaust writer append "$DATA/orders"
	look --pid "$pid"
	leads resource-limit "(.subject | .pid == $filler and .mount == \"$DATA\" and .path == \"$DATA/debug\") and
		(.victims | map(.pid)) == [$pid] and (.title | test(\"writer.*filler.*deleted\"))"
	next_commands_run
	look --pid "$bystander"
	no_limit_found
}

@test "triage names a log that will soon fill its filesystem, and not a larger file" {
	host_only "$FILES"
	new_private_tmpfs size=40m
	exhaust database hold-deleted "$DATA/table" 21000000
	exhaust logger log "$DATA/debug.log" 1000000
	FOR=1 look --pid "$pid"
	leads resource-limit ".subject.pid == $pid and .subject.path == \"$DATA/debug.log\" and (.evidence.left_ns | between(1e9; 3e11))"
}

@test "triage finds that inodes are used up" {
	host_only "$FILES"
	new_private_tmpfs nr_inodes=20
	exhaust sessions files "$DATA"
	look --pid "$pid"
	leads resource-limit ".subject.pid == $pid and .subject.mount == \"$DATA\" and .evidence.resource == \"inodes\" and .evidence.limit == 20"
}

@test "triage finds that local ports are used up" {
	host_only "$FILES"
	new_narrow_netns
	exhaust client connections 8000
	look --pid "$pid"
	leads resource-limit ".subject.pid == $pid and .subject.port == 8000 and .evidence.limit == 20 and .evidence.error == \"EADDRNOTAVAIL\""
}

@test "triage names an I/O limit, with and without BPF" {
	limit_writes 20
	IN=$cgroup exhaust writer write-directly "$device"
	FOR=$(scaled 1 2) look --pid "$pid"
	leads io-throttling ".subject.pid == $pid and .subject.disk == \"$disk\" and .evidence.limit == 20 and
		(.evidence.setting | startswith(\"$cgroup/\"))"
	in_guest && return
	next_commands_run
	FOR=1 look_without_bpf --pid "$pid"
	leads io-throttling ".subject.pid == $pid"
}

@test "triage finds memory that grows towards its limit, and not what is far from it" {
	host_only "$FILES"
	new_memory_cgroup 1G
	IN=$cgroup exhaust leaker leak 60 1500000
	FOR=1.5 look --cgroup "$cgroup"
	no_limit_found
	if [ -f "$cgroup/memory.max" ]; then files=(memory.current memory.max); else files=(memory.usage_in_bytes memory.limit_in_bytes); fi
	echo $(($(<"$cgroup/${files[0]}") * 3 / 2)) >"$cgroup/${files[1]}"
	FOR=2 look --cgroup "$cgroup"
	leads memory-growth ".subject.pid == $pid and (.evidence.left_ns | between(1e9; 12e10))"
}

@test "triage names memory.high" {
	guest_only 'this needs cgroup v2'
	new_controlled_cgroup memory
	IN=$cgroup exhaust app leak 20 5000000
	echo 16M >"$cgroup/memory.high"
	look --cgroup "$cgroup"
	leads memory-pressure ".subject.pid == $pid and .evidence.setting == \"$cgroup/memory.high\" and (.title | test(\"memory.high of 16.0 MiB\"))"
}

@test "triage finds cache-thrashing" {
	guest_only 'this makes a slow disk'
	cached_by_a_cgroup 24
	echo 16M >"$cgroup/memory.max"
	IN=$cgroup exhaust search read-again "$DATA"
	look --cgroup "$cgroup"
	leads cache-thrashing ".subject.pid == $pid and .evidence.refaults > 40 and .evidence.setting == \"$cgroup/memory.max\""
}

@test "triage finds thrashing in swap" {
	guest_only 'this adds swap'
	exhaustive 'this is slow'
	new_memory_disk
	mkswap -q /dev/nullb0 100000
	swapon /dev/nullb0
	defer swapoff /dev/nullb0
	new_memory_cgroup 16M
	IN=$cgroup exhaust heap touch-again 24
	look --cgroup "$cgroup"
	leads cache-thrashing ".subject.pid == $pid and .evidence.swap_ins > 40 and (.title | test(\"from swap\"))"
}

@test "triage is silent on reclaim of pages that are not read again" {
	guest_only 'this fills a page cache as fast as it can'
	new_filesystem ext4
	truncate -s 100G data
	new_memory_cgroup 16M
	background sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup" "$WORK" read-file data 0
	eventually grep -q '^max [1-9]' "$cgroup/memory.events"
	look --cgroup "$cgroup"
	no_limit_found
}

@test "triage finds a full conntrack table" {
	guest_only 'this changes a sysctl'
	exhaustive 'this is slow'
	new_small_conntrack
	exhaust scanner datagrams
	look --pid "$pid"
	leads resource-limit '.evidence.resource == "conntrack" and .evidence.limit == 100 and .evidence.hits > 0'
}

@test "triage finds a filesystem that an error has made read-only" {
	guest_only 'this breaks a filesystem'
	exhaustive 'this is slow'
	new_filesystem ext4
	mount -o remount,errors=remount-ro "$PWD"
	echo broken >"/sys/fs/ext4/$disk/trigger_fs_error"
	exhaust writer append "$PWD/orders"
	look --pid "$pid"
	leads resource-limit ".subject.pid == $pid and .evidence.error == \"EROFS\" and (.title + .detail | contains(\"$PWD\"))"
}
