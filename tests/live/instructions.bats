#!/usr/bin/env bats
# Fails when a hot program grows. If that is meant, `make record-instructions`.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
HOST_ONLY='it boots a guest of its own'

@test "hot programs execute about as many instructions as were recorded" {
	local bench=$BATS_TEST_DIRNAME/../bench recorded ours
	[ -z "${SANITIZED-}" ] || skip 'the BPF programs are the same in every build'
	recorded=$(head -n 1 "$bench/instructions.txt") ours=$(clang -dumpversion)
	[ "$recorded" = "clang ${ours%%.*}" ] || skip "the record is of $recorded, and this is $ours"
	"$bench/count-instructions" "$BUILD" >counted
	diff <(cut -d' ' -f1 "$bench/instructions.txt") <(cut -d' ' -f1 counted)
	[ "$(wc -l <counted)" -gt 10 ]
	paste -d' ' "$bench/instructions.txt" counted | awk 'NR > 1 {
		for (i = 2; i <= 3; i++)
			if ($(i + 3) > $i * 1.1 || $(i + 3) < $i * 0.8) {
				print $1, i == 2 ? "in" : "outside", "its scope: recorded", $i, "and now", $(i + 3)
				changed = 1
			}
	} END { exit changed }'
}
