#!/usr/bin/env bats
# Arguments and results are read from where the calling convention has them, and keep their signs.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

CONVENTIONS=$BUILD/tests/conventions

@test "a signature places arguments after floats, pairs and structs, in registers and on the stack" {
	mapfile -t probes <"$WORKLOADS/conventions.probes"
	trace trace "${probes[@]}" -- "$CONVENTIONS"
	diff <(show 'events[].message' | jq -r .) "$WORKLOADS/conventions.said"
	check lossless 'summary.notes == []'
}

@test "a signature follows Go's convention" {
	host_only 'this does not depend on the kernel'
	trace trace 'r:::main.scale(double, char *name, long length, long a, ...) "%s %d %ld %d", str(name, length), a, arg10, retval' -- "$CONVENTIONS-go"
	check 'events | map(.message) == ["tea 1 -7 18"]'
}

@test "what cannot be placed is refused, with the cause and a fix" {
	host_only 'this does not depend on the kernel'
	mistaken 'in a floating-point register' '"%f", ' 'in memory' "$CONVENTIONS"':mixed(double a) "%f", a'
	mistaken 'not a floating-point number' '"%f", ' 'general registers' "r:$CONVENTIONS"':mixed "%f", retval'
	mistaken 'has 128 bits' '"%d", ' 'cast it to long' "$CONVENTIONS"':wide(int a, __int128 b) "%d", b'
	mistaken 'layout is not known' '"%d", ' 'for each register' "$CONVENTIONS"':own(struct request r, int n) "%d", n'
	mistaken 'layout is not known' '"%d", ' 'for each register' "$CONVENTIONS"':own(sector_t s, int n) "%d", n'
	mistaken "program's own struct" 'r->' 'at an offset' "$CONVENTIONS"':own(struct request *r) "%d", r->tag'
	mistaken "program's own struct" '"%p", ' 'at an offset' "$CONVENTIONS"':own(struct request *r) "%p", r + 1'
	mistaken 'can read 6 of' 'arg6, ' 'second probe' "r:$CONVENTIONS"':many "%d%d%d%d%d%d%d", arg1, arg2, arg3, arg4, arg5, arg6, arg7'
	mistaken 'fewer arguments' '"%d", ' 'leave the signature out' 'vfs_read(long, long, long, long, long e) "%d", e'
	mistaken 'another size in the kernel' '"%d", ' 'leave the signature out' 'tcp_setsockopt(void *, int, int, char *value, int size) "%d", size'
	mistaken "past Go's registers" '"%d", ' 'in a register' "$CONVENTIONS-go"':main.main "%d", arg10'
	refused 1 'not 64-bit' trace -p $$ "$BUILD/tests/exec-32"':_start "%d", arg1'
	trace trace ':own "%d", ((struct request *)arg1)->tag' -- "$CONVENTIONS"
	check "note(\"struct request is laid out as the kernel's\")"
}

@test "a clone's registers are not shown as its function's arguments" {
	host_only 'this does not depend on the kernel'
	trace trace 'r:::cloned(int dropped, int kept) "%d %d %d", dropped, kept, retval' -- "$CONVENTIONS"
	check 'events | map(.message) == ["1 2 3", "[unreadable] [unreadable] [unreadable]"]' 'note("cloned.constprop.0 is a clone")'
	trace trace ':cloned (arg1 > 2)' -- "$CONVENTIONS"
	check 'events == []' 'note("1 hit is left out")' 'note("is a clone")'
	trace trace :cloned --count-by function -- "$CONVENTIONS"
	check 'rows | map(.count) == [2]' 'note("is a clone") | not'
	trace funcslower -m 0 -a 2 :cloned -- "$CONVENTIONS"
	check 'events | map([.args, .retval]) == [[["0x1", "0x2"], "0x3"], [["[unreadable]", "[unreadable]"], null]]' 'note("is a clone")'
	refused 1 'lonely exists only as a clone' trace ':lonely "%d", arg1' -- "$CONVENTIONS"
	trace trace ':lonely.isra.0 "%d", arg1' -- "$CONVENTIONS"
	check 'events | map(.message) == ["4"]' 'note("these are its registers")'
}

@test "a negative int with no type keeps its sign in sums, keys, histograms and comparisons" {
	host_only 'this does not depend on the kernel'
	trace trace r:::signed_result --count-by retval --sum retval -- "$CONVENTIONS"
	check 'rows | map([.retval, .count, .sum]) == [[2, 3, 6], [-1, 7, -7]]' 'note("in 7 hits, a value with no type")'
	trace trace ':signed_result (arg1 > 1)' --sum '(long)arg2' -- "$CONVENTIONS"
	check 'rows | map([.count, .sum]) == [[3, 9 * 1073741824]]'
	trace trace :signed_result --hist arg1 -- "$CONVENTIONS"
	check 'hists | map([.count, .sum]) == [[3, 6]]' 'note("7 hits are left out: a histogram has no negative")'
	trace trace :signed_result --sum arg2 -- "$CONVENTIONS"
	check 'rows[0].sum == 30 * 1073741824' 'note("in 10 hits, a value with no type")'
	trace trace ':signed_result(int n)' --sum n -- "$CONVENTIONS"
	check 'rows[0].sum == -1' 'summary.notes == []'
	for format in text csv prom; do
		"$BPFLIGHT" trace ':signed_result(int n) (n < 0)' --count-by n --sum n --format $format -- "$CONVENTIONS" >out
		grep -qE '^ +7 +-7 -1$|,7,-7,-1,|^bpflight_trace_sum_total\{n="-1"\} -7$' out
	done
}

@test "kernel functions and system calls have the same arguments by fentry and by kprobes" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	every_guest
	probes=('::tcp_setsockopt "%d %d %d", *(int *)optval.user, optval.is_kernel, optlen'
		'__x64_sys_splice(int in, long, int out) "%d %d", in, out'
		'r::__x64_sys_splice "%d %d %d %d %d", arg4, arg5, arg6, regs->si, arg1->r10'
		'__ia32_compat_sys_lseek(int fd, long offset, int whence) "%d %ld %d", fd, offset, whence')
	expected='"77 0 4", "-1 -3", "4 5 6 2 4", "-7 -8 9"'
	# Its second pair finds one register left.
	if grep -q ' sk_getsockopt$' /proc/kallsyms; then
		probes+=('sk_getsockopt "%d %d", optname, *(int *)optlen.user')
		expected+=', "3 3"'
	fi
	for avoid in '' fentry; do
		BPFLIGHT_AVOID=$avoid trace trace "${probes[@]}" -- "$CONVENTIONS" 32
		check "events | map(.message) | sort == ([$expected] | sort)"
		BPFLIGHT_AVOID=$avoid trace funcslower -m 0 -a 6 tcp_setsockopt __x64_sys_splice tcp_close -- "$CONVENTIONS"
		check 'events[0] | .args[1:] == ["0x6", "0x6", "[unreadable]", "0x4"] and .retval == "0x0"' \
			'events[1] | .args[3:] == ["0x4", "0x5", "0x6"] and .retval == "0xfffffffffffffff7"' \
			'events[2] | (.args | length) == 2 and .retval == null'
	done
}
