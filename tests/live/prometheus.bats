#!/usr/bin/env bats
# Prometheus's bounds, and several files in one directory of the real node_exporter.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'

# buckets FILE BOUND...: the count of each bound.
buckets() {
	local bound
	for bound in "${@:2}"; do awk -v label="le=\"$bound\"" 'index($1, label) {n += $2} END {print n + 0}' "$1"; done | xargs
}

@test "a value on a bound is in that bound's bucket, and JSON keeps it at the start of the next" {
	writes='for size in 2 3 4 8 16 17 4095 4096 4097 8192; do dd if=/dev/zero of=/dev/null bs=$size count=1 status=none; done'
	probe=(trace 't:raw_syscalls:sys_enter (arg2 == 1 && arg1->di == 1)' --hist 'arg1->dx')
	"$BPFLIGHT" "${probe[@]}" -o one.prom -- sh -c "$writes"
	[ "$(buckets one.prom 2 4 8 16 32 2048 4096 8192 +Inf)" = '1 3 4 5 6 6 8 10 10' ]
	"$BPFLIGHT" export -o export.prom -i 10ms "trace t:syscalls:sys_enter_write --hist count" -- sh -c "$writes"
	[ "$(buckets export.prom 2 4 8 16 32 2048 4096 8192 +Inf)" = '1 3 4 5 6 6 8 10 10' ]
	"$BPFLIGHT" trace t:syscalls:sys_enter_write --hist 'count << 14' -o last.prom -- sh -c "$writes"
	[ "$(buckets last.prom 67108864 134217728)" = '8 10' ]
	trace "${probe[@]}" -- sh -c "$writes"
	check 'hists[0].buckets | map(select(.lo == 4096) | .count) == [2]'
}

@test "requests of exactly 4 KiB are within the bound of 4096 bytes" {
	new_loop
	"$BPFLIGHT" bitesize -d "$disk" -o a.prom -- sh -c "for size in 4096 4608; do
		dd if=$device of=/dev/null iflag=direct bs=\$size count=20 status=none; done"
	grep 'comm="dd"' a.prom >dd.prom
	[ "$(buckets dd.prom 2048 4096 8192)" = '0 20 40' ]
}

@test "the files of several tools and exports share node_exporter's directory" {
	mkdir directory
	for tool in runqlat cpudist syscount 'execsnoop --count-by comm'; do
		# shellcheck disable=SC2086
		"$BPFLIGHT" $tool -o "directory/${tool%% *}.prom" -- "$WORK" naps 3 1000
	done
	"$BPFLIGHT" export -o directory/a.prom threadtime vfsstat -- "$WORK" naps 3 1000
	"$BPFLIGHT" export -o directory/b.prom 'opensnoop --count-by comm' -- "$WORK" naps 3 1000
	free_port
	background prometheus-node-exporter --web.listen-address "127.0.0.1:$port" --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory directory 2>err
	eventually listens "$port"
	exec {server}<>"/dev/tcp/127.0.0.1/$port"
	printf 'GET /metrics HTTP/1.0\r\n\r\n' >&"$server"
	cat <&"$server" >out
	grep -qx 'node_textfile_scrape_error 0' out
	run ! warned 'level=error'
	[ "$(grep -c '^bpflight_' out)" = "$(cat directory/*.prom | grep -c '^bpflight_')" ]
	[ "$(grep -c '^bpflight_lost_total.*ring_full' out)" = 9 ]
}
