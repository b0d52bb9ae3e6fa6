#!/usr/bin/env bats
# Each scope takes in its target, and leaves out an out-of-scope task that does the same thing.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Starts $target and $out_of_scope. Each will exec /bin/true, with its role as the argument.
cast() {
	gated "$@" /bin/true target
	target=$pid
	gated /bin/true out_of_scope
	out_of_scope=$pid
}

sees_only_target() {
	start execsnoop --json "$@"
	complete "$out_of_scope"
	complete "$target"
	stop
	check 'events | map(.args[-1]) | unique == ["target"]' lossless
}

# bats test_tags=scope
@test "--pid and --tid take exactly those listed" {
	cast
	sees_only_target --pid "$target"
	check 'note("every process of --pid has exited")'
	cast
	sees_only_target --tid "$target"
}

@test "a list of thousands of ids is no trouble" {
	holding "$WORK" parked "$(scaled 3000 300)"
	cast
	sees_only_target --tid "$(find "/proc/${started[0]}/task" -mindepth 1 -maxdepth 1 -printf %f,)$target"
}

@test "--pid refuses a thread, and says what to use" {
	holding "$WORK" parked 1
	thread=$(find "/proc/$pid/task" -mindepth 1 -maxdepth 1 ! -name "$pid" -printf %f)
	refused 1 "use --tid $thread" runqlat -p "$thread"
}

@test "--comm and --uid, and scopes combine with AND" {
	ln -s /bin/true a-name-longer-than-15
	gated ./a-name-longer-than-15 target
	target=$pid
	gated /bin/true out_of_scope
	out_of_scope=$pid
	sees_only_target --comm a-name-longer-than-15
	cast setpriv --reuid 54321
	sees_only_target --uid 54321
	cast setpriv --reuid 65534
	sees_only_target --uid nobody --pid "$target,$out_of_scope"
}

@test "--tree takes descendants that already run" {
	mkfifo go
	background sh -c '(sh -c "echo ready; read line <go; exec /bin/true target"; exit); exit' >said
	root=$pid
	eventually grep -q ready said
	gated /bin/true out_of_scope
	start execsnoop --json --tree $root
	complete "$pid"
	echo >go
	wait $root
	stop
	check 'events | map(.args[-1]) == ["target"]'
}

@test "a double fork whose middle process exits stays in the tree" {
	gated "$WORK" orphan
	start execsnoop --json --tree "$pid"
	complete "$pid"
	stop
	check 'events | map(.args[-1]) == ["orphan", "orphan"] and .[1].comm == "true"'
	trace execsnoop -- "$WORK" orphan
	check 'events | map(.comm) == ["work", "true"]'
}

@test "a command is traced from its own exec, and nothing else is" {
	background sh -c 'while :; do /bin/true out_of_scope; done'
	trace execsnoop -x -- sh -c '/bin/true one; /bin/true two'
	check 'events | map(.comm) == ["sh", "true", "true"]'
}

in_cgroup_of() {
	new_cgroup "$1"
	top=$cgroup
	new_cgroup "$top" inner
	cast
	echo "$target" >"$cgroup/cgroup.procs"
}

@test "--cgroup takes a v2 cgroup and all below it, by either form of path" {
	[ -n "$(cgroup_mount)" ] || skip 'cgroup v2 is not mounted'
	in_cgroup_of "$(cgroup_mount)"
	sees_only_target --cgroup "$top"
	in_cgroup_of "$(cgroup_mount)"
	sees_only_target --cgroup "/${top##*/}"
	trace execsnoop --cgroup "$top" --duration 10ms
	warned 'holds no process'
}

@test "--cgroup takes v1 hierarchies, with a controller and without" {
	for option in freezer name=systemd; do
		if in_guest; then
			mkdir $option
			mount -t cgroup -o "${option/name/none,name}" v1 $option
			defer umount "$HERE/$option"
		fi
		[ -n "$(cgroup_mount $option)" ] || skip "this host has no v1 hierarchy for $option"
		in_cgroup_of "$(cgroup_mount $option)"
		sees_only_target --cgroup "$top"
	done
}

@test "--unit and --container find each runtime's cgroup" {
	[ -n "$(cgroup_mount)" ] || skip 'cgroup v2 is not mounted'
	new_cgroup "$(cgroup_mount)"
	slice=$cgroup
	id=$(sha256sum <<<"$HERE" | cut -c1-63)
	new_cgroup "$slice" "crio-conmon-${id}2.scope"
	for case in "unit test$$ test$$.service" "container ${id}0 docker-${id}0.scope" \
		"container ${id}1 ${id}1" "container ${id}2 crio-${id}2.scope"; do
		read -r option name directory <<<"$case"
		new_cgroup "$slice" "$directory"
		cast
		echo "$target" >"$cgroup/cgroup.procs"
		sees_only_target "--$option" "$name"
	done
	refused 1 ambiguous execsnoop --container "${id:0:12}"
}

@test "inside a pid namespace, pids are the inner ones" {
	mkfifo go ready
	gated /bin/true out_of_scope
	unshare -pf --mount-proc bash -c '
		(read -r <go; exec /bin/true target) &
		target=$!
		echo $target >inner
		"$0" execsnoop --json -p $target --ready-fd 7 7>ready >out &
		read -r <ready
		echo >gate-0
		echo >go
		wait
		"$0" offcputime -o stacks.json -- "$1" naps 1 50000' "$BPFLIGHT" "$WORK"
	check "events | map([.pid, .tid, .ppid, .args[1]]) == [[$(cat inner), $(cat inner), 1, \"target\"]]"
	mv stacks.json out
	check 'through("^;_start;.*;naps;") | length > 0 and all(.pid | between(2; 20))'
}

@test "a /proc from another pid namespace is named as the problem" {
	LAUNCHER=(unshare -pf)
	refused 1 'another pid namespace' runqlat -p 1
}
