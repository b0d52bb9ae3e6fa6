#!/usr/bin/env bats
# Containers of Debian's podman and runc, traced from the host and from another container.
# shellcheck source=tests/systemd/systemd.bash
. "$BATS_TEST_DIRNAME/systemd.bash"

# What docs/fleets.md says that every pod needs.
AS_A_POD=(--pid host --volume /sys/fs/cgroup:/sys/fs/cgroup:ro --security-opt seccomp=unconfined
	--cap-drop all --cap-add 'BPF,PERFMON')

# Starts a container of the image, and prints its id.
run_container() { podman run --detach --network none --volume /run/shared:/shared "$@" 3>&-; }

# The image's libraries are at paths that the host lacks, or are other files than the host's.
setup_file() {
	install_package
	cd "$BATS_FILE_TMPDIR" || return
	mkdir -p image/{bin,lib,lib64,app} /run/shared
	cp /bin/busybox "$BUILD/static/bpflight" image/bin
	ln -s busybox image/bin/sh
	cp /opt/{work,on-musl,on-glibc} image/app
	cp /lib/ld-musl-x86_64.so.1 /lib/x86_64-linux-gnu/libc.so.6 image/lib
	cp /lib64/ld-linux-x86-64.so.2 image/lib64
	printf 'FROM scratch\nCOPY image /\n' >Containerfile
	podman build --quiet --network none --tag shop .
	# Starting a container is slow here, so these stay, and run each line that they are sent.
	serve='while read -r line <"/shared/$0"; do sh -c "$line"; echo $? >"/shared/$0.status"; done'
	mkfifo -m 666 /run/shared/{web,other,tracer}{,.status}
	export WEB OTHER
	WEB=$(run_container --name web --user 1000 --cpus 0.5 shop sh -c "$serve" web)
	OTHER=$(run_container --name other shop sh -c "$serve" other)
	run_container --name tracer "${AS_A_POD[@]}" --device /dev/kmsg:/dev/kmsg:r \
		--cap-add SYSLOG,SYS_PTRACE,CHECKPOINT_RESTORE,DAC_READ_SEARCH,SYS_ADMIN shop sh -c "$serve" tracer
}

teardown_file() { podman rm --all --force --time 0; }

send() { echo "$2" >"/run/shared/$1"; }
finish() { [ "$(<"/run/shared/$1.status")" = 0 ]; }
# within CONTAINER COMMAND
within() {
	send "$@"
	finish "$1"
}

# running CONTAINER PROGRAM ARGUMENT...: until the end of the test, as $pid.
running() {
	send "$1" "exec /app/${*:2}"
	defer finish "$1"
	is_running() { pid=$(pgrep -nx "$1") && grep -q "${2}" "/proc/$pid/cgroup"; }
	local id=${1^^}
	eventually is_running "$2" "${!id}"
	defer kill "$pid"
}

# Makes `start`, `stop` and `look` run the static file in the container "tracer".
# shellcheck disable=SC2317
from_a_container() {
	start() {
		rm -f /run/shared/ready
		mkfifo /run/shared/ready
		reset_clocks
		send tracer "exec bpflight $1 --ready-fd 7 ${*:2} >/shared/out 2>/shared/err 7>/shared/ready"
		ln -sf /run/shared/{out,err} .
		read -r </run/shared/ready
	}
	stop() {
		kill -INT "$(pgrep -ox bpflight)"
		finish tracer
	}
	look() {
		start "$@" --json
		finish tracer
	}
}

# look TOOL OPTION...: a whole run, as JSON.
look() { trace "$@"; }

@test "--container takes a container's name, and counts its events and no other's" {
	start opensnoop -x --json --container web
	within other '/app/work opens 30 /missing'
	/opt/work opens 5 /missing
	within web '/app/work opens 200 /missing'
	stop
	check lossless "events | map(select(.path == \"/missing\")) | length == 200 and every(.container == \"$WEB\" and
		.container_name == \"web\" and .uid == 1000)"
}

@test "--origin labels a container that came and went, and not its monitor" {
	start execsnoop --json --origin
	podman run --rm --network none --name brief --cidfile id shop /app/work naps 1 1
	stop
	check "events | map(select(.comm == \"work\") | [.container, .container_name]) == [[\"$(<id)\", \"brief\"]]" \
		'events | map(select(.comm == "conmon")) | every(.container == null)'
}

