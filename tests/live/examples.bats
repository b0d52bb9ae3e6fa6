#!/usr/bin/env bats
# The DaemonSet, the alerts and the dashboard that are shipped.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/live/pods.bash
. "$BATS_TEST_DIRNAME/pods.bash"

HOST_ONLY='this does not depend on the kernel'
UNSANITIZED='its tools are sanitized by their own tests'
EXAMPLES=$ROOT/tools/dist/examples

as_json() { /usr/bin/python3 -c 'import json, sys, yaml; json.dump(list(yaml.safe_load_all(sys.stdin)), sys.stdout)' <"$1"; }

@test "promtool sees each alert fire when it should and only then, and bpflight takes its command" {
	promtool check rules "$EXAMPLES/alerts.yaml"
	promtool test rules "$BATS_TEST_DIRNAME/alert_tests.yaml"
	as_json "$EXAMPLES/alerts.yaml" | jq '.[0].groups[].rules[]' >rules
	for alert in $(jq -r .alert rules); do grep -qx " *- alertname: $alert" "$BATS_TEST_DIRNAME/alert_tests.yaml"; done
	while read -ra words; do
		"$BPFLIGHT" "${words[@]:1}" --help >/dev/null
	done < <(jq -r '.annotations.command // empty' rules)
}

# run_container NAME OPTION...: the manifest's command line and more, as $tracer, with its capabilities, in
# a cgroup namespace. Of the node's /var/lib and /var/log, it has only its volumes.
run_container() {
	local args capabilities
	as_json "$EXAMPLES/daemonset.yaml" | jq --arg name "$1" '.[1].spec.template.spec |
		(.volumes | INDEX(.name)) as $volumes | .containers[] | select(.name == $name) |
		.volumeMounts[] |= . + $volumes[.name].hostPath' >"$1.json"
	mapfile -t args < <(jq -r '.args[]' "$1.json")
	# The tests may themselves run without some.
	capabilities=$(jq -r '.securityContext.capabilities.add[] | ascii_downcase' "$1.json" |
		grep -Fxf <(setpriv --dump | sed -n 's/^Capability bounding set: //p' | tr , '\n') | sed 's/^/+/' | paste -sd,)
	jq -r '"mount -t tmpfs none /var/lib; mount -t tmpfs none /var/log",
		(.volumeMounts[] | select(.path | startswith("/var/")) |
			"mkdir -p node\(.path) \(.mountPath); mount --bind -o \(if .readOnly then "ro" else "rw" end) node\(.path) \(.mountPath)"),
		"exec \"$@\""' "$1.json" >"$1.sh"
	LAUNCHER=("${IN_CGROUP[@]}" "$own" unshare -mC sh -e "$1.sh" setpriv --bounding-set "-all,$capabilities")
	TO=$HERE/$1.out start "${args[@]}" "${@:2}"
}

# answers QUERY [FILTER]: Prometheus has a result, with no NaN in it.
answers() {
	promtool query instant -o json "http://127.0.0.1:$port" "$1" 2>/dev/null >out &&
		jq -e "length > 0 and all(.value[1] != \"NaN\") and (${2:-true})" out >/dev/null
}

@test "the DaemonSet's containers run, and Prometheus has answers for the dashboard and the alerts" {
	new_loop
	new_node "$(cpu_mount)"
	new_pod bpflight bpflight-x
	new_pod_container export
	own=$cgroup
	new_pod shop web-0
	new_pod_container app
	limit_cpu
	contained sh -c 'while :; do :; done'
	contained "$WORK" naps 1000000 1000
	contained perl -e 'open(my $disk, "+<", $ARGV[0]) or die; require IO::Handle;
		while (1) { sysseek($disk, 0, 0); syswrite($disk, "x" x 4096); $disk->sync; select(undef, undef, undef, 0.05) }' "$device"
	run_container export --pod shop/web-0 -i 200ms
	exporter=$tracer
	run_container recorder --cgroup "$pod"
	free_port
	background prometheus-node-exporter --web.listen-address "127.0.0.1:$port" --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory node/var/lib/prometheus/node-exporter 2>node.log
	eventually listens "$port"
	echo "scrape_configs: [{job_name: node, scrape_interval: 1s, static_configs: [{targets: ['127.0.0.1:$port']}]}]" >prometheus.yml
	free_port
	background prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address "127.0.0.1:$port" 2>prometheus.log
	# A snapshot that Prometheus sees come.
	eventually answers 'bpflight_recorder_snapshots_total{kind="signal"} == 0'
	kill -USR1 "$tracer"
	mapfile -t queries < <(jq -r '.panels[].targets[].expr | gsub("\\$instance"; ".*") | gsub("\\$__rate_interval"; "5m")' "$EXAMPLES/dashboard.json")
	[ ${#queries[@]} -ge 9 ]
	for query in "${queries[@]}"; do
		filter=true
		[[ $query != *pod_name* ]] || filter='map(.metric | [.pod_namespace, .pod_name, .container_name]) == [["shop", "web-0", "app"]]'
		[[ $query != *disk* ]] || filter="map(.metric.disk) == [\"$disk\"]"
		eventually answers "$query" "$filter"
	done
	mapfile -t selectors < <(grep -oE '\b(bpflight|node)_[a-z_]+_[a-z]+(\{[^}]*\})?' "$EXAMPLES/alerts.yaml" | sort -u)
	[ ${#selectors[@]} -ge 11 ]
	for selector in "${selectors[@]}"; do eventually answers "$selector"; done
	eventually answers 'sum(bpflight_export_up) == 3'
	eventually answers 'bpflight_runqlat_seconds_bucket{le="0.065536"}'
	eventually answers 'bpflight_biolatency_seconds_bucket{le="0.262144"}'
	stop TERM
	tracer=$exporter stop TERM
}
