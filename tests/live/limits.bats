#!/usr/bin/env bats
# shellcheck source=tests/live/limits.bash
. "$BATS_TEST_DIRNAME/limits.bash"

SHORT="triage's tests have other kernels read this"

survey() { trace limits --duration "${FOR:-1ms}" "$@"; }
# row RESOURCE FILTER: there is exactly one of which the filter is true.
row() { check "rows | map(select(.resource == \"$1\" and ($2))) | length == 1"; }

# bats test_tags=scope
@test "limits counts a process's descriptors, and leaves others out" {
	host_only 'this does not depend on the kernel'
	exhaust other hold-descriptors 20 30
	other=$pid
	exhaust holder hold-descriptors 37 40
	survey --pid "$pid"
	row descriptors ".pid == $pid and .comm == \"holder\" and .used == 37 and .limit == 40 and .used_percent == 92.5"
	check "rows | none(.resource == \"descriptors\" and .pid == $other)"
	"$BPFLIGHT" limits --duration 1ms --pid "$pid" >out
	grep -E "^descriptors +37 +40 +92.50 +- +- +$pid holder " out
}

@test "limits shows a limit on tasks above the scope, and the forks that it refuses" {
	host_only "$SHORT"
	new_controlled_cgroup pids
	echo 12 >"$cgroup/pids.max"
	new_child_cgroup pids
	echo 100 >"$cgroup/pids.max"
	IN=$cgroup exhaust spawner threads
	FOR=0.5 survey --pid "$pid"
	row pids ".cgroup == \"$name\" and .used == 12 and .limit == 12 and .pid == $pid and .setting == \"$parent/pids.max\"
		and (.hits | between(1; elapsed / 5e7 + 1)) and .total_hits >= .hits"
	row pids ".cgroup == \"$name/child\" and .limit == 100 and .hits == 0"
}

@test "limits tells growing memory from page cache, and says how long is left" {
	new_memory_cgroup 64M
	IN=$cgroup exhaust leaker leak 20 2000000
	FOR=$(scaled 1.5 3) survey --cgroup "$cgroup"
	row memory ".limit == 67108864 and .pid == $pid and (.used - .reclaimable | between(2.1e7; 6.7e7)) and
		(.growth_per_second | between(2e5; 4e6)) and
		(.left_ns * .growth_per_second / 1e9 / (.limit - .used + .reclaimable) | near(1; 0.01))"
}

@test "limits shows a CPU quota and a CPU set" {
	[ "$(nproc)" -gt 1 ] || skip 'this machine has one CPU'
	new_limited_cgroup
	quota=$cgroup
	new_controlled_cgroup cpuset
	echo 0 >"$cgroup/cpuset.mems"
	echo 1 >"$cgroup/cpuset.cpus"
	background sh -c 'while :; do :; done'
	echo "$pid" >"$cgroup/cgroup.procs"
	survey --pid "$pid"
	row cpuset ".limit == 1000 and .value == \"1\" and .cgroup == \"$name\""
	echo "$pid" >"$quota/cgroup.procs"
	FOR=1 survey --pid "$pid"
	row cpu ".limit == 100 and (.used | between(10; 250)) and (.hits | between(1; elapsed / 1e8 + 1)) and
		(.stalled_ns | between(1e7; 2 * elapsed)) and .pid == $pid"
}

@test "limits shows a frozen cgroup, and no other" {
	host_only 'this does not depend on the kernel'
	new_cgroup "$(cgroup_mount)"
	holding "$WORK" parked 2
	echo "$pid" >"$cgroup/cgroup.procs"
	survey --pid "$pid"
	check 'rows | none(.resource == "freezer")'
	echo 1 >"$cgroup/cgroup.freeze"
	survey --pid "$pid"
	row freezer ".pid == $pid and .used == 3 and .limit == 0 and .setting == \"$cgroup/cgroup.freeze\""
}

@test "limits shows how much of an I/O limit is used" {
	host_only "$SHORT"
	limit_writes 20
	IN=$cgroup exhaust writer write-directly "$device"
	FOR=1 survey --pid "$pid"
	row write_iops ".limit == 20 and (.used | between(3; 30)) and .disk == \"$disk\" and .pid == $pid"
}

@test "limits counts the ports to one destination, in another network namespace" {
	new_narrow_netns
	inside sh -c 'echo 40000-40001,50000 >/proc/sys/net/ipv4/ip_local_reserved_ports'
	exhaust client connections 8000
	survey --pid "$pid"
	row ports ".used == 18 and .limit == 18 and .address == \"127.0.0.1\" and .port == 8000 and .netns == $netns and .pid == $pid"
}

@test "limits finds a deleted file in a container's mount, and who holds it" {
	new_private_tmpfs size=1m,nr_inodes=50
	inside truncate -s 1G "$DATA/sparse"
	exhaust holder hold-deleted "$DATA/old log" 819200
	survey --pid "$pid"
	row space ".mount == \"$DATA\" and .used == 819200 and .limit == 1048576 and .pid == $pid and .deleted and
		.path == \"$DATA/old log\" and .deleted_bytes == 819200 and .mount_pid != null"
	row inodes ".mount == \"$DATA\" and .used == 3 and .limit == 50"
	survey --pid $$
	check "rows | none(.mount == \"$DATA\")"
}

@test "limits works without privileges, and goes on past a file that it cannot parse" {
	host_only 'this does not depend on the kernel'
	new_memory_cgroup 64M
	holding "$WORK" parked 1
	echo "$pid" >"$cgroup/cgroup.procs"
	echo nonsense >nonsense
	LAUNCHER=(unshare -m sh -c 'mount --bind nonsense /proc/sys/kernel/pid_max && exec "$@"' sh)
	survey --pid "$pid"
	check 'note("cannot read /proc/sys/kernel/pid_max: it holds no number")'
	row memory '.limit == 67108864'
	drop_privileges
	"${LAUNCHER[@]}" "$BPFLIGHT" limits --json --duration 1ms --pid "$pid" >out
	check 'note("needs root")' 'rows | any(.resource == "space")'
	row memory '.limit == 67108864'
}

@test "limits does not hang on a dead mount" {
	guest_only 'this mounts a filesystem that never answers'
	modprobe fuse
	mkdir dead
	exec {fuse}<>/dev/fuse
	mount -i -t fuse -o "fd=$fuse,rootmode=40000,user_id=0,group_id=0" none dead
	defer umount --lazy --no-canonicalize "$HERE/dead"
	trace limits 0.1 4 --pid $$
	exec {fuse}>&-
	check "note(\"$HERE/dead did not answer\")" 'rows | map(select(.resource == "host_pids")) | length == 4'
}
