# shellcheck shell=bash
# For tests of VMs: comparing a profile with that of their own profiler, and waiting for them in a guest.
# shellcheck source=tests/live/runtimes.bash
. "$BATS_TEST_DIRNAME/runtimes.bash"

# agrees_with_oracle FILTER: it and ./oracle each give a list of {name, value}. Sampling shuffles close ranks, so
# each side's ten hottest must have, on the other, at least a third of the share of that one's tenth.
agrees_with_oracle() {
	local sides="def shares: value as \$all | group_by(.name) | map({name: .[0].name, value: (value / \$all)}) | sort_by(-.value);
		[($1), \$oracle[0]] | map(shares)"
	jq -rs -L "$ROOT/tests/live" --slurpfile oracle oracle "include \"checks\"; $sides | map(from_entries) as \$shares |
		map(.[:10] | map(.name)) | .[0] + (.[1] - .[0]) | \"# \(20 - length) of the ten hottest are the same; ours, and theirs:\",
		(.[] as \$name | \"# \(\$shares | map((.[\$name] // 0) * 1000 | round / 10)) \(\$name)\")" "$HERE/out" >&3
	check --slurpfile oracle oracle "$sides | all(., reverse; .[1] as \$other | (\$other | from_entries) as \$shares |
		.[0][:10] | all(\$shares[.name] >= \$other[9].value / 3))"
}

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
