#!/usr/bin/env bats
# waitchain, on each kind of wait. All of them begin before it does.
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

WAITS='def waits: records("wait");
	def of($comm): waits | map(select(.comm == $comm)) | if length == 1 then .[0] else error("\(length) of \($comm)") end;
	def chains: waits | map("\(.comm) \(.kind) \(.op) \(.holder.comm) \(.root.comm)") | sort;'

# chains_are 'WAITER KIND OP HOLDER ROOT'...
chains_are() { diff <(printf '%s\n' "$@" | LC_ALL=C sort) <(show "$WAITS chains[]" | tr -d '"'); }
in_state() { grep -q "^State:.$2" "/proc/$1/status"; }

# bats test_tags=scope
@test "waitchain names the holder of each kind of futex, also in a container, and no out-of-scope thread" {
	holding "$WORK" stuck-threads
	began=${EPOCHREALTIME/[.,]/}
	holding unshare -pf --kill-child "$WORK" stuck-threads
	target=$(pgrep -P "$pid")
	trace waitchain -p "$target" 1500ms
	age=$(((${EPOCHREALTIME/[.,]/} - began) * 1000))
	chains_are 'middle mutex lock sleeper sleeper' 'outermost mutex lock middle sleeper' 'joiner join exit middle sleeper' \
		'retrier mutex lock sleeper sleeper' 'wants-pi pi-mutex lock has-pi has-pi' \
		'wants-robust mutex lock has-robust has-robust' 'wants-recursive mutex lock has-recursive has-recursive' \
		'next-reader rwlock lock writer writer' 'next-writer rwlock lock writer writer' 'after-reader rwlock lock null null' \
		'wants-stream mutex lock has-stream has-stream' 'orphan mutex lock null null'
	check "$WAITS waits | every(.pid == $target and (.deadlock | not) and (.wait_ns | between(7e8; $age)))" "$WAITS of(\"middle\").wait_ns > 1.5e9" \
		"$WAITS of(\"middle\").holder.tid == $(grep -l sleeper /proc/"$target"/task/*/comm | cut -d/ -f5)" \
		"$WAITS of(\"outermost\") | .stuck and .root.kind == \"sleep\" and (path | test(\";run_locker;sleep_for_ever;\"))" \
		"$WAITS of(\"joiner\").stuck == false" "$WAITS of(\"orphan\").description | test(\"is gone\")" \
		"$WAITS of(\"after-reader\").description | test(\"readers hold\")" lossless
}

@test "waitchain follows file locks, pipes, sockets and children from process to process" {
	every_guest
	new_netns
	holding "${INSIDE[@]}" "$WORK" stuck-processes
	trace waitchain --no-stacks --tree "$pid" 1500ms
	chains_are 'wants-flock flock lock has-flock has-flock' 'wants-shared mutex lock has-flock has-flock' \
		'wants-byte-2 posix-lock lock has-byte-2 has-byte-2' 'wants-ofd ofd-lock lock has-ofd has-ofd' \
		'pipe-writer pipe write pipe-reader pipe-reader' 'unix-writer unix write unix-reader unix-reader' \
		'tcp-client tcp answer tcp-server has-flock' 'tcp-server flock lock has-flock has-flock' \
		'tcp-poller tcp answer deaf deaf' 'deaf sleep null null null' \
		'knocker unix connect doorman doorman' 'doorman sleep null null null' \
		'runner child exit chatty runner' 'chatty pipe write runner runner' \
		'parent child exit stopped stopped' 'stopped stopped null null null' 'traced traced null tracer null'
	check "$WAITS waits | map(select(.deadlock).comm) | sort == [\"chatty\", \"runner\"]" \
		"$WAITS [of(\"wants-flock\", \"knocker\", \"stopped\").object] == [\"$HERE/flock\", \"door\", \"SIGSTOP\"]" \
		"$WAITS of(\"tcp-client\").object | test(\"^127.0.0.1:[0-9]+$\")" \
		"$WAITS of(\"deaf\") | .stuck and .has_requests"
}

