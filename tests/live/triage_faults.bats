#!/usr/bin/env bats
# Each kind of fault is injected into a whole machine, and must be triage's first finding.
# shellcheck source=tests/live/triage.bash
. "$BATS_TEST_DIRNAME/triage.bash"

WHOLE='this loads and traces the whole machine'

watch() { start triage --json --duration 5m; }

# Ends the run after some seconds, and freezes the loads, so that their pids stay.
report_after() {
	sleep "$1"
	stop
	[ ${#groups[@]} = 0 ] || kill -STOP -- "${groups[@]}" 2>/dev/null || true
	show 'findings[] | [.severity, .kind, .title, .detail]'
}

# first_is KIND FILTER: the filter is about that finding. Under emulation, starting any load can fill
# a CPU, so only the faults that are about CPU time must rank above that.
first_is() {
	local first='findings | map(select(.kind != "cpu-saturation"))[0]'
	[[ $1 != @(cpu-*|exec-storm|irq-load|syscall-errors) ]] || first='findings[0]'
	check "$first | .kind == \"$1\" and .severity != \"info\" and (.next | length > 0)" "$first | $2" \
		'records("tool") | every(.skipped == null)'
	next_commands_run
}

in_cgroup() { group sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup" "$@"; }

# fio, as $pid, reads a disk that takes 20 ms.
slow_reads() {
	load_module null_blk irqmode=2 completion_nsec=20000000 /dev/nullb0
	group fio --name=reader --filename=/dev/nullb0 --direct=1 --rw=randread --ioengine=libaio --iodepth=2 --thread
	eventually grep -qE '^ *2 ' /sys/block/nullb0/inflight
}

@test "triage finds cpu-saturation" {
	guest_only "$WHOLE"
	stress-ng --version
	watch
	group stress-ng --cpu 8 --timeout 100
	eventually has_children "$pid" 8
	report_after 4
	first_is cpu-saturation '.subject.comm | startswith("stress-ng")'
}

@test "triage finds cpu-throttling, and does not call it saturation" {
	guest_only "$WHOLE"
	new_limited_cgroup
	watch
	in_cgroup "$WORK" compete 4 100000
	report_after 4
	check 'findings | none(.kind == "cpu-saturation")'
	first_is cpu-throttling ".subject | .limit_cgroup == \"/${cgroup##*/}\" and .pid == $pid"
}

@test "triage finds disk-latency" {
	guest_only "$WHOLE"
	slow_reads
	watch
	report_after 2
	first_is disk-latency ".subject.disk == \"nullb0\" and .subject.pid == $pid and (.evidence.mean_ns | between(2e7; elapsed / 10))"
}

@test "triage finds disk-errors" {
	guest_only "$WHOLE"
	new_failing_disk
	watch
	run ! dd if="$device" of=/dev/null iflag=direct skip=4660 count=1
	report_after 0
	first_is disk-errors '.subject.disk == "sda" and .subject.comm == "dd" and .evidence.error == "ENODATA"'
}

@test "triage finds an oom-kill" {
	guest_only "$WHOLE"
	new_memory_cgroup 16M
	watch
	in_cgroup "$WORK" hog 100
	wait "$pid" || true
	report_after 0
	first_is oom-kill ".subject | .limit_cgroup == \"/${cgroup##*/}\" and .pid == $pid and .comm == \"work\""
}

@test "triage finds an exec-storm" {
	guest_only "$WHOLE"
	watch
	group sh -c 'while :; do "$0" 0; done' "$BUILD/tests/exec-chain"
	report_after 3
	first_is exec-storm ".subject | .pid == $pid and .program == \"exec-chain\""
}

@test "triage finds a crash-loop" {
	guest_only "$WHOLE"
	cp /bin/sh crasher
	watch
	sh -c 'for n in 1 2 3 4 5; do ./crasher -c "kill -SEGV \$\$"; sleep 0.2; done; true'
	report_after 0
	first_is crash-loop '.subject.comm == "crasher" and .evidence.signal_name == "SIGSEGV" and .evidence.count == 5'
}

@test "triage finds syscall-errors" {
	guest_only "$WHOLE"
	watch
	group "$WORK" opens 1000000000 missing
	report_after 2
	first_is syscall-errors ".subject.pid == $pid and .evidence.error == \"ENOENT\""
}

@test "triage finds lock-contention, and not an idle pool" {
	guest_only "$WHOLE"
	holding python3 -c 'import queue, threading
jobs = queue.Queue()
for _ in range(8): threading.Thread(target=jobs.get).start()
print("ready", flush=True)'
	watch
	group "$WORK" contend 10000 50000
	report_after 4
	check 'findings | none(.subject.comm == "python3")'
	first_is lock-contention ".subject.pid == $pid"
}

@test "triage finds a stuck-task that was stuck before it began" {
	guest_only "$WHOLE"
	new_filesystem ext4
	fsfreeze --freeze .
	background sh -c ': >file; exec sleep 600'
	eventually grep -q '^State:.D' "/proc/$pid/status"
	watch
	report_after 2
	# Until then the process cannot be killed.
	fsfreeze --unfreeze .
	first_is stuck-task ".subject.pid == $pid and (.evidence.function | test(\"rwsem\"))"
}

@test "triage finds tcp-retransmits" {
	guest_only "$WHOLE"
	INSIDE=()
	serve 127.0.0.1 8080 100 100000
	defer kill "$acceptor"
	ip link set lo mtu 1500
	defer ip link set lo mtu 65536
	tc qdisc add dev lo root netem loss 10%
	defer tc qdisc del dev lo root
	watch
	for _ in 1 2 3 4; do group "$WORK" tcp-ask 127.0.0.1 8080 100 100000 10000 100000; done
	report_after 4
	first_is tcp-retransmits ".subject | (.pid == $acceptor or .pid == $listener) and .local_port == 8080"
}

@test "triage finds tcp-connect-failures" {
	guest_only "$WHOLE"
	watch
	group bash -c 'for n in {1..20}; do : </dev/tcp/127.0.0.1/81; done; echo ready >done; sleep 100'
	eventually test -s "done"
	report_after 0
	first_is tcp-connect-failures ".subject.port == 81 and .subject.pid == $pid and .evidence.error == \"ECONNREFUSED\" and .evidence.count == 20"
}

@test "triage finds a listen-overflow, above the retransmits and failures that it causes" {
	guest_only "$WHOLE"
	every_guest
	holding "$WORK" tcp-neglect 127.0.0.1 8081 2
	server=$pid
	watch
	group env WORK_HOLD=1 "$WORK" tcp-knock 127.0.0.1 8081 30
	report_after 3
	check 'findings | any(.follows_from == "listen-overflow")'
	first_is listen-overflow ".subject | .port == 8081 and .pid == $server"
}

@test "triage finds irq-load" {
	guest_only "$WHOLE"
	new_netns
	inside nft "table inet loss { chain slow { $(printf 'meta mark %s drop; ' {1..100}) }; }"
	mapfile -t jumps < <(yes 'jump slow' | head -100)
	lose input "${jumps[@]}"
	watch
	group taskset -c 1 "${INSIDE[@]}" "$WORK" tcp-churn 127.0.0.1 80 100000000
	report_after 4
	first_is irq-load '.subject | .cpu == "1" and .interrupt == "NET_RX"'
}

@test "triage finds two faults at once" {
	guest_only "$WHOLE"
	slow_reads
	new_limited_cgroup
	watch
	in_cgroup "$WORK" compete 2 100000
	report_after 4
	check 'findings | map(select(.severity != "info") | .kind) | sort == ["cpu-throttling", "disk-latency"]'
}

@test "triage finds nothing above info on an idle machine" {
	guest_only "$WHOLE"
	watch
	report_after 3
	check 'findings | none(.severity != "info")' 'records("check") | every(.status != "unchecked")'
}

@test "triage finds nothing above info in a healthy nginx and redis" {
	guest_only "$WHOLE"
	start_nginx
	background redis-server --port 6380 --bind 127.0.0.1 --save '' >/dev/null
	eventually listens 6380
	echo 'function delay() return 40 end' >paced.lua
	group wrk -t1 -c4 -d100 -s paced.lua "http://127.0.0.1:$port/"
	group redis-cli -p 6380 -r -1 -i 0.01 incr counter
	watch
	report_after 5
	check 'findings | none(.severity != "info")' 'records("cpu_user") | map(.comm) | contains(["nginx", "redis-server"])'
}
