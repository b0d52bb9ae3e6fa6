#!/usr/bin/env bats
# PHP's functions, interpreted and compiled.
# shellcheck source=tests/live/interpreters.bash
. "$BATS_TEST_DIRNAME/interpreters.bash"

CHAIN=';execute_ex;\{main\};outer;Chain::middle;leaf;'
JIT=(-d opcache.enable_cli=1 -d opcache.jit_buffer_size=16M -d opcache.file_update_protection=0 -d opcache.jit=tracing
	-d "opcache.lockfile_path=${TMPDIR:-/tmp}")

has_jit() { [ "$("$program" "${JIT[@]}" -r 'echo opcache_get_status()["jit"]["on"];')" = 1 ]; }

# counts_php_calls [OPTION...]
counts_php_calls() {
	local paths=('Shop\käse' 'Shop\Cart::'{__construct,total,__call} 'array_map;{closure:calls.php:30}'
		'Shop\outermost;Shop\between;Shop\inner' '{main}' "$(repeated 200 'Shop\recurse;')Shop\\recurse")
	"$program" -r 'exit(PHP_VERSION_ID < 80100 ? 0 : 1);' || paths+=('Fiber::start;Shop\in_fiber')
	counts_calls "$(printf '{main};%s;Shop\\mark;posix_getppid\n' "${paths[@]}")" "$program" "$@" "$WORKLOADS/calls.php"
}

names_conda_php() {
	from_conda php php "$1"
	chain_named "$CHAIN" "$program" "$WORKLOADS/chain.php"
	counts_php_calls
	[ "$1" = 8.5 ] || JIT+=(-d zend_extension=opcache)
	has_jit || { echo "# conda-forge's PHP $1 has no JIT" >&3 && return; }
	chain_named "$CHAIN" "$program" "${JIT[@]}" "$WORKLOADS/chain.php"
}

@test "Debian's PHP" {
	host_only 'the guests run it with its JIT'
	installed php php-cli
	chain_named "$CHAIN" "$program" "$WORKLOADS/chain.php"
}

@test "Debian's PHP with its JIT" {
	installed php php-cli
	has_jit
	chain_named_in_any_guest "$CHAIN" "$program" "${JIT[@]}" "$WORKLOADS/chain.php"
	# A stray sample may land in compiled code before PHP's tables have loaded.
	check 'note("^[1-9].*generated code") | not'
}

@test "PHP with whole functions compiled" {
	exhaustive 'the tracing JIT is the usual one'
	installed php php-cli
	chain_named "$CHAIN" "$program" "${JIT[@]}" -d opcache.jit=function "$WORKLOADS/chain.php"
}

@test "PHP 8.0" { names_conda_php 8.0; }
@test "PHP 8.1" { names_conda_php 8.1; }
@test "PHP 8.5" { names_conda_php 8.5; }

@test "each kind of PHP's calls is counted under its own path" {
	host_only 'the kernel does not matter'
	installed php php-cli
	counts_php_calls "${JIT[@]}" -d opcache.jit_hot_func=2 -d opcache.jit_hot_loop=2
	UNWIND=copy counts_php_calls
}

@test "a PHP process that sleeps through the trace has its functions" {
	installed php php-cli
	names_sleeper ';\{main\};stuck;sleep;' "$program" -nr 'function stuck() { echo "ready\n"; sleep(900); } stuck();'
}

@test "a worker of php-fpm's has its functions, though it was forked during the trace" {
	host_only 'the kernel does not matter'
	installed php-fpm8.2 php8.2-fpm
	cp "$WORKLOADS/chain.php" .
	printf '%s\n' '[global]' "error_log = $HERE/log" '[www]' 'user = nobody' 'group = nogroup' \
		"listen = $HERE/socket" 'pm = ondemand' 'pm.max_children = 2' >fpm.conf
	background setsid "$program" -nFy fpm.conf -d zend_extension=opcache "${JIT[@]}"
	local master=$pid
	defer kill -KILL -- "-$master"
	eventually test -S socket
	start profile --json -U -F "$(sample_rate)" --tree "$master"
	warmed python3 "$WORKLOADS/fastcgi.py" socket "$HERE/chain.php"
	pid=$(pgrep -P "$master")
	CPU_MS=1000 let_run "$pid"
	kill -KILL "$pid"
	stop
	has_chain "$CHAIN"
}

@test "PHP in a container, under another name" {
	host_only 'the kernel does not matter'
	installed php php-cli
	contained "$CHAIN" "$program" "$WORKLOADS/chain.php" "${JIT[@]}"
}

@test "Twig's hottest functions are those that Excimer finds" {
	installed php php-cli
	"$program" -r 'exit(class_exists("ExcimerProfiler") && is_dir("/usr/share/php/Twig") ? 0 : 1);' ||
		skip 'it needs php-excimer and php-twig'
	profiles_real_program "$program" "$WORKLOADS/twig.php" 4
	agrees_on_own_time php 'sub("^.*{closure:.*"; "{closure}")' <said
	# Excimer samples where PHP checks for interrupts, which compiled code does too seldom to compare.
	profiles_real_program "$program" "${JIT[@]}" "$WORKLOADS/twig.php" 2
}

@test "a PHP that cannot be read has native frames, and the report says why" {
	host_only 'the kernel does not matter'
	local version='const char header[] = "X-Powered-By: PHP/'
	is_not_read 'is PHP 9\.1,.*native frames only' execute_ex "long executor_globals[99]; ${version}9.1.0\";"
	is_not_read 'thread-safe' execute_ex "long executor_globals_id; ${version}8.2.0\";"
	# Every field leads back to the same place.
	is_not_read 'does not keep its frames where' execute_ex \
		"void *executor_globals[99] = { [0 ... 98] = executor_globals }; ${version}8.2.0\";"
}
