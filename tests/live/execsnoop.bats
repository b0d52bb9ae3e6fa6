#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "execsnoop reports 20,000 of 20,000 execs" {
	cp "$BUILD/tests/exec-chain" .
	trace execsnoop -- ./exec-chain 19999
	check 'events | map(.args[1] | tonumber) == [range(19999; -1; -1)]' lossless
}

@test "execveat, fexecve, a second thread's exec, and arguments on an untouched page" {
	trace execsnoop -- "$WORK" exec-routes
	check 'events[1:] | map(.args[1]) == ["execveat", "fexecve", "thread", "untouched"]' \
		'events | .[0].pid as $parent | .[1:] | every(.ppid == $parent and .tid == .pid and .pcomm == "work")' \
		'events | every(.errno == 0 and .error == null and .truncated == false and .uid == 0)' \
		'events | every((.time[:19] + "Z" | fromdate) - now | fabs < 600)'
}

@test "failures come with -x, by errno name, from either call" {
	trace execsnoop -x -- sh -c "/no/such/file 'a b'; $WORK exec-routes"
	check 'events | map(select(.errno != 0) | [.errno, .error, .filename, .args[1]]) ==
		[[2, "ENOENT", "/no/such/file", "a b"], [13, "EACCES", "/dev/null", "failed-execveat"]]'
	run -127 "$BPFLIGHT" execsnoop -x -- sh -c '/no/such/file 2>/dev/null'
	[[ $output =~ ENOENT\ /no/such/file ]]
}

@test "a 32-bit program's execs and failures" {
	"$BUILD/tests/exec-32" 0 || skip 'this kernel runs no 32-bit programs'
	trace execsnoop -x -- "$BUILD/tests/exec-32" 1 fail
	check 'events | map([.error, .args[1:]]) == [[null, ["1", "fail"]], ["ENOENT", ["0", "fail"]], [null, ["0", "fail"]]]'
}

@test "200 arguments and one of 10 KiB are complete, and past 32 KiB the truncation is marked" {
	long=$(printf '%10240s' x)
	trace execsnoop -x -- sh -c '
		for program in /bin/true /no/such/file; do $program "$@"; $program "$1" "$1" "$1" "$1"; done; true
		' sh "$long" {1..199}
	check '[events[1, 3]] | every([.truncated, (.args | length), (.args[1] | length), .args[200]] == [false, 201, 10240, "199"])' \
		'[events[2, 4]] | every(.truncated and (.args | join(" ") | length | between(32766; 32768)))'
	"$BPFLIGHT" execsnoop --max-args 2 -- /bin/true a b >out
	grep -qF '/bin/true a ... [truncated]' out
}

@test "the text line is quoted so that bash reads back the same arguments" {
	arguments=('a b' c '' "it's" '$(reboot)' "$HOSTILE" '*' é)
	"$BPFLIGHT" execsnoop -- /bin/true "${arguments[@]}" >out
	[ "$(wc -l <out)" = 2 ]
	read_back=()
	eval "read_back=($(sed -n 's|^true .* /bin/true ||p' out))"
	[ "${read_back[*]@Q}" = "${arguments[*]@Q}" ]
}

@test "BCC's filters and columns" {
	script='/bin/true alpha; /bin/echo alpha; /bin/true beta'
	trace execsnoop -n '^tr.e$' -l 'alph?a' -- sh -c "$script"
	check 'events | map(.args) == [["/bin/true", "alpha"]]'
	"$BPFLIGHT" execsnoop -TtUCMq -- /bin/true a >out
	grep -qE '^TIME +TIME\(s\) +UID +COMM +PID +PCOMM +PPID +CPU +RET ARGS$' out
	grep -qE '^[0-9:]{8} [0-9]+\.[0-9]{3} +0 +true +[0-9]+ +bpflight .* 0 "/bin/true" "a"$' out
	gated sh -c 'sh -c "/bin/true grandchild; :" child; :'
	start execsnoop --json --tree "$pid" -P "$pid"
	complete "$pid"
	stop
	check 'events | map(.args[-1]) == ["child"]'
}
