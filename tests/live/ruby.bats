#!/usr/bin/env bats
# Ruby's methods, interpreted and compiled.
# shellcheck source=tests/live/interpreters.bash
. "$BATS_TEST_DIRNAME/interpreters.bash"

CHAIN=';<main>;Object#outer;Range#each;.+;block in Object#outer;Chain::Link#middle;Chain\.leaf;'

has_yjit() { "$program" --yjit -e 'exit RubyVM::YJIT.enabled?' 2>/dev/null; }

# counts_ruby_calls [OPTION...]
counts_ruby_calls() {
	local new='Class#new;' cart='Shop::Cart' paths
	# From 4.0, new() has no frame of its own.
	"$program" -e 'exit RUBY_VERSION < "4"' || new=
	paths=('Object#'{käse,matched,'rescued;rescue in Object#rescued'} "$new$cart#initialize" "$cart"{.total,#method_missing}
		'Shop::Priced#price' 'block in <class:Cart>' nameless "$(repeated 200 'Object#recurse;')Object#recurse"
		"$cart#nested;Numeric#step;block in $cart#nested;Numeric#step;block (2 levels) in $cart#nested")
	paths=("${paths[@]/#/<main>;Range#each;block in <main>;}" 'block (2 levels) in <main>;Object#in_'{thread,fiber})
	counts_calls "$(printf '%s;Object#mark;Process.ppid\n' "${paths[@]}")" \
		"$program" --disable-gems "$@" "$WORKLOADS/calls.rb"
}

names_conda_ruby() {
	from_conda ruby ruby "$1"
	chain_named "$CHAIN" "$program" "$WORKLOADS/chain.rb"
	counts_ruby_calls
	names_ruby_sleeper
	has_yjit || { echo "# conda-forge's Ruby $1 has no YJIT" >&3 && return; }
	chain_named "$CHAIN" "$program" --yjit "$WORKLOADS/chain.rb"
	counts_ruby_calls --yjit
}

names_ruby_sleeper() {
	names_sleeper ';block in <main>;Object#stuck;Kernel#sleep;' "$program" --disable-gems \
		-e 'def stuck = ($stdout.syswrite("ready\n"); sleep); Thread.new { stuck }.join'
}

@test "Debian's Ruby" {
	host_only 'the guests run it with YJIT'
	installed ruby ruby
	chain_named "$CHAIN" "$program" --disable-gems "$WORKLOADS/chain.rb"
}

@test "Debian's Ruby with YJIT" {
	installed ruby ruby
	has_yjit || skip 'this Ruby has no YJIT'
	chain_named_in_any_guest "$CHAIN" "$program" --disable-gems --yjit --yjit-exec-mem-size=8 "$WORKLOADS/chain.rb"
	# A stray sample may land in compiled code before Ruby's tables have loaded.
	check 'note("^[1-9].*generated code") | not'
}

@test "Ruby 3.2" { names_conda_ruby 3.2; }
@test "Ruby 3.3" { names_conda_ruby 3.3; }
@test "Ruby 3.4" { names_conda_ruby 3.4; }
@test "Ruby 4.0" { names_conda_ruby 4.0; }

@test "Ruby 4.0 with ZJIT" {
	from_conda ruby ruby 4.0
	chain_named "$CHAIN" "$program" --zjit "$WORKLOADS/chain.rb"
}

@test "each kind of Ruby's calls is counted under its own path" {
	host_only 'the kernel does not matter'
	installed ruby ruby
	counts_ruby_calls --yjit --yjit-exec-mem-size=8
	UNWIND=copy counts_ruby_calls
}

@test "a Ruby thread that sleeps through the trace has its methods" {
	installed ruby ruby
	names_ruby_sleeper
}

@test "Ruby in a container, with jemalloc's thread-local variables before its own" {
	host_only 'the kernel does not matter'
	installed ruby ruby
	printf '#!/bin/sh\nLD_PRELOAD=libjemalloc.so.2 exec %s "$@"\n' "$program" >with-jemalloc
	chmod +x with-jemalloc
	contained "$CHAIN" with-jemalloc "$WORKLOADS/chain.rb" --disable-gems
}

@test "RDoc's hottest methods are those that stackprof finds" {
	installed ruby ruby
	"$program" -rstackprof -e '' || skip 'it needs ruby-stackprof'
	profiles_real_program "$program" "$WORKLOADS/rdoc.rb" 6
	grep -v GC.start said |
		agrees_on_own_time ruby 'sub("^.* in "; "")' 'stacks | map(select(.user | none(.name == "GC.start")))'
	# stackprof samples where Ruby checks for interrupts, which compiled code does too seldom to compare.
	profiles_real_program "$program" --yjit "$WORKLOADS/rdoc.rb" 4
}

@test "RDoc's stacks are complete while Ruby 3.4's YJIT is still compiling it" {
	from_conda ruby ruby 3.4
	trace profile -U -F 499 --no-inlines -- "$program" --yjit "$prefix/bin/rdoc" -q -o doc "$prefix"/lib/ruby/3.4.0/{pp,set}.rb
	is_mostly_complete
	check 'complete_share("branch_stub_hit"; ";<main>;") >= 0.95'
}

@test "a Ruby that cannot be read has native frames, and the report says why" {
	host_only 'the kernel does not matter'
	local entry='void rb_iseq_eval_main(void) {} const int ruby_api_version[] ='
	is_not_read 'is Ruby 9\.1,.*native frames only' rb_vm_exec "$entry { 9, 1 };"
	is_not_read 'does not keep its frames where' rb_vm_exec "$entry { 3, 4 };"
}
