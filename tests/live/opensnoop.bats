#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# bats test_tags=scope
@test "opensnoop sees open, creat, openat2, a 32-bit open and long paths, and no out-of-scope task" {
	every_guest
	watched opensnoop "$WORK" open-routes
	check 'events | map(select(.path | . == null or . == "" or startswith("by-")) | [.path[:10], (.path | length), .error, .truncated]) == [
			["by-open", 7, null, false], ["by-creat", 8, null, false], ["by-openat2", 10, null, false], ["by-32", 5, null, false],
			["by-nothing", 10, "ENOENT", false], ["", 0, "ENOENT", false], [null, 0, "EFAULT", false],
			["by-folder/", 4096, "ENAMETOOLONG", true], ["by-folder/", 3000, null, false]]' \
		'events | map(select(.path == "by-openat2" or .path == "by-creat") | [.flags, .mode]) == [[577, 420], [66, 416]]' \
		'events | every((.errno == 0) == (.fd >= 0))' "events | every(.pid == $pid)" lossless
}

@test "opensnoop -F gives the file really opened, through a file descriptor, a symlink and a bind mount" {
	mkdir -p real/inner view
	touch real/inner/file
	ln -s inner/file real/link
	trace opensnoop -F -- unshare -m sh -c 'mount --bind real view && cd / && exec "$0" open-at "$1/view" link inner/../none /proc/self/fd/0' "$WORK" "$HERE" < <(:)
	check "events[-3:] | map([.path, .full_path]) == [[\"link\", \"$HERE/view/inner/file\"],
		[\"inner/../none\", \"$HERE/view/none\"], [\"/proc/self/fd/0\", \"[pipefs]\"]]"
}

@test "opensnoop -F takes 1,500 directories whole, and marks what is past its limit" {
	host_only 'this does not depend on the kernel'
	deep=$(printf 'd/%.0s' {1..1500})
	mkdir -p "$deep"
	(cd "$deep" && mkdir -p "$deep")
	trace opensnoop -F -- "$WORK" open-at "$deep" "$deep"
	check "events[-2].full_path + \"/\" == \"$HERE/$deep\"" 'events[-1].full_path | test("^.truncated.(/d){2000,}$")'
}

@test "opensnoop writes 1,000,000 of 1,000,000 opens to a file" {
	opens=$(scaled 1000000 10000)
	touch target
	"$BPFLIGHT" opensnoop --output out -- "$WORK" opens "$opens" target 2>err
	[ "$(grep -c ' 0 target$' out)" = "$opens" ]
	run ! warned ring_full
}

# bats test_tags=exact
@test "with a stalled reader, opens written plus lost is exactly what happened" {
	host_only 'this does not depend on the kernel'
	trace opensnoop -x -- "$WORK" opens 0 missing
	to_start=$(show 'events | length')
	mkfifo pipe
	exec 8<>pipe
	gated "$WORK" opens 100000 missing
	TO=pipe start opensnoop -x --json --buffer-size 64K -p "$pid" 8>&-
	complete "$pid"
	exec 9<pipe 8>&-
	cat <&9 >out
	stop
	check 'summary.lost_by.ring_full > 0' "(events | length) + summary.lost_by.ring_full == 100000 + $to_start"
}

@test "opensnoop has BCC's columns and filters, and callers" {
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" opensnoop -eUx -- "$WORK" opens 1 "$HOSTILE" >out
	[ "$(head -1 out | xargs)" = 'UID PID COMM FD ERR FLAGS MODE PATH' ]
	tail -1 out | grep -qE '^0 +[0-9]+ +work +-1 +2 00000000 0000 =1\\n\\x1b;\\xff</script>$'
	trace opensnoop -c -f O_RDWR -f O_TRUNC -n '^wor' -- "$WORK" open-routes
	check 'events | map(.path) == ["by-creat", "by-openat2"] and all(.complete and (path | test(";main;open_routes;")))'
	refused 2 'one of O_RDONLY, ' opensnoop -f O_NONSENSE
}

@test "--count-by ranks events, in every format, and refuses an unknown field with the choices" {
	host_only 'this does not depend on the kernel'
	opens=(sh -c '"$0" opens 30 "$1"; WORK_COMM=other "$0" opens 700 missing; "$0" opens 5 /etc/passwd/x' "$WORK" "$HOSTILE")
	trace opensnoop -x --count-by comm,error,path -i 10ms -- "${opens[@]}"
	check 'events == []' 'rows | group_by(.path) | map([.[0].comm, .[0].error, total(.count)]) |
		contains([["other", "ENOENT", 700], ["work", "ENOTDIR", 5]]) and any(. == ["work", "ENOENT", 30])'
	"$BPFLIGHT" opensnoop -x --count-by comm,error,path --rows 2 -- "${opens[@]}" >out
	[ "$(head -2 out | xargs)" = 'COUNT COMM ERROR PATH 700 other ENOENT missing' ]
	[ "$(wc -l <out)" = 4 ]
	tail -1 out | grep -qE '^\([0-9]+ more rows?\)$'
	"$BPFLIGHT" opensnoop -x --count-by path --format prom -- "${opens[@]}" >out
	promtool check metrics <out
	grep -qx 'bpflight_opensnoop_events_total{path="missing"} 700' out
	"$BPFLIGHT" execsnoop --count-by comm --csv -- "${opens[@]}" | sed -n 2p | grep -q ',3,work,$'
	refused 2 "no field 'file'" opensnoop --count-by comm,file
	warned 'choose from: pid, tid, comm, uid, fd, '
}
