#!/usr/bin/env bats
# Lockdown cannot be undone, so this file comes last.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "lockdown's integrity mode changes nothing, and confidentiality is named as the cause" {
	guest_only 'this locks the kernel down'
	mount -t securityfs securityfs /sys/kernel/security
	echo integrity >/sys/kernel/security/lockdown
	trace offcputime -- "$WORK" naps 2 50000
	check 'complete_share(";naps;"; "^;_start;") == 1'
	echo confidentiality >/sys/kernel/security/lockdown
	refused 1 'lockdown is in confidentiality mode' runqlat
}
