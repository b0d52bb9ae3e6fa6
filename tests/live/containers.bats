#!/usr/bin/env bats
# Tracing a container from outside, and running inside one.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/live/pods.bash
. "$BATS_TEST_DIRNAME/pods.bash"

# Sets $id, and the cgroups $slice, $box and $service.
new_tenants() {
	[ -n "$(cgroup_mount)" ] || skip 'cgroup v2 is not mounted'
	id=$(sha256sum <<<"$HERE" | cut -c1-64)
	new_cgroup "$(cgroup_mount)" && slice=$cgroup
	new_cgroup "$slice" "docker-$id.scope" && box=$cgroup
	new_cgroup "$slice" "web$$.service" && service=$cgroup
}

@test "--origin labels events, even of a container that came and went before they were read" {
	new_tenants
	brief=$(rev <<<"$id")
	gated "${IN_CGROUP[@]}" "$service" /bin/true unit
	older=$pid
	start execsnoop --json --origin --cgroup "$slice"
	kill -STOP "$tracer"
	complete "$older"
	"${IN_CGROUP[@]}" "$box" sh -c '/bin/true child; exit'
	mkdir "$slice/crio-$brief.scope"
	"${IN_CGROUP[@]}" "$slice/crio-$brief.scope" /bin/true brief
	eventually rmdir "$slice/crio-$brief.scope"
	kill -CONT "$tracer"
	stop
	check "events | map(select(.comm == \"true\") | [.args[1], .container, .systemd_unit]) ==
		[[\"unit\", null, \"web$$.service\"], [\"child\", \"$id\", null], [\"brief\", \"$brief\", null]]"
}

@test "--origin labels text, counts, histograms and stacks" {
	host_only 'this does not depend on the kernel'
	new_tenants
	background "${IN_CGROUP[@]}" "$box" "$WORK" naps 1000000 1000
	boxed=$pid
	background "${IN_CGROUP[@]}" "$service" "$WORK" naps 1000000 1000
	eventually grep -q "$boxed" "$box/cgroup.procs"
	eventually grep -q "$pid" "$service/cgroup.procs"
	both=(--origin --cgroup "$slice" --duration 300ms)
	for split in -P --cgroups; do
		trace runqlat $split "${both[@]}"
		check "hists | map(.container // .systemd_unit) | sort == [\"$id\", \"web$$.service\"]"
	done
	"$BPFLIGHT" offcputime -f "${both[@]}" >folded
	[ "$(cut -d';' -f1,2 folded | sort -u | xargs)" = "${id:0:12};work web$$.service;work" ]
	"$BPFLIGHT" offcputime "${both[@]}" -o stacks.pb.gz
	zcat stacks.pb.gz | grep -qa "$id"
	trace runqlat --container "${id:0:12}" --duration 300ms
	check "hists | map(.container) == [\"$id\"]"
	trace runqlat --origin -p "$pid" --duration 300ms
	check 'note("cannot label")'
	"$BPFLIGHT" execsnoop --origin -- "${IN_CGROUP[@]}" "$box" /bin/true >text
	grep -qE "^${id:0:12} +true " text
	trace execsnoop --origin --count-by container --cgroup "$box" -- "${IN_CGROUP[@]}" "$box" sh -c '/bin/true; /bin/true; exit'
	check "rows | map([.container, .count]) == [[\"$id\", 3]]"
}

@test "inside a container with an overlay root, pids and cgroups are the inner ones and stacks are named" {
	new_tenants
	! in_guest || modprobe overlay
	grep -qw overlay /proc/filesystems || skip 'this kernel has no overlayfs'
	mkdir layers root
	cat >enter <<-'END'
		mount -t tmpfs none layers
		mkdir -p layers/{image/{proc,sys,dev,usr,out},upper,work}
		cp "$BPFLIGHT" "$WORK" layers/image
		ln -s usr/bin usr/lib usr/lib64 layers/image
		mount -t overlay -o lowerdir=layers/image,upperdir=layers/upper,workdir=layers/work none root
		mount --bind /usr root/usr
		mount --bind . root/out
		mount -t proc none root/proc
		mount -t sysfs -o ro none root/sys
		mount -t cgroup2 -o ro none root/sys/fs/cgroup
		cd root
		pivot_root . dev
		umount -l /dev
		/bpflight offcputime -o /out/stacks.json -- /work naps 2 50000
		/bpflight runqlat -P --cgroups --cgroup / -o /out/waits.json -- /work naps 20 100
	END
	BPFLIGHT=$BPFLIGHT WORK=$WORK "${IN_CGROUP[@]}" "$box" unshare -pfmC bash -e enter
	mv stacks.json out
	check 'complete_share(";naps;"; "^;_start;") == 1' 'stacks | every(.pid | between(2; 40))'
	mv waits.json out
	check 'count >= 15' 'hists | every(.cgroup == "/" and (.pid | between(2; 40)))'
}
