# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""funcgraph beside Ftrace's function_graph, in instructions. Only a guest's own ftrace settings are changed."""
import contextlib
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Iterator, NamedTuple

from harness import BUILD, Gated, Ours, Tracer, cpu_ns, is_chosen, row, table
from icount import in_guests

FTRACE = Path("/sys/kernel/tracing")
READS = 2000
ROOT = "vfs_read"
CALLEES = ["rw_verify_area", "security_file_permission", "*pipe_read", "mutex_lock", "mutex_unlock", "touch_atime"]


class Case(NamedTuple):
    title: str
    callees: list[str]  # with none, each tracer probes what it does by default
    prints: bool
    root: str = ROOT


CASES = [
    Case("the same callees, every tree printed", CALLEES, True),
    Case("the same callees, none slow enough to print", CALLEES, False),
    Case("default callees, every tree printed", [], True),
    Case("default callees, none slow enough to print", [], False),
    Case("default callees of a root that is not called", [], False, "vfs_fsync_range"),
]


def ours(case: Case, pid: int, output: IO) -> Tracer:
    return Ours("funcgraph", case.root, "--pid", str(pid), *(f"--include={name}" for name in case.callees),
                *([] if case.prints else ["-m", "1000"]), stdout=output)


@contextlib.contextmanager
def function_graph(case: Case, pid: int, output: IO) -> Iterator[Tracer]:
    """It cannot keep whole trees by their root's time, so tracing_thresh, which drops each quick call, stands in."""
    settings = {"buffer_size_kb": "32768", "set_ftrace_pid": str(pid), "set_graph_function": case.root,
                "set_ftrace_filter": " ".join([case.root, *case.callees]) if case.callees else "",
                "tracing_thresh": "0" if case.prints else "1000000", "current_tracer": "function_graph"}
    for name, value in settings.items():
        (FTRACE / name).write_text(value + "\n")
    try:
        with Tracer(["cat", str(FTRACE / "trace_pipe")], output) as reader:
            yield reader
    finally:
        (FTRACE / "current_tracer").write_text("nop\n")


def run(case: Case, start) -> tuple[float, float, int]:
    """For each read: the target's instructions, and the tracer's own. Then the trees that were printed."""
    with Gated(f"{BUILD}/tests/graphed", "pipes", str(READS)) as load, tempfile.TemporaryFile() as output:
        with start(case, load.pid, output) as tracer:
            tracer.wait_until_idle(0.3)
            before = cpu_ns(load.pid), cpu_ns(tracer.pid)
            load.run()
            tracer.wait_until_idle(0.3)
            target, own = cpu_ns(load.pid) - before[0], cpu_ns(tracer.pid) - before[1]
        output.seek(0)
        text = output.read()
    return target / READS, own / READS, text.count(b" vfs_read = ") + text.count(b" vfs_read() {")


def measure() -> None:
    alone, _, _ = run(CASES[0], lambda *_: Tracer(["sleep", "1000"], subprocess.DEVNULL))
    table(f"Instructions added to a write and a read of a pipe, which take {alone:,.0f}", f"Under {ROOT}",
          "funcgraph: target + tracer", "function_graph: target + reader", "Ratio, target", "Ratio, in all")
    for case in filter(lambda case: is_chosen(case.title), CASES):
        sides = [run(case, start) for start in (ours, function_graph)]
        if any((trees >= READS) != case.prints for _, _, trees in sides):
            raise SystemExit(f"bench: {case.title}: of {READS} trees, they printed {[side[2] for side in sides]}")
        (mine, my_own, _), (theirs, their_own, _) = sides
        row(case.title, *(f"{target - alone:,.0f} + {own:,.0f}" for target, own, _ in sides),
            f"{(mine - alone) / (theirs - alone):.2f}", f"{(mine - alone + my_own) / (theirs - alone + their_own):.2f}")


in_guests(__file__, "6.1 6.12", measure)