@test "waitchain names a deadlock, draws its tree, and follows a client into it" {
	host_only 'this does not depend on the kernel'
	holding "$WORK" deadlock 3
	trace waitchain --per-process -p "$(pgrep -P "$pid")" --no-stacks
	check "$WAITS of(\"client\") | .in_scope and .holder.pid == $pid and .root.deadlock and (.deadlock | not)" \
		"$WAITS waits | map(select(.deadlock) | [.comm, .holder.comm, .in_scope]) | any(. == [\"right\", \"left\", false] or . == [\"left\", \"right\", false])"
	trace waitchain --per-process -p "$pid" --waiters --no-stacks
	check "$WAITS waits | total(.threads) == 6 and length == 4" "$WAITS of(\"client\").in_scope == false"
	"$BPFLIGHT" waitchain -p "$pid" >out
	grep -qE '^DEADLOCK: left \([0-9]+\) -> right \([0-9]+\) -> left' out
	grep -qE '^\| +run_locker' out
	grep -qE '^[|`]- (behind|right) .* waits for the mutex 0x[0-9a-f]+, for .*; 2 more like it' out
}

@test "to waitchain, accept locks, conditions, a join and a slow reader are idle" {
	host_only 'this does not depend on the kernel'
	holding "$WORK" idlers
	trace waitchain --no-stacks --contended --all --tree "$pid" 1500ms
	check "$WAITS waits | none(.stuck or .deadlock)" \
		"$WAITS waits | map(select(.ongoing | not) | .kind) | contains([\"flock\", \"mutex\"])" \
		"$WAITS waits | map(select(.ongoing and .pid == $pid and .kind == \"futex\")) | length == 8" \
		"$WAITS waits | any(.kind == \"join\")" "$WAITS of(\"paced-writer\").holder.comm == \"slow-reader\""
}

@test "waitchain samples a lock that changes hands" {
	host_only 'this does not depend on the kernel'
	WORK_COMM=hog background "$WORK" flock-turns lock 300
	hog=$pid
	WORK_COMM=brief background "$WORK" flock-turns lock 0
	trace waitchain --no-stacks --contended -p "$pid" 1500ms
	check "$WAITS waits | map(select(.holder.pid == $hog and .stuck and (.ongoing | not))) | total(.wait_ns) | between(7e8; elapsed)" \
		"$WAITS waits | every(.pid == $pid and .object == \"$HERE/lock\")"
}

@test "waitchain finds the shell that holds a flock, and keeps a hostile name as text" {
	host_only 'this does not depend on the kernel'
	mkfifo never
	holding bash -c 'exec 9>"$0"; flock 9; echo ready; read -r <never' "$(tr -d / <<<"$HOSTILE")"
	shell=$pid
	background flock "$(tr -d / <<<"$HOSTILE")" true
	trace waitchain --no-stacks -m 100 -p "$pid" 500ms
	check "$WAITS of(\"flock\").holder.pid == $shell"
	"$BPFLIGHT" waitchain --no-stacks -m 100 -p "$pid" 200ms >out
	[ "$(grep -c . out)" = 2 ]
	run ! grep -q $'\e' out
}

@test "waitchain names a disk, a frozen filesystem and a frozen cgroup" {
	guest_only 'it needs devices of its own'
	new_slow_disk 120000
	new_cgroup "$(cgroup_mount)"
	holding "$WORK" parked 2
	frozen=$pid
	echo "$pid" >"$cgroup/cgroup.procs"
	echo 1 >"$cgroup/cgroup.freeze"
	slow=$device
	new_filesystem ext4
	fsfreeze --freeze .
	background sh -c ': >file'
	writer=$pid
	background dd if="$slow" of=/dev/null bs=4096 count=1 iflag=direct status=none
	eventually in_state "$pid" D
	trace waitchain --no-stacks -p "$frozen,$writer,$pid" || true
	fsfreeze --unfreeze .
	# This lets the delayed read through.
	dmsetup suspend slow --noudevsync
	dmsetup resume slow --noudevsync
	check "$WAITS waits | map([.pid, .kind, .object]) | sort == ([[$frozen, \"frozen\", \"$cgroup/cgroup.freeze\"],
		[$writer, \"frozen-filesystem\", \"$PWD\"], [$pid, \"disk\", \"dm-0\"]] | sort)"
}
