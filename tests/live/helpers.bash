# shellcheck shell=bash
# Every test gets a directory of its own, $HERE, as its working directory. `start` and `trace` leave the
# tool's stdout in its file `out` and its stderr in `err`, where `check` and `warned` look.
# shellcheck disable=SC2034

bats_require_minimum_version 1.8.0
ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
BPFLIGHT=$BUILD/${SANITIZED:+sanitized/}bpflight
WORK=$BUILD/tests/work
WORKLOADS=$ROOT/tests/workloads
# shellcheck source=tests/cache.sh
. "$ROOT/tests/cache.sh"
PATH=$SERVERS/usr/sbin:$SERVERS/sbin:$SERVERS/usr/bin:$SERVERS/usr/lib/postgresql/15/bin:$PATH:/usr/sbin:/sbin
BATS_TEST_TIMEOUT=600
# A name that tries to forge a row, drive a terminal, split a frame, be a formula and end a script.
HOSTILE=$'=1\n\e;\xff</script>'

setup() {
	# Unlike bats's own directories, other users can enter this one.
	HERE=$(mktemp -d)
	chmod 755 "$HERE"
	cd "$HERE" || return
	started=()
	undo=()
	launched=${EPOCHREALTIME/[.,]/}
	# Under emulation, unpacking libc's DWARF would add over half a second to each run with stacks.
	# Attaching to each system call's function, and detaching, would add some seconds.
	local avoided=dwarf
	[ -n "${EXHAUSTIVE-}" ] || avoided+=,syscall-fentry
	# A host may be a virtual machine, and its steal is a finding in every scope.
	in_guest || avoided=steal
	export BPFLIGHT_AVOID=${BPFLIGHT_AVOID-$avoided}
	[ -z "${HOST_ONLY-}" ] || host_only "$HOST_ONLY"
	[ -z "${UNSANITIZED-}" ] || unsanitized "$UNSANITIZED"
}

