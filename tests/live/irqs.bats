#!/usr/bin/env bats
# Interrupts and workqueues. The kernel's counters, read inside and around the trace, bound the truth.
# shellcheck source=tests/live/sched.bash
. "$BATS_TEST_DIRNAME/sched.bash"

# bracket FILE TOOL [options]: traces some traffic, and keeps FILE from four moments as ./at1 to ./at4.
bracket() {
	local i
	cat "$1" >at1
	start "$2" --json "${@:3}"
	cat "$1" >at2
	for ((i = 0; i < 100; i++)); do echo >/dev/udp/127.0.0.1/9; done
	"$WORK" naps 100 1000
	# The guest's files come through a virtio device.
	cat "$BATS_TEST_FILENAME" >/dev/null
	cat "$1" >at3
	stop
	cat "$1" >at4
}

# bounds PATTERN [CPU]: by how much the matching lines grew inside the trace and around it.
bounds() {
	awk -v pattern="$1" -v cpu="${2-}" '
		FNR == 1 { cpus = NF }
		$0 ~ pattern { for (i = 0; i < cpus; i++) if (cpu == "" || cpu == i) n[FILENAME] += $(i + 2) }
		END { printf "%d; %d", n["at3"] - n["at2"], n["at4"] - n["at1"] }' at1 at2 at3 at4
}

# bats test_tags=exact
@test "hardirqs counts timers, IPIs and a device as /proc/interrupts does" {
	guest_only 'this traces the whole machine'
	bracket /proc/interrupts hardirqs
	check lossless "rows | map(select(.name == \"local_timer\")) | length == 1
			and (.[0].count | . >= 100 and between($(bounds LOC:)))" \
		"rows | map(select(.name | test(\"^call_function\"))) | total(.count) | between($(bounds CAL:))" \
		"rows | map(select(.name == \"reschedule\")) | total(.count) | between($(bounds RES:))" \
		"rows | map(select(.name | test(\"^virtio\"))) | total(.count) | . > 0 and between($(bounds virtio))" \
		'rows | every(.cpu == null and .max_ns <= .total_ns and .max_ns * .count >= .total_ns)' \
		'rows | total(.count) as $count | total(.total_ns) | between(1e3 * $count; elapsed)'
}

# bats test_tags=exact
@test "softirqs counts each kind on each CPU as /proc/softirqs does" {
	guest_only 'this traces the whole machine'
	bracket /proc/softirqs softirqs --cpus
	filters=()
	for cpu in 0 1; do
		for name in net_rx timer rcu sched; do
			filters+=("rows | map(select(.name == \"$name\" and .cpu == $cpu)) | total(.count)
				| between($(bounds " ${name^^}:" "$cpu"))")
		done
	done
	check lossless "${filters[@]}" 'rows | map(select(.name == "net_rx")) | total(.count) >= 100' \
		'rows | every(.total_ns > 0)' 'rows | total(.count) as $count | total(.total_ns) | between(1e3 * $count; elapsed)'
}

@test "softirqslower shows each wait and run that /proc/softirqs counts, or only the slow ones of one CPU" {
	guest_only 'this traces the whole machine'
	every_guest
	bracket /proc/softirqs softirqslower 0
	net_rx='events | map(select(.name == "net_rx" and .stage == $stage))'
	for stage in wait run; do
		check --arg stage $stage lossless "$net_rx | length | . >= 100 and between($(bounds NET_RX:))" \
			"$net_rx | total(.latency_ns) | between(100e3; elapsed)"
	done
	middle=$(show 'events | map(.latency_ns) | sort | .[length / 2 | floor]')
	bracket /proc/softirqs softirqslower -c 1 "${middle}ns"
	check "events | every(.cpu == 1 and .latency_ns >= $middle)"
}

# Each write runs one item of the workqueue "events" on each CPU, and waits for them.
refresh() { echo 1 >/proc/sys/vm/stat_refresh; }

@test "wqlat counts a workqueue's items, and times one that waits for a CPU" {
	guest_only 'this traces the whole machine'
	every_guest
	start wqlat --json -W
	for ((i = 0; i < 200; i++)); do refresh; done
	stop
	check lossless 'hists | map(select(.workqueue | IN("events", "events_percpu"))) | count | between(400; 500)'
	name=$(show 'hists | max_by(.count).workqueue' | tr -d '"')
	start wqlat --json -W -w "$name"
	# On the busy CPU, this shell would wait in the item's place.
	taskset -pc 0 $BASHPID >/dev/null
	background taskset -c 1 chrt -f 1 bash -c ': >spinning; end=$((${EPOCHREALTIME/[.,]/} + 600000)); while ((${EPOCHREALTIME/[.,]/} < end)); do :; done'
	until [ -e spinning ]; do :; done
	refresh
	stop
	check "hists | length == 1 and .[0].workqueue == \"$name\"" 'hists[0].max | between(100e6; elapsed)'
	refused 2 'belong to no task' wqlat -p $$
	refused 2 'has 1 to 31 bytes' wqlat -w "$(printf 'x%.0s' {1..32})"
}

@test "hardirqs and softirqs print BCC's layouts, keep to one CPU, and refuse a scope" {
	host_only 'this does not depend on the kernel'
	cpu=$(first_cpu)
	background "$WORK" compete 2 60000
	"$BPFLIGHT" hardirqs 0.3 1 >out
	grep -qE '^HARDIRQ +TOTAL_usecs$' out
	grep -qE '^local_timer +[0-9]+$' out
	"$BPFLIGHT" softirqs -C 0.3 1 >out
	grep -qE '^SOFTIRQ +TOTAL_count$' out
	"$BPFLIGHT" hardirqs -dN --cpus -c "$cpu" 0.3 1 >out
	grep -qx "hardirq = local_timer, cpu = $cpu" out
	grep -q '^     nsecs  ' out
	[ "$(grep -o 'cpu = .*' out | sort -u)" = "cpu = $cpu" ]
	refused 2 'interrupts belong to no task' hardirqs -p "$pid"
	refused 2 'interrupts belong to no task' softirqs -- true
	refused 1 'CPU 60000 is not online' softirqs -c 60000
}
