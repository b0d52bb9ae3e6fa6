# shellcheck shell=bash
# For tests of languages' runtimes: finding a version, and checking that a known chain of calls is named.
# A workload here prints "ready" once it is warm, and stays in that chain until it is killed.
# shellcheck disable=SC2034
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# installed PROGRAM PACKAGE: sets $program to the system's.
installed() {
	program=$(PATH=/usr/bin:/bin:$PATH command -v "$1") || skip "there is no $1 here; Debian has it in $2"
}

# from_conda PROGRAM PACKAGE VERSION [PACKAGE...]: sets $prefix to conda-forge's, and $program to its bin/PROGRAM.
from_conda() {
	exhaustive "$2 $3 is not Debian's version"
	prefix=$CACHE/$2$3 program=$CACHE/$2$3/bin/$1
	[ ! -e "$program" ] || return 0
	if in_guest || ! command -v micromamba >/dev/null; then
		skip "there is no $2 $3 here, and no micromamba to fetch it"
	fi
	micromamba create -qy -p "$prefix" --override-channels -c conda-forge "$2=$3" "${@:4}" ||
		skip "micromamba could not fetch $2 $3"
}

cpu_ticks() { awk '{sub(/.*\) /, ""); print $12 + $13}' /proc/"$1"/stat; }
has_run_for() { [ "$(cpu_ticks "$1")" -ge "$2" ]; }

# Lets a process use $CPU_MS of CPU, however loaded the machine is.
let_run() { eventually has_run_for "$1" $(($(cpu_ticks "$1") + ${CPU_MS:-600} / 10)); }

# warmed COMMAND...: starts a workload, as $pid, and waits until it is warm.
warmed() {
	background "$@" >"$HERE/said"
	eventually grep -q ready "$HERE/said"
}

# has_chain PATTERN [FILTER]: of the samples of the busiest thread, $SHARE (0.95) are complete and have
# a path that matches. FILTER chooses the stacks; those that match $OTHER_THREADS are left out.
has_chain() {
	local hot="${2:-stacks} | map(select(path | test(\"${OTHER_THREADS:-^none}\") | not)) | map(select(.user[0].name != \"[exit]\")) | group_by(.tid) | max_by(value)"
	local share="(map(select(.complete and (path | test(\$chain)))) | value) / value"
	echo "# $(jq -rs -L "$ROOT/tests/live" --arg chain "$1" "include \"checks\"; $hot |
		\"\($share * 1000 | round / 10)% of \(value) samples\"" "$HERE/out")" >&3
	show "$hot | sort_by(-.value)[:8][] | [.value, .cut_by, path[-300:]]"
	check --arg chain "$1" "$hot | value | between($(scaled 100 20); elapsed * $(sample_rate) / 1e9 + 5)" \
		"$hot | $share >= ${SHARE:-0.95}"
}

sample_rate() { scaled 499 99; }

# chain_attached PATTERN COMMAND...: profiles the workload once it is warm. It has gone by the report.
# $UNWIND chooses the mode. For example: chain_attached ';outer;middle;leaf;' "$program" chain.rb
chain_attached() {
	warmed "${@:2}"
	start profile --json -U -F "$(sample_rate)" --unwind "${UNWIND:-auto}" -p "$pid"
	let_run "$pid"
	kill -KILL "$pid"
	wait "$pid" 2>/dev/null || true
	stop
	has_chain "$1"
}

intervals_with_stacks() { grep '^{"type":"stack"' "$HERE/out" | grep -o '"time":"[^"]*"' | uniq; }
has_intervals() { [ "$(intervals_with_stacks | wc -l)" -ge "$1" ]; }

# chain_launched PATTERN COMMAND...: the same with the tool launching it. Only intervals after "ready" count.
chain_launched() {
	local cold
	rm -f "$HERE/out"
	TO=$HERE/said start profile --json -o "$HERE/out" -U -F "$(sample_rate)" --unwind "${UNWIND:-auto}" \
		--interval 200ms -- "${@:2}"
	eventually grep -q ready "$HERE/said"
	pid=$(pgrep -oP "$tracer")
	defer kill_if_ours "$pid"
	cold=$(($(intervals_with_stacks | wc -l) + 1))
	eventually has_intervals $cold
	let_run "$pid"
	kill -KILL "$pid"
	wait "$tracer" || true
	has_chain "$1" "stacks | group_by(.time)[$cold:] | add"
}

# A launched command outlives a tool that the end of a failed test has killed. Its directory is still ours.
kill_if_ours() { [ "$(readlink /proc/"$1"/cwd)" != "$HERE" ] || kill -KILL "$1"; }

# chain_named PATTERN COMMAND...: launched and attached, and under EXHAUSTIVE in copy mode too.
chain_named() {
	chain_launched "$@"
	chain_attached "$@"
	[ -z "${EXHAUSTIVE-}" ] || UNWIND=copy chain_attached "$@"
}

# agrees_with_oracle FILTER: it and ./oracle each give a list of {name, value}. Sampling shuffles close ranks, so
# each side's ten hottest must have, on the other, half of the share of that one's tenth, or with ORACLE_DIVISOR less.
agrees_with_oracle() {
	local sides="def shares: value as \$all | group_by(.name) | map({name: .[0].name, value: (value / \$all)}) | sort_by(-.value);
		[($1), \$oracle[0]] | map(shares)"
	jq -rs -L "$ROOT/tests/live" --slurpfile oracle oracle "include \"checks\"; $sides | map(from_entries) as \$shares |
		map(.[:10] | map(.name)) | .[0] + (.[1] - .[0]) | \"# \(20 - length) of the ten hottest are the same; ours, and theirs:\",
		(.[] as \$name | \"# \(\$shares | map((.[\$name] // 0) * 1000 | round / 10)) \(\$name)\")" "$HERE/out" >&3
	check --slurpfile oracle oracle "$sides | all(., reverse; .[1] as \$other | (\$other | from_entries) as \$shares |
		.[0][:10] | all(\$shares[.name] >= \$other[9].value / ${ORACLE_DIVISOR:-2}))"
}
