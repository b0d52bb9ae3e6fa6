#!/usr/bin/env bats
# triage on threads that wait for others, in scopes of our own.
HOST_ONLY='waitchain.bats has what depends on the kernel'
# shellcheck source=tests/live/triage.bash
. "$BATS_TEST_DIRNAME/triage.bash"

@test "triage puts a deadlock, a lock's holder and a stopped server first, whichever end is the scope" {
	WORK_COMM=locked holding "$WORK" deadlock
	locked=$pid
	client=$(pgrep -P "$pid")
	WORK_COMM=backup holding flock --no-fork lock env WORK_HOLD=1 "$WORK" naps 0 0
	backup=$pid
	background flock lock true
	waiter=$pid
	new_netns
	plays server never-read:80
	server=$pid
	plays asker ask:80:5
	asker=$pid
	kill -STOP "$server"
	for scope in "$client,$backup,$asker" ${EXHAUSTIVE:+"$locked,$waiter,$server"}; do
		trace triage 2500ms --pid "$scope"
		check "findings | map(select(.follows_from == null) | [.kind, .severity, .subject.pid, (.victims | map(.pid) | sort)]) | sort ==
				([[\"blocked\", \"critical\", $locked, ([$locked, $client] | sort)], [\"blocked\", \"critical\", $backup, [$waiter]],
				[\"stopped-task\", \"critical\", $server, [$asker]]] | sort)" \
			"findings | map(select(.kind == \"blocked\")) | every(.evidence.wait_ns | between(2e9; 120e9))" \
			'records("service") | length == 3'
	done
	[ -z "${EXHAUSTIVE-}" ] || next_commands_run
}

@test "triage finds no lock among idle workers, accept locks and a paced writer" {
	holding "$WORK" idlers
	trace triage 2500ms --tree "$pid"
	check 'findings | none(.kind | IN("blocked", "lock-contention", "stuck-task", "stopped-task"))' \
		'records("service") | any(.comm == "prefork" and .lock_ns > 5e9)' \
		'records("check") | any(.kind == "blocked" and .status == "healthy")'
}

@test "triage that may not read memory does not call a deadlock healthy" {
	exhaustive 'it is one more run of triage'
	holding "$WORK" deadlock
	drop_privileges +bpf,+perfmon
	chmod 777 .
	trace triage 1 --pid "$pid"
	check 'records("check") | any(.kind == "blocked" and .status == "partial")' 'note("CAP_SYS_PTRACE")'
}
