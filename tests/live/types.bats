#!/usr/bin/env bats
# A program's own types, lines and inlined functions, from its DWARF.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

TYPED=$BUILD/tests/typed

line_of() { grep -nF "$2" "$ROOT/tests/workloads/$1" | cut -d: -f1; }

# said FUNCTION MESSAGE...: all of its messages, in order.
said() {
	show "events | map(select(.function == \"$1\") | .message)"
	check --arg wanted "$(printf '%s\n' "${@:2}")" "events | map(select(.function == \"$1\") | .message) | join(\"\\n\") == \$wanted"
}

# The same answers, whoever compiled it and however.
reads_everything() {
	local loop
	loop=typed.c:$(line_of typed.c 'in the loop')
	echo "$1"
	trace trace \
		':handle (r->state == BUSY || retry) "%d %s %s:%d %s %d %d %d %d %d %.1f %d", r->id, r->state, r->peer->name, arg1->peer->port, r->path, r->urgent, r->level, r->bytes, r->grid[1][2], size, r->load, served' \
		':spread "%d %d %d %d %s %d", span.from, span.to, d, last, ((peer_t *)&home)->name, FAILED' \
		':tally "%d", amount' ":$loop \"%d %d\", i, square" -- "$1" 3
	said handle '1 BUSY home:80 /index 1 -3 7 6 0 0.5 1001' '2 FAILED home:80 /index 1 -3 7 6 10 0.5 1002'
	said spread '11 12 4 -5 home -1'
	check 'events | map(select(.function == "tally")) | length == 6' 'note("tally is only inlined, so it is probed at 2 copies")' lossless
	check 'events | map(select(.function == "tally") | .message) | . == ["0", "100", "1", "101", "2", "102"] or (.[0, 2, 4] |= null) == [null, "[optimised out]", null, "[optimised out]", null, "[optimised out]"]'
	said "$loop" '0 0' '1 1' '2 4'
}

@test "trace reads a program's arguments, members, enums, globals and locals by name" {
	reads_everything "$TYPED-gcc-5-2"
	trace trace 'r:::handle (retval != BUSY) "%s %d %d %d", retval, size, r->id, served' -- "$TYPED-gcc-5-2" 3
	said handle 'FAILED -10 0 1001' 'FAILED 10 2 1003'
}

@test "gcc and clang, DWARF 4 and 5, -O0 and -O2 give the same answers" {
	host_only 'this does not depend on the kernel'
	for program in "$TYPED"-{gcc,clang}-{4,5}-{0,2}; do reads_everything "$program"; done
}

@test "the types can be in a debug file, compressed, shared by dwz, or split" {
	host_only 'this does not depend on the kernel'
	cp "$TYPED-gcc-4-2" program
	cp "$TYPED-gcc-4-0" other
	dwz -m shared.debug -M "$HERE/shared.debug" program other
	objcopy --only-keep-debug --compress-debug-sections=zlib program program.debug
	objcopy -S --add-gnu-debuglink=program.debug program
	reads_everything ./program
	gcc -O2 -g -gsplit-dwarf -no-pie -o split "$ROOT/tests/workloads/typed.c"
	trace trace ':handle "%s %s", r->peer->name, r->state' -- ./split 1
	said handle 'home FAILED'
	rm program.debug
	objcopy -g other
	mistaken "has no 'r'" '"%d", ' 'has no DWARF: build it with -g' './other:handle "%d", r->id'
}

@test "enums are keys by name, and a probe leaves out an out-of-scope task" {
	watched "trace $TYPED-gcc-5-0:handle --count-by r->state,r->peer->name --sum size" "$TYPED-gcc-5-0" 5
	check 'rows | map([.r_state, .r_peer_name, .count, .sum]) == [["FAILED", "home", 3, 30], ["BUSY", "home", 2, 20]]'
}

