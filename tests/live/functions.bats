#!/usr/bin/env bats
# A probe finds the function that was meant, and each call counts and is timed once.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

COUNTS='(rows | map({(.function): .count}) | add)'
TIMED='(hists | map({(.function): .count}) | add)'
CLONED=$BUILD/tests/cloned
LEAVING=$BUILD/tests/leaving
OVERLOADED=$BUILD/tests/overloaded
CLONES=(:scale :shrunk :splitting :nesting :chilly :looping :sizeless :typeless :renamed)
CALLS='{scale: 20, shrunk: 10, splitting: 30, nesting: 40, chilly: 10, looping: 10, sizeless: 10, typeless: 10, renamed: 30}'

# build_leaving COMPILER [flags]: ./leaving and its library.
build_leaving() {
	"$@" -w -D_GNU_SOURCE -DLIBRARY -shared -fPIC -o libleaving.so "$WORKLOADS/leaving.c"
	"$@" -w -D_GNU_SOURCE "${PROGRAM_FLAGS[@]}" -pthread -o leaving "$WORKLOADS/leaving.c" -L. -lleaving "-Wl,-rpath,$HERE"
}

# told SCENARIO N: starts it as $pid, to read its go-ahead from file descriptor 8 and write to ./said.
told() {
	rm -f go said
	mkfifo go
	exec 8<>go
	background sh -c 'exec "$@" <go >said' sh "${LAUNCHER[@]}" "${@}"
	eventually grep -qs ready said
}

# tails_are_timed PROGRAM: each takes its 2 ms, and no longer than the program measured.
tails_are_timed() {
	trace funclatency -F :by_{plt,pointer,condition} ':callback_*' 'leaving:library_by_*' -- "$1" tails 10
	check --argjson spent "$(<said)" lossless 'summary.in_flight == 0' 'hists | length == 7' \
		'hists | all(.count == 10 and .sum >= 10 * 2e6 and .sum <= $spent[.function])'
}

@test "a function's clones and parts count under its name, once for each call" {
	host_only 'timing them has a test on each kernel'
	nm "$CLONED" | grep -cE ' (scale.constprop|shrunk.*isra|splitting.part|nesting.part|chilly.cold)' | grep -qx 5
	trace funccount "${CLONES[@]}" -- "$CLONED" 10
	check lossless "$COUNTS == $CALLS" 'note("compiler split splitting.*splitting.part.0.*1 more")'
	trace funccount ':s[cph]*' :nesting.part.0 :renamed._omp_fn.0 -- "$CLONED" 10
	check "$COUNTS"' == {scale: 20, shrunk: 10, splitting: 30, "nesting.part.0": 40, "renamed._omp_fn.0": 10}'
	trace stackcount :splitting -- "$CLONED" 10
	check 'stacks | value == 30' 'through(";main;by_part;splitting.part.0;$") | value == 10'
	trace trace :splitting r:::nesting --count-by function -- "$CLONED" 10
	check lossless "$COUNTS == {splitting: 30, nesting: 40}"
	refused 1 'no function matches' funccount "$CLONED:chilly.cold"
	refused 1 'no function matches' funccount "$CLONED:table"
}

@test "a head that calls its part counts once, also by a debug file's names" {
	host_only 'this does not depend on the kernel'
	gcc -O3 -fno-optimize-sibling-calls -no-pie -fno-pie -o cloned "$WORKLOADS/cloned.c"
	objcopy --only-keep-debug cloned cloned.debug
	objcopy -S --add-gnu-debuglink=cloned.debug cloned
	trace funclatency -F :scale :splitting :nesting :typeless -- ./cloned 10
	check lossless "$TIMED == {scale: 20, splitting: 30, nesting: 40, typeless: 10}" 'note("stripped") | not'
	gcc -O3 -s -rdynamic -o stripped "$WORKLOADS/cloned.c"
	trace funccount :scale -- ./stripped 10
	check "$COUNTS == {scale: 10}" 'note("any clone of scale are missed")'
}

