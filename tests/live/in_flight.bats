#!/usr/bin/env bats
# An operation that hangs makes no record, so its tool must say that it is still in flight.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

STALL=0.3

needs_userfaultfd() {
	"$WORK" hang nothing || skip 'this kernel has no userfaultfd'
}

is_stuck() { [ "$(readlink "/proc/$1/exe")" != "$(readlink /proc/$$/exe)" ] && is_asleep "$1"; }

# A sleeper's age is by the scheduler's clock, which leaves out what a hypervisor steals.
in_flight() {
	if [ "$1" = 0 ]; then
		check 'summary.in_flight == 0 and summary.in_flight_max_ns == 0' 'note("in flight") | not'
	else
		check "summary.in_flight == $1" "summary.in_flight_max_ns | between($STALL * 0.5e9; elapsed)" \
			"note(\"^$1 operations? of .* still in flight\")"
	fi
}

# hung 'WORKLOAD...' 'COUNT TOOL [options]'...: two copies get stuck while all the tools trace one,
# and each tool must have so many operations in flight.
hung() {
	local work each words other tracers=()
	read -ra work <<<"$1"
	gated "$WORK" "${work[@]}"
	other=$pid
	gated "$WORK" "${work[@]}"
	for each in "${@:2}"; do
		read -ra words <<<"$each"
		TO=out-${#tracers[@]} start "${words[@]:1}" --json --pid "$pid"
		tracers+=("$tracer")
	done
	release "$other"
	release "$pid"
	eventually is_stuck "$pid"
	sleep $STALL
	kill -INT "${tracers[@]}"
	wait "${tracers[@]}"
	for each in "${!tracers[@]}"; do
		echo "$1: ${*:each+2:1}"
		mv "out-$each" out
		read -ra words <<<"${*:each+2:1}"
		in_flight "${words[0]}"
	done
}

@test "gethostlatency says that four lookups hang, and not that there were none" {
	mkdir etc
	echo 'hosts: files' >etc/nsswitch.conf
	mkfifo etc/hosts
	gated unshare -nm sh -c 'mount --bind etc /etc && for _ in 1 2 3 4; do setpriv --pdeathsig KILL "$0" once a.test & done; wait' \
		"$BUILD/tests/resolve"
	start gethostlatency --json --tree "$pid"
	release "$pid"
	all_open() {
		local each opening=0
		for each in $(pgrep -xP "$pid" resolve); do
			! is_asleep "$each" || ! grep -q '^257 ' "/proc/$each/syscall" || opening=$((opening + 1))
		done
		[ $opening = 4 ]
	}
	eventually all_open
	sleep $STALL
	stop
	in_flight 4
	check lossless 'events == []' 'note("^no lookups.*still in flight")'
}

@test "a call that is blocked on a file is in flight" {
	needs_userfaultfd
	hung 'hang read' '1 fsslower'
	hung 'hang open' '1 opensnoop' '1 fsdist'
}

@test "a blocked read or open is in flight for each tool whose filters and minimum it passes" {
	host_only 'this starts many tools'
	needs_userfaultfd
	hung 'hang read' '1 fileslower' '1 fsdist' '1 cpudist -O' '0 cpudist' '0 runqlat' '0 fsslower 60000' '0 fsdist -t nfs'
	hung 'hang open' "1 fsslower -t $(findmnt -no FSTYPE -T . | tail -n 1)" '0 fsslower -t nfs' '0 fileslower' '0 statsnoop' \
		'1 opensnoop -n work -f O_WRONLY' '0 opensnoop -n other' '0 opensnoop -f O_CREAT'
	mkfifo fifo
	hung 'opens 1 fifo' '1 opensnoop' '0 fsslower'
}

@test "so is a blocked stat, mount or futex wait" {
	host_only 'this starts many tools'
	needs_userfaultfd
	hung 'hang stat' '1 statsnoop' '1 syscount -L' '0 syscount' '0 syscount -L --syscall mkdir' '0 mountsnoop'
	hung 'hang mount' '1 mountsnoop'
	hung futex-sleep '1 futexctn' '0 futexctn -l 8'
}

@test "a call that was blocked before the trace is in flight since then, and quick ones never are" {
	needs_userfaultfd
	began=${EPOCHREALTIME/[.,]/}
	background "$WORK" hang read
	stuck=$pid
	eventually is_stuck "$pid"
	sleep $STALL
	background "$WORK" repeat read 2000000000
	start fsdist --json --pid "$stuck,$pid"
	sleep $STALL
	stop
	check 'summary.in_flight == 1' "summary.in_flight_max_ns | between($STALL * 1.2e9; $((${EPOCHREALTIME/[.,]/} - began))e3)"
}

@test "a thread that was migrated in its sleep has not been waiting since boot" {
	mkfifo fifo
	began=${EPOCHREALTIME/[.,]/}
	holding "$WORK" migrated-sleepers fifo
	start opensnoop --json --pid "$pid"
	sleep $STALL
	stop
	check 'summary.in_flight == 120' "summary.in_flight_max_ns | between($STALL * 0.5e9; $((${EPOCHREALTIME/[.,]/} - began))e3)"
}

@test "klockstat says that a wait for a kernel lock is in flight" {
	grep -qa btf_trace_contention_begin /sys/kernel/btf/vmlinux || skip 'this kernel has no contention_begin'
	hung 'two-readers 1 600000000' '1 klockstat'
	! in_guest || hung 'two-readers 1 600000000' '2 klockstat --holds'
}

@test "syncsnoop says that a sync is still waiting for its disk" {
	guest_only 'this needs a disk that hangs'
	new_slow_disk 0 0
	exec 8<>"$device"
	echo x >&8
	dmsetup suspend --nolockfs --noudevsync slow
	defer dmsetup resume --noudevsync slow
	start syncsnoop --json --tree $$
	background sync "$device"
	eventually grep -q '^State:.D' "/proc/$pid/status"
	sleep $STALL
	stop
	dmsetup resume --noudevsync slow
	unset 'undo[-1]'
	exec 8>&-
	in_flight 1
}

@test "a thread that a quota holds back is in flight for the scheduler's tools" {
	new_limited_cgroup
	if [ -f "$cgroup/cpu.max" ]; then
		echo '1000 1000000' >"$cgroup/cpu.max"
	else
		echo 1000000 >"$cgroup/cpu.cfs_period_us"
		echo 1000 >"$cgroup/cpu.cfs_quota_us"
	fi
	# It is tried again if the quota was refilled meanwhile.
	held_back() {
		local before
		background "$WORK" repeat call 2000000000000
		start "$@" --json --pid "$pid"
		echo "$pid" >"$cgroup/cgroup.procs"
		sleep 0.1
		before=$(switches "$pid")
		sleep $STALL
		stop
		[ "$(switches "$pid")" = "$before" ] || before=''
		echo "$pid" >"$cgroup/../cgroup.procs"
		kill "$pid"
		wait "$pid" || true
		[ -n "$before" ] && [ "$(show 'summary.in_flight')" != 0 ]
	}
	for tool in cputhrottle runqlat $(scaled runqslower ''); do
		eventually held_back "$tool"
		in_flight 1
	done
}
