#!/usr/bin/env bats
# Native code that has no .eh_frame, or no symbol of its own.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

COMPILES='this compiles a lot, and does not depend on the kernel'

build_with_musl() {
	command -v musl-gcc >/dev/null || skip 'musl-gcc is not installed'
	musl-gcc -O2 -fno-optimize-sibling-calls -o program "$WORKLOADS/in_libc.c" "$@"
}

# Of the stacks through the C library from each root, nearly all are whole.
musl_is_whole() {
	check 'complete_share > 0.98' 'through(";shuffle;.") | value | between(30; elapsed / 1e6 + 5)' \
		'through(";shuffle;") | map(select(.complete)) | every(path | test(
			"^;_start;[^;]+;main;(raise;.*;in_handler;)?busy;shuffle;|^;[^;]+;[^;]+;in_thread;busy;shuffle;"))' \
		'[through(";main;busy;", ";in_thread;busy;", ";in_handler;busy;") | value] | every(. >= 5)'
}

@test "musl is unwound from main, a thread and a signal handler, on and off the CPU" {
	build_with_musl
	for mode in kernel copy; do
		trace profile -U -F 499 --unwind $mode -- ./program 100
		musl_is_whole
	done
	trace offcputime -U -- ./program 0
	check 'through(";busy;usleep;") | every(.complete) and (value | between(5e7; elapsed))'
}

@test "a static program of musl's is unwound, stripped too" {
	host_only "$COMPILES"
	build_with_musl -static
	trace profile -U -F 999 -- ./program 60
	musl_is_whole
	strip program
	trace profile -U -F 999 -- ./program 60
	# Each name is where a function starts.
	show '[stacks[].user[].name | ltrimstr("program+0x")] | unique[]' | jq -r . | grep -v '^\[\|+' | sort >ours
	build_with_musl -static
	nm program | while read -r address _; do printf '%x\n' $((0x$address - 0x400000)); done | sort >theirs
	[ "$(comm -23 ours theirs | wc -l)" -le 3 ]
	check 'complete_share > 0.98' '[stacks[].user[].name] | unique | length | between(20; 150)'
}

@test "rules are read from .debug_frame, compressed or in a debug file, and inferred without it" {
	host_only "$COMPILES"
	build() { "$1" -O2 -fno-optimize-sibling-calls -fno-asynchronous-unwind-tables -fno-unwind-tables \
		-o program "$WORKLOADS/in_libc.c" "${@:2}"; }
	is_whole() {
		trace profile -U -F 999 --no-inlines -- ./program 30
		check 'complete_share(";shuffle;"; ";(main|in_thread|in_handler);busy;shuffle;") > 0.98'
	}
	# Most of a static program has tables, so the rest is not inferred.
	build gcc -static -g -gz
	is_whole
	build clang -static -gdwarf-5 -gdwarf64
	is_whole
	objcopy --only-keep-debug program program.debug
	objcopy -S --add-gnu-debuglink=program.debug program
	is_whole
	build gcc -static
	trace profile -U -F 999 -- ./program 30
	check 'complete_share < 0.5'
	build gcc
	is_whole
}

@test "a PLT stub is named after the function that it leads to" {
	host_only "$COMPILES"
	echo 'int first(int x) { return x + 1; } int second(int x) { return x + 2; }' | gcc -O2 -shared -fPIC -o libtwo.so -xc -
	# Taking its address moves a function's stub to .plt.got.
	cat >calls.c <<-'EOF'
		#include <time.h>
		int first(int), second(int);
		int (*volatile pointer)(int);
		int main(void) {
			pointer = second;
			for (int x = 0; clock() < CLOCKS_PER_SEC / 8;)
				for (int i = 0; i < 300000; i++) x = second(first(x)) & 1;
		}
	EOF
	for flags in -s '-fcf-protection -Wl,-z,ibtplt' '-fuse-ld=lld -no-pie'; do
		# shellcheck disable=SC2086
		gcc -O2 $flags -o program calls.c "$HERE/libtwo.so"
		trace profile -U -F 4999 -- ./program
		objdump -dF program | sed -nE 's/^0.* <(first|second)@plt> \(File Offset: (0x.*)\):/{"\1@plt": "\2"}/p' | jq -s add >stubs
		check --argjson stubs "$(<stubs)" 'def number: ltrimstr("0x") | explode | reduce .[] as $c (0; . * 16 + ($c | if . > 57 then . - 87 else . - 48 end));
			through(";(first|second)@plt;$") | every(.complete and (.user[-1] | (.offset | number) - ($stubs[.name] | number) | between(0; 15)))' \
			'[through(";first@plt;$", ";second@plt;$") | value] | every(. > 0)'
	done
}
