# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""timeline's cost and bytes for each context switch, beside those of `perf sched record`. Both trace the whole host."""
import os
import signal
import tempfile
from typing import Callable

from harness import (CPUS, ROUNDS, WORK, Gated, Ours, Peer, Tracer, cpu_ns, is_chosen, median, pinned, ratios, row,
                     spread, table)

SWITCHES = 400_000

SIDES: dict[str, Callable[[str], Tracer]] = {
    "`timeline --sched-only`": lambda path: Ours("timeline", "--sched-only", "-o", path),
    "`timeline --without syssnoop`": lambda path: Ours("timeline", "--without", "syssnoop", "-o", path),
    "`timeline`": lambda path: Ours("timeline", "-o", path),
}
PEER = "`perf sched record`"


def perf(path: str) -> Tracer:
    return Peer("perf", "sched", "record", "-N", "-B", "-a", "-o", path, uses_bpf=False)


def load_ns() -> int:
    """The CPU time of the load, which includes all that tracers do at its switches."""
    with Gated(*pinned(CPUS[0], WORK, "pingpong", str(SWITCHES // 2))) as load:
        load.run()
        return cpu_ns(load.pid)


def measure(start: Callable[[str], Tracer]) -> tuple[float, float, float]:
    """For each switch: the nanoseconds added to the load, those with the tracer's own, and the bytes."""
    bare = load_ns()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        with start(f"{folder}/trace") as tracer:
            os.sched_setaffinity(tracer.pid, CPUS[-1:])
            before = cpu_ns(tracer.pid)
            added = load_ns() - bare
            tracer.wait_until_idle(0.1)
            own = cpu_ns(tracer.pid) - before
            tracer.process.send_signal(signal.SIGINT)
            tracer.process.wait()
        return added / SWITCHES, (added + own) / SWITCHES, os.path.getsize(f"{folder}/trace") / SWITCHES


sides = {**{title: start for title, start in SIDES.items() if is_chosen(title)}, PEER: perf}
rounds = [{title: measure(start) for title, start in sides.items()} for _ in range(ROUNDS)]
table("A timeline, for each context switch", "Tracer", "In the load, ns", "With the tracer, ns", "Ratio", "Bytes",
      "Ratio")
_, peer_costs, peer_sizes = zip(*(each[PEER] for each in rounds))
for title in sides:
    added, costs, sizes = zip(*(each[title] for each in rounds))
    row(title, f"{median(added):.0f}", spread(costs, 0), ratios(costs, peer_costs) if title != PEER else "",
        f"{median(sizes):.1f}", f"{median(sizes) / median(peer_sizes):.3f}" if title != PEER else "")
