# shellcheck shell=bash
# What the tests of CPython, PHP and Ruby share.
# shellcheck source=tests/live/runtimes.bash
. "$BATS_TEST_DIRNAME/runtimes.bash"

# As chain_named. Under emulation, an interpreter's file can take longer to load than a trace waits for it, and
# a short attached run would mostly see that.
chain_named_in_any_guest() { if in_guest; then chain_launched "$@"; else chain_named "$@"; fi; }

# counts_calls PATHS COMMAND...: the workload calls getppid() 100 times by each of these paths, one to
# a line, which have only its interpreter's frames. Another copy of it is outside the scope.
counts_calls() {
	local other
	rm -f go-*
	holding "${@:2}" go-other
	other=$pid
	holding "${@:2}" go-target
	start stackcount --json -U --no-inlines --unwind "${UNWIND:-auto}" -p "$pid" c:getppid
	touch go-other go-target
	wait "$other" "$pid"
	stop
	local counts='def own: [.user[] | select(.kind != "native") | .name] | join(";") | gsub("/[^:;]*/"; "");
		stacks | group_by(own) | map({key: .[0] | own, value: value}) | from_entries'
	show "($counts | with_entries(.key |= .[-150:])), (stacks[] | select(.cut_by) | [.cut_by, path[:300]])"
	# A Ruby thread keeps a megabyte near its stack's root, which is more than a copy has.
	check --arg paths "$1" "($counts) == (\$paths | split(\"\\n\") | map({key: ., value: 100}) | from_entries)" \
		'stacks | every(.complete or (.cut_by == "not_copied" and (path | test("#in_thread;"))))'
}

# repeated COUNT TEXT
repeated() { for _ in $(seq "$1"); do printf %s "$2"; done; }

# names_sleeper PATTERN COMMAND...: it says "ready", and then sleeps through the trace.
names_sleeper() {
	holding "${@:2}"
	trace offcputime -U -p "$pid" 200ms
	show 'stacks[] | [.cut_by, path]'
	check --arg chain "$1" 'through($chain) | length == 1 and (.[0] | .ongoing and .complete)'
}

# contained PATTERN PROGRAM WORKLOAD [OPTION...]: the program's file exists only in its own namespaces.
contained() {
	mkdir private
	warmed unshare -pfm --kill-child --mount-proc sh -c \
		'mount -t tmpfs tmp private && cp "$0" private/app && exec private/app "$@"' "$2" "${@:4}" "$3"
	local inner
	inner=$(pgrep -P "$pid")
	start profile --json -U -F "$(sample_rate)" -p "$inner"
	let_run "$inner"
	kill -KILL "$inner"
	wait "$pid" || true
	stop
	has_chain "$1"
}

# is_not_read NOTE EVALUATOR SOURCE: a program that has that function, and these other symbols.
is_not_read() {
	gcc -O2 -o fake -DHOT="\"$2\"" "$WORKLOADS/named.c" -xc - <<<"$3"
	trace profile -U -F 499 -- ./fake 200
	show '[summary.notes, (stacks[] | [.cut_by, path])]'
	check --arg note "$1" --arg hot ";main;$2;" 'note($note)' \
		'through($hot) | every(.cut_by == "runtime_not_read" and all(.user[]; .kind == "native"))'
}

is_mostly_complete() {
	grep -o '[0-9.]*% of [0-9]* user stacks are complete' err | sed 's/^/# /' >&3
	check 'complete_share >= 0.95' 'stacks | value | between(200; elapsed * 499 / 1e9 * 2)'
}

# profiles_real_program COMMAND...: from when it is warm to its end. 95% of its stacks are complete.
profiles_real_program() {
	exhaustive 'this profiles a real program for some seconds'
	host_only 'emulation changes which functions are hot'
	warmed "$@"
	start profile --json -U -F 499 --no-inlines -p "$pid"
	[ "$(type -t meanwhile)" != function ] || meanwhile
	wait "$pid"
	stop
	is_mostly_complete
}

# agrees_on_own_time KIND RENAME [STACKS]: the oracle's lines, on stdin, are each a count and a function. It sees only
# functions that have a source file. RENAME is a filter that both sides' names go through.
agrees_on_own_time() {
	jq -Rn "[inputs | capture(\"^(?<value>[0-9]+) (?<name>.*)\") | .value |= tonumber | .name |= ($2)]" >oracle
	agrees_with_oracle "${3:-stacks} | map({value, name: ([.user[] | select(.kind == \"$1\" and .module != \"[$1]\")] | last.name // empty | $2)})"
}
