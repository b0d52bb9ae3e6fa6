#!/usr/bin/env bats
# Each verifier refuses other things, and sees only the code that a run's options leave in.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck disable=SC2034
BATS_TEST_TIMEOUT=3000

# loads TOOL [options]: it may refuse the options, but the kernel must not refuse its programs.
loads() {
	local operands=()
	[[ $1 != @(func*|stackcount|trace) ]] || operands=("$WORK:probed_function")
	[ "$1" != probelat ] || operands=("$WORK:probed_function" "r:$WORK:probed_function")
	[ "$1" != llcstat ] || operands=(-e 'page-faults,major-faults')
	if trace "$@" "${operands[@]}" --duration 1ms; then
		loaded=$((loaded + 1))
	elif warned 'kernel rejected|cannot attach'; then
		echo "$*: $(<err)"
		return 1
	fi
}

@test "llcstat, which doctor cannot try without hardware counters, loads too" {
	every_guest
	loaded=0
	loads llcstat -p $$
	[ $loaded = 1 ]
}

@test "every tool loads with each of its own switches" {
	every_guest
	exhaustive 'this starts every tool several times'
	loaded=0
	holding "$WORK" parked 1
	for tool in $("$BPFLIGHT" list | awk 'NR > 1 {print $1}'); do
		for flag in $("$BPFLIGHT" help "$tool" | sed -nE '/^Options:/,/^$/s/^ +(-., )?(--[a-z_-]+)(  .*)?$/\2/p'); do
			loads "$tool" "$flag" --pid "$pid"
		done
	done
	[ $loaded -ge 100 ]
}