@test "argN means what it did without DWARF" {
	host_only 'this does not depend on the kernel'
	trace trace ':handle "%d %d", *(int *)(arg1 + 4), ((struct request *)arg1)->level' -- "$TYPED-gcc-5-2" 1
	said handle '-1 -3'
	trace trace ':handle (arg2 < 0) "%d %d", (*arg1).level, arg1[0].level' -- "$TYPED-gcc-5-2" 3
	said handle '-3 -3'
	gcc -g -O0 -no-pie -o with -xc - <<<'enum e { A, B }; long words[3];
		char *f(long *p, char *s, enum e e, int i, double d, long l, long m) { return s; }
		int main(void) { return !f(words, "text", B, -2, 0.5, 5, 6); }'
	objcopy -g with without
	for program in with without; do
		trace trace 'r:::f "%lu %lu %lu %ld %d %d", (arg1) + 8, 8 + arg1 + 8, (retval) - 1, arg4, arg5, arg6' -- ./$program
		jq -c 'select(.message) | .message' out >$program.said
		trace trace r:::f --count-by arg1,arg2,arg3,arg4,retval --sum arg2,retval -- ./$program
		check 'rows | length == 1'
		jq -c 'select(.sum_arg2) | with_entries(select(.key | test("arg|retval")))' out >>$program.said
	done
	cat with.said
	[ "$(wc -l <with.said)" = 2 ]
	diff with.said without.said
}

@test "a probe on a long nop leaves a leaf function's variables alone" {
	gcc -o leaf -xc - <<<'long keep(long); int main(void) { for (long i = 0; i < 5; i++) if (keep(i) != i) return 1; }
		asm(".text; .globl keep; .type keep, @function; keep: mov %rdi, -8(%rsp); .byte 15, 31, 68, 0, 0;"
		    "mov -8(%rsp), %rax; ret; .size keep, . - keep");'
	trace funccount ./leaf:keep+5 -- sh -c './leaf && echo unharmed'
	grep -qx unharmed said
	check 'rows | map(.count) == [5]'
}

@test "a library's variable is read where the program has its copy" {
	host_only 'this does not depend on the kernel'
	gcc -g -O2 -shared -fPIC -o libcount.so -xc - <<<'int level = 1; int report(int pid) { return level + pid; }'
	gcc -o user -xc - -L. -lcount "-Wl,-rpath,$HERE" <<<'extern int level; int report(int); int main(void) { level = 9; return report(-9); }'
	trace trace './libcount.so:report (pid > 0) "%d %d", level, args->pid' -- ./user
	said report '9 -9'
	check 'note("own is args->pid")'
}

@test "trace follows C++'s classes, references and namespaces" {
	host_only 'this does not depend on the kernel'
	for program in "$TYPED"-{g++,clang++}-5-{0,2}; do
		echo "$program"
		trace trace ':shop::Cart::add "%s %d %d %d %d", this->size, this->price, item.price, count, shop::stock' \
			':shop::Cart::touch "%d", times' -- "$program"
		said shop::Cart::add 'Large 7 9 3 42'
		said shop::Cart::touch 3
	done
	for program in "$TYPED"-g++-5-{0,2}; do
		trace trace ':shop::Cart::add "%s", label._M_dataplus._M_p' -- "$program"
		said shop::Cart::add pears
	done
}

@test "trace reads Go's arguments, strings and results from its registers" {
	local body
	body=typed.go:$(line_of typed.go 'in the body')
	trace trace ':main.handle (path != "/inde") "%d %s %s %d %s %d %d %d", r.ID, r.Peer.Name, path, path.len, str(body.array, body.len), mixed.Small, mixed.Wide, served' \
		':main.double "%d", main.served' ":$body \"%d %s\", r.ID, path" -- "$TYPED-go"
	said main.handle '0 hom /index 6 ind -2 99 1000' '2 hom /ind 4 ind -2 99 1002'
	said main.double 1003
	said "$body" '0 /index' '1 /inde' '2 /ind'
	trace trace 'r:::main.handle "%s <%s> %d %d", path, retval, retval2, retval3 != 0' -- "$TYPED-go"
	said main.handle '/index </in> -7 0' '/inde </in> -7 0' '/ind <> 6 1'
	trace trace 'r:::main.handle (retval != 0)' --sum 'retval - retval + 1' -- "$TYPED-go"
	check 'rows | map(.sum) == [2]'
}

@test "FUNCTION+OFFSET takes the start of each instruction, and nothing between" {
	host_only 'this does not depend on the kernel'
	local program=$TYPED-gcc-5-0 starts probes=() at
	mapfile -t starts < <(objdump -dw --disassemble=handle "$program" | sed -n 's/^ *\([0-9a-f]*\):\t.*/\1/p')
	for at in "${starts[@]:1}"; do probes+=("$program:handle+$((0x$at - 0x${starts[0]}))"); done
	trace funccount "${probes[@]}" -- "$program" 4
	check "rows | length == ${#probes[@]} and all(.count == 4)"
	refused 1 'within an instruction, which starts at \+0x1; the next is at \+0x4' funccount "$program:handle+2" --pid $$
	refused 1 'has only 0x[0-9a-f]+ bytes' funccount "$program:handle+0x4000" --pid $$
	refused 2 'offset that is no number' funccount "$program:handle+4k" --pid $$
}

