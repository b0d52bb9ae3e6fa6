#!/usr/bin/env bats
# Which directory a file is in, whatever leads to it.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# mount_at DIRECTORY MOUNT_ARGUMENTS...
mount_at() {
	mkdir -p "$1"
	mount "${@:2}" "$1"
	defer eventually umount "$(realpath "$1")"
}

# writes_below DIRECTORY FILE...: the Nth file gets N bytes.
writes_below() {
	trace filetop --write-only -d "$1" -- sh -c 'for file; do text=x$text; printf $text >>"$file"; done' sh "${@:2}"
}

written='rows | map(.write_bytes) | sort'

@test "filetop -d keeps to one btrfs subvolume, where inode numbers repeat" {
	new_filesystem btrfs
	btrfs -q subvolume create one
	mkdir one/logs
	touch one/logs/file
	btrfs -q subvolume snapshot one two
	[ "$(stat -c %i one/logs/file)" = "$(stat -c %i two/logs/file)" ]
	mount_at "$HERE/alone" -o subvol=two "$device"
	files=(one/logs/file two/logs/file top "$HERE/alone/other")
	writes_below one "${files[@]}"
	check "$written == [1]"
	writes_below two/logs "${files[@]}"
	check "$written == [2]"
	writes_below "$HERE/alone" "${files[@]}"
	check "$written == [2, 4]"
	writes_below . "${files[@]}"
	check "$written == [1, 2, 3, 4]"
}

@test "filetop -d finds a directory through bind mounts and on overlayfs, and says what is mounted below it" {
	! in_guest || modprobe overlay
	grep -qw overlay /proc/filesystems || skip 'this kernel has no overlayfs'
	mount_at lower -t tmpfs none
	mount_at upper -t tmpfs none
	# The layers number their inodes alike.
	mkdir -p lower/{a,b} upper/{files/c,work}
	mount_at merged -t overlay -o lowerdir=lower,upperdir=upper/files,workdir=upper/work,xino=off none
	mount_at bound --bind merged/a
	mount_at merged/a/inner -t tmpfs none
	files=(merged/a/file merged/b/file merged/c/file bound/other merged/a/inner/file)
	writes_below merged/a "${files[@]}"
	check "$written == [1, 4]" 'note("mounted below.*/merged/a/inner$")'
	writes_below bound "${files[@]}"
	check "$written == [1, 4]"
	writes_below merged/c "${files[@]}"
	check "$written == [3]" 'note("mounted below") | not'
}

@test "filetop -d lets its filesystem be unmounted" {
	host_only 'this does not depend on the kernel'
	grep -qw overlay /proc/filesystems || skip 'this kernel has no overlayfs'
	mount_at layers -t tmpfs none
	mkdir layers/{lower,upper,work} merged
	mount -t overlay -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work none merged
	defer umount -q "$HERE/merged"
	start filetop --json -d merged --pid $$
	umount merged
	stop
}

@test "filelife follows a symlink that no creation used, also after it is changed" {
	host_only 'this does not depend on the kernel'
	mkdir a b old
	touch old/same
	ln -s a current
	trace filelife -- sh -c ': >a/same; : >b/same; : >new; rm old/same current/same; sleep 0.3
		ln -sfn b current; rm current/same; mv new current/moved; rm b/moved'
	check "events | map(.path | ltrimstr(\"$HERE/\")) == [\"a/same\", \"b/same\", \"b/moved\"]" lossless
}

@test "filelife looks up no path for each event" {
	host_only 'this does not depend on the kernel'
	mkdir old new
	ln -s new link
	touch old/{1..500}
	gated bash -c 'touch new/{251..750}; rm old/* link/*'
	workload=$pid
	start filelife --json --tree "$workload"
	lifer=$tracer
	TO=$HERE/calls start syscount --json --tree "$lifer"
	complete "$workload"
	kill -INT "$lifer" && wait "$lifer"
	stop
	check 'events | length == 500' lossless
	cp calls out
	check 'rows | map(select(.syscall | test("readlink|stat"))) | total(.count) | between(1; 100)'
}

@test "filelife goes on when a path leads into a dead mount" {
	guest_only 'this mounts a filesystem that never answers'
	modprobe fuse
	mkdir -p above/dead here
	touch above/dead/same
	start filelife --json --comm rm
	# The tool reads its events only once the directory has gone under a mount with no server.
	kill -STOP "$tracer"
	cp "$(command -v touch)" rm
	./rm here/same here/later
	rm above/dead/same here/later
	exec {fuse}<>/dev/fuse
	mount -i -t fuse -o "fd=$fuse,rootmode=40000,user_id=0,group_id=0" none above
	defer umount --lazy --no-canonicalize "$HERE/above"
	kill -CONT "$tracer"
	eventually grep -q here/later out
	stop
	exec {fuse}>&-
	check 'events | length == 1' 'summary.lost_by.unmatched == 1' 'note("could not follow the symlinks")'
}
