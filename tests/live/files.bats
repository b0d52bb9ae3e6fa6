#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# bats test_tags=scope
@test "statsnoop sees each kind of stat, and no out-of-scope task" {
	watched statsnoop "$WORK" stats
	check "events[-7:] | map([.syscall, .path // .full_path, .error]) == [[\"stat\", \"by-stat\", null], [\"lstat\", \"by-stat\", null],
		[\"statfs\", \"by-stat\", null], [\"statx\", \"by-stat\", null], [\"fstat\", \"$HERE/target/by-stat\", null],
		[\"newfstatat\", \"by-nothing\", \"ENOENT\"], [\"stat\", \"by-stat\", null]]" "events | every(.pid == $pid)"
}

# bats test_tags=scope
@test "syncsnoop sees each kind of sync with its file, and no out-of-scope task" {
	new_filesystem ext4
	watched syncsnoop "$WORK" syncs
	check 'events | map(.syscall) == ["fsync", "fdatasync", "sync_file_range", "msync", "syncfs"]' \
		"events | map(.path) | unique == [null, \"$PWD/target/synced\"]"
}

# bats test_tags=scope
@test "fsslower has the size and offset of each route, on ext4, xfs and btrfs, and under overlayfs" {
	every_guest
	routes='events | map(select(.path | test("/(source|copy)$")) | [.op, .bytes, .offset_bytes, .error] | map(values)) == [
		["open", 0, 0], ["open", 0, 0], ["write", 10000, 0], ["write", 200, 5368709120], ["write", 300, 10000], ["read", 100, 1024],
		["read", 50, 5368709120], ["read", 60, 10300], ["read", 70, 2048], ["write", 70, 0], ["read", 80, 2118], ["write", 80, 8192],
		["fsync", 0, 0], ["read", 0, 70, "EBADF"]]'
	for type in btrfs xfs ext4; do
		new_filesystem $type
		watched "${type}slower -m 0" "$WORK" io-routes
		check "$routes" "events | every(.filesystem == \"$type\")" ".[0].tool == \"${type}slower\"" \
			'events | total(.latency_ns) | part_of(2 * spent("target"))'
	done
	in_guest && modprobe overlay
	BY=--tree watched 'fsslower -t ext4 0' unshare -m sh -c 'mkdir lower upper work merged &&
		mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged && cd merged && exec "$0" io-routes' "$WORK"
	check "$routes" 'events | total(.latency_ns) | part_of(2 * spent("target"))'
}

# bats test_tags=scope
@test "fileslower and fsdist put reads of a 20 ms disk there, and leave out fast ones" {
	guest_only 'this loads dm-delay'
	new_slow_disk 20
	new_filesystem ext4 "$device"
	dd if=/dev/zero of=data bs=64k count=10 conv=fsync status=none
	reads=(sh -c 'dd if=../data of=/dev/null iflag=direct bs=64k count=10 status=none; cat ../data ../data >/dev/null')
	BY=--tree watched fileslower "${reads[@]}"
	check 'events | map(select(.comm == "dd" and .filesystem == "ext4")) | length == 10 and all(.op == "read" and .bytes == 65536)' \
		'events | every(.latency_ns >= 1e7) and total(.latency_ns) <= spent("target")'
	BY=--tree watched ext4dist "${reads[@]}"
	check 'hists | map(select(.op == "read"))[0] | at_least(1e7) >= 10 and (.count | between(14; 40)) and .filesystem == "ext4"' \
		'hists | total(.sum) <= spent("target")'
}

# bats test_tags=scope,exact
@test "fsdist and filetop agree with fio, and leave out an out-of-scope task" {
	new_filesystem xfs
	fio=(fio --name=data --size=4M --bs=8k --rw=randrw --fsync=50 --thread --output-format=json --output="$HERE/fio.json")
	"${fio[@]}" --create_only=1
	background sh -c 'while head -c1 data.0.0; do sleep 0.05; done' >/dev/null
	trace xfsdist -- "${fio[@]}"
	check --slurpfile fio "$HERE/fio.json" '$fio[0].jobs[0] as $job | hists | map({(.op): .count}) | add |
		[.read, .write] == [$job.read.total_ios, $job.write.total_ios] and .fsync >= 4 and .open < 10' \
		'hists | map(select(.op == "read" or .op == "write")) | total(.sum) | part_of($fio[0] | fio_ns)'

	trace filetop -d . -i 100ms -- "${fio[@]}"
	check --slurpfile fio "$HERE/fio.json" "rows | every(.path == \"$PWD/data.0.0\" and .comm == \"fio\")" \
		'$fio[0].jobs[0] as $job | rows | [total(.reads, .read_bytes), total(.writes, .write_bytes)] ==
			[$job.read.total_ios + $job.read.io_bytes, $job.write.total_ios + $job.write.io_bytes]'
}

@test "a top table is ranked, marks its truncation, and sums what does not fit" {
	host_only 'this does not depend on the kernel'
	writes=(sh -c 'for n in $(seq 30); do head -c "${n}K" /dev/zero >"file$n"; done')
	"$BPFLIGHT" filetop --write-only -i 100 -- "${writes[@]}" >out
	sed -n 2p out | grep -qE '^[0-9:]{8} loadavg: '
	[ "$(sed -n 4p out | xargs)" = 'TID COMM READS WRITES R_Kb W_Kb T FILE' ]
	sed -n 5p out | grep -qE ' 30 +R file30$'
	[ "$(tail -1 out)" = '(10 more rows)' ]
	trace filetop --write-only -i 100 --map-size 4 -- "${writes[@]}"
	check 'rows | length == 5 and total(.write_bytes) == 465 * 1024 and any(.other and .path == "[other]")' 'note("other")'
}

@test "a top table is redrawn in place on a terminal" {
	host_only 'this does not depend on the kernel'
	background sh -c 'while :; do echo >>log; sleep 0.02; done'
	screen=(tmux -S "$HERE/tmux" -f /dev/null)
	"${screen[@]}" new-session -d -x 90 -y 12 "env -u NO_COLOR $BPFLIGHT filetop -p $pid 200ms" 3>&-
	defer "${screen[@]}" kill-server
	shows_table() { "${screen[@]}" capture-pane -p >out && sed -n 4p out | grep -q ' R log$'; }
	has_moved() { shows_table && [ "$(head -c8 out)" != "$first" ]; }
	eventually shows_table
	first=$(head -c8 out)
	eventually has_moved
	[ "$(grep -c loadavg out)" = 1 ]
}

# bats test_tags=scope,exact
@test "vfsstat counts each operation exactly, over several intervals, and no out-of-scope task's" {
	new_filesystem tmpfs
	watched 'vfsstat -i 20ms' "$WORK" churn 2000
	check 'rows | [total(.writes), total(.fsyncs), total(.creates), total(.unlinks), total(.mkdirs), total(.rmdirs)] | unique == [2000]' \
		'rows | [total(.reads), total(.opens)] | every(between(4000; 4020))' 'rows | total(.duration_ns) | between(spent("target") / 2; elapsed)'
}

# bats test_tags=scope
@test "filelife follows files through symlinks, renames and directories, and leaves out others" {
	mkdir real
	ln -s real link
	touch older
	background sh -c 'while :; do : >out_of_scope; rm out_of_scope; sleep 0.05; done'
	trace filelife -- sh -c ': >brief; : >real/aged; : >link/a; : >b; : >c; mkdir -p tree/x; : >tree/x/brief; : >>older
		rm brief real/a older; mv b c; sleep 0.3; rm "$PWD/link/aged" ./c; rm -r tree'
	check "events | map([(.path | ltrimstr(\"$HERE/\")), .ended_by]) == [[\"brief\", \"unlink\"], [\"real/a\", \"unlink\"],
		[\"c\", \"rename\"], [\"real/aged\", \"unlink\"], [\"c\", \"unlink\"], [\"tree/x/brief\", \"unlink\"]]" \
		'events[3] | (.age_ns | between(3e8; elapsed)) and .comm == "rm" and .creator_comm == "sh"'
}

@test "an unknown filesystem is refused with the choices, and an absent one is explained" {
	host_only 'this does not depend on the kernel'
	refused 2 "no filesystem 'ext5'" fsslower -t ext5
	warned 'choose from: .*ext4.*tmpfs'
	refused 2 'traces only xfs' xfsdist -t ext4
	refused 1 'cannot find the directory' filetop -d /no/such/folder
	! grep -q ' nfs4\? ' /proc/mounts || skip 'NFS is mounted here'
	trace nfsslower 0 -- cat /etc/passwd
	check 'events == []' 'note("no nfs filesystem is mounted")'
}
