#!/usr/bin/env bats
# triage on slow upstreams, stalls and single threads, in scopes of our own.
HOST_ONLY='requests.bats has what depends on the kernel'
# shellcheck source=tests/live/triage.bash
. "$BATS_TEST_DIRNAME/triage.bash"
# shellcheck source=tests/live/turns.bash
. "$BATS_TEST_DIRNAME/turns.bash"

OF='def of($kind): findings | map(select(.kind == $kind));'

@test "scoped to clients, triage follows a proxy to its slow upstream, and names a silent resolver and a hung peer" {
	new_netns
	server backend serve "$HERE/backend.sock"
	backend=$pid
	server proxy serve 127.0.0.1:80 --upstream "$HERE/backend.sock"
	proxy=$pid
	server resolver resolve 0.0.0.0:53
	resolver=$pid
	server hung serve ::1:81
	hung=$pid
	server other serve 127.0.0.1:82
	client bystander ask 127.0.0.1:82 300 --pause 50
	client user ask 127.0.0.1:80 300 --pause 50
	user=$pid
	client lookup query 127.0.0.53:53 never --timeout 0.4
	lookup=$pid
	client impatient ask ::1:81 never --timeout 0.6
	trace triage 2.5 --pid "$user,$lookup,$pid"
	check "$OF of(\"slow-upstream\") | map([.subject.pid, .subject.port // .subject.path, .victims[0].pid]) | sort ==
			([[$backend, \"$HERE/backend.sock\", $proxy], [$resolver, 53, $lookup], [$hung, 81, $pid]] | sort)" \
		"$OF of(\"slow-upstream\") | map(select(.subject.path))[0] | .victims[1].pid == $user and
			(.evidence | (.mean_ns | between(3e8; elapsed / 3)) and (.slow | between(3; 9)))" \
		'records("check") | any(.kind == "slow-upstream" and .findings == 3)'
	jq -c 'select(.kind == "slow-upstream")' out >ours
	mv ours out
	next_commands_run
}

@test "triage finds a stall, and the client that begins it" {
	new_netns
	server cache loop 127.0.0.1:80
	cache=$pid
	client cron ask 127.0.0.1:80 300 --pause 500
	cron=$pid
	client web ask 127.0.0.1:80 0 --pause 10
	trace triage 2.5 --pid "$pid"
	check "$OF of(\"stall\") | map([.subject.pid, .subject.port, .evidence.trigger_pid, .victims[0].pid]) == [[$cache, 80, $cron, $pid]]" \
		"$OF of(\"stall\")[0].evidence | (.stalls | between(2; 5)) and (.max_ns | between(29e7; elapsed))"
}

@test "triage misses no stall on connections that it samples" {
	new_netns
	server cache loop 127.0.0.1:80
	caches=("$pid")
	server local loop "$HERE/socket"
	caches+=("$pid")
	client flood ask 127.0.0.1:80 0 --pause 0.1
	client flood ask "$HERE/socket" 0 --pause 0.1
	start triage --json --pid "${caches[0]},${caches[1]}"
	for _ in 1 2 3 4; do
		sleep 0.15
		kill -STOP "${caches[@]}"
		timed stopped sleep 0.7
		kill -CONT "${caches[@]}"
	done
	sleep 0.3
	stop
	check "$OF of(\"stall\") | length == 2 and every(.evidence | .answers > 100 and (.total_ns | between(spent(\"stopped\") * 0.2; elapsed)))"
}

@test "under a flood of packets triage stops following requests, says so, and still finds a server that hangs" {
	free_port
	background redis-server --bind 127.0.0.1 --port "$port" --save '' >/dev/null
	redis=$pid
	eventually listens "$port"
	background redis-benchmark -p "$port" -t get -n 1000000000 -q >/dev/null
	start triage --json --pid "$pid" --duration 1m
	# Nothing tells of the pause, which comes after a second.
	sleep 2
	kill -STOP "$redis"
	sleep 2.5
	stop
	[ "$(show 'records("cost")[0].requests_watched_percent < 100')" = true ] || skip 'this machine was too busy to make a flood'
	check 'records("cost")[0].requests_watched_percent > 60' \
		'records("check") | any(.kind == "stall" and (.status | IN("partial", "found")))' \
		"findings | any(.kind == \"stopped-task\" and .subject.pid == $redis)" \
		"$OF records(\"long_poll\") + of(\"slow-upstream\") | any(.server == \"127.0.0.1:$port\" or .subject.port == $port)"
}

@test "triage finds one busy thread that requests wait for" {
	new_netns
	server cache loop 127.0.0.1:80
	cache=$pid
	for name in one two three; do client $name ask 127.0.0.1:80 'spin 10'; done
	trace triage 2 --pid "$pid"
	read -r ran waited _ <"/proc/$cache/schedstat"
	((waited * 6 < ran)) || skip 'this machine is too busy to give one thread a whole CPU'
	check "$OF of(\"single-thread\") | map([.subject.pid, .subject.tid, .subject.port]) == [[$cache, $cache, 80]]" \
		"$OF of(\"single-thread\")[0] | (.victims | any(.pid == $pid)) and (.evidence | .queue_ns / .requests | between(5e6; 2e8))"
}

@test "triage is silent on long polls, idle connections, one-way streams and a batch job" {
	new_netns
	scope=()
	starts() { "$@" && scope+=("$pid"); }
	starts server events serve 127.0.0.1:80
	starts server proxy serve 127.0.0.1:81 --upstream 127.0.0.1:80
	starts server logs serve 127.0.0.1:82
	starts client poller ask 127.0.0.1:80 1000
	starts client watcher ask 127.0.0.1:81 never
	starts client idle ask 127.0.0.1:81 0 --pause 60000
	starts client shipper ask 127.0.0.1:82 never --depth 0 --pause 300
	starts background sh -c 'while :; do :; done'
	trace triage 3.2 --pid "$(IFS=,; echo "${scope[*]}")"
	check 'records("check") | map(select(.kind | test("^(slow-upstream|stall|single-thread)$")).status) | length == 3 and none(. == "found" or . == "unchecked")' \
		'records("long_poll") | any(.server == "127.0.0.1:80" and .max_ns >= 1e9)'
}
