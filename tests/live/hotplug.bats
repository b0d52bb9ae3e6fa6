#!/usr/bin/env bats
# CPUs that come and go, and clocks that differ from the kernel's.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

ONLINE=/sys/devices/system/cpu/cpu1/online

@test "the thread that took a CPU offline is not on that CPU ever after" {
	guest_only 'this takes a CPU offline'
	defer sh -c "echo 1 >$ONLINE"
	start triage --json 60
	echo 0 >$ONLINE
	"$WORK" spin 3000 >said
	stop
	check 'records("cpu_user") | any(.comm == "work") and all(.comm != "migration/1" or .cpu_ns < 1e9)' \
		'records("counters") | map(select(.name == "core").cpu) == ["0"]' 'note("leave out cpu1, which went offline")'
}

@test "triage measures a CPU from when it comes online" {
	guest_only 'this takes a CPU offline'
	defer sh -c "echo 1 >$ONLINE"
	echo 0 >$ONLINE
	start triage --json 60
	echo 1 >$ONLINE
	taskset -c 1 "$WORK" spin 2000 >said
	stop
	check 'records("counters")[] | select(.cpu == "1") | .user_percent | between(40; 100)'
}

@test "triage finds the kernel's errors in a time namespace, with or without perf events" {
	guest_only 'this writes to the kernel log'
	local in_namespace=(unshare --time --fork --monotonic 1000000 --boottime 1000000)
	run ! mount -t tmpfs -o "no_such_option_$$" none "$HERE"
	LAUNCHER=("${in_namespace[@]}")
	trace triage -p $$ 10ms
	check "records(\"counters\") | any(.name == \"kernel_error\" and (.message | test(\"no_such_option_$$\")))"
	defer sysctl -qw "kernel.perf_event_paranoid=$(sysctl -n kernel.perf_event_paranoid)"
	sysctl -qw kernel.perf_event_paranoid=3
	LAUNCHER=("${in_namespace[@]}" setpriv --bounding-set '-all,+syslog')
	trace triage -p $$ 10ms
	check "records(\"counters\") | any(.name == \"kernel_error\" and (.message | test(\"no_such_option_$$\")))"
}
