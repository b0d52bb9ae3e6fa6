#!/usr/bin/env bats
# Files that are loaded after the start. The workload waits until it is probed, so counts are exact.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

# Makes DIRECTORY/libplugin.so for each, and lists them in "${plugins[@]}".
copy_plugin() {
	local each
	export WORK_NOTES=$HERE/err
	plugins=()
	for each; do
		mkdir -p "$each"
		cp "$BUILD/tests/libplugin.so" "$each"
		plugins+=("$HERE/$each/libplugin.so")
	done
}

GAP='note("brought a new file, .*/libplugin.so: any hit in its first [0-9]+ ms was missed")'

# bats test_tags=scope
@test "--follow probes a library that dlopen loads, says how long the gap was, and leaves out an out-of-scope task's" {
	every_guest
	copy_plugin other one two
	gated env WORK_HASTY=1 "$WORK" plugins plugin_work 7 "${plugins[@]}"
	out_of_scope=$pid
	gated "$WORK" plugins plugin_work 100 "${plugins[@]:1}" "${plugins[1]}"
	refused 1 "no library or program named 'plugin'" funccount -p "$pid" plugin:plugin_work
	warned '--follow waits for it'
	start funccount --json --follow -p "$pid" plugin:plugin_work
	complete "$out_of_scope" "$pid"
	stop
	check lossless 'rows | map([.function, .count]) == [["plugin_work", 300]]' "$GAP" 'note("waiting for a file")' \
		'summary.notes | map(capture("/(?<directory>[a-z]+)/libplugin.so: .* first (?<ms>[0-9]+) ms")) |
			map(.directory) == ["one", "two"] and every(.ms | tonumber * 1e6 | between(1e6; elapsed))'
}

@test "every probe tool follows" {
	copy_plugin one two
	work=("$WORK" plugins plugin_work 20 "${plugins[@]}")
	trace funclatency --follow -F plugin:plugin_work -- "${work[@]}"
	check lossless "$GAP" 'count == 40 and hists[0].function == "plugin_work"' 'hists[0].sum | between(4e3; elapsed)'
	trace funcslower --follow -u 0 -a 1 '*:plugin_w*' -- "${work[@]}"
	check lossless 'events | length == 40 and every(.function == "plugin_work" and .args == ["0x64"])'
	trace stackcount --follow libplugin.so:plugin_work -- "${work[@]}"
	check lossless 'through(";plugins;plugin_work;$") | value == 40'
	trace trace --follow 'r:plugin:plugin_work "%d to %d", (pid_t)arg1, retval' 't:sched:sched_process_exit' -- "${work[@]}"
	check lossless 'events | map(.message)[:-1] | length == 40 and every(. == "100 to 101")'
	trace trace --follow plugin:plugin_work --count-by arg1 -- "${work[@]}"
	check lossless 'rows | map(.count) == [40]'
	trace funcgraph --follow plugin:plugin_work -- "${work[@]}"
	check lossless 'records("call") | map([.function, .depth]) == [range(40) | ["plugin_work", 0], ["plugin_step", 1]]'
	trace probelat --follow plugin:plugin_work plugin:plugin_work --key arg1 -- "${work[@]}"
	check 'count | between(38; 39)'
}

@test "--follow probes a program that starts later in a root of its own, and one whose first run was too short" {
	mkdir -p root/{lib,lib64}
	cp /lib/x86_64-linux-gnu/libc.so.6 root/lib
	cp /lib64/ld-linux-x86-64.so.2 root/lib64
	cp "$BUILD/tests/libversioned.so" root/lib
	cp "$PROBED" root/server
	mkfifo go
	exec 8<>go
	gated sh -c 'PROBED_WAIT=1 exec unshare -m --root root /server pipes 1 <go'
	start funccount --json --follow --tree "$pid" /server:pipes
	release "$pid"
	eventually warned 'brought a new file, /server'
	echo >&8
	wait "$pid"
	stop
	check lossless 'rows | map(.count) == [1]'

	gated sh -c 'cp "$0" brief && ./brief getppids 1 && : >ran && read -r _ <go && ./brief getppids 1' "$WORK"
	start trace --json --follow --tree "$pid" brief:getppids
	kill -STOP "$tracer"
	release "$pid"
	eventually test -e ran
	kill -CONT "$tracer"
	eventually warned 'brought a new file, .*/brief'
	echo >&8
	wait "$pid"
	stop
	check 'events | length == 1'
}

