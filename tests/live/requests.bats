#!/usr/bin/env bats
# reqlat and reqslower.
# shellcheck source=tests/live/turns.bash
. "$BATS_TEST_DIRNAME/turns.bash"

# The client's own clock is above the time on the wire, by what it takes to wake it.
agrees='.sum <= spent("ask") and .sum >= .count * 20e6'

# bats test_tags=scope
@test "reqlat times what a proxy serves and asks, by port and upstream, with queue and service apart" {
	every_guest
	new_netns
	server backend serve "$HERE/backend.sock"
	server proxy serve :::80 --upstream "$HERE/backend.sock" --late 30
	proxy=$pid
	server other serve 127.0.0.1:81
	start reqlat --json --pid "$proxy"
	inside "${TURNS[@]}" ask 127.0.0.1:81 1 3
	clocked inside "${TURNS[@]}" ask ::1:80 20 8 --pause 20
	stop
	check "hists | map([.role, .protocol, .address, .port, .path, .netns, .count]) == [[\"client\", \"unix\", null, null, \"$HERE/backend.sock\", $netns, 8], [\"server\", \"tcp\", null, 80, null, $netns, 8]]" \
		"hists | every($agrees and .overlapped == 0)" 'hists[0].queue_ns == null' \
		'hists[1] | .queue_ns >= 8 * 30e6 and .service_ns >= 8 * 20e6 and .queue_ns + .service_ns == .sum' \
		'hists[0].sum <= hists[1].service_ns' 'summary.notes == []'
}

# bats test_tags=scope
@test "reqslower shows both ends of slow requests, on connections older than the trace too" {
	new_netns
	mkfifo gate
	for address in 127.0.0.1:80 "@abstract-$$"; do
		server backend serve "$address" --late 30
		backend=$pid
		clocked holding "${INSIDE[@]}" "${TURNS[@]}" ask "$address" 20 5 --gate-at 2 --comm asker
		asker=$pid
		start reqslower --json --pid "$backend,$asker" 40
		echo >gate
		wait "$asker"
		stop
		check "events | map([.role, .pid, .comm, .path // \"\(.address):\(.port)\"]) | sort == [range(3) | [\"client\", $asker, \"asker\", \"$address\"]] + [range(3) | [\"server\", $backend, \"backend\", \"$address\"]]" \
			'events | every(.latency_ns >= 50e6 and (.ongoing or .unanswered | not))' \
			'events | total(.latency_ns) <= 2 * spent("ask")' \
			'events | map(select(.role == "server")) | every(.queue_ns >= 30e6 and .service_ns >= 20e6)'
	done
}

@test "requests with no answer are shown: ongoing, from before the trace, unaccepted and given up" {
	new_netns
	server backend serve 127.0.0.1:80
	server stopped serve 127.0.0.1:81
	kill -STOP "$pid"
	timed before true
	client early ask 127.0.0.1:80 never
	client queued ask 127.0.0.1:81 0
	has_requests() { [ "$(inside ss -Htni state established | grep -c bytes_received)" = 2 ]; }
	eventually has_requests
	began=${EPOCHREALTIME/[.,]/}
	TO=hists start reqlat --json --netns-id "$netns"
	reqlat=$tracer
	start reqslower --json --netns-id "$netns" 100
	inside "${TURNS[@]}" ask 127.0.0.1:80 never 1 --timeout 0.3 --comm impatient
	least=$(((${EPOCHREALTIME/[.,]/} - began) * 1000 - 20000000))
	stop
	check 'events | map(select(.ongoing) | [.role, .comm, .port, .before_trace]) | sort == [["client", "early", 80, true], ["client", "queued", 81, true], ["server", "backend", 80, true], ["server", "stopped", 81, true]]' \
		"events | map(select(.ongoing)) | every(.latency_ns | between($least; $SECONDS * 1e9 + 2e9))" \
		'events | map(select(.comm == "stopped")) | every(.queue_ns == .latency_ns)' \
		'events | map(select(.unanswered and .role == "client")) | length == 1 and (.[0].latency_ns | between(3e8; elapsed))'
	tracer=$reqlat
	stop
	mv hists out
	check 'count == 0' 'note("client 127.0.0.1:80 .*1 with no answer yet.*1 given up")' 'note("server :81 .*1 with no answer")'
}

# bats test_tags=scope
@test "DNS is timed at both ends, and a query that gets no answer is shown" {
	every_guest
	new_netns
	server lookup resolve ::1:53
	server silent resolve 127.0.0.53:53
	client lookup query 127.0.0.53:53 never
	waiting=$pid
	has_socket() { [ -n "$(inside ss -Hun dst 127.0.0.53)" ]; }
	eventually has_socket
	eventually is_asleep "$waiting"
	start reqslower --json --netns-id "$netns" --comm lookup 15
	inside "${TURNS[@]}" query 127.0.0.53:53 20 1
	timed target inside "${TURNS[@]}" query ::1:53 20 4 --comm lookup
	inside "${TURNS[@]}" query 127.0.0.9:53 20 1 --comm lookup
	inside "${TURNS[@]}" query 127.0.0.53:53 never 1 --timeout 0.1 --comm lookup
	stop
	check 'events | map(select(.address == "::1")) | map(.role) | sort == [range(4) | "client"] + [range(4) | "server"]' \
		'events | map(select(.address == "::1")) | every(.protocol == "dns" and .port == 53 and .latency_ns >= 20e6) and total(.latency_ns) <= 2 * spent("target")' \
		"events | map(select(.address == \"127.0.0.53\") | [.ongoing, .unanswered, .pid == $waiting]) | sort == [[false, true, false], [true, false, true]]" \
		'events | none(.address == "127.0.0.9" and (.unanswered or .ongoing))'
}

@test "reqlat says when pipelining makes its figures wrong, and tells a TLS handshake apart" {
	host_only 'this is the same on every kernel, and TLS is slow under emulation'
	new_netns
	server backend serve 127.0.0.1:80
	trace reqlat -- "${INSIDE[@]}" "${TURNS[@]}" ask 127.0.0.1:80 20 4 --depth 4
	check 'count == 4' 'hists[0].overlapped >= 2' 'note("client 127.0.0.1:80.*pipelining or multiplexing")'
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out certificate 2>/dev/null
	cat key certificate >tls
	server secure serve 127.0.0.1:443 --tls tls
	start reqlat --json --netns-id "$netns"
	clocked inside "${TURNS[@]}" ask 127.0.0.1:443 100 4 --anew --tls tls
	stop
	check 'hists | length == 2 and every(at_least(95e6) >= 4 and .count <= 12 and .max <= elapsed)' 'note("--skip N")'
	start reqlat --json --netns-id "$netns" --skip 2
	clocked inside "${TURNS[@]}" ask 127.0.0.1:443 100 4 --anew --tls tls
	stop
	check 'hists | length == 2 and every(.count == 4 and at_least(95e6) == 4 and .sum <= spent("ask") * 1.05)'
	start reqlat --json -P 80 --netns-id "$netns" --skip 2 --measure service
	clocked inside "${TURNS[@]}" ask 127.0.0.1:80 20 5
	stop
	check 'hists | map([.role, .count]) == [["server", 3]]' "hists | every($agrees and .sum == .service_ns)"
	refused 2 'only a server' reqlat --measure queue --role client
	refused 2 'no port' reqslower --protocol unix -P 80
}