teardown() {
	local i
	cd "$HERE" || return
	for i in out err; do
		[ -n "${BATS_TEST_COMPLETED-}" ] || [ ! -f $i ] || { echo "--- $i:"; head -c 3000 $i; echo; tail -n 1 $i | cut -c1-900; }
	done
	for i in "${started[@]}"; do
		# Only a child that we have not reaped is sure to be the process that we started.
		[[ " $(jobs -p | xargs) " != *" $i "* ]] || { kill -KILL "$i" && wait "$i"; } 2>/dev/null || true
	done
	for ((i = ${#undo[@]} - 1; i >= 0; i--)); do eval "${undo[i]}" || true; done
	cd /
	rm -rf "$HERE"
}

# Runs a command at the end of the test, the last one given first.
defer() { undo+=("${*@Q}"); }

in_guest() { [ -n "${IN_GUEST-}" ]; }
guest_only() { in_guest || skip "$1, so it runs in the guests"; }
host_only() { ! in_guest || [ -n "${ONLY_SAVE_CHECKS-}${MANY_CPUS-}" ] || skip "$1, so it runs on the host"; }
exhaustive() { [ -n "${EXHAUSTIVE-}" ] || skip "$1, so it runs in make test-all"; }
unsanitized() { [ -z "${SANITIZED-}" ] || skip "$1, so it runs without the sanitizers"; }
# tests/run looks for this line: the test takes another route on each kernel, so it is not dealt out.
every_guest() { :; }
# The first number on the host, the second under emulation.
scaled() { if in_guest; then echo "$2"; else echo "$1"; fi; }

# Starts a process that ends with the test, and sets $pid.
background() {
	"$@" 3>&- &
	pid=$!
	started+=("$pid")
}

# Polls for something that gives no signal of its own. In a guest, starting sleep(1) takes longer
# than the pause, and the time from what is awaited.
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || { echo "never happened: $*"; return 1; }
		[ -n "${silence-}" ] || exec {silence}<> <(:)
		read -rt 0.03 -u "$silence" || true
	done
}

is_asleep() { ! grep -q '^State:.[RD]' /proc/"$1"/task/*/status; }

wait_at_gate() {
	echo >"$1.arrived"
	read -r <"$1"
	shift
	exec "$@"
}

# Starts a process, as $pid, that execs the command once it is released.
gated() {
	local gate=$HERE/gate-${#started[@]}
	mkfifo "$gate" "$gate.arrived"
	background wait_at_gate "$gate" "$@"
	read -r <"$gate.arrived"
	ln -s "$gate" "$HERE/gate-of-$pid"
	eventually is_asleep "$pid"
}

release() { echo >"$HERE/gate-of-$1"; }
# Releases the processes, and waits for their end.
complete() {
	local each
	for each; do release "$each"; done
	wait "$@"
}

# Starts a workload, as $pid, and waits until it holds still.
holding() {
	local said=$HERE/held-${#started[@]}
	background "$@" >"$said"
	eventually grep -q ready "$said"
	eventually is_asleep "$pid"
}

# Starts `elapsed` and the spans of checks.jq afresh. `start` and `trace` do so.
reset_clocks() {
	: >"$HERE/.spans"
	launched=${EPOCHREALTIME/[.,]/}
}

# clocked COMMAND...: the workloads that it starts report their spans (work_spans.h) when they finish.
# Each has "run" and "cpu", for its wall and CPU time, and "nap" for its sleeps.
clocked() { WORK_CLOCK=$HERE/.spans "$@"; }

# timed NAME COMMAND...: the time that it takes is a span of that name.
timed() {
	local began=${EPOCHREALTIME/[.,]/} ns
	"${@:2}"
	ns=$(((${EPOCHREALTIME/[.,]/} - began) * 1000))
	echo "{\"name\": \"$1\", \"sum\": $ns, \"max\": $ns}" >>"$HERE/.spans"
}

# Starts a tool, as $tracer, and waits until it is tracing. $TO replaces ./out.
start() {
	rm -f "$HERE/ready"
	mkfifo "$HERE/ready"
	reset_clocks
	"${LAUNCHER[@]}" "$BPFLIGHT" "$1" --ready-fd 7 "${@:2}" >"${TO:-$HERE/out}" 2>"$HERE/err" 3>&- 7>"$HERE/ready" &
	tracer=$!
	started+=("$tracer")
	read -r <"$HERE/ready"
}

stop() {
	kill -"${1:-INT}" "$tracer" 2>/dev/null || true
	wait "$tracer"
}

# trace TOOL [options] -- COMMAND: a whole run, as JSON. What the command prints goes to ./said.
trace() {
	reset_clocks
	"${LAUNCHER[@]}" "$BPFLIGHT" "$1" --json --output "$HERE/out" "${@:2}" >"$HERE/said" 2>"$HERE/err"
}

# watched 'TOOL [options]' COMMAND...: a whole run, as JSON. The command runs twice, in new directories:
# as an out-of-scope task in ./other, and then as $pid in ./target, which is the span "target". BY=--tree
# takes in its children.
watched() {
	local tool out_of_scope
	read -ra tool <<<"$1"
	mkdir -p other target
	cd other || return
	WORK_CLOCK='' gated "${@:2}"
	out_of_scope=$pid
	cd ../target || return
	gated "${@:2}"
	cd ..
	start "${tool[@]}" --json "${BY:---pid}" "$pid"
	complete "$out_of_scope"
	timed target complete "$pid"
	stop
}

# check [jq options] FILTER...: each filter must be true of ./out. checks.jq has their vocabulary.
check() {
	local options=() filter program='' failed
	local -x ELAPSED=$(((${EPOCHREALTIME/[.,]/} - launched) * 1000)) SPANS=''
	[ ! -f "$HERE/.spans" ] || SPANS=$(<"$HERE/.spans")
	while [[ $1 = --* ]]; do
		options+=("$1" "$2" "$3")
		shift 3
	done
	set -- '.[0].type == "start" and summary.type == "summary"' "$@"
	for filter; do program+="${program:+,} ([$filter] == [true])"; done
	[ -z "${SAVE_CHECKS-}" ] || save_check "$program" "${options[@]}"
	[ -z "${ONLY_SAVE_CHECKS-}" ] || return 0
	failed=$(jq -rs -L "$ROOT/tests/live" "${options[@]}" "include \"checks\"; [$program] | indices(false)[]" "$HERE/out") || return
	for filter in $failed; do echo "not true: ${*:filter+1:1}"; done
	[ -z "$failed" ] || { echo "elapsed: $ELAPSED; spans: $SPANS"; false; }
}

# save_check PROGRAM [jq options]: keeps all that a check reads, for tests/mutants/judge to run it again.
save_check() {
	local saved=$SAVE_CHECKS/${HERE##*/}-$((++checks_saved)) program=$1
	mkdir "$saved"
	cp "$HERE/out" "$saved"
	printf '%s\0' "${BATS_TEST_FILENAME##*/}: $BATS_TEST_DESCRIPTION" "$ELAPSED" "$SPANS" "${IN_GUEST-}" "$program" >"$saved/check"
	while [ $# -gt 1 ]; do
		if [[ $2 = --*file ]]; then
			cp "$4" "$saved/file-$3"
			printf '%s\0' "$2" "$3" "file-$3"
		else
			printf '%s\0' "${@:2:3}"
		fi
		shift 3
	done >>"$saved/check"
}

# Prints what a filter gives, for a failure's log or a later check.
show() { jq -cs -L "$ROOT/tests/live" "include \"checks\"; $1" "$HERE/out"; }

warned() { grep -qE -- "$1" "$HERE/err"; }

# refused STATUS PATTERN ARGUMENTS...: one or two lines on stderr, and nothing on stdout.
refused() {
	local wanted=$1 pattern=$2 code=0
	shift 2
	"${LAUNCHER[@]}" "$BPFLIGHT" "$@" >out 2>err || code=$?
	echo "bpflight $* gave $code"
	[ $code = "$wanted" ] && [ ! -s out ] && [ "$(wc -l <err)" -le 2 ] && warned "$pattern"
}

# Makes later tools run as nobody, with the capabilities given, such as +bpf,+perfmon.
drop_privileges() {
	cp "$BPFLIGHT" "$HERE/bpflight"
	BPFLIGHT=$HERE/bpflight
	LAUNCHER=(setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps "${1:--all}" --ambient-caps "${1:--all}")
}

# The mount of cgroup v2, or of the v1 hierarchy with this option.
cgroup_mount() {
	awk -v option="${1-}" '(option ? $3 == "cgroup" && index(","$4",", ","option",") : $3 == "cgroup2") {print $2; exit}' /proc/mounts
}

# new_cgroup PARENT [NAME] sets $cgroup.
new_cgroup() {
	cgroup=$1/${2:-bpflight-test-$$-${#undo[@]}}
	mkdir "$cgroup"
	defer eventually rmdir "$cgroup"
}

# A cgroup, as $cgroup, that may use a tenth of a CPU.
new_limited_cgroup() {
	local v1
	v1=$(cgroup_mount cpu)
	if [ -n "$v1" ]; then
		new_cgroup "$v1"
		echo 10000 >"$cgroup/cpu.cfs_quota_us"
	else
		echo +cpu >"$(cgroup_mount)/cgroup.subtree_control"
		new_cgroup "$(cgroup_mount)"
		echo '10000 100000' >"$cgroup/cpu.max"
	fi
}

# new_memory_cgroup LIMIT sets $cgroup.
new_memory_cgroup() {
	local v1
	v1=$(cgroup_mount memory)
	if [ -n "$v1" ]; then
		new_cgroup "$v1"
		echo "$1" >"$cgroup/memory.limit_in_bytes"
	else
		echo +memory >"$(cgroup_mount)/cgroup.subtree_control"
		new_cgroup "$(cgroup_mount)"
		echo "$1" >"$cgroup/memory.max"
	fi
}

# new_loop [SIZE]: a loop device of 64 MiB, as $disk (its name) and $device. So do the next two.
new_loop() {
	in_guest && modprobe loop
	truncate -s "${1:-64M}" "$HERE/backing-${#undo[@]}"
	device=$(losetup --find --show --partscan "$HERE/backing-${#undo[@]}")
	disk=${device#/dev/}
	defer losetup --detach "$device"
}

# new_slow_disk READ_MS [WRITE_MS]
new_slow_disk() {
	load_module brd rd_nr=1 /dev/ram0
	dmsetup create slow --noudevsync --table "0 16384 delay /dev/ram0 0 $1 /dev/ram0 0 ${2:-0}"
	defer dmsetup remove slow --noudevsync
	disk=dm-0 device=/dev/dm-0
}

# It cannot read sector 4660.
new_failing_disk() {
	modprobe sd_mod
	load_module scsi_debug opts=2 /dev/sda
	disk=sda device=/dev/sda
}

# new_filesystem TYPE [DEVICE] mounts one, by default on a new loop device, and enters it.
new_filesystem() {
	local -A mkfs=([ext4]='-q -E nodiscard -O ^resize_inode -J size=4 -b 4096' [xfs]='-qK' [btrfs]='-qK')
	if [ "$1" = tmpfs ]; then
		device=none
	else
		# Before 6.14 a filesystem asks for its checksum by name, and nothing loads that in a guest.
		! in_guest || modprobe -q crc32c_generic || true
		grep -qw "$1" /proc/filesystems || modprobe "$1" || skip "this kernel has no $1"
		if [ $# = 1 ]; then new_loop 400M; else mkfs[ext4]='-q -O ^has_journal'; fi
		# shellcheck disable=SC2086
		"mkfs.$1" ${mkfs[$1]} "$device" >/dev/null
	fi
	mkdir "$HERE/$1-${#undo[@]}"
	mount -t "$1" "$device" "$HERE/$1-${#undo[@]}"
	cd "$HERE/$1-${#undo[@]}" || return
	defer eventually umount "$PWD"
}

# load_module NAME [PARAMETER...] DEVICE
load_module() {
	modprobe "${@:1:$#-1}"
	defer modprobe -r "$1"
	eventually test -b "${!#}"
}

# How often a process's threads have left a CPU.
switches() { awk '/ctxt_switches/ {n += $2} END {print n}' /proc/"$1"/task/*/status; }

# The workload program with pids and a /tmp of its own. It is opened first, in case it is in /tmp.
CONTAINED_WORK=(unshare -pfm --mount-proc sh -c 'exec 5<"$0" && mount -t tmpfs tmp /tmp && exec /dev/fd/5 "$@"' "$WORK")

free_port() {
	port=$((20000 + RANDOM % 10000))
	! listens "$port" || free_port
}

listens() { [ -n "$(ss -Hltn "sport = :$1")" ]; }

# Debian's nginx with four workers, on loopback. Sets $pid and $port.
start_nginx() {
	free_port
	head -c 20000 /dev/urandom | base64 >index.html
	cat >nginx.conf <<-END
		daemon off; worker_processes 4; pid $HERE/nginx.pid; events {}
		http {
			access_log off; gzip on;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			server { listen 127.0.0.1:$port reuseport; root $HERE; }
		}
	END
	background setsid nginx -e stderr -p "$HERE" -c "$HERE/nginx.conf"
	defer kill -KILL -- "-$pid"
	eventually has_children "$pid" 4
	eventually listens "$port"
}

has_children() { [ "$(pgrep -cP "$1")" = "$2" ]; }