@test "--follow never probes a file twice, and takes its breakpoints out of one that is rewritten" {
	copy_plugin one
	unset WORK_NOTES
	mkfifo go
	exec 8<>go
	gated sh -c '"$0" plugins plugin_work 10 "$1" && chmod 700 "$1" && ln "$1" libplugin.so.1 && cp "$0" another &&
		./another plugins plugin_work 10 ./libplugin.so.1 && cat "$2" >"$1" && WORK_HASTY=1 "$0" plugins plugin_work 0 "$1" &&
		read -r _ <go && "$0" plugins plugin_work 10 "$1"' "$WORK" "${plugins[0]}" "$BUILD/tests/libplugin-padded.so"
	start trace --json --follow --tree "$pid" "${plugins[0]}:plugin_work"
	release "$pid"
	eventually warned 'brought a new file'
	echo >&8
	wait "$pid"
	stop
	check lossless 'events | length == 30'
}

@test "a file that is rewritten loses its breakpoints, though nothing in the scope loads it" {
	local follow
	for follow in '' --follow; do
		copy_plugin one
		gated sleep 60
		start funccount --json $follow --tree "$pid" "${plugins[0]}:plugin_work"
		cp "$BUILD/tests/libplugin-padded.so" "${plugins[0]}"
		eventually warned 'libplugin.so was rewritten'
		[ "$(cat "/proc/$tracer/fdinfo/"* | grep -cE '^link_type:.(uprobe_multi|perf)')" = 0 ]
		WORK_HASTY=1 "$WORK" plugins plugin_work 10 "${plugins[0]}"
		stop
	done
}

@test "a late file's jump to another file is not taken to end in the libraries of the start" {
	host_only 'this does not depend on the kernel'
	export WORK_NOTES=$HERE/err
	gcc -O2 -shared -fPIC -o libjump.so -xc - <<<'int getsid(int); int jump(int pid) { return getsid(pid); }'
	own_libraries
	trace funclatency --follow jump:jump -- "$WORK" plugins jump 3 "$HERE/libjump.so"
	check 'note("jump can leave by a jump to unknown code")' 'count == 3'
}

@test "--follow keeps to its limits over many files, by letting go of those that nobody has mapped" {
	host_only 'this loads many files'
	grep -qa bpf_uprobe_multi_link /sys/kernel/btf/vmlinux || skip 'before Linux 6.6, a breakpoint does not show that its program is attached'
	copy_plugin {1..140}
	unset WORK_NOTES
	gated env WORK_HOLD=1 "$WORK" plugins plugin_work 3 "${plugins[@]}" >said
	start funccount --json --follow -p "$pid" plugin:plugin_work
	release "$pid"
	eventually grep -q ready said
	[ "$(find "/proc/$tracer/fd" -lname '*/libplugin.so' | wc -l)" -le 128 ]
	stop
	check lossless 'rows[0].count == 420' 'note("140 new files were probed in all")' 'summary.notes | length < 12'
	WORK_HASTY=1 trace trace --follow --max-probes 2 plugin:plugin_work -- "$WORK" plugins plugin_work 0 "${plugins[@]::4}"
	check 'note("the limit of 2 attach points is reached")'
}

@test "--follow says when nothing ever matched, or a late file does not suit the expression" {
	host_only 'this does not depend on the kernel'
	copy_plugin one
	trace funccount --follow nosuchlibrary:f -- true
	check 'note("no file that was loaded had nosuchlibrary:f")'
	WORK_HASTY=1 trace trace --follow 'plugin:plugin_work "%d", nosuchname' -- "$WORK" plugins plugin_work 1 "${plugins[0]}"
	check 'events == []' 'note("each hit in .*libplugin.so is missed: .*nosuchname")'
	trace funccount --follow t:sched:sched_process_exec -- true
	check 'note("changes nothing")'
}

@test "memleak follows an allocator that is loaded later, unless it is told not to" {
	copy_plugin one
	own_libraries
	gated "${LAUNCHER[@]}" "$WORK" plugins mi_malloc 30 "${plugins[0]}"
	start memleak --json -p "$pid" -z 100 -Z 100
	complete "$pid"
	stop
	check lossless 'through(";plugins;mi_malloc;$") | [value, total(.count)] == [3000, 30]' \
		'note("brought a new allocator, .*libplugin.so: any allocation in its first [0-9]+ ms")'
	refused 1 "no library or program named 'plugin'" memleak --no-follow -O plugin -- true
	refused 1 'no ELF file at /typo' memleak -O /typo -- true
	trace memleak --follow -O /typo -- true
	check 'note("waiting for /typo .* Go and Java have heaps")'
}
