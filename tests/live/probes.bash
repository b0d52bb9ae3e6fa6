# shellcheck shell=bash
# shellcheck disable=SC2034
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

PROBED=$BUILD/tests/probed

# A breakpoint slows every process that maps its file, so the workloads get libraries of their own.
own_libraries() {
	local name
	mkdir lib
	for name in libc.so.6 "$@"; do cp -L "/usr/lib/$(uname -m)-linux-gnu/$name" lib; done
	LAUNCHER=(env "LD_LIBRARY_PATH=$HERE/lib")
}

# Starts a workload, as $pid, which goes on once a byte is written to file descriptor 8.
waiting() {
	[ -p go ] || mkfifo go
	exec 8<>go
	holding sh -c 'PROBED_WAIT=1 exec "$@" <go' sh "$@"
}

# beside 'SCENARIO N' TOOL [options]: a whole run, as JSON, on one of two processes that run it.
# Their run is the span "target".
beside() {
	local scenario out_of_scope
	read -ra scenario <<<"$1"
	WORK_CLOCK='' gated "$PROBED" "${scenario[@]}"
	out_of_scope=$pid
	gated "$PROBED" "${scenario[@]}"
	start "${@:2}" --json --tree "$pid"
	[ -z "${WHILE_ATTACHED-}" ] || eval "$WHILE_ATTACHED"
	timed target complete "$out_of_scope" "$pid"
	stop
}

# mistaken PATTERN BEFORE_CARET FIX ARGUMENTS...: trace points at the text that follows BEFORE_CARET.
mistaken() {
	local code=0 lines
	"$BPFLIGHT" trace "${@:4}" --pid $$ >out 2>err || code=$?
	cat err
	mapfile -t lines <err
	[ $code = 2 ] && [ ! -s out ] && [[ ${lines[0]} =~ $1 && ${lines[3]-} =~ $3 ]] &&
		[[ ${lines[1]:0:${#lines[2]}-1} = *"$2" && ${lines[2]} = *' ^' ]]
}
