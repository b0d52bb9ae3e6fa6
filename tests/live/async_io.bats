#!/usr/bin/env bats
# The file tools and tcpaccept on io_uring and AIO, and their notes on what they cannot see.
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

is_modern() { "$WORK" uring-is-modern; }
has_kprobes() { [ -d /sys/bus/event_source/devices/kprobe ]; }

# watched_by 'TOOL [options]'... -- COMMAND...: as `watched`, with all the tools at once.
watched_by() {
	local tools=() each words out_of_scope tracers=()
	while [ "$1" != -- ]; do
		tools+=("$1")
		shift
	done
	rm -rf other target
	mkdir other target
	cd other || return
	WORK_CLOCK='' gated "${@:2}"
	out_of_scope=$pid
	cd ../target || return
	gated "${@:2}"
	cd ..
	for each in "${tools[@]}"; do
		read -ra words <<<"$each"
		TO=$HERE/out-${words[0]} start "${words[@]}" --json --pid "$pid"
		tracers+=("$tracer")
	done
	complete "$out_of_scope"
	timed target complete "$pid"
	kill -INT "${tracers[@]}"
	wait "${tracers[@]}"
}

# check_of TOOL FILTER...
check_of() {
	cp "$HERE/out-$1" "$HERE/out"
	check "${@:2}"
}