@test "clones, parts and functions of no size are timed once for each call" {
	every_guest
	trace funclatency -F "${CLONES[@]}" -- "$CLONED" 10
	check lossless 'summary.in_flight == 0' "$TIMED == $CALLS" \
		'elapsed as $all | hists[] | select(.function == "splitting") | at_least(9e5) >= 20 and (.sum | between(20e6; $all))'
}

@test "a kernel function's clones and parts count once for each call" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	every_guest
	[ "$(grep -cE ' (__do_pipe_flags|hrtimer_try_to_cancel).part.0$' /proc/kallsyms)" = 2 ] || skip 'this kernel was compiled without those parts'
	# Interrupts cancel a few timers too. If the part counted again, there would be 300.
	exact='.__do_pipe_flags == 200 and (.hrtimer_try_to_cancel | between(200; 230))'
	trace funccount __do_pipe_flags hrtimer_try_to_cancel -- "$CLONED" 200 kernel
	check "$COUNTS | $exact" 'note("compiler split")'
	BPFLIGHT_AVOID=fentry trace funclatency -F __do_pipe_flags hrtimer_try_to_cancel -- "$CLONED" 200 kernel
	check "$TIMED | $exact" 'summary.in_flight == 0' 'summary.lost_by.unmatched == 0' '(hists | total(.sum)) <= elapsed'
}

@test "a call that leaves by a tail call is timed" {
	every_guest
	own_libraries
	tails_are_timed "$LEAVING"
	check 'note("can leave by a jump to unknown code")'
}

@test "tail calls are timed however they were compiled, and a switch is none" {
	host_only 'this does not depend on the kernel'
	own_libraries
	for how in 'clang -Os' 'gcc -O2 -fno-plt' 'gcc -O2 -fcf-protection -Wl,-z,ibtplt' 'gcc -O2'; do
		[ "$how" != 'gcc -O2' ] || PROGRAM_FLAGS=(-fno-pie -no-pie)
		echo "$how"
		# shellcheck disable=SC2086
		build_leaving $how
		tails_are_timed ./leaving
		trace funclatency :by_switch -- ./leaving tails 7
		check lossless 'count == 7' 'note("can leave") | not'
	done
}

@test "a call that is jumped out of is not ended by the next from its call site" {
	host_only 'this does not depend on the kernel'
	trace funclatency :callback_by_pointer -- "$LEAVING" escapes 10
	check 'count == 0' 'summary.lost == 10 and only_unmatched' 'summary.in_flight == 0' 'note("inlined") | not'
}

# bats test_tags=exact
@test "timed, lost and in flight add up to the calls made, with a tiny map too" {
	for run in 'funclatency' 'funclatency --map-size 3' 'funcslower -m 0 --map-size 3'; do
		read -ra tool <<<"$run"
		gated sh -c 'exec "$@" >said' sh "$LEAVING" hangs 20
		start "${tool[@]}" --json --pid "$pid" "$LEAVING:wait_for"
		release "$pid"
		eventually grep -qs ready said
		eventually is_asleep "$pid"
		stop
		kill "$pid"
		rm said
		check 'count + (events | length) + summary.lost + summary.in_flight == 8 * 21 + 1' \
			'summary.in_flight_max_ns | between(1e4; elapsed)' 'note("still in flight")'
		if [ "$run" = funclatency ]; then
			check 'count == 160 and summary.in_flight == 8 and only_unmatched'
		else
			check 'summary.lost_by.map_full >= 5 * 21' 'summary.in_flight | between(1; 3)'
		fi
	done
}

# bats test_tags=exact
@test "hits that preempt each other are all timed" {
	every_guest
	trace funclatency :by_switch -- "$LEAVING" crowd "$(scaled 3000 600)"
	check lossless "count == 8 * $(scaled 3000 600)" 'summary.in_flight == 0'
}

@test "a USDT semaphore is raised in a command that lld linked" {
	trace funccount 'u:*:fired' -- "$LEAVING-lld" semaphores 50 </dev/null
	check "$COUNTS == {fired: 100}" 'note("could not be held") | not'
	! in_guest || return 0
	trace funccount "u:$LEAVING-lld:fired" -- sh -c '"$0" semaphores 5; exit 3' "$LEAVING-lld" </dev/null || [ $? = 3 ]
	check 'note("cannot raise its USDT semaphores in a process that loads it later")'
}

