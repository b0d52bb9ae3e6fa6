# shellcheck shell=bash
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# The one that workloads pin themselves to.
first_cpu() { awk '/^Cpus_allowed_list/ {print $2 + 0}' /proc/self/status; }

# gated_in CGROUP COMMAND...
gated_in() {
	gated "${@:2}"
	echo "$pid" >"$1/cgroup.procs"
}
