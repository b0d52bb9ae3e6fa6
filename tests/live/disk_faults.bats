#!/usr/bin/env bats
# Requests that are retried, hang, or find no room.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/live/disk.bash
. "$BATS_TEST_DIRNAME/disk.bash"

# Starts every disk tool with these options. Each writes to a file of its name.
start_all() {
	local tool
	tracers=()
	for tool in "${DISK_TOOLS[@]}"; do
		TO=$HERE/$tool start "$tool" --json "$@"
		tracers+=("$tracer")
	done
}

stop_all() {
	kill -INT "${tracers[@]}"
	for tracer in "${tracers[@]}"; do wait "$tracer"; done
}

# check_of TOOL FILTER...
check_of() { echo "$1" && cp "$HERE/$1" "$HERE/out" && check "${@:2}"; }
check_all() { for tool in "${DISK_TOOLS[@]}"; do check_of "$tool" "$@"; done; }

@test "a command that times out keeps its first issue, and every disk tool counts its retry" {
	guest_only 'this loads scsi_debug'
	new_scsi_disk
	start_all -d "$disk"
	scsi_fault 4 10
	began=$(date +%s%N)
	read_directly "$device" 15
	took=$(($(date +%s%N) - began))
	scsi_fault 0 0
	stop_all
	check_all "$REPORTED == 15" lossless 'summary.in_flight == 0' 'summary.retries == 1' 'note("^1 retry on sda")'
	check_of biolatency "hists[0].max | between(2e9; $took)"
	check_of biostacks "hists | map(.max) | max | between(2e9; $took)"
	check_of biosnoop "events | map(select(.retries > 0)) | length == 1 and (.[0].latency_ns | between(2e9; $took))"
	check_of biotop 'rows | total(.retries) == 1' "rows | total(.total_ns) | between(2e9; $took)"
	check_of biopattern 'rows | total(.retries) == 1'
}

@test "a busy host's refusal is no retry, and a request that it requeues counts once" {
	guest_only 'this loads scsi_debug'
	new_scsi_disk
	start biosnoop --json -d "$disk"
	scsi_fault 0x8000 3
	read_directly "$device" 30
	scsi_fault 0 0
	stop
	check 'events | length == 30 and all(.retries == 0 and .comm == "dd")' lossless 'summary.retries == 0'
}

@test "every disk tool has hung requests in flight, with their age, or lost if they found no room" {
	guest_only 'this suspends a dm device'
	new_stoppable_disk
	start_all -d "$disk" --map-size 2
	read_directly "$device" 20
	stop_disk
	began=$(date +%s%N)
	for n in 1 2 3 4 5; do background read_directly "$device" 1 skip="${n}00"; done
	eventually has_in_flight 5
	sleep 1
	stop_all
	took=$(($(date +%s%N) - began))
	resume_disk
	check_all "$REPORTED == 20" 'summary | .in_flight == 2 and .lost == 3 and .lost_by.map_full == 3' \
		"summary.in_flight_max_ns | between(1e9; $took)" 'note("still in flight")' "note(\"^$disk has a request\")"
}

@test "a disk that hung before the trace does not look idle, to a disk tool or to triage" {
	guest_only 'this suspends a dm device'
	new_stoppable_disk
	stop_disk
	background read_directly "$device" 1
	eventually has_in_flight 1
	trace biolatency -d "$disk" --duration 1.2
	check 'count == 0' "note(\"^$disk has had 1 request in flight since before the trace\")"
	trace triage --duration 2.5
	resume_disk
	check "findings | any(.kind == \"disk-latency\" and .subject.disk == \"$disk\" and .evidence.in_flight == 1)"
}

@test "with little room, what each disk tool reports and loses is what happened" {
	host_only 'this does not depend on the kernel'
	new_loop
	echo 2 >"/sys/block/$disk/queue/nomerges"
	defer sh -c "echo 0 >/sys/block/$disk/queue/nomerges"
	# Deep batches overflow the table of requests, and single reads the ring buffer of a reader that is stopped.
	gated fio --filename="$device" --direct=1 --rw=randread --thread --output=fio.txt --name=single --size=4000k \
		--name=deep --stonewall --size=3200k --ioengine=libaio --iodepth=16 --iodepth_batch=16 --iodepth_batch_complete=16
	start_all -d "$disk" --pid "$pid" --map-size 4 --buffer-size 64K
	kill -STOP "${tracers[@]}"
	complete "$pid"
	kill -CONT "${tracers[@]}"
	stop_all
	# Some hosts' kernels skip a tracepoint now and then.
	check_all "1800 - $REPORTED - summary.lost | between(0; 4)" 'summary.in_flight == 0' \
		"$REPORTED > 0" 'summary.lost_by.map_full > 0'
	check_of biosnoop 'summary.lost_by.ring_full > 100'
}

@test "a request that completes as the trace stops is reported or in flight, and not both" {
	guest_only 'this loads null_blk'
	load_module null_blk irqmode=2 completion_nsec=10000000 /dev/nullb0
	gated dd if=/dev/nullb0 of=/dev/null iflag=direct bs=4k
	start biosnoop --json -d nullb0
	release "$pid"
	eventually grep -q sector out
	stop
	check 'events | map(.sector / 8) == [range(length)]' lossless 'summary.in_flight <= 1' 'summary.in_flight_max_ns < 2e9'
}
