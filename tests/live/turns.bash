# shellcheck shell=bash
# Servers and clients of workloads/turns.py, in the test's network namespace.
# shellcheck disable=SC2034
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

TURNS=(/usr/bin/python3 -S "$WORKLOADS/turns.py")

# server NAME ARGUMENTS...: starts one, as $pid, and waits until it listens.
server() { holding "${INSIDE[@]}" "${TURNS[@]}" "${@:2}" --comm "$1"; }
# client NAME ARGUMENTS...: starts one, as $pid.
client() { background "${INSIDE[@]}" "${TURNS[@]}" "${@:2}" --comm "$1"; }
