#!/usr/bin/env bats
# Who is held up, and by whom. Under a scope the culprit is outside it, so these need a quiet machine.
# shellcheck source=tests/live/limits.bash
. "$BATS_TEST_DIRNAME/limits.bash"

QUIET='this needs a machine with nothing else to do'

look() {
	trace triage --duration 3 "$@"
	show 'findings[] | [.severity, .kind, .title, .detail]'
}

# busy NAME [COMMAND...]: a process that wants a whole CPU, as $pid.
busy() { WORK_COMM=$1 background "${@:2}" "$WORK" spin 600000; }

# bats test_tags=scope
@test "scoped to a starved service, triage names the neighbour that has the CPUs" {
	guest_only "$QUIET"
	# Pinned, or the scheduler may leave the service a CPU nearly to itself.
	for cpu in 0 0 0 1 1 1; do busy batch taskset -c "$cpu"; done
	busy api
	look --pid "$pid"
	check "findings[0] | .kind == \"cpu-saturation\" and .subject.comm == \"batch\" and (.victims | map(.pid)) == [$pid] and
			(.evidence.runqueue_ns | between(5e8; elapsed)) and any(.next[]; test(\"runqlat --pid $pid\"))" \
		"records(\"cpu_user\") | map(.pid) == [$pid]"
}

@test "niced work on spare CPUs is no finding, and the report says where the time went" {
	guest_only "$QUIET"
	for _ in 1 2 3 4 5 6; do busy batch nice -n 19; done
	background "$WORK" naps 1000000 20000
	look
	check 'findings == []' 'records("no_findings")[0] | (.detail | test("batch.* on a CPU")) and (.next[0] | test("profile"))'
}

@test "triage names the cpuset that confines a service" {
	guest_only "$QUIET"
	new_controlled_cgroup cpuset
	echo 0 >"$cgroup/cpuset.cpus"
	mkdir "$cgroup/without-controller"
	defer eventually rmdir "$cgroup/without-controller"
	for _ in 1 2 3; do busy render sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup/without-controller"; done
	look --cgroup "$cgroup"
	check "findings[0] | .kind == \"cpu-confined\" and .subject.comm == \"render\" and .evidence.cpus == \"0\" and
		.evidence.file == \"$cgroup/cpuset.cpus\""
}

@test "scoped to a service that waits in a disk's queue, triage names who fills it" {
	guest_only "$QUIET"
	load_module null_blk irqmode=2 completion_nsec=4000000 hw_queue_depth=1 /dev/nullb0
	echo mq-deadline >/sys/block/nullb0/queue/scheduler
	local reader=(--filename=/dev/nullb0 --direct=1 --rw=randread --thread --time_based --runtime=600)
	ln -s "$(command -v fio)" backup
	for _ in 1 2; do group ./backup --name=backup "${reader[@]}" --ioengine=libaio --iodepth=8; done
	background dd if=/dev/nullb0 of=/dev/null iflag=direct bs=4k
	look --pid "$pid"
	check "findings[0] | .kind == \"disk-latency\" and .subject.comm == \"backup\" and .victims[0].pid == $pid and
			.evidence.queue_ns > .evidence.total_ns" \
		"records(\"disk_user\") | map(.pid) == [$pid]"
}
