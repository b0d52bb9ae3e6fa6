#!/usr/bin/env bats
# The distribution's own programs, as they are shipped, under real load and in both modes.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# complete_in_both SHARE PROFILE-ARGUMENTS...
complete_in_both() {
	for mode in kernel copy; do
		trace profile -U -F "$(scaled 997 99)" --unwind $mode "${@:2}"
		echo "# $mode: $(show 'summary.stacks')" >&3
		# A guest takes so few samples that one is a percent.
		check "complete_share >= $(scaled "$1" 0.95)" "summary.stacks.complete >= $(scaled 500 30)" \
			"stacks | value >= $(scaled 500 30)"
	done
}

@test "gzip: 99% complete" {
	head -c "$(scaled 24 2)M" /dev/urandom | base64 >data
	complete_in_both 0.99 -- gzip -kf data
}

@test "python3: 99% complete" {
	complete_in_both 0.99 -- /usr/bin/python3 -c '
import json, re, time
while time.process_time() < 1.5:
    re.findall("[0-9]+", json.dumps(json.loads(json.dumps([{"n": n} for n in range(500)]))))'
}

@test "redis: 99% complete" {
	background redis-server --port 0 --unixsocket "$HERE/redis" --save '' >said
	server=$pid
	eventually test -S redis
	background redis-benchmark -s "$HERE/redis" -n 100000000 -r 10000 -P 8 -t lpush,set -q >said
	complete_in_both 0.99 -p $server 2
}

@test "nginx: 99% complete" {
	start_nginx
	server=$pid
	background wrk -t1 -c16 -d120s -H 'Accept-Encoding: gzip' "http://127.0.0.1:$port/" >said
	complete_in_both 0.99 --tree $server 2
}

@test "postgres: 99% complete" {
	host_only 'creating a database under emulation takes minutes'
	as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	install -d -o 65534 data
	"${as_nobody[@]}" initdb -N -A trust -U bench --locale C data >said
	background "${as_nobody[@]}" postgres -D data -k "$HERE/data" -h '' -F 2>said
	server=$pid
	eventually pg_isready -qh "$HERE/data"
	pgbench -h "$HERE/data" -U bench -iq postgres 2>said
	background pgbench -h "$HERE/data" -U bench -c 4 -T 120 postgres >said 2>&1
	complete_in_both 0.99 --tree $server 2
	kill -INT $server
	wait $server
}

@test "node: 97% complete, with its JIT's names" {
	host_only 'node takes minutes under emulation'
	complete_in_both 0.97 -- node --perf-basic-prof -e '
		const map = `/tmp/perf-${process.pid}.map`;
		require("fs").appendFileSync("maps", map + "\n");
		function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
		for (const end = Date.now() + 2000; Date.now() < end; ) JSON.parse(JSON.stringify([fib(22), process.versions]));'
	xargs rm <maps
	check 'stacks | map(select(.user | any(.kind == "jit" and (.name | test("fib"))))) | value > 100'
}

@test "make -j2 of short compiles: 97% complete, and named after the compilers have gone" {
	for i in $(seq "$(scaled 60 2)"); do cp "$WORKLOADS/named.c" "unit$i.c" && objects+=("unit$i.o"); done
	complete_in_both 0.97 -- env -u MAKEFLAGS make -sB -j2 CFLAGS=-O2 "${objects[@]}"
	check 'stacks | map(select(.comm == "cc1" and .complete and (.user | any(.module == "cc1")))) |
		(map(select(path | test("toplev::main|exit;|__libc_start_main"))) | value) / value > 0.9' \
		'note("gone, changed") | not'
}