# orphaned TOOL [options]: a whole run, as JSON, on a process whose main thread has exited.
orphaned() {
	told "$LEAVING" orphan 20
	eventually grep -q '^State:.Z' "/proc/$pid/status"
	start "$@" --json --pid "$pid"
	echo >&8
	eventually grep -q 'done' said
	stop
}

@test "a process whose main thread has exited can be probed" {
	own_libraries
	orphaned funccount :tick c:getaddrinfo
	check "$COUNTS == {tick: 20, getaddrinfo: 20}"
	orphaned stackcount :tick
	check 'through(";tick_when_told;tick;$") | value == 20 and all(.complete)'
	trace tplist -p "$pid" fired
	check 'rows | map(.group) | sort == ["library", "program"]'
	! in_guest || return 0
	orphaned trace 'c:getaddrinfo "%s", arg1' -U
	check 'events | length == 20 and all(.message == "127.0.0.1" and (path | test(";tick;getaddrinfo;$")))'
	orphaned memleak -o 0
	check 'through(";tick;") | value == 2000'
	orphaned gethostlatency -l lib/libc.so.6
	check 'events | length == 20'
}

@test "probes outlast a main thread that exits while they are attached" {
	mkfifo go && exec 8<>go
	for avoid in '' uprobe-multi; do
		rm -f said
		gated sh -c 'exec "$@" <go >said' sh "$LEAVING" orphan 20
		BPFLIGHT_AVOID=$avoid start funccount --json --pid "$pid" "$LEAVING:tick"
		release "$pid"
		eventually grep -q '^State:.Z' "/proc/$pid/status"
		grep -qs uprobe_multi /proc/"$tracer"/fdinfo/* || eventually warned 'main thread has exited'
		echo >&8
		eventually grep -q 'done' said
		stop
		check "$COUNTS == {tick: 20}"
	done
}

@test "a C++ function goes by its name in the source, and an overload by its parameters" {
	host_only 'this does not depend on the kernel'
	trace funccount :add :User::name :User::age ':User::operator()' :twice :hidden ':User::~User' -- "$OVERLOADED"
	check "$COUNTS"' == {add: 10, "User::name": 5, "User::age": 13, "User::operator()": 8, "twice<int>": 9, "twice<long>": 10,
		"(anonymous namespace)::hidden": 11, "User::~User": 1}'
	trace funccount ':add(int)' ':add(const char *text, unsigned size)' ':add(const std::string &)' ':User::name[abi:cxx11]' \
		':User::age(void)' ':User::age() const' ':User::operator()(int)' ':twice(long)' -- "$OVERLOADED"
	check 'rows | map(.count) | sort == [1, 3, 4, 5, 6, 7, 8, 10]' "$COUNTS"'["add(int)"] == 1'
	trace trace ':add(int number) "%d", number' -- "$OVERLOADED"
	check 'events | map(.message) == ["41"]'
	trace tplist -vf -l "$OVERLOADED" 'ad[d]'
	check 'rows | length == 4 and any(.signature == "(double)")'
	refused 1 'it takes .*\(double\)' funccount "$OVERLOADED:add(float)"
}

@test "the libraries that glibc has merged into libc keep their names" {
	host_only 'this does not depend on the kernel'
	own_libraries
	trace funccount pthread:pthread_create 'libpthread:*barrier_in*' dl:dlopen 'rt:*' --duration 1 -- "$LEAVING" hangs 3
	check "$COUNTS == {pthread_create: 8, pthread_barrier_init: 1}" 'note("libc has taken over from libpthread")'
}

@test "inlining is blamed only where it can be the cause" {
	host_only 'this does not depend on the kernel'
	own_libraries
	trace funccount :scale -- "$CLONED" 0
	check 'note("may have inlined scale")'
	for probe in c:getppid t:syscalls:sys_enter_getppid "u:$LEAVING:fired" :sizeless; do
		trace funccount "$probe" -- "$CLONED" 0
		check 'note("no hits")' 'note("inlined") | not'
	done
	trace funcslower -m 10000 :scale -- "$CLONED" 10
	check 'note("20 calls took less")' 'note("inlined") | not'
}
