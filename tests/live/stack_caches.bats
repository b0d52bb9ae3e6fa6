#!/usr/bin/env bats
# What the unwinder remembers of mappings and stacks never outlives its truth.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

A=$BUILD/tests/recurring-a
B=$BUILD/tests/recurring-b
LIB_A=$BUILD/tests/librecurring-a.so
LIB_B=$BUILD/tests/librecurring-b.so

# calls FRAMES COUNT: a filter, true if that many complete stacks go from main through those to the probe.
calls() { echo "through(\"^;_start;.*;main;$1;[_a-zA-Z]*getsid;$\") | every(.complete) and value == $2"; }

@test "stacks with one leaf and stack pointer are told apart by return addresses and frame pointers" {
	every_guest
	trace stackcount c:getsid -- "$A" callers
	for leaf in plain framed; do
		check "$(calls "callers;first;$leaf" 40)" "$(calls "callers;second;$leaf" 20)" \
			"$(calls "callers;wide;stretch;$leaf" 40)" "$(calls "callers;narrow;stretch;$leaf" 20)"
	done
}

@test "a library that is loaded where another was has its own frames" {
	trace stackcount c:getsid -- "$A" reload "$LIB_A" "$LIB_B" "$LIB_A" "$LIB_B" "$LIB_A"
	check "$(calls 'reload;enter;in_a' 60)" "$(calls 'reload;enter;in_b' 40)"
}

@test "a library that is rewritten while it is mapped has its new names" {
	cp "$LIB_A" library.so
	touch -d yesterday library.so
	trace stackcount c:getsid -- "$A" rewrite ./library.so "$LIB_B"
	check "$(calls 'rewrite;second;enter;in_b' 20)" 'stacks | value == 40'
}

@test "a program that an exec puts at the same addresses has its own frames" {
	trace stackcount t:syscalls:sys_enter_getsid -- setarch -R "$A" exec "$B" exec "$A" exec "$B" exec "$A" exec
	check "$(calls 'enter;in_a' 60)" "$(calls 'enter;in_b' 40)"
}

@test "a process with the pid and the addresses of an earlier one has its own frames" {
	guest_only 'this sets the next pid'
	trace stackcount t:syscalls:sys_enter_getsid -- taskset -c 0 setarch -R sh -c \
		'for each; do echo 20000 >/proc/sys/kernel/ns_last_pid && "$each" exec; done' sh "$A" "$B" "$A"
	check "$(calls 'enter;in_a' 40)" "$(calls 'enter;in_b' 20)" 'stacks | map(.pid) | unique | length == 1'
}
