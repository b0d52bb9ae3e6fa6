#!/usr/bin/env bats
# CPython's functions, between the native frames that run them.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Sets $python to that version: the system's, pyenv's, or one that micromamba fetches.
find_python() {
	for python in "/usr/bin/python$1" "${PYENV_ROOT:-/root/.pyenv}/versions/$1".*/bin/python3 "$CACHE/python$1/bin/python3"; do
		[ ! -x "$python" ] || return 0
	done
	if in_guest || ! command -v micromamba >/dev/null; then
		skip "there is no Python $1 here, and no micromamba to fetch it"
	fi
	micromamba create -qy -p "$CACHE/python$1" --override-channels -c conda-forge "python=$1"
}

names_python() {
	find_python "$1"
	for mode in kernel copy; do
		trace profile --wall -U -F 499 --unwind $mode -- "$python" -S "$WORKLOADS/chain.py"
		show 'stacks[0] | path'
		# sorted() runs its key in a call of the interpreter that has native frames below it.
		check 'def names: [.user[] | select(.kind == "python") | .name] | join(" ");
			through(";spïn;") | group_by(.pid == .tid) | length == 2 and all(
				(map(select(.complete and (names | test("^(<module> outer|.*run in_thread) through_c spïn$")) and
					(path | test(";through_c;.+;_PyEval_EvalFrameDefault;spïn;")))) | value) / value > 0.9)' \
			'through(";outer;(.*;)?doze;") | map(select(.state == "sleep")) | value >= 29e7' \
			'stacks | any(.user | any(.name == "spïn" and .module == "chain.py"))'
	done
}

@test "Python 3.8" { names_python 3.8; }
@test "Python 3.9" { host_only 'its layout is that of 3.8' && names_python 3.9; }
@test "Python 3.10" { host_only 'the guests cover three of the layouts' && names_python 3.10; }
@test "Python 3.11" { names_python 3.11; }
@test "Python 3.12" { host_only 'the guests cover three of the layouts' && names_python 3.12; }
@test "Python 3.13" { names_python 3.13; }

@test "a Python thread that sleeps through the trace has its functions" {
	holding /usr/bin/python3 -Sc '
import time
def stuck(): print("ready", flush=True); time.sleep(900)
stuck()'
	trace offcputime -p "$pid" 200ms
	check 'stacks | length == 1 and (.[0] | .ongoing and .complete and (path | test(";<module>;stuck;")))'
}

@test "an unknown Python has native frames, and the report says so" {
	gcc -O2 -o python3 -DHOT='"_PyEval_EvalFrameDefault"' "$WORKLOADS/named.c" -xc - \
		<<<'char _PyRuntime[4096] = "?"; const long Py_Version = 0x036300f0;'
	trace profile -U -F 499 -- ./python3 200
	check 'whole_share("_PyEval"; ";main;_PyEval_EvalFrameDefault;") == 1' 'note("is Python 3.99.*native frames only")'
}
