# shellcheck shell=bash
# Network namespaces that end with the test.
# shellcheck disable=SC2034
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Sets $netns to its number and $netns_pid to a process in it. "${INSIDE[@]}" runs a command there.
new_netns() {
	holding unshare -n sh -c 'ip link set lo up && echo ready && exec sleep 900'
	netns_pid=$pid
	netns=$(stat -Lc %i "/proc/$pid/ns/net")
	INSIDE=(nsenter -t "$pid" -n)
}

inside() { "${INSIDE[@]}" "$@"; }

# resident NAME WORKLOAD...: starts one in the namespace, as $pid, and waits until it is ready.
resident() { WORK_COMM=$1 holding "${INSIDE[@]}" "$WORK" "${@:2}"; }

# serve ADDRESS PORT REQUEST REPLY [BACKLOG]: $listener listens, and its child $acceptor accepts.
serve() {
	resident listener tcp-serve "$@"
	listener=$pid
	acceptor=$(pgrep -P "$pid")
}

# lose HOOK RULE...: a firewall in the namespace. Each rule is in nftables' words.
lose() {
	local hook=$1
	shift
	inside nft "table inet loss { chain $hook { type filter hook $hook priority 0; $(printf '%s; ' "$@") }; }"
}

# counter NAME: one of the namespace's own, such as TcpRetransSegs.
counter() { inside nstat -asz "$1" | awk 'NR == 2 {print $2}'; }
counter_reaches() { [ "$(counter "$1")" -ge "$2" ]; }

all_acknowledged() { [[ $(inside ss -Htno) != *'timer:(on'* ]]; }
all_closed() { [ -z "$(inside ss -Htn state connected exclude time-wait)" ]; }

# plays NAME ROLE...: a process of sockets.py in the namespace, as $pid.
plays() {
	local said=$HERE/plays-${#started[@]}
	background "${INSIDE[@]}" python3 -S "$WORKLOADS/sockets.py" "$@" >"$said"
	eventually grep -q ready "$said"
}
