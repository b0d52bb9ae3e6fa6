# shellcheck shell=bash
# For tests of VMs: waiting for them in a guest, and comparing a profile with that of their own profiler.
# shellcheck source=tests/live/runtimes.bash
. "$BATS_TEST_DIRNAME/runtimes.bash"

# Ranks differ more for a VM, so a third will do.
# shellcheck disable=SC2034
ORACLE_DIVISOR=3

# chain_emulated PATTERN COMMAND...: under emulation, starting a runtime and reading its file each take a minute.
# So only the intervals after the first name count.
chain_emulated() {
	background "${@:2}" >"$HERE/said"
	patiently grep -q ready "$HERE/said"
	start profile --json -U -F 99 --interval 2s -p "$pid"
	patiently grep -q 'leaf"' "$HERE/out"
	local cold
	cold=$(($(intervals_with_stacks | wc -l) + 1))
	patiently has_intervals $((cold + 2))
	stop
	SHARE=0.9 has_chain "$1" "stacks | group_by(.time)[$cold:] | add"
}

patiently() { eventually "$@" || eventually "$@" || eventually "$@"; }