stacks_are_whole() {
	running other on-musl 900000
	running web on-"$1" 900000
	look profile -U -F 199 --container "${WEB:0:12}" --duration 3
	check "stacks | every(.pid == $pid and .container_name == \"web\")" 'stacks | value | between(30; 330)' \
		'complete_share > 0.98' 'complete_share(";shuffle;"; "^;_start;.*;main;busy;shuffle;") > 0.98' \
		"stacks | any(.user | any(.name == \"snprintf\" and (.module | test(\"$2\"))))"
}

@test "a container's stacks on musl are complete and named" {
	stacks_are_whole musl musl
}

@test "a container's stacks on glibc are complete and named" {
	stacks_are_whole glibc libc.so
}

probes_count() {
	running web on-musl 900000
	kill -STOP "$pid"
	defer kill -CONT "$pid"
	start funccount --json --container web on-musl:busy c:usleep
	podman exec other /app/on-musl 0
	podman exec web /app/on-musl 0
	stop
	check lossless 'rows | map({(.function): .count}) | add == {busy: 3, usleep: 3}'
}

@test "probes count the calls of a container's program and of its musl, and no other's" {
	probes_count
}

finds_the_limit() {
	running web work compete 3 900000
	look triage --container web --duration 4
	check "findings[0] | .kind == \"cpu-throttling\" and .subject.pid == $pid and (.subject.limit_cgroup | test(\"libpod-$WEB\"))" \
		'findings[0] | .subject.container_name == "web" and (.title | test("container web"))' \
		"records(\"hot_function\") | any(.pid == $pid)" 'records("tool") | every(.skipped == null)' \
		'records("check") | none(.status == "unchecked")'
}

@test "triage finds a container's CPU limit" {
	finds_the_limit
}

# exports_web FILE
exports_web() {
	has() { grep -qsE "$2" "$1"; }
	eventually has "$1" '^bpflight_export_up'
	running web work compete 2 900000
	dd if=/dev/vda of=/dev/null bs=4k count=5 iflag=direct status=none
	eventually has "$1" "^bpflight_runqlat_seconds_count.*container=\"$WEB\",container_name=\"web\""
	eventually has "$1" "^bpflight_cputhrottle_throttled_seconds_total.*libpod-$WEB"
	eventually has "$1" '^bpflight_biolatency_seconds_count\{disk="vda"'
}

@test "export's service names a container" {
	service export "TOOLS=\"-i 1 --origin 'runqlat --cgroups' 'biolatency -D' cputhrottle\""
	exports_web "$TEXTFILES/bpflight.prom"
}

@test "from a container with two capabilities, export labels another's metrics" {
	run_container --name export "${AS_A_POD[@]}" --volume "$HERE:/metrics" \
		--volume /var/lib/containers/storage:/var/lib/containers/storage:ro shop \
		bpflight export -o /metrics/b.prom -i 1 --origin 'runqlat --cgroups' 'biolatency -D' cputhrottle
	defer podman rm --force export
	exports_web b.prom
}

@test "from a container, doctor misses only the hardware counters" {
	within tracer 'bpflight doctor >/shared/out'
	[ "$(awk '$2 == "no" {print $1}' /run/shared/out)" = llcstat ]
}

@test "from a container, probes count another's calls" {
	from_a_container
	probes_count
}

@test "from a container, another's stacks are complete and named" {
	from_a_container
	stacks_are_whole musl musl
}

@test "from a container, triage finds another's CPU limit" {
	from_a_container
	finds_the_limit
}

@test "from a container with the DaemonSet's capabilities, the recorder explains another's CPU limit" {
	capabilities=$(sed -n '/name: recorder/,$p' "$ROOT/tools/dist/examples/daemonset.yaml" | tr -d ' \n' | grep -oP 'add:\[\K[^]]*')
	run_container --name recorder "${AS_A_POD[@]}" --cap-add "$capabilities" --volume "$HERE:/kept" shop \
		bpflight recorder --dir /kept --metrics /kept/b.prom
	defer podman rm --force recorder
	eventually test -s b.prom
	running web work compete 3 900000
	open_snapshot_of cpu-throttling .
	check "findings | any(.kind == \"cpu-throttling\" and .subject.pid == $pid and .subject.container_name == \"web\")" \
		"records(\"hot_function\") | any(.pid == $pid)" 'records("tool") | every(.skipped == null)'
}
