#!/usr/bin/env bats
# Containers and pods by name. tests/unit/container_names.c has each runtime's files.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/live/pods.bash
. "$BATS_TEST_DIRNAME/pods.bash"

HOST_ONLY='this does not depend on the kernel'
NAMES='[.container_name, .pod_name, .pod_namespace]'

@test "--container takes a name, which goes before a short id but not a long one" {
	new_node
	new_podman web
	web=$cgroup web_id=$id
	new_podman "${web_id:0:12}"
	new_podman "${web_id:0:8}"
	each=(sh -c 'for cgroup; do echo $$ >"$cgroup/cgroup.procs"; /bin/true; done' - "$slice"/libpod-*)
	for case in "web $web_id web" "${web_id:0:12} $web_id web" "${web_id:0:8} $id ${web_id:0:8}"; do
		read -r asked wanted name <<<"$case"
		trace execsnoop --container "$asked" -- "${each[@]}"
		check "events | map([.container] + $NAMES) == [[\"$wanted\", \"$name\", null, null]]"
	done
	"${LAUNCHER[@]}" "$BPFLIGHT" execsnoop --origin -- "${IN_CGROUP[@]}" "$web" /bin/true >text
	grep -qE '^web +true ' text
	refused 1 "no running container matches 'we'" execsnoop --container we
	warned 'did you mean web'
}

@test "--pod covers a container that starts later, and no other pod" {
	new_node
	new_pod test web-0
	new_pod_container app
	other=$cgroup
	new_pod shop web-0
	new_pod_container app
	first=$id
	start execsnoop --json --pod shop/web-0
	"${IN_CGROUP[@]}" "$other" /bin/true
	"${IN_CGROUP[@]}" "$cgroup" /bin/true
	new_pod_container app
	# Only its runtime knows of it yet.
	rm node/var/log/containers/*"$id.log"
	bundle=node/run/containerd/io.containerd.runtime.v2.task/k8s.io/$id
	mkdir -p "$bundle"
	jq -n '{"container-name": "app", "sandbox-name": "web-0", "sandbox-namespace": "shop"} |
		{annotations: with_entries(.key |= "io.kubernetes.cri." + .)}' >"$bundle/config.json"
	"${IN_CGROUP[@]}" "$cgroup" /bin/true
	stop
	check "events | map(.container) == [\"$first\", \"$id\"] and every($NAMES == [\"app\", \"web-0\", \"shop\"])"
}

@test "a name that several have is refused with them all, and a longer one chooses" {
	new_node
	new_pod test web-0
	new_pod_container app
	contained sleep 600
	new_pod shop web-0
	# One that has ended, and its successor.
	new_pod_container app
	new_pod_container app
	contained sleep 600
	refused 1 "container 'app' is ambiguous: .*test/web-0/app" runqlat --container app
	warned "shop/web-0/app \(${id:0:12}\)"
	refused 1 "pod 'web-0' is ambiguous: .*test/web-0 " runqlat --pod web-0
	warned 'shop/web-0 '
	refused 1 "no running pod matches 'prod/web-0'" runqlat --pod prod/web-0
	refused 1 "no running container of that pod matches 'web-0'" runqlat --pod shop/web-0 --container web-0
	refused 2 'takes no scope' hardirqs --pod shop/web-0
	for scope in '--container shop/web-0/app' '--pod shop/web-0 --container app'; do
		# shellcheck disable=SC2086
		trace execsnoop $scope -- "${IN_CGROUP[@]}" "$cgroup" /bin/true
		check "events | map(.container) == [\"$id\"]"
	done
}

@test "in a pod with the node's pids, names are read under init's root" {
	new_node
	new_pod shop web-0
	new_pod_container app
	# Init sees the node's files, and its child does not.
	LAUNCHER=(unshare -pf --mount-proc "${LAUNCHER[@]}" sh -c '"$@"; exit' -
		unshare -m sh -ec 'mount -t tmpfs none /var/log; exec "$@"' -)
	trace execsnoop --container app -- "${IN_CGROUP[@]}" "$cgroup" /bin/true
	check "events | map($NAMES) == [[\"app\", \"web-0\", \"shop\"]]"
}

@test "from a pod's cgroup namespace, limits finds another pod's quota, and its own container" {
	new_node "$(cpu_mount)"
	new_pod shop web-0
	new_pod_container app
	limit_cpu
	contained sleep 600
	new_pod tools probe
	new_pod_container self
	contained sleep 600
	LAUNCHER=("${IN_CGROUP[@]}" "$cgroup" unshare -C "${LAUNCHER[@]}")
	trace limits --pod web-0 --duration 200ms
	check "rows | map(select(.resource == \"cpu\") | [.limit, .container_name]) == [[100, \"app\"]]"
	trace limits --pod probe --duration 200ms
	check 'rows | map(select(.resource == "descriptors") | .container_name) | unique == ["self"]'
}

@test "triage, the recorder, limits and export name a throttled container" {
	new_node "$(cpu_mount)"
	new_pod shop web-0
	new_pod_container app
	limit_cpu
	contained sh -c 'while :; do :; done'
	named="map(select(.kind == \"cpu-throttling\"))[0] | .title == \"container shop/web-0/app is held back by its CPU quota\" and
		(.detail | endswith(\" sh runs in container shop/web-0/app.\")) and
		([.subject, .victims[0]] | every(.container == \"$id\" and $NAMES == [\"app\", \"web-0\", \"shop\"]))"
	trace triage --pod web-0 2
	check "findings | $named" 'records("window")[0].scope == "--pod web-0"'
	start recorder --dir snapshots --json --pod web-0
	eventually grep -q '"type":"snapshot"' out
	stop
	cp "$(jq -rs 'map(select(.type == "snapshot"))[0].path' out)/report.json" out
	check "findings | $named"
	"${LAUNCHER[@]}" "$BPFLIGHT" limits --pod web-0 -r 0 --duration 200ms >text
	grep -qE '^cpu.* container shop/web-0/app$' text
	trace limits --pod web-0 --duration 200ms
	check "rows | map(select(.pid == $pid and .resource == \"descriptors\") | $NAMES) == [[\"app\", \"web-0\", \"shop\"]]"
	start export -o out.prom -i 100ms --origin --pod web-0 cputhrottle
	eventually grep -q '^bpflight_cputhrottle_stalls_total{.*container_name="app",pod_name="web-0",pod_namespace="shop"}' out.prom
	stop
}
