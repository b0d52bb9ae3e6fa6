#!/usr/bin/env bats
# The command line: help, refusals and exit statuses.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "every tool is listed, has help with examples and a cost, and has a page in docs" {
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" list --json >out
	check 'rows | map(.name) | contains(["biolatency", "execsnoop", "offcputime", "profile", "runqlat"])'
	for tool in $(show 'rows[].name' | tr -d '"'); do
		"$BPFLIGHT" help "$tool" >text
		"$BPFLIGHT" "$tool" --help | cmp - text
		grep -q '^Examples:' text
		grep -q '^Cost: ' text
		[ "$(wc -L <text)" -le 100 ]
		[ -s "$ROOT/docs/tools/$tool.md" ]
		grep -qF "(tools/$tool.md)" "$ROOT/docs/tools.md"
	done
	[[ $("$BPFLIGHT" --version) =~ ^bpflight\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "the page for BCC's users names every tool of BCC's, and calls none missing that is here" {
	host_only 'this does not depend on the kernel'
	page=$ROOT/docs/from-bcc.md
	mapfile -t theirs < <(grep -v '^#' "$BATS_TEST_DIRNAME/bcc-tools.txt")
	[ ${#theirs[@]} -gt 150 ]
	sed -n '/^## Tools with no namesake/,/^New here/p' "$page" | sed -E 's/^(\|[^|]*\|).*/\1/' | tr -cs 'a-z0-9_-' '\n' >others
	for tool in "${theirs[@]}"; do
		echo "$tool"
		if "$BPFLIGHT" help "$tool" >/dev/null 2>&1; then
			grep -qw -- "$tool" "$page"
			run ! grep -qx -- "$tool" others
		else
			grep -qx -- "$tool" others
		fi
	done
}

@test "every tool starts with every kind of scope at once, or refuses scopes" {
	every_guest
	! in_guest || exhaustive 'this starts every tool'
	new_cgroup "$(cgroup_mount)"
	WORK_COMM=scoped holding "$WORK" parked 1
	echo "$pid" >"$cgroup/cgroup.procs"
	tools=$("$BPFLIGHT" list | awk 'NR > 1 {print $1}')
	[ "$(wc -l <<<"$tools")" -gt 40 ]
	for tool in $tools; do
		echo "$tool"
		operands=()
		[[ $tool != @(func*|stackcount|trace) ]] || operands=("$WORK:probed_function")
		[ "$tool" != probelat ] || operands=("$WORK:probed_function" "r:$WORK:probed_function")
		trace "$tool" "${operands[@]}" --duration 1ms --pid "$pid" --tid "$pid" --tree "$pid" --cgroup "$cgroup" --comm scoped --uid root ||
			warned 'takes no scope|no hardware counter|came with Linux'
	done
}

@test "a symlink named after a tool runs that tool" {
	ln -s "$BPFLIGHT" execsnoop
	./execsnoop --json -- /bin/true >out
	check '.[0].tool == "execsnoop"' 'events | length == 1'
}

@test "bad usage is refused with status 2 and its cause" {
	host_only 'this does not depend on the kernel'
	refused 2 "no tool or command 'runq'" runq
	warned 'did you mean runqlat'
	refused 2 "needs ids.*'123x'" runqlat -p 123x
	refused 2 "interval needs a time.*'abc'" runqlat abc
	refused 2 'needs a time' runqlat --duration 0
	refused 2 'did you mean --duration' runqlat --dur 1
	refused 2 'needs a value' biolatency -d
	refused 2 'put -- before it' execsnoop make
	refused 2 'a command must follow' execsnoop --
	refused 2 'no --interval' execsnoop -i 1
	refused 2 'use --cgroup' execsnoop --cgroupmap /x
	refused 2 'regular expression' execsnoop -n '('
	refused 2 'choose from: text, json, csv, perfetto$' execsnoop --format folded
	refused 2 'not both' profile -f --json
	refused 2 'one report' profile -i 1 -o x.html
	refused 2 'leave no frames' profile -U -K
	refused 2 'not open for writing' runqlat --ready-fd 99
}

@test "a target that does not exist is refused with status 1 and its cause" {
	refused 1 'no process 4194305' runqlat -p 4194305
	refused 1 'no thread 4194305' offcputime -t 4194305
	refused 1 'no process 4194305' execsnoop --tree 4194305
	refused 1 "no disk 'nosuchdisk'" biolatency -d nosuchdisk
	warned 'choose from: '
	refused 1 'no cgroup' runqlat --cgroup /no/such/cgroup
	refused 1 'no running unit' runqlat --unit no-such-unit
	refused 1 'no running container' runqlat --container 0123456789abcdef
	refused 1 'no user' runqlat --uid no-such-user
	refused 1 'none of the CPUs' profile -C 60000 -p $$
	refused 1 'cannot write /no/such/file' runqlat -p $$ -o /no/such/file
}

@test "the command's status is bpflight's" {
	run -7 trace execsnoop -- sh -c 'exit 7'
	run -137 trace execsnoop -- sh -c 'kill -KILL $$'
	refused 127 'command not found' execsnoop -- no-such-command
	refused 126 'not executable' execsnoop -- /etc/passwd
}

@test "a command that outlasts --duration is ended, and that is no failure" {
	trace execsnoop --duration 500ms -- sleep 1000
	check 'events | map(.comm) == ["sleep"]' 'summary.duration_ns | between(5e8; elapsed)'
	[ ! -e "/proc/$(show 'events[0].pid')" ]
}

@test "the command inherits our limits and signal mask, and none of our file descriptors" {
	ulimit -Sn 200
	probe='ulimit -Sn; grep ^SigBlk /proc/self/status; ls /proc/self/fd'
	trace profile -- bash -c "$probe"
	bash -c "$probe" | diff - said
}

@test "doctor says that every tool can run here" {
	every_guest
	"$BPFLIGHT" doctor --json >out
	check 'rows | map(select(.kind == "tool")) | length >= 7 and all(.ok or (.detail | test("hardware counter")) or
		(.name == "klockstat" and (.detail | test("contention_begin"))))'
}

@test "vmlinux/ agrees with this kernel's types" {
	every_guest
	"$BUILD/tests/check-types" "$BUILD/tests/types.bpf.o" >out
	grep -qE '^[0-9]{3} fields checked' out
	run ! grep -vE 'fields checked|absent: (hd_struct|disk_part_tbl|backing_file|maple_|folio|mptcp_|vhost_task|numa_drop_counters|file_lock_core)' out
}
