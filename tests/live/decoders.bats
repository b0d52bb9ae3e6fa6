#!/usr/bin/env bats
# The instruction decoders against objdump: a mistake there puts a breakpoint inside an instruction.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# agrees ARCHITECTURE AT_LEAST DECLINED_PER_MILLION OBJDUMP_ARGUMENTS...: on size, kind and target.
agrees() {
	local compared declined objdump=${1/x86/x86_64}
	"${objdump/arm64/aarch64}-linux-gnu-objdump" -w "${@:4}" | "$BUILD/tests/decode" "$1" >differences
	echo "${*:4}"
	tail -n 20 differences
	[ "$(wc -l <differences)" = 1 ]
	read -r compared declined <differences
	((compared >= $2 && declined * 1000000 <= compared * $3))
}

# library TRIPLE NAME: the system's, or the cross compiler's.
library() { find "/usr/lib/$1/$2" "/usr/$1/lib/$2" 2>/dev/null | head -n 1; }

noise() { perl -e 'srand 1; print pack "C*", map { rand 256 } 1 .. 1000000' >noise; }

@test "the x86-64 decoder agrees with objdump on whole libraries, and on any bytes" {
	host_only 'this does not depend on the kernel'
	for name in libc.so.6 libm.so.6 libstdc++.so.6; do agrees x86 50000 0 -d "$(library x86_64-linux-gnu $name)"; done
	# It has every vector extension, and tables among its code.
	agrees x86 300000 100 -d "$(library x86_64-linux-gnu libcrypto.so.3)"
	agrees x86 50000 0 -d "$BUILD/tests/typed-go"
	noise
	agrees x86 300000 1000 -D -b binary -m i386:x86-64 noise
}

@test "the arm64 decoder agrees with objdump on whole libraries, and on any bytes" {
	host_only 'this does not depend on the kernel'
	for name in libc.so.6 libm.so.6 libstdc++.so.6; do agrees arm64 50000 0 -d "$(library aarch64-linux-gnu $name)"; done
	agrees arm64 1000 0 -d "$(library aarch64-linux-gnu libatomic.so.1)"
	noise
	agrees arm64 50000 0 -D -b binary -m aarch64 noise
}
