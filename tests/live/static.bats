#!/usr/bin/env bats
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'

# Makes later tools run from a root that has only the static program, /proc and /sys.
enter_empty_root() {
	mkdir -p root/{proc,sys}
	cp "$BUILD/static/bpflight" root
	BPFLIGHT=/bpflight
	LAUNCHER=(unshare -m sh -c 'mount -t proc proc root/proc && mount --rbind /sys root/sys && exec chroot root "$@"' sh)
}

@test "the static program is at most 6 MB, and alone in an empty root it loads all that the other does" {
	[ "$(stat -c %s "$BUILD/static/bpflight")" -le 6000000 ]
	"$BPFLIGHT" doctor --json >dynamic.json
	enter_empty_root
	"${LAUNCHER[@]}" "$BPFLIGHT" doctor --json >out
	check --slurpfile dynamic dynamic.json \
		'[., $dynamic] | map(rows | map(select(.kind == "tool" and .ok) | .name)) | .[0] == .[1] and (.[0] | length) > 40'
}

@test "from an empty root it counts opens and names complete stacks outside" {
	enter_empty_root
	gated "$WORK" opens 100 "$HERE/root"
	start opensnoop --json -p "$pid"
	complete "$pid"
	stop
	check "events | map(select(.path == \"$HERE/root\")) | length == 100" lossless
	holding "$WORK" spin 0
	"${LAUNCHER[@]}" "$BPFLIGHT" offcputime --json -p "$pid" 100ms >out
	check 'stacks | length == 1 and all(.complete and (path | test("^;_start;.*;outer;middle;leaf;hold;")) and (kernel_path | test("pause")))'
	DEBUGINFOD_URLS=file:///nowhere refused 1 'a static build cannot load' profile --debuginfod -p "$pid" 1
}
