# shellcheck shell=bash
# A made-up node: real cgroups, and the files of runtimes and the kubelet in ./node, which only
# the tools that a test starts can see.
# shellcheck disable=SC2034,SC2154

ON_NODE=(unshare -m sh -ec 'for top in run var/lib var/log; do mount --bind "$0/$top" "/$top"; done; exec "$@"')

# new_node [PARENT] sets $slice, under which it all is, and $LAUNCHER.
new_node() {
	[ -n "${1-$(cgroup_mount)}" ] || skip 'cgroup v2 is not mounted'
	[[ ! :$BUILD:$HERE =~ :/(run|var/lib|var/log)/ ]] || skip "the node's directories would hide the test's own"
	mkdir -p node/{run,var/log/{containers,pods},var/lib/containers/storage/overlay-containers}
	new_cgroup "${1-$(cgroup_mount)}"
	slice=$cgroup
	LAUNCHER=("${ON_NODE[@]}" "$HERE/node")
}

new_id() { id=$(sha256sum <<<"$HERE ${#undo[@]}" | cut -c1-64); }

# new_podman NAME sets $id and $cgroup.
new_podman() {
	new_id
	new_cgroup "$slice" "libpod-$id.scope"
	stored+="${stored:+,}{\"id\":\"$id\",\"names\":[\"$1\"]}"
	echo "[$stored]" >node/var/lib/containers/storage/overlay-containers/containers.json
}

# new_pod NAMESPACE NAME sets $pod, its cgroup.
new_pod() {
	new_id
	local uid=${id:0:8}-${id:8:4}-${id:12:4}-${id:16:4}-${id:20:12}
	mkdir "node/var/log/pods/$1_$2_$uid"
	new_cgroup "$slice" "kubepods-pod${uid//-/_}.slice"
	pod=$cgroup pod_logs=$2_$1
}

# new_pod_container NAME, in the latest pod, sets $id and $cgroup.
new_pod_container() {
	new_id
	ln -s nowhere "node/var/log/containers/${pod_logs}_$1-$id.log"
	new_cgroup "$pod" "cri-containerd-$id.scope"
}

# limit_cpu: the latest container may use a tenth of a CPU. The node's parent is $(cpu_mount).
limit_cpu() {
	local each
	if [ -n "$(cgroup_mount cpu)" ]; then
		echo 10000 >"$cgroup/cpu.cfs_quota_us"
	else
		for each in "${slice%/*}" "$slice" "$pod"; do echo +cpu >"$each/cgroup.subtree_control"; done
		echo '10000 100000' >"$cgroup/cpu.max"
	fi
}

cpu_mount() { cgroup_mount cpu | grep . || cgroup_mount; }

IN_CGROUP=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"')

# Starts a command in $cgroup, as $pid.
contained() {
	background "${IN_CGROUP[@]}" "$cgroup" "$@"
	eventually grep -qx "$pid" "$cgroup/cgroup.procs"
}
