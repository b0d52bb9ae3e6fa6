#!/usr/bin/env bats
# The names of maps and programs: a wrong one fails to compile, or to start.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'

# Without -Werror, as users build.
compiles() {
	printf '#include "common/loader/object.h"\nvoid f(struct object *object) { %s; }\n' "$2" >use.c
	LC_ALL=C "$1" -std=gnu11 -D_GNU_SOURCE -I"$ROOT" -I"$BUILD/gen" -fsyntax-only use.c 2>err
}

# refused COMPILER STATEMENT REASON
refused() {
	run ! compiles "$1" "$2"
	grep -E "error: .*$3" err
}

using() { USE=$1 "$BUILD/tests/lacked-name" --duration 10ms -p $$ >out 2>err; }

@test "a misspelt name, a name of another kind and a plain string do not compile" {
	for cc in gcc clang; do
		compiles $cc 'object_enable(object, PROG_visit_waiting, true); object_resize(object, MAP_events, 1);
			object_set_constants(object, RODATA_flows, "", 1); object_enable_available(object, PROGS_vector, 0)'
		refused $cc 'object_enable(object, PROG_visit_wating, true)' undeclared
		refused $cc 'object_resize(object, MAP_event, 1)' undeclared
		refused $cc 'object_set_constants(object, RODATA_flow, "", 1)' undeclared
		refused $cc 'object_enable_available(object, PROGS_vect, 0)' undeclared
		# A subprogram.
		refused $cc 'object_enable(object, PROG_step_to_caller, true)' undeclared
		refused $cc 'object_enable(object, MAP_events, true)' incompatible
		refused $cc 'object_enable(object, "visit_waiting", true)' incompatible
		refused $cc 'object_resize(object, "events", 1)' incompatible
	done
}

@test "a name that the object lacks stops the start, unless the call says _if_present" {
	for use in enable:visit_waiting enable_available:vector resize:holds drop_task_state:waits_storage \
		set_constants:.rodata.flows run_program:find_directory visit:holds; do
		run -1 using "${use%:*}"
		[ "$(grep -c "the BPF object of exitsnoop has no .* ${use#*:}$" err)" = 1 ]
	done
	using resize_if_present
	run ! grep 'has no' err
}

@test "a name that is found lacking after the last check is still told" {
	using delete_at_the_end
	grep 'the BPF object of exitsnoop has no map holds$' err
}
