#!/usr/bin/env bats
# CPython's functions, between the native frames that run them.
# shellcheck source=tests/live/interpreters.bash
. "$BATS_TEST_DIRNAME/interpreters.bash"

CHAIN=';_PyEval_EvalFrameDefault[.a-z]*;<module>;outer;Chain\.middle;leaf;'

# Neither sudo nor a guest keeps the user's PATH or HOME, so the last resort is pyenv's default for that user.
pyenv_root() {
	pyenv root 2>/dev/null || echo "${PYENV_ROOT:-$(getent passwd "${SUDO_USER:-$UID}" | cut -d: -f6)/.pyenv}"
}

# Sets $python to that version: the system's, one on PATH, pyenv's, or one that micromamba fetches.
find_python() {
	python=/usr/bin/python$1
	[ ! -x "$python" ] || return 0
	# What is on PATH may be a wrapper, or a shim for a version that is not selected.
	python=$("python$1" -Sc 'import sys; print(sys.executable)' 2>/dev/null) && return
	for python in "$(pyenv_root)/versions/$1".*/bin/python3 "$CACHE/python$1/bin/python3"; do
		[ ! -x "$python" ] || return 0
	done
	if in_guest || ! command -v micromamba >/dev/null; then
		skip "there is no Python $1 here, and no micromamba to fetch it"
	fi
	micromamba create -qy -p "$CACHE/python$1" --override-channels -c conda-forge "python=$1"
}

names_python() {
	[ $# = 0 ] || find_python "$1"
	for mode in kernel copy; do
		trace profile --wall -U -F 499 --unwind $mode -- "$python" -S "$WORKLOADS/chain.py"
		show 'stacks[0] | path'
		# sorted() runs its key in a call of the interpreter that has native frames below it.
		check 'def names: [.user[] | select(.kind == "python") | .name] | join(" ");
			through(";spïn;") | group_by(.pid == .tid) | length == 2 and all(
				(map(select(.complete and (names | test("^(<module> outer|.*run in_thread) through_c spïn$")) and
					(path | test(";through_c;.+;_PyEval_EvalFrameDefault;spïn;")))) | value) / value > 0.9)' \
			'through(";outer;(.*;)?doze;") | map(select(.state == "sleep")) | value | between(29e7; elapsed - 8e8)' \
			'stacks | any(.user | any(.name == "spïn" and .module == "chain.py"))'
	done
}

@test "Python 3.8" { names_python 3.8; }
@test "Python 3.9" { host_only 'its layout is that of 3.8' && names_python 3.9; }
@test "Python 3.10" { host_only 'the guests cover three of the layouts' && names_python 3.10; }
@test "Python 3.11" { names_python 3.11; }
@test "Python 3.12" { host_only 'the guests cover three of the layouts' && names_python 3.12; }
@test "Python 3.13" { names_python 3.13; }

# names_conda_python PACKAGE VERSION
names_conda_python() {
	from_conda python3 "$@"
	python=$program
	names_python
	chain_named "$CHAIN" "$python" -S "$WORKLOADS/hot_chain.py"
	names_python_sleeper "$python"
}

names_python_sleeper() {
	names_sleeper ';<module>;stuck;' "$1" -Sc '
import time
def stuck(): print("ready", flush=True); time.sleep(900)
stuck()'
}

@test "Python 3.13, free-threaded" { names_conda_python python-freethreading 3.13; }
@test "Python 3.14" { names_conda_python python 3.14; }
@test "Python 3.14, free-threaded" { names_conda_python python-freethreading 3.14; }
@test "Python 3.15" { names_conda_python python 3.15; }

@test "a stack that lost its evaluator to Python 3.14's JIT is not complete" {
	from_conda python3 python 3.14
	PYTHON_JIT=1 warmed "$program" -S "$WORKLOADS/hot_chain.py"
	start profile --json -U -F "$(sample_rate)" -p "$pid"
	let_run "$pid"
	stop
	check '(through(";<module>;outer;Chain.middle;leaf;") | value) / (stacks | value) >= 0.75' \
		'through("\\[jit\\]") | every((.complete | not) or (path | test(";_PyEval_EvalFrameDefault")))'
}

@test "the hottest functions of Python's library are those that its own sampler finds" {
	from_conda python3 python 3.15
	# shellcheck disable=SC2317
	meanwhile() { "$program" -m profiling.sampling attach --no-gc --blocking --collapsed -o folded "$pid" >/dev/null; }
	profiles_real_program "$program" "$WORKLOADS/unparse.py" 5
	sed -nE 's/^.*;[^:]*:(.*):[-0-9]+ ([0-9]+)$/\2 \1/p' folded | agrees_on_own_time python .
}

@test "a Python thread that sleeps through the trace has its functions" {
	names_python_sleeper /usr/bin/python3
	check 'stacks | length == 1'
}

@test "an unknown Python has native frames, and the report says so" {
	gcc -O2 -o python3 -DHOT='"_PyEval_EvalFrameDefault"' "$WORKLOADS/named.c" -xc - \
		<<<'char _PyRuntime[4096] = "?"; const long Py_Version = 0x036300f0;'
	trace profile -U -F 499 -- ./python3 200
	check 'through("_PyEval") | length > 0 and all(.cut_by == "runtime_not_read" and (path | test(";main;_PyEval_EvalFrameDefault;")))' \
		'note("is Python 3.99.*native frames only")'
}

@test "a Python whose frames are not where its version has them has native frames, and the report says so" {
	host_only 'the kernel does not matter'
	is_not_read 'does not keep its frames where' _PyEval_EvalFrameDefault \
		'void *_PyRuntime[99] = { [0 ... 98] = _PyRuntime }; const long Py_Version = 0x030b00f0;'
}
