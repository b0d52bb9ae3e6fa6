#!/usr/bin/env bats
# The memory that a run may take: its maps, and a report on its way out.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
HOST_ONLY='this does not depend on the kernel'

@test "on 256 CPUs, a smaller ring buffer or table leaves the other maps within their budget" {
	local usual option
	echo 0-255 >possible
	LAUNCHER=(unshare -m sh -c 'mount --bind possible /sys/devices/system/cpu/possible && exec "$@"' sh)
	trace memleak -- true
	usual=$(show summary.map_bytes)
	for option in --buffer-size=64K --map-size=64; do
		trace memleak $option -- true
		check --argjson usual "$usual" 'summary.map_bytes | between($usual / 2; 64 * 1048576)'
	done
	trace memleak --buffer-size 128M -- true
	check --argjson usual "$usual" 'summary.map_bytes - $usual | between(112 * 1048576; 128 * 1048576)'
}