@test "what cannot be probed or read is refused with the reason, at its place" {
	host_only 'this does not depend on the kernel'
	local program=$TYPED-gcc-5-2 empty
	empty=$(line_of typed.c 'no code')
	refused 1 "line $empty has no code: the nearest that have are [0-9]+ and [0-9]+" funccount "$TYPED-gcc-5-0:typed.c:$empty" --pid $$
	refused 1 'no source file matches' funccount "$program:yped.c:50" --pid $$
	refused 1 'only inlined, and its copies have no returns' funclatency "$program:tally" --pid $$
	refused 1 'only a whole function has a return' trace "r:$program:handle+7" --pid $$
	mistaken "'unused' is optimised out" '"%d", ' 'less optimisation' "$TYPED-clang-5-2"':ignore "%d", unused'
	mistaken "struct peer has no field 'nam'" 'peer->' 'name, port' "$program"':handle "%s", r->peer->nam'
	mistaken "has no 'sise'" '"%d", ' 'it has: r, size, retry' "$program"':handle "%d", sise'
	mistaken 'no definition of this struct' '((struct ' 'check its name' "$program"':handle "%d", ((struct reqest *)r)->id'
	mistaken 'BTF does not describe' '((struct ' '' 't:sched:sched_switch "%d", ((struct nosuch *)arg2)->x'
	mistaken 'thread-local' '"%d", ' 'as an argument' "$program"':handle "%d", own'
	mistaken 'floating-point register' '"%f", ' 'in memory' "$program"':spread "%f", scale'
	mistaken 'is a local variable' '"%d", ' 'FILE:LINE' "$program"':add_up "%d", total'
}

@test "tplist shows a program's signatures" {
	host_only 'this does not depend on the kernel'
	trace tplist -f -l "$TYPED-clang-4-2" handle
	check 'rows | map(.signature) == ["enum state handle(struct request *r, int size, _Bool retry)"]'
	"$BPFLIGHT" tplist -vf -l "$TYPED-go" main.handle | tee out
	grep -qF 'main.handle(r *main.Request, path string, scale float64, body []uint8, mixed main.Mixed) (string, int32, error)' out
}

# bats test_tags=exact
@test "trace keeps several sums, extremes, means and histograms at once" {
	local program=$TYPED-gcc-5-2
	trace trace :handle --count-by 'r->state' --sum size,r-\>id --min size --max size --mean size --hist r-\>id --hist 'size + 10' -- "$program" 6
	check 'rows | map([.r_state, .count, .sum_size, .sum_r_id, .min, .max, .mean]) == [["BUSY", 3, 60, 9, 0, 40, 20], ["FAILED", 3, 30, 6, -10, 30, 10]]' \
		'hists | map([.of, .r_state, .count, .sum]) == [["r->id", "BUSY", 3, 9], ["r->id", "FAILED", 3, 6], ["size + 10", "BUSY", 3, 90], ["size + 10", "FAILED", 3, 60]]'
	trace trace :handle --maximum '-size - 20' --minimum '*(int *)0' -- "$program" 6
	check 'rows | map([.count, .min, .max]) == [[6, null, -10]]' 'note("6 hits are left out: a value could not be read")'
	refused 2 'room for 8' trace :handle --sum 1,2,3,4,5 --hist 6,7,8,9 -- "$program" 1
}

@test "trace takes a stack as a key" {
	local program=$TYPED-gcc-5-2 mode getppid=110
	for mode in auto copy; do
		trace trace :handle --count-by 'ustack,r->state' --sum size --unwind $mode -- "$program" 6
		check 'rows | map([.r_state, .count, .sum, (path | endswith(";main;handle;"))]) == [["BUSY", 3, 60, true], ["FAILED", 3, 30, true]]'
	done
	trace trace "t:raw_syscalls:sys_enter (arg2 == $getppid)" --count-by kstack -U --hist 5 -- "$program" 6
	check 'hists | map([.count, (path | test(";main;add_up;")), (.kernel | length > 0)]) == [[6, true, true]]'
	"$BPFLIGHT" trace :handle --count-by ustack --sum size --format folded -- "$program" 6 | tee out
	grep -qE ';main;handle 90$' out
	trace trace t:syscalls:sys_enter_getppid --count-by kstack -- "$program" 6
	check '(rows[0].kernel | length == 0) == note("no kernel stack")'
}
