#!/usr/bin/env bats
# What people's scripts and saved files rely on.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'
SAMPLES=$ROOT/tests/interface/samples

@test "no command, flag or JSON key has disappeared" {
	"$ROOT/tests/interface/list" "$BUILD" >now
	[ "$(wc -l <"$ROOT/tests/interface/record.txt")" -gt 1500 ]
	LC_ALL=C comm -23 "$ROOT/tests/interface/record.txt" now >gone
	sed 's/^/gone: /' gone
	[ ! -s gone ]
}

@test "report opens each saved sample, finds the same totals, and writes it in every format" {
	[ "$(wc -l <"$SAMPLES/../samples.txt")" = "$(find "$SAMPLES" -type f ! -name '*.pftrace' | wc -l)" ]
	while read -r file total hottest; do
		echo "$file"
		"$BPFLIGHT" report --json --top 1000 "$SAMPLES/$file" >out
		check "rows | total(.self) == $total and .[0].function == \"$hottest\""
		for format in text csv folded html svg pprof; do
			"$BPFLIGHT" report --format $format -o converted "$SAMPLES/$file"
			[ -s converted ]
		done
	done <"$SAMPLES/../samples.txt"
}
