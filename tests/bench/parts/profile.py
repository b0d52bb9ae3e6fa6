# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The profiler's whole cost, from its start to its report, beside perf's."""
import os
import signal
import subprocess
import tempfile
import time

from harness import QUIET, Ours, background, bpf_stats, cpu_ns, median, program_totals, ratios, row, table

SECONDS = 7
RUNS = 3
PYTHON_LOAD = "import json, re\nwhile True: re.findall('[0-9]+', json.dumps([{'n': n} for n in range(500)]))"


def reap(process: subprocess.Popen) -> float:
    """The CPU nanoseconds of a process's whole life."""
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return (usage.ru_utime + usage.ru_stime) * 1e9


@bpf_stats()
def finish(tool: subprocess.Popen, *then: str) -> tuple[float, float]:
    """Its cost as a percentage of the load's CPU time, and the seconds from its end to its report."""
    before = sum(map(cpu_ns, pids))
    time.sleep(SECONDS)
    profiled, spent = sum(map(cpu_ns, pids)) - before, program_totals(tool.pid)[0]
    ended = time.monotonic()
    tool.send_signal(signal.SIGINT)
    spent += reap(tool) + (reap(subprocess.Popen(then, **QUIET)) if then else 0)
    return 100 * spent / profiled, time.monotonic() - ended


def ours(mode: str) -> tuple[float, float]:
    with Ours("profile", "-F", "99", "-f", "--unwind", mode, "-p", listed) as tracer:
        return finish(tracer.process)


def perf() -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/perf.data"
        tool = subprocess.Popen(["perf", "record", "-N", "-F", "99", "--call-graph", "dwarf", "-o", data, "-p", listed],
                                **QUIET)
        return finish(tool, "perf", "script", "--no-inline", "-i", data)


with open("/dev/urandom", "rb") as noise, background("/usr/bin/python3", "-c", PYTHON_LOAD) as python, \
        background("gzip", "-c", stdin=noise) as gzip:
    pids = [python.pid, gzip.pid]
    listed = ",".join(map(str, pids))
    sides = list(zip(*((ours("kernel"), ours("copy"), perf()) for _ in range(RUNS))))
table(f"Profiling at 99 Hz for {SECONDS} s", "Profiler", "Cost, %", "Ratio", "Report after, s")
for title, side in zip(("`profile`", "`profile --unwind copy`", "`perf record --call-graph dwarf`, `perf script`"), sides):
    costs, delays = zip(*side)
    row(title, f"{median(costs):.2f}", ratios(costs, (cost for cost, _ in sides[-1])) if side is not sides[-1] else "",
        f"{median(delays):.2f}")
