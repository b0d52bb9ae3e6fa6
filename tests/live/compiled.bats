#!/usr/bin/env bats
# Programs in C++, Rust and Go, built as for a release, have the functions that were inlined.
# shellcheck source=tests/live/runtimes.bash
. "$BATS_TEST_DIRNAME/runtimes.bash"

GO_CHAIN=';runtime.main;main.main;main.outer;main.middle;main.leaf;$'
RUST_CHAIN=';hot_chain::main;hot_chain::outer;hot_chain::middle;hot_chain::leaf;'
OTHER_THREADS=';runtime.sysmon;'
CPU_MS=300

setup_file() { unset BPFLIGHT_AVOID; }

# build_go [FLAG...], with the compiler in $program.
build_go() { HOME=$HERE GOCACHE=$CACHE/go GOPATH=$CACHE/go GOFLAGS='' "$program" build -o program "$@"; }

# Each call is on the line that the source has it on.
has_go_lines() {
	check --arg source "$1" --argjson lines "$(grep -nE '^\s+(outer\(\)|sink = middle|return leaf)' "$1" | cut -d: -f1 | jq -s reverse)" \
		'through(";main.outer;main.middle;main.leaf;$") | every(.user[-4:] |
			map(.inlined) == [null, null, true, true] and all(.file == $source) and (.[:3] | map(.line)) == $lines and
			(.[3].line | between($lines[2] - 8; $lines[2] - 2)))'
}

# Stripped, as a PIE, and with C, for which the system's linker is used.
go_in_every_form() {
	cp "$WORKLOADS/hot_chain.go" .
	printf 'package main\n// int one(void) { return 1; }\nimport "C"\nvar one = C.one()\n' >with_c.go
	while read -r c flags; do
		CGO_ENABLED=$c CC=gcc eval build_go "$flags"
		chain_attached "$GO_CHAIN" ./program
		has_go_lines "$HERE/hot_chain.go"
	done <<-'EOF'
		0 -ldflags '-s -w' hot_chain.go
		0 -buildmode pie -ldflags '-s -w' hot_chain.go
		1 -ldflags '-s -w -linkmode external' hot_chain.go with_c.go
		1 -buildmode pie -ldflags '-s -w -linkmode external -extldflags -fuse-ld=lld' hot_chain.go with_c.go
	EOF
}

go_from_conda() {
	host_only 'this compiles a lot, and does not depend on the kernel'
	from_conda go go-nocgo "$1"
	build_go "$WORKLOADS/hot_chain.go"
	chain_named "$GO_CHAIN" ./program
	go_in_every_form
	go_signal_handler_is_passed signalled.go
}

@test "Go's inlined functions and lines, launched and attached" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	installed go golang-go
	build_go -ldflags '-s -w' "$WORKLOADS/hot_chain.go"
	chain_named "$GO_CHAIN" ./program
	has_go_lines "$WORKLOADS/hot_chain.go"

	# Go's own profile has the same frames at the hottest line.
	trace profile -U -F 499 -- ./program own.pb.gz
	hottest='through("main.leaf") | max_by(.value).user[-4:] | map([.name, .file, .inlined]), (.[:3] | map(.line))'
	show "$hottest" >ours
	"$BPFLIGHT" report --json own.pb.gz >out
	show "$hottest" | diff ours -
}

# The handler has a stack of its own. With C in the program, it returns through libc.
go_signal_handler_is_passed() {
	cp "$WORKLOADS/signalled.go" .
	build_go "$@"
	trace profile -U -F 999 -- ./program
	check 'through(";runtime.sigtramp;") | value >= 5' \
		'complete_share(";runtime.sigtramp;"; ";runtime.main;main.main;main.raise;.*;runtime.sigtramp;") >= 0.7' \
		'stacks | none(.complete and (path | test("^;runtime.sig")))'
}

@test "a stack goes on through Go's signal handler, to the goroutine that it interrupted" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	installed go golang-go
	go_signal_handler_is_passed -ldflags '-s -w' signalled.go
	[ -n "${EXHAUSTIVE-}" ] || return 0
	printf 'package main\n// int one(void) { return 1; }\nimport "C"\nvar one = C.one()\n' >with_c.go
	CGO_ENABLED=1 CC=gcc go_signal_handler_is_passed signalled.go with_c.go
}

@test "Go's, however it is linked" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	exhaustive 'this builds the standard library several times'
	installed go golang-go
	go_in_every_form
}

@test "Go 1.18" { go_from_conda 1.18; }
@test "Go 1.22" { go_from_conda 1.22; }
@test "Go 1.26" { go_from_conda 1.26; }

@test "C++'s, launched and attached; without DWARF a note says what is missing" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	g++ -O2 -g -o program "$WORKLOADS/hot_chain.cpp"
	chain_named ';main;(shop::)?outer;shop::middle;shop::Till<unsigned long>::leaf;$' ./program
	check 'note("DWARF") | not'
	strip -g program
	chain_attached ';main;$' ./program
	check 'note("^C.. or Rust in program has no DWARF")'
}

rust_is_named() {
	"$program" -O -C debuginfo=1 -o program "$WORKLOADS/hot_chain.rs"
	chain_named "$RUST_CHAIN" ./program
}

@test "Rust's, launched and attached" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	installed rustc rustc
	rust_is_named
}

@test "Rust 1.96" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	from_conda rustc rust 1.96
	PATH=$prefix/bin:$PATH rust_is_named
}
