#!/usr/bin/env bats
# --output: complete reports, private files, planted symlinks, and what SIGKILL leaves.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'

bpf_objects() { awk '$1 ~ /^(prog|map|link)_id:$/ {print substr($1, 1, length($1) - 4), "show id", $2}' /proc/"$1"/fdinfo/* | sort -u; }
# shellcheck disable=SC2086
is_gone() { ! bpftool $1 >/dev/null 2>&1; }

@test "SIGKILL leaves nothing attached, the old report as it was, and no other file" {
	mkdir reports
	echo old >reports/cpu.folded
	background "$WORK" naps 1000000 1000
	start profile --tree "$pid" -o reports/cpu.folded
	mapfile -t objects < <(bpf_objects "$tracer")
	[[ ${objects[*]} = *link*map*prog* ]]
	run ! is_gone "${objects[0]}"
	stop KILL || true
	for object in "${objects[@]}"; do eventually is_gone "$object"; done
	for delay in 0.01 0.05 0.1 0.2; do
		run -137 timeout -s KILL $delay "$BPFLIGHT" runqlat -p "$pid" -o reports/new.json
	done
	[ "$(ls -A reports)" = cpu.folded ]
	[ "$(cat reports/cpu.folded)" = old ]
}

@test "a report that does not fit leaves the old one, with or without /proc" {
	unsanitized 'ASan needs /proc'
	mkdir small
	mount -t tmpfs -o size=16k none small
	defer umount "$HERE/small"
	seq -f 'main;f%g 1' 5000 >big.folded
	for hidden in /mnt /proc; do
		echo old >small/report
		LAUNCHER=(unshare -m sh -c 'mount -t tmpfs none $0 && exec "$@"' "$hidden")
		refused 1 'No space left' report -f -o small/report big.folded
		[ "$(ls -A small) $(cat small/report)" = 'report old' ]
		"${LAUNCHER[@]}" "$BPFLIGHT" report --top 1 -o small/report big.folded
		[ "$(ls -A small) $(wc -l <small/report)" = 'report 2' ]
	done
}

@test "events and intervals can be followed in their file" {
	gated /bin/true followed
	target=$pid
	holding "$WORK" parked 0
	start execsnoop -p "$target,$pid" -o events
	complete "$target"
	eventually grep -q followed events
	stop
	start runqlat -p "$pid" -i 50ms -o intervals
	eventually grep -q 'no run-queue waits' intervals
	stop
	[ "$(stat -c %a events intervals | xargs)" = '600 600' ]
}

@test "another user's symlink is refused anywhere in the path, and ours are followed" {
	mkdir safe
	echo secret >safe/file
	ln -s safe/file last
	ln -s safe/new dangling
	ln -s safe directory
	chown -h 65534 last dangling directory
	ln -s "$HERE/directory/file" by-way-of
	for path in last dangling directory/file directory/../safe/new by-way-of "/proc/self/cwd/last"; do
		refused 1 'symlink that belongs to another user' list -o "$path"
	done
	[ "$(ls -A safe) $(cat safe/file)" = 'file secret' ]
	ln -s loop loop
	refused 1 'levels of symbolic' list -o loop
	refused 1 'Is a directory' list -o safe/
	chown -h 0 directory
	"$BPFLIGHT" list -o by-way-of
	[ -L by-way-of ]
	grep -q runqlat safe/file
}

@test "a file that is in the way is replaced, not written into" {
	echo secret >precious
	ln precious report
	chmod 666 report
	chown 65534 report
	(umask 0 && "$BPFLIGHT" list -o report)
	[ "$(stat -c '%a %u' report) $(cat precious)" = '600 0 secret' ]
	mount --bind precious report
	defer umount "$HERE/report"
	refused 1 'mount point' list -o report
}

@test "file descriptors, FIFOs and devices are written in place" {
	"$BPFLIGHT" list >wanted
	grep -q runqlat wanted
	"$BPFLIGHT" list -o /dev/stdout | cmp - wanted
	echo first >log
	"$BPFLIGHT" list -o /dev/fd/5 5>>log
	{ echo first; cat wanted; } | cmp - log
	mkdir -m 1777 shared
	mkfifo shared/pipe
	background cmp shared/pipe wanted
	"$BPFLIGHT" list -o shared/pipe
	wait "$pid"
	chown 65534 shared/pipe
	refused 1 'belongs to another user' list -o shared/pipe
	mknod full c 1 7
	refused 1 'No space left' list -o full
	[ -c full ]
}
