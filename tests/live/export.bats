#!/usr/bin/env bats
# export: totals that only grow, bounded labels, losses, and a real Prometheus.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='its tools are tested on each kernel by themselves'

# The sum of the samples in $FILE, or out.prom, whose names and labels match.
metric() { pattern=$1 awk '!/^#/ && $0 ~ ENVIRON["pattern"] {n += $NF} END {print n + 0}' "${FILE:-out.prom}"; }
is() { [ "$(metric "$1")" = "$2" ]; }

# bats test_tags=exact
@test "counters are exact over many rewrites, and each file that a reader finds is complete" {
	mkfifo go
	gated sh -c 'for burst in 1 2; do read -r line <go; "$0" 299; done; read -r line <go' "$BUILD/tests/exec-chain"
	background sh -c 'while :; do /bin/true; sleep 0.01; done'
	pid=${started[0]}
	umask 077
	start export -o out.prom -i 20ms --tree "$pid" runqlat 'execsnoop --count-by error --rows 1'
	is '^bpflight_runqlat_seconds_count' 0
	release "$pid"
	for execs in 301 601; do
		echo >go
		eventually is '^bpflight_execsnoop_events_total' $execs
	done
	for _ in {1..100}; do [[ $(<out.prom) = *'bpflight_export_overflows_total{tool="execsnoop"} 0' ]]; done
	[ -z "$(find "/proc/$tracer/fd" -lname 'socket:*' ! -name '[0-2]')" ]
	echo >go
	stop
	is '^bpflight_execsnoop_events_total' 601
	is '^bpflight_export_up' 2
	[ "$(metric '^bpflight_runqlat_seconds_count')" -ge 2 ]
	[ "$(stat -c %a out.prom)" = 644 ]
	[ ! -s out ]
	promtool check metrics <out.prom
}

@test "label sets are bounded, the total stays true, and idle ones make room" {
	names='for i in $(seq 20); do ln -sf /bin/true "$0$i"; "./$0$i"; done'
	"$BPFLIGHT" export -o out.prom -i 20ms --max-series 5 'execsnoop -n ^n --count-by comm' -- sh -c "$names" n
	[ "$(grep -c '^bpflight_execsnoop' out.prom)" = 6 ]
	is '^bpflight_execsnoop_events_total' 20
	is 'comm="\[other\]"' 15
	is '^bpflight_export_overflows_total' 15
	gated sh -c "$names" n
	start export -o out.prom -i 20ms --max-series 5 --expire 100ms --tree "$pid" 'execsnoop -n ^n --count-by comm'
	kill -STOP "$tracer"
	complete "$pid"
	kill -CONT "$tracer"
	has_shrunk() { [ "$(metric overflows_total)" != 0 ] && [ "$(metric ^bpflight_export_series)" -lt 5 ]; }
	eventually has_shrunk
	stop
}

@test "losses are metrics while it runs, and add up with the counter" {
	gated "$BUILD/tests/exec-chain" 4999
	start export -o out.prom -i 20ms --tree "$pid" --buffer-size 64K 'execsnoop --count-by error'
	kill -STOP "$tracer"
	complete "$pid"
	kill -CONT "$tracer"
	eventually is '^bpflight_(execsnoop_events|lost)_total' 5000
	[ "$(metric 'tool="execsnoop",reason="ring_full"')" -gt 0 ]
	stop
	is '^bpflight_(execsnoop_events|lost)_total' 5000
}

@test "it goes on without a tool that cannot start, and through a directory that vanishes" {
	mkdir textfiles
	background "$WORK" naps 1000000 1000
	BPFLIGHT_AVOID=block_rq_issue start export -o textfiles/a.prom -i 20ms -p "$pid" runqlat 'biolatency -D' 'syscount -L' threadtime
	warned 'going on without biolatency.*block_rq_issue'
	mv textfiles moved
	eventually warned 'still counting'
	mkdir textfiles
	eventually grep -qs '^bpflight_syscount' textfiles/a.prom
	stop
	grep -qx 'bpflight_export_up{tool="biolatency"} 0' textfiles/a.prom
	promtool check metrics <textfiles/a.prom
	BPFLIGHT_AVOID=block_rq_issue refused 1 block_rq_issue export -o a.prom -p $$ biolatency
	refused 1 'cannot write /no/such' export -o /no/such/a.prom -p $$ runqlat
}

@test "export refuses what cannot be a metric, or would change the whole run" {
	refused 2 'needs --output' export runqlat
	refused 2 'needs the tools' export -o a.prom
	refused 2 'format only' export -o a.prom --json runqlat
	refused 2 'no tool' export -o a.prom ''
	refused 2 'no tool' export -o a.prom triage
	refused 2 'count-by' export -o a.prom execsnoop
	refused 2 'cannot be exported' export -o a.prom 'profile --top 5'
	refused 2 'twice' export -o a.prom runqlat 'runqlat -P'
	refused 2 'no option -Z' export -o a.prom 'runqlat -Z'
	refused 2 'put --pid outside' export -o a.prom 'runqlat -p 1'
	refused 2 'put --interval outside' export -o a.prom 'runqlat 5'
	[ ! -e a.prom ]
}

query() {
	promtool query instant -o json "http://127.0.0.1:$port" "$1" | jq -e "map(.value[1] | tonumber) | length == 1 and (.[0] | $2)"
}

@test "histogram_quantile over two node exporters gives the known latencies" {
	targets=()
	sleepers=()
	for naps in '30 40000' '10 150000'; do
		host=host${#targets[@]}
		mkdir "$host"
		# shellcheck disable=SC2086
		background "$BPFLIGHT" export -o "$host/bpflight.prom" -i 100ms 'cpudist -O' -- "$WORK" naps $naps
		sleepers+=("$pid")
		free_port
		background prometheus-node-exporter --web.listen-address "127.0.0.1:$port" --collector.disable-defaults \
			--collector.textfile --collector.textfile.directory "$host" 2>"$host.log"
		eventually listens "$port"
		targets+=("'127.0.0.1:$port',")
	done
	echo "scrape_configs: [{job_name: node, scrape_interval: 200ms, static_configs: [{targets: [${targets[*]}]}]}]" >prometheus.yml
	free_port
	background prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address "127.0.0.1:$port" 2>err
	for sleeper in "${sleepers[@]}"; do wait "$sleeper"; done
	for host in host0 host1; do promtool check metrics <$host/bpflight.prom; done
	cat host?/bpflight.prom >out.prom
	waits=$(metric _seconds_count)
	[ $((waits + $(metric ^bpflight_lost_total))) -ge 38 ]
	eventually query 'sum(bpflight_cpudist_seconds_count)' ". == $waits"
	query 'sum(node_textfile_scrape_error)' '. == 0'
	# Preemptions add short waits, so the ranks are counted from the top: 10 naps of 150 ms, then 30 of 40 ms.
	buckets='sum by (le) (bpflight_cpudist_seconds_bucket)'
	query "histogram_quantile(1 - 5 / $waits, $buckets)" '. >= 0.131 and . < 0.263'
	query "histogram_quantile(1 - 27 / $waits, $buckets)" '. >= 0.032 and . < 0.066'
}
