# shellcheck shell=bash
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

groups=()

# Starts a command and all that it starts, as the process group $pid, which ends with the test.
group() {
	background setsid "$@" >/dev/null 2>&1
	groups+=("-$pid")
	defer kill -KILL -- "-$pid"
}

# Runs each command that the findings suggest, as printed, until it is tracing.
next_commands_run() {
	local command
	LAUNCHER=()
	mv "$HERE/out" "$HERE/report"
	while IFS= read -r command; do
		echo "running: $command"
		LAUNCHER=(env "PATH=$BUILD:$PATH" bash -c "exec $command \"\${@:2}\"")
		start next
		stop
	done < <(jq -r 'select(.type == "finding") | .next[]' "$HERE/report" | sort -u)
	[ ${#LAUNCHER[@]} != 0 ]
}
