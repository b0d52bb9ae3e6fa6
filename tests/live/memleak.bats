#!/usr/bin/env bats
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

# What "probed leaks N" leaves, as [bytes, blocks].
PLAINLY='through(";leak_plainly;") | [value, total(.count)]'
OTHERWISE='through(";main;leaks;leak_otherwise;") | map(.value) | sort == [7, 13, 256, 300, 1000, 200000]'

# bats test_tags=scope,exact
@test "memleak is exact for two threads and a malloc that fails, and leaves out an out-of-scope task" {
	own_libraries
	waiting "${LAUNCHER[@]}" "$PROBED" leaks 10
	out_of_scope=$pid
	waiting "${LAUNCHER[@]}" "$PROBED" leaks "$(scaled 2000 50)"
	start memleak --json --tree "$pid"
	echo >&8
	echo >&8
	wait "$out_of_scope" "$pid"
	stop
	check lossless "$PLAINLY == [200 * $(scaled 2000 50), 2 * $(scaled 2000 50)]" "$OTHERWISE" \
		"stacks | every(.pid == $pid and .complete and .unit == \"bytes\")"
}

# bats test_tags=scope
@test "memleak follows mmap, mremap and any part that is unmapped, and counts an allocator's mappings only as its blocks" {
	every_guest
	own_libraries
	for unwind in '' '--unwind copy'; do
		watched "memleak -O $HERE/lib/libc.so.6 $unwind" "${LAUNCHER[@]}" "$WORK" mappings
		check lossless "stacks | every(.pid == $pid)" 'through(";map_kept;") | [value, total(.count)] == [30 * 4096, 10]' \
			'through(";map_trimmed;") | [value, total(.count)] == [9 * 4096, 2]' 'through(";map_grown;") | value == 50 * 4096' \
			'through(";allocate_large;") | value == 1048576' 'through(";mappings;") | value == 89 * 4096 + 1048576'
	done
}

@test "memleak agrees with valgrind, on malloc and on operator new" {
	host_only 'valgrind is slow'
	own_libraries
	for program in "$PROBED leaks 100" "$BUILD/tests/thrower hoard"; do
		# shellcheck disable=SC2086
		truth=$(valgrind --run-libc-freeres=no --run-cxx-freeres=no $program 2>&1 | tr -d , |
			sed -n 's/.*in use at exit: \([0-9]*\) bytes in \([0-9]*\) blocks/[\1, \2]/p')
		# shellcheck disable=SC2086
		trace memleak -O "$HERE/lib/libc.so.6" -- $program
		echo "valgrind: $truth, memleak: $(show 'stacks | [value, total(.count)]')"
		check "stacks | [value, total(.count)] == $truth"
	done
}

@test "memleak finds jemalloc and tcmalloc in a running process" {
	host_only 'this does not depend on the kernel'
	own_libraries libjemalloc.so.2 libtcmalloc_minimal.so.4
	for allocator in libjemalloc.so.2 libtcmalloc_minimal.so.4; do
		preloaded=(env "LD_LIBRARY_PATH=$HERE/lib" "LD_PRELOAD=$HERE/lib/$allocator")
		waiting "${preloaded[@]}" "$PROBED" leaks 500
		start memleak --json --pid "$pid"
		echo >&8
		wait "$pid" "$tracer"
		check lossless "$PLAINLY == [100000, 1000]" "$OTHERWISE" 'stacks | every(.comm == "probed")' \
			"through(\";leak_plainly;\") | every(.user | last.module | startswith(\"${allocator%%.*}\"))"
		LAUNCHER=("${preloaded[@]}")
		trace memleak -O "$HERE/lib/$allocator" -- "$BUILD/tests/thrower" hoard
		check 'through(";shop::hoard;") | map(.value) | sort == [8, 192, 1000]'
	done
}

@test "each report has the blocks that are old enough, from copied stacks too, and a flame graph has them all" {
	host_only 'this does not depend on the kernel'
	own_libraries
	gated env WORK_HOLD=1 "LD_LIBRARY_PATH=$HERE/lib" "$PROBED" leaks 20
	start memleak --json --pid "$pid" -O "$HERE/lib/libc.so.6" --unwind copy -z 100 -Z 100 -o 300 100ms
	release "$pid"
	has_three_reports() { [ "$(grep -c leak_plainly out)" -ge 3 ]; }
	eventually has_three_reports
	stop
	check lossless 'stacks | last | .value == 4000 and .count == 40 and .complete' 'stacks | every(.count <= 40)'
	"${LAUNCHER[@]}" "$BPFLIGHT" memleak -O "$HERE/lib/libc.so.6" --output leaks.svg -- "$PROBED" leaks 20
	grep -q 'leak_plainly.*3.91 KiB' leaks.svg
	"${LAUNCHER[@]}" "$BPFLIGHT" memleak -O "$HERE/lib/libc.so.6" -T 1 -- "$PROBED" leaks 20 >out
	grep -qx '200000 bytes in 1 allocations from stack' out
	grep -q 'more rows' out
}

@test "memleak sees the kernel's objects and pages, and no out-of-scope task's" {
	guest_only 'this traces every free on the machine'
	every_guest
	gated env WORK_HOLD=1 "$PROBED" pipes 30 >out_of_scope
	out_of_scope=$pid
	gated env WORK_HOLD=1 "$PROBED" pipes 30 >target
	start memleak --json --kernel -o 0 --pid "$pid"
	release "$out_of_scope"
	release "$pid"
	eventually grep -q ready target
	eventually grep -q ready out_of_scope
	stop
	# Each pipe that stays open has its struct, and its ring of 16 buffers. A new slab adds a few blocks.
	show 'stacks | map(select(kernel_path | test(";alloc_pipe_info;")) | [.count, kernel_path[-90:]])'
	check 'stacks | map(select(.count > 15 and (kernel_path | test(";alloc_pipe_info;")))) | map(.count) == [30, 30] and value > 30 * 640' \
		'stacks | map(select(kernel_path | test(";alloc_inode;.*kmem_cache_alloc"))) | any(.count >= 30 and .value / .count > 400)'
	trace memleak --pages -o 0 -- sh -c 'head -c 400000 /dev/zero >"$0"' "$HERE/pages"
	check 'stacks | map(select(kernel_path | test("shmem"))) | value | between(400000; 500000)'
	trace memleak --percpu -o 0 -- mkdir "$(cgroup_mount)/leaked"
	defer rmdir "$(cgroup_mount)/leaked"
	check 'stacks | any((kernel_path | test(";cgroup_mkdir;")) and (.value | between(8; 1e5)))'
}
