#!/usr/bin/env bats
# Frames that are not plain return addresses, and whose a stack is.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "the kernel function that an interrupt struck at its first byte is named, not its neighbour" {
	guest_only 'emulation interrupts at first bytes often'
	every_guest
	awk '$2 ~ /^[tT]$/ && $3 !~ /^__pfx_/ {print "0x" $1, $3}' /proc/kallsyms >starts
	for avoid in '' snprintf; do
		BPFLIGHT_AVOID=$avoid trace stackcount -K t:timer:hrtimer_expire_entry -- \
			dd if=/dev/zero of=/dev/null bs=1 count=400000 status=none
		check 'stacks | every(.kernel | none(.name | startswith("__pfx_")))'
		jq -r '.kernel | arrays | .[(map(.name) | index("asm_sysvec_apic_timer_interrupt") // 0 | select(. > 0)) - 1] |
			"\(.offset) \(.name)"' out >struck
		[ "$(grep -cFxf struck starts)" -ge 3 ]
	done
}

@test "under a signal handler, a fault in a function's first instruction is in that function" {
	for mode in kernel copy; do
		trace profile -U -F 499 --unwind $mode -- "$WORK" trap "$(scaled 300 2000)"
		check "through(\";spin_in_handler;\") | value | between($(scaled '50; 170' '8; 1130'))" \
			'complete_share(";spin_in_handler;"; "^;_start;.*;trap;traps_at_once;[^;]+;spin_in_handler;") == 1'
	done
}

@test "a program under another tool's uprobes has complete stacks, and no generated code" {
	every_guest
	TO=/dev/null start funclatency --comm "steps-$$" "$WORK:stepped_*"
	for mode in kernel copy; do
		WORK_COMM=steps-$$ trace profile -U -F 199 --unwind $mode -- "$WORK" steps "$(scaled 700 2100)"
		show 'stacks | group_by(path) | map([value, .[0].cut_by, (.[0] | path)]) | sort | .[-8:]'
		check 'stacks | every(.user | none(.kind == "jit"))' 'note("generated code") | not' \
			'through("^;_start;.*;main;steps;stepped_loop;stepped_leaf;$") | value | if $ENV.IN_GUEST then between(5; 510) else between(40; 170) end' \
			'complete_share(";stepped_"; "^;_start;.*;main;steps;stepped_loop;") > 0.9'
	done
}

@test "--wall keeps threads of one name apart, each with the wall time" {
	host_only 'this does not depend on the kernel'
	"$BPFLIGHT" profile --wall -F 499 -o wall.folded -- "$WORK" namesakes 1000
	"$BPFLIGHT" profile --wall -F 499 -o wall.pb.gz -- "$WORK" namesakes 1000
	"$BPFLIGHT" report wall.pb.gz --format folded >again.folded
	for file in wall.folded again.folded; do
		awk -F'[; ]' '/^work/ {sum[$1] += $NF} END {for (name in sum) print name, sum[name]}' $file | tee sums
		[ "$(awk '$1 ~ /^work-[0-9]+$/ && $2 > 8e5 && $2 < 15e5' sums | wc -l)" = 3 ]
		[ "$(wc -l <sums)" = 3 ]
	done
}