# Of io_uring: the workload's routes, in every tool.
routes_are_seen() {
	local chain=() mine='map(select(.via == "io_uring"))' owned more=0
	if is_modern; then chain=(chain) more=1; fi
	watched_by 'opensnoop -F' statsnoop syncsnoop 'filetop -i 60' 'fsslower 0' 'fileslower 0' fsdist -- "$WORK" uring-routes "${chain[@]}"
	owned="$mine | every(.pid == $pid and .tid == $pid and .comm == \"work\")"
	check_of opensnoop lossless "$owned" "$mine | length == 3 + 2 * $more" 'events | any(.via == "syscall")' \
		"${mine}[0] | [.path, .full_path, .mode, .direct_descriptor] == [\"data\", \"$PWD/target/data\", 416, false] and .fd > 2" \
		"${mine}[1] | .error == \"ENOENT\" and (.path | test(\"^(x{9}/){99}x{9}$\"))" \
		"${mine}[2] | [.fd, .direct_descriptor, .full_path] == [1, true, \"$PWD/target/data\"]"
	check_of statsnoop lossless "$owned" "$mine | map([.syscall, .full_path // .path, .error]) ==
		[[\"statx\", \"data\", null], [\"statx\", \"$PWD/target/data\", null], [\"statx\", \"missing\", \"ENOENT\"]]"
	check_of syncsnoop lossless "$owned" "events | map(.syscall + \" \" + (.path | ltrimstr(\"$PWD/target/\"))) ==
		[\"fsync data\", \"fdatasync data\", \"sync_file_range data\", \"fsync direct\"][:3 + $more]"
	check_of filetop lossless "$owned" "$mine | map([.reads, .read_bytes, .writes, .write_bytes]) == [[4, 310, 2, 10200], [0, 0, 1, 30]][:1 + $more]"
	check_of fsslower lossless "$owned" "$mine | map([.op, .bytes, .offset_bytes]) == [[\"open\", 0, 0], [\"write\", 10000, 0], [\"write\", 200, 10000],
		[\"read\", 100, 10100], [\"read\", 60, 300], [\"read\", 70, 2048], [\"read\", 80, 4096], [\"fsync\", 0, 0], [\"fsync\", 0, 0], [\"open\", 0, 0],
		[\"open\", 0, 0], [\"open\", 0, 0], [\"write\", 30, 0], [\"fsync\", 0, 0]][:10 + 4 * $more]" \
		"$mine | total(.latency_ns) | part_of(spent(\"target\"))" 'note("io_uring|mapped") | not'
	check_of fileslower lossless "$owned" "$mine | length == 6 + $more"
	check_of fsdist lossless "$mine | map({(.op): .count}) | add ==
		{open: (2 + 2 * $more), write: (2 + $more), read: 4, fsync: (2 + $more), getattr: 1}" \
		"$mine | total(.sum) | part_of(spent(\"target\"))"
}

# bats test_tags=scope,exact
@test "each file tool sees each kind of io_uring request as its submitter's, and no out-of-scope task" {
	every_guest
	routes_are_seen
}

@test "io_uring requests that a worker, an SQPOLL thread or a deferred task runs are still their submitter's" {
	local way
	for way in worker sqpoll defer; do
		[ $way != defer ] || is_modern || continue
		! in_guest || [ $way = sqpoll ] || [ -n "${EXHAUSTIVE-}" ] || continue
		URING=$way routes_are_seen
	done
}

@test "opensnoop -c has the stack that submitted to io_uring, and --comm selects an SQPOLL thread's process" {
	trace opensnoop -c -x -- "$WORK" uring-routes
	check lossless 'events | map(select(.via == "io_uring")) | length == 1 and (tostring | test("\"routes\""))'
	start syncsnoop --json --comm "ring-$$"
	URING=sqpoll WORK_COMM=ring-$$ "$WORK" uring-routes
	stop
	check lossless "events | length == 3 and every(.comm == \"ring-$$\")"
}

@test "--tid of another thread than the first says that SQPOLL's requests are left out" {
	local tid
	is_modern || skip 'this kernel has no SQPOLL thread in the process'
	URING=sqpoll background "$WORK" uring-stuck
	has_poller() { grep -qs iou-sqp "/proc/$pid/task/"*/comm; }
	eventually has_poller
	tid=$(find "/proc/$pid/task" -mindepth 1 -maxdepth 1 ! -name "$pid" -printf '%f\n' -quit)
	trace opensnoop --tid "$tid" --duration 10ms
	check 'note("SQPOLL are left out")'
	trace opensnoop --tid "$pid" --duration 10ms
	check 'note("SQPOLL") | not'
}

@test "an io_uring request is timed from its submission or its turn in a chain" {
	clocked trace fileslower -a 0 -- "$WORK" uring-waits
	check lossless 'events | map(select(.via == "io_uring")) | map(.bytes) == [7, 10] and
		(.[0].latency_ns | between(5e7; spent("pipe"))) and (.[1].latency_ns | between(1; spent("chain") - 2e8))'
}

@test "io_uring completions that overflow, share their user_data or find no room are seen or counted" {
	local reads='(rows | map(select(.via == "io_uring")) | total(.reads))'
	every_guest
	trace filetop -i 60 -- "$WORK" uring-batches 4
	check lossless "$reads == 32"
	trace filetop -i 60 -- "$WORK" uring-batches 2 7
	if is_modern; then
		check lossless "$reads == 16"
	else
		check "$reads + summary.lost == 16" 'note("same user_data")'
	fi
	trace fsslower 0 --map-size 2 -- "$WORK" uring-batches 2
	check '(events | map(select(.via == "io_uring")) | length) + summary.lost_by.map_full == 16' 'summary.lost > 0'
}

@test "io_uring requests that skip their completion are counted as lost, with the reason" {
	is_modern || skip 'this kernel has no skipped completions'
	trace fileslower 0 -- "$WORK" uring-skips
	check 'summary.lost == 5 and only_unmatched and summary.in_flight == 0' 'note("IOSQE_CQE_SKIP_SUCCESS")' \
		'events | map(select(.via == "io_uring") | [.op, .error]) == [["read", "EBADF"]]'
}

@test "a multishot read is seen each time that it completes, and timed from the time before" {
	"$WORK" uring-multishot-reads || skip 'this kernel has no multishot reads'
	clocked trace fileslower -a 0 -- "$WORK" uring-multishot-reads
	check lossless 'summary.in_flight == 0' 'events | map(select(.via == "io_uring")) |
		map(.bytes) == [1, 2, 3, 4, 5, 0] and (.[:5] | all(.latency_ns >= 20e6)) and total(.latency_ns) <= spent("run")'
}

@test "polled io_uring requests are seen, or before 5.18 counted as lost, with the reason" {
	guest_only 'this loads a driver with poll queues'
	exhaustive 'this needs an old guest and a new one'
	load_module null_blk poll_queues=1 /dev/nullb0
	clocked trace fileslower -a 0 -- "$WORK" uring-polled-reads /dev/nullb0
	if is_modern; then
		check lossless 'events | map(select(.via == "io_uring")) |
			map(.bytes) == [range(12) | 4096] and (total(.latency_ns) | part_of(spent("read")))'
	else
		check 'summary.lost == 12 and only_unmatched' 'note("IORING_SETUP_IOPOLL")'
	fi
}

@test "an io_uring request that never completes is in flight" {
	local each words
	has_worker() { grep -qs iou-wrk /proc/"$pid"/task/*/comm; }
	for each in '1 opensnoop' '1 fileslower -a' '0 fileslower' '0 opensnoop -f O_CREAT'; do
		read -ra words <<<"$each"
		gated "$WORK" uring-stuck
		start "${words[@]:1}" --json --pid "$pid"
		release "$pid"
		eventually has_worker
		sleep 0.2
		stop
		check lossless "summary.in_flight == ${words[0]}" "summary.in_flight_max_ns | between(${words[0]} * 2e8; elapsed)"
	done
}

@test "where io_uring's tracepoints will not do, a note says so, if the scope uses it" {
	host_only 'this does not depend on the kernel'
	BPFLIGHT_AVOID=io_uring_complete trace filetop -- "$WORK" uring-batches 1
	check 'note("the scope uses io_uring")' 'rows | none(.via == "io_uring")'
	BPFLIGHT_AVOID=io_uring_complete trace filetop -- cat data
	check 'summary.notes == []'
}

# bats test_tags=scope
@test "tcpaccept sees single, multishot and direct accepts through io_uring, armed before the trace too" {
	local ways=('' direct) i servers=() words
	every_guest
	! is_modern || ways+=(multishot 'multishot direct')
	new_netns
	resident other uring-accepts 79
	for i in "${!ways[@]}"; do
		read -ra words <<<"${ways[i]}"
		resident server uring-accepts $((80 + i)) "${words[@]}"
		servers+=("$pid")
	done
	URING=sqpoll resident server uring-accepts $((80 + ${#ways[@]}))
	servers+=("$pid")
	start tcpaccept --json --pid "$(IFS=,; echo "${servers[*]}")"
	inside bash -c 'for port in $(seq 79 "$0"); do for _ in 1 2 3; do read -r </dev/tcp/127.0.0.1/$port; done; done' $((80 + ${#ways[@]}))
	stop
	check --argjson servers "[$(IFS=,; echo "${servers[*]}")]" lossless 'summary.in_flight == 0' \
		'events | map([.pid, .lport]) == [$servers | to_entries[] | [.value, 80 + .key] | (., ., .)]' \
		'events | every(.via == "io_uring" and .comm == "server" and .tid == .pid and .raddr == "127.0.0.1")'
}

# bats test_tags=scope
@test "AIO requests are seen, and a time that is only an upper bound is marked" {
	local mine='map(select(.via == "aio"))' direct
	every_guest
	new_filesystem ext4
	for direct in '' DIRECT=1; do
		clocked watched_by syncsnoop 'filetop -i 60' 'fsslower 0' -- env ${direct:+"$direct"} "$WORK" aio-routes
		check_of syncsnoop lossless "events | map([.syscall, .via, .path, .pid]) == [(\"fsync\", \"fdatasync\") | [., \"aio\", \"$PWD/target/data\", $pid]]"
		check_of filetop lossless "$mine | map([.pid, .reads, .read_bytes, .writes, .write_bytes]) == [[$pid, 2, 8192, 1, 12288]]"
		check_of fsslower lossless 'summary.in_flight == 0' 'note("upper bounds")' "$mine | map([.op, .bytes, .offset_bytes]) ==
			[[\"write\", 12288, 0], [\"read\", 4096, 4096], [\"fsync\", 0, 0], [\"fsync\", 0, 0], [\"read\", 4096, 8192]]"
		if [ -z "$direct" ]; then
			check "${mine}[-1] | (.upper_bound | not) and (.latency_ns | between(1; spent(\"late\") - 2e8))"
		elif has_kprobes; then
			check "$mine | any(.upper_bound | not)" "${mine}[-1].latency_ns | between(1; spent(\"late\"))"
		else
			check "${mine}[-1] | .upper_bound and (.latency_ns | between(2e8; spent(\"late\")))"
		fi
	done
}

@test "AIO results that a program takes from the ring itself are seen or counted" {
	every_guest
	new_filesystem ext4
	DIRECT=1 watched_by 'filetop -i 60' 'fileslower 0' -- "$WORK" aio-reaps-itself 300
	check_of filetop 'rows | map(select(.via == "aio") | [.writes, .write_bytes]) == [[299, 299 * 4096]]' 'summary.lost == 1'
	if has_kprobes; then
		# The kernel skips a kprobe that interrupts a bpf() call.
		check_of fileslower 'summary.lost < 30 and only_unmatched' 'events | none(.upper_bound)' \
			'(events | map(select(.via == "aio")) | length) + summary.lost == 300'
	else
		check_of fileslower 'summary.lost == 300' 'note("no system call")' 'events | none(.via == "aio")'
	fi
}

@test "filetop and fsdist agree with fio's io_uring and libaio engines" {
	local each options
	new_filesystem xfs
	fio=(fio --name=data --size=2M --bs=8k --rw=randrw --direct=1 --iodepth=8 --thread --output-format=json --output="$HERE/fio.json")
	"${fio[@]}" --create_only=1
	for each in 'io_uring io_uring' 'io_uring io_uring --registerfiles --fixedbufs --sqthread_poll' 'aio libaio'; do
		read -ra options <<<"$each"
		trace xfsdist -- "${fio[@]}" --ioengine="${options[1]}" "${options[@]:2}"
		check --slurpfile fio "$HERE/fio.json" lossless "hists | map(select(.via == \"${options[0]}\")) |
			(map({(.op): .count}) | add) == (\$fio[0].jobs[0] | {read: .read.total_ios, write: .write.total_ios}) and
			(total(.sum) | part_of(\$fio[0] | fio_ns))"
		trace filetop -d . -i 60 -- "${fio[@]}" --ioengine="${options[1]}" "${options[@]:2}"
		check --slurpfile fio "$HERE/fio.json" lossless "rows | every(.via == \"${options[0]}\" and .comm == \"fio\")" \
			'(rows | [total(.read_bytes), total(.write_bytes)]) == ($fio[0].jobs[0] | [.read.io_bytes, .write.io_bytes])'
	done
}

@test "a mapped data file gets a note, if it is the scope's" {
	echo text >mapped
	WORK_HOLD=1 holding "$WORK" map-file mapped
	trace filetop --pid "$pid" --duration 1ms
	check "note(\"^work .$pid. has mapped mapped:\")"
	trace fsdist -- "$WORK" map-file mapped
	check 'note("has mapped mapped:")'
	LC_ALL=C.UTF-8 trace filetop -- cat mapped
	check 'summary.notes == []'
	LC_ALL=C.UTF-8 holding sh -c 'echo ready && exec sleep 900'
	trace filetop --pid "$pid" --duration 1ms
	check 'note("has mapped") | not'
}

@test "nfsd and loop devices get a note while they work for the scope" {
	guest_only 'this starts nfsd, and traces the whole machine'
	modprobe nfsd
	ip link set lo up
	mount -t nfsd none /proc/fs/nfsd
	defer umount /proc/fs/nfsd
	echo '-2 -3 +4' >/proc/fs/nfsd/versions || echo '-3 +4' >/proc/fs/nfsd/versions
	echo 'tcp 2049' >/proc/fs/nfsd/portlist
	echo 1 >/proc/fs/nfsd/threads
	defer sh -c 'echo 0 >/proc/fs/nfsd/threads'
	new_loop
	work() {
		# The NULL procedure of NFS version 4.
		python3 -S -c 'import socket, struct
s = socket.create_connection(("127.0.0.1", 2049))
s.send(struct.pack(">11I", 0x80000028, 1, 0, 2, 100003, 4, 0, 0, 0, 0, 0))
s.recv(99)'
		dd if="$device" of=/dev/null iflag=direct bs=4k count=1 status=none
	}
	start filetop --json
	stop
	check 'note("nfsd|loop devices") | not'
	start filetop --json
	work
	stop
	check 'note("^nfsd served 1 call,")' 'note("^loop devices")'
	start filetop --json --pid $$
	work
	stop
	check 'note("nfsd|loop devices") | not'
}
