#!/usr/bin/env bats
# --btf, on a kernel whose own BTF is hidden.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

hide_btf() {
	cp /sys/kernel/btf/vmlinux kernel.btf
	LAUNCHER=(unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh)
	BTF=(--btf "$HERE/kernel.btf")
}

@test "with --btf, calls, disks and stacks are traced by raw tracepoints" {
	hide_btf
	background "$WORK" opens 1000000000 "$HERE"
	trace opensnoop "${BTF[@]}" -- "$WORK" opens 100 "$HERE"
	kill "$pid"
	check "events | map(select(.path == \"$HERE\" and .fd >= 0)) | length == 100" lossless
	new_loop
	trace biolatency "${BTF[@]}" -d "$disk" -- dd if="$device" of=/dev/null iflag=direct bs=4k count=100 status=none
	check 'accounted(100)'
	clocked trace offcputime "${BTF[@]}" -- "$WORK" naps 10 20000
	check '(through("^;_start;.*;naps;nap_us;") | value) + summary.lost * 2e7 >= 19e7' \
		'through(";naps;nap_us;") | value <= 1.05 * spent("nap")' 'note("cannot list tasks")'
}

@test "with --btf, every tool loads or says that it needs the kernel's own" {
	local tool arguments loaded=0
	host_only 'this starts every tool'
	hide_btf
	"$BPFLIGHT" doctor --json >out
	for tool in $(jq -r 'select(.kind == "tool" and .ok) | .name' out); do
		arguments=(-p $$)
		"$BPFLIGHT" "$tool" --help | grep -q -- --pid || arguments=()
		if "${LAUNCHER[@]}" "$BPFLIGHT" "$tool" "${BTF[@]}" "${arguments[@]}" --duration 1ms >/dev/null 2>err; then
			loaded=$((loaded + 1))
		else
			# Status 2 is a tool that must be told what to trace.
			[ $? = 2 ] || warned 'without its own BTF'
		fi
	done
	[ $loaded -ge 40 ]
}

@test "--btf is suggested, and what cannot work, a bad file and another kernel's are refused" {
	host_only 'this does not depend on the kernel'
	hide_btf
	refused 1 'give --btf FILE' runqlat -p $$
	refused 1 '--tree needs to list tasks' runqlat "${BTF[@]}" --tree $$
	refused 1 'cannot read BTF from /etc/passwd' runqlat --btf /etc/passwd -p $$
	# Fields change places: first of different types, and then of the same.
	perl -0777 -pe 's/\0comm\0/\0COMM\0/; s/\0tgid\0/\0comm\0/; s/\0COMM\0/\0tgid\0/' kernel.btf >other.btf
	refused 1 'does not describe the running kernel' runqlat --btf other.btf -p $$
	perl -0777 -pe 's/\0arg_start\0/\0ARG_START\0/; s/\0env_start\0/\0arg_start\0/' kernel.btf >other.btf
	refused 1 'does not describe the running kernel' runqlat --btf other.btf -p $$
}
