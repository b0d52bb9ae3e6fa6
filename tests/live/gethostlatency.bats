#!/usr/bin/env bats
# Lookups happen without a network, in a hosts file of the test's own.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Makes ./root, with its own copy of libc in this directory, and sets "${CONTAINED[@]}" to run there.
new_root() {
	mkdir -p "root/$1" root/{etc,lib64}
	cp /lib/x86_64-linux-gnu/libc.so.6 "root/$1"
	cp /lib/x86_64-linux-gnu/libgcc_s.so.1 "root/$1"
	cp /lib64/ld-linux-x86-64.so.2 root/lib64
	cp "$BUILD/tests/resolve" root
	echo '127.0.0.9 known.test' >root/etc/hosts
	echo 'hosts: files' >root/etc/nsswitch.conf
	CONTAINED=(env "LD_LIBRARY_PATH=/$1" unshare -nm --root root /resolve)
}

# Runs a command with that root's /etc, but the host's libc.
WITH_HOSTS=(unshare -nm sh -c 'mount --bind root/etc /etc && exec "$@"' sh)

# Starts the workload, as $pid, which looks up the names once a line is written to file descriptor 8.
waiting() {
	mkfifo go
	exec 8<>go
	holding sh -c 'exec "$@" <go' sh "$@"
}

# bats test_tags=scope
@test "gethostlatency shows each call once, and harms neither a sandbox nor a cancelled thread" {
	every_guest
	new_root lib
	background "${WITH_HOSTS[@]}" sh -c 'while "$0" once out-of-scope.test; do sleep 0.2; done' "$BUILD/tests/resolve"
	clocked trace gethostlatency -- "${WITH_HOSTS[@]}" sh -c '"$0" every known.test unknown.test && "$0" once "$1" "$2" &&
		mount -t tmpfs empty /etc && "$0" cancel known.test' "$BUILD/tests/resolve" "$HOSTILE" "$(printf 'a%.0s' {1..300})"
	grep -qx unwound said
	check 'summary.lost == 1 and only_unmatched' 'note("libc") | not' 'events | length == 12 and all(.comm == "resolve" and .latency_ns > 0)' \
		'events[:10] | map([.host, .failed, .function]) == [(["known.test", false], ["unknown.test", true]) as $result |
			$result + ("getaddrinfo", "gethostbyname" + ("", "2", "_r", "2_r") | [.])]' \
		'events[11] | .truncated and (.host | length == 256)' 'events | total(.latency_ns) | part_of(spent("lookup"))'
}

@test "gethostlatency finds a running container's own libc, though it is deleted, and times a slow lookup" {
	new_root opt
	waiting "${CONTAINED[@]}" wait known.test
	rm root/opt/libc.so.6 root/etc/hosts
	# Opening this hosts file takes until somebody opens its other end.
	mkfifo slow
	ln slow root/etc/hosts
	start gethostlatency --json --pid "$pid"
	echo >&8
	is_opening() { is_asleep "$pid" && grep -q '^257 ' "/proc/$pid/syscall"; }
	eventually is_opening
	rm root/etc/hosts
	sleep 0.2
	: >slow
	wait "$pid"
	stop
	check lossless "events | map([.pid, .host]) == [[$pid, \"known.test\"]]" 'events[0].latency_ns | between(0.2e9; elapsed)'
}

@test "gethostlatency finds the libc of a container that starts later, and says from when" {
	new_root opt
	gated sh -c 'exec "$@" <go >said' sh "${CONTAINED[@]}" wait known.test known.test
	mkfifo go
	exec 8<>go
	start gethostlatency --json --tree "$pid"
	release "$pid"
	eventually warned "pid $pid brought a new libc, .*/opt/libc.so.6"
	echo >&8
	wait "$pid"
	stop
	check lossless 'events | map([.host, .failed]) == [["known.test", false], ["known.test", false]]'
}

@test "gethostlatency probes the libc that a running container has installed, and not yet mapped" {
	new_root opt
	mkdir root/lib
	cp root/opt/* root/lib
	waiting "${CONTAINED[@]}" wait known.test
	start gethostlatency --json --tree "$pid"
	[ -n "$(find "/proc/$tracer/fd" -lname '*/root/lib/libc.so.6' -o -lname /lib/libc.so.6)" ]
	stop
}

@test "gethostlatency follows musl, and with -l a static program" {
	host_only 'this needs a compiler'
	command -v musl-gcc >/dev/null || skip 'musl-gcc is not installed'
	new_root lib
	musl=(musl-gcc -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu "$WORKLOADS/resolve.c" -o)
	"${musl[@]}" dynamic
	"${musl[@]}" static -static
	truth='events | map([.function, .failed]) == [("getaddrinfo", "gethostbyname" + ("", "2", "_r", "2_r")) | [., false]]'
	trace gethostlatency -- "${WITH_HOSTS[@]}" ./dynamic every known.test
	check lossless "$truth"
	trace gethostlatency -l static -- "${WITH_HOSTS[@]}" ./static every known.test
	check lossless "$truth"
	refused 1 'cannot probe /bin/true: it has no getaddrinfo' gethostlatency -l /bin/true -- true
	refused 1 'cannot open nothing' gethostlatency -l nothing -- true
}
