#!/usr/bin/env bats
# A tool's parts: their state, options and order.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'

# Without -Werror, as users build.
compiles() {
	cat >use.c <<-END
		#include "common/run/part.h"
		DECLARE_PART(one, struct one { int a; });
		DECLARE_PART(two, struct two { int a; });
		struct state { bool on; int count; struct one one; struct two two; };
		const struct part_use parts[] = PARTS($2);
	END
	LC_ALL=C "$1" -std=gnu11 -D_GNU_SOURCE -I"$ROOT" -fsyntax-only use.c 2>err
}

@test "parts run around the tool, each with its own state, until a stage fails" {
	[ "$("$BUILD/tests/parts" -n 7)" = 'before:7 tool:8 after:9 ' ]
	[ "$("$BUILD/tests/parts" -n 7 --optional)" = 'before:7 tool:8 optional:50 after:9 ' ]
	run -1 "$BUILD/tests/parts" -n 7 --optional --fail
	[ "$output" = 'before:7 tool:8 ' ]
}

@test "a part's options follow the tool's, under one heading" {
	"$BUILD/tests/parts" --help >out
	[ "$(grep -c '^Options:' out)" = 1 ]
	[ "$(sed -n '/^Options:/,/^$/p' out | grep -o -- '--[a-z]*' | xargs)" = '--optional --fail --number' ]
}

@test "a part in a member of another type does not compile" {
	for cc in gcc clang; do
		compiles $cc 'PART(one, struct state, one), PART_IF(two, struct state, two, on)'
		for wrong in 'PART(one, struct state, two)' 'PART_IF(two, struct state, two, count)'; do
			run ! compiles $cc "$wrong"
			grep 'error: .*not compatible with any' err
		done
	done
}
