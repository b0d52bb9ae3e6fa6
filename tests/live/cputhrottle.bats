#!/usr/bin/env bats
# The host may have cgroup v1; the guests have v2.
# shellcheck source=tests/live/sched.bash
. "$BATS_TEST_DIRNAME/sched.bash"

# below PARENT NAME [QUOTA PERIOD]: a cgroup with run queues of its own, as $cgroup.
below() {
	[ ! -f "$1/cgroup.subtree_control" ] || echo +cpu >"$1/cgroup.subtree_control"
	new_cgroup "$1" "$2"
	if [ -z "${3-}" ]; then
		return
	elif [ -f "$cgroup/cpu.max" ]; then
		echo "$3 $4" >"$cgroup/cpu.max"
	else
		echo "$4" >"$cgroup/cpu.cfs_period_us"
		echo "$3" >"$cgroup/cpu.cfs_quota_us"
	fi
}

# An empty cgroup with no limit, as $top, whose name is $name.
new_top() {
	name=bpflight-test-$$
	below "$(cgroup_mount cpu | grep . || cgroup_mount)" "$name"
	top=$cgroup
}

# The kernel's own account of a cgroup, as JSON.
cpu_stat() {
	awk '$1 == "nr_throttled" {n = $2} $1 == "throttled_time" {ns = $2} $1 == "throttled_usec" {ns = $2 * 1000}
		END {printf "{\"periods\": %d, \"ns\": %.0f}\n", n, ns}' "$1/cpu.stat"
}

# bats test_tags=scope,exact
@test "cputhrottle agrees with cpu.stat, names the ancestor, and leaves out-of-scope tasks out" {
	every_guest
	new_limited_cgroup
	gated_in "$cgroup" "$WORK" compete 1 600000
	release "$pid"
	new_top
	below "$top" roomy 1000000 100000
	gated_in "$cgroup" "$WORK" compete 1 500
	unthrottled=$pid
	below "$top" limited 20000 120000
	below "$top/limited" inner
	gated_in "$cgroup" "$WORK" stalled 16 50
	taskset -pc "$(first_cpu)" "$pid"
	start cputhrottle --json --cgroup "$top"
	before=$(cpu_stat "$top/limited")
	timed target complete "$unthrottled" "$pid"
	stop
	show rows
	cpu_stat "$top/limited"
	check --argjson before "$before" --argjson after "$(cpu_stat "$top/limited")" \
		"rows | map([.cgroup, .limited_by, .quota_ns, .period_ns]) == [[\"/$name/limited/inner\", \"/$name/limited\", 20e6, 120e6]]" \
		'rows[0].throttled_periods | . >= 8 and (. - ($after.periods - $before.periods) | fabs <= 4)' \
		'rows[0].throttled_ns | near($after.ns - $before.ns; 0.25)' \
		'rows[0] | .stalls >= 5 and (.max_ns | between(50e6; spent("target"))) and .throttled_percent > 10' only_unmatched
}

@test "cputhrottle counts threads that wait or wake while another uses up the quota" {
	new_top
	below "$top" limited 20000 100000
	below "$top/limited" sleeper
	gated_in "$cgroup" "$WORK" naps 1000000 30000
	taskset -pc "$(first_cpu)" "$pid"
	sleeper=$pid
	below "$top/limited" spinners
	gated_in "$cgroup" "$WORK" compete 3 2500
	taskset -pc "$(first_cpu)" "$pid"
	start cputhrottle --json --cgroup "$top"
	before=$(cpu_stat "$top/limited")
	release "$sleeper"
	complete "$pid"
	stop
	show rows
	cpu_stat "$top/limited"
	# Three threads stall for each period that the kernel counts.
	check --argjson before "$before" --argjson after "$(cpu_stat "$top/limited")" \
		"rows | length == 2 and all(.limited_by == \"/$name/limited\")" \
		'rows[0] | (.cgroup | endswith("/spinners")) and .throttled_periods <= $after.periods - $before.periods + 4' \
		'rows[0].throttled_ns / ($after.ns - $before.ns) | between(1.5; 4.5)' \
		'rows[1] | (.cgroup | endswith("/sleeper")) and .stalls >= 2'
}

@test "cputhrottle blames a cgroup's own quota when that is the tighter, and explains no rows" {
	host_only 'this does not depend on the kernel'
	new_top
	below "$top" outer 90000 100000
	below "$top/outer" inner 5000 100000
	gated_in "$cgroup" "$WORK" stalled 5 50
	start cputhrottle -p "$pid"
	complete "$pid"
	stop
	grep -qE '^QUOTA\(ms\) PERIOD\(ms\) +HIT +HIT% +STALLS +TOTAL\(ms\) +MAX\(ms\) CGROUP +LIMITED BY$' out
	grep -qE "^ +5.0 +100.0 .* /$name/outer/inner +/$name/outer/inner$" out
	"$BPFLIGHT" cputhrottle -- true 2>err
	warned 'none used up a CPU quota'
	BPFLIGHT_AVOID=period_timer refused 1 CONFIG_CFS_BANDWIDTH cputhrottle
}
