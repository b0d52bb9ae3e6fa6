# shellcheck shell=bash
# Limits to reach, and workloads that reach them.
# shellcheck disable=SC2034
# shellcheck source=tests/live/triage.bash
. "$BATS_TEST_DIRNAME/triage.bash"

# exhaust NAME WHAT [ARGUMENT...]: starts exhaust.py, as $pid, in the cgroup $IN if that is set, and
# under "${INSIDE[@]}".
exhaust() {
	local said=$HERE/held-${#started[@]}
	# Through a pipe, so that it has no file open for writing.
	background sh -c '[ -z "$0" ] || echo $$ >"$0/cgroup.procs"; exec "$@"' "${IN-}" \
		"${INSIDE[@]}" /usr/bin/python3 -IS "$WORKLOADS/exhaust.py" "$@" </dev/null > >(exec cat >"$said" 3>&-) 2>&1
	eventually grep -qs ready "$said"
}

# new_controlled_cgroup CONTROLLER [V1_NAME] sets $cgroup, its $name as tools show it, and $v1 if it is there.
new_controlled_cgroup() {
	v1=$(cgroup_mount "${2:-$1}")
	[ -n "$v1" ] || echo "+$1" >"$(cgroup_mount)/cgroup.subtree_control"
	new_cgroup "${v1:-$(cgroup_mount)}"
	name=/${cgroup##*/}
}

# new_child_cgroup CONTROLLER: one below $cgroup, which becomes $parent.
new_child_cgroup() {
	parent=$cgroup
	[ -n "$v1" ] || echo "+$1" >"$parent/cgroup.subtree_control"
	new_cgroup "$parent" child
}

# A tmpfs at ./data with these options, in a mount namespace that "${INSIDE[@]}" enters.
new_private_tmpfs() {
	mkdir data
	holding unshare -m sh -c 'mount -t tmpfs -o "$0" data data && echo ready && exec sleep 900' "$1"
	INSIDE=(nsenter -t "$pid" -m)
	DATA=$HERE/data
}

# limit_writes IOPS: on a new loop device, for a new cgroup.
limit_writes() {
	new_loop
	new_controlled_cgroup io blkio
	if [ -n "$v1" ]; then
		echo "$(<"/sys/block/$disk/dev") $1" >"$cgroup/blkio.throttle.write_iops_device"
	else
		echo "$(<"/sys/block/$disk/dev") wiops=$1" >"$cgroup/io.max"
	fi
}

# A network namespace with 20 local ports.
new_narrow_netns() {
	new_netns
	inside sh -c 'echo 40000 40019 >/proc/sys/net/ipv4/ip_local_port_range'
}

# A table of 100 connections, in a new network namespace. The limit is the whole machine's.
new_small_conntrack() {
	modprobe -a nf_conntrack nft_ct
	defer sh -c "echo $(</proc/sys/net/netfilter/nf_conntrack_max) >/proc/sys/net/netfilter/nf_conntrack_max"
	echo 100 >/proc/sys/net/netfilter/nf_conntrack_max
	new_netns
	lose output 'ct state invalid drop'
}
