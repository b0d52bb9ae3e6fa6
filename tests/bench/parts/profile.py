# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The profiler's whole cost, beside perf's."""
import os
import signal
import subprocess
import tempfile
import time

from harness import QUIET, bpf_stats, cpu_seconds, kernel_ns, start_ours

PROFILE_SECONDS = 30


def reap(process: subprocess.Popen) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a process's whole life."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@bpf_stats()
def profile_once(title: str, pids: list[int], tool: subprocess.Popen, then: list[str]) -> None:
    before = cpu_seconds(pids)
    time.sleep(PROFILE_SECONDS)
    profiled, spent = cpu_seconds(pids) - before, kernel_ns(tool.pid) / 1e9
    ended = time.monotonic()
    tool.send_signal(signal.SIGINT)
    parts = [reap(tool)] + ([reap(subprocess.Popen(then, **QUIET))] if then else [])
    delay = time.monotonic() - ended
    spent += sum(cpu for cpu, _ in parts)
    print(f"{title:<28}{100 * spent / profiled:>9.2f}{max(size for _, size in parts):>14.1f}{delay:>11.2f}")


print(f"\n{f'99 Hz for {PROFILE_SECONDS} s':<28}{'cost, %':>9}{'resident, MB':>14}{'report, s':>11}")
script = "import json, re\nwhile True: re.findall('[0-9]+', json.dumps([{'n': n} for n in range(500)]))"
loads = [subprocess.Popen(["/usr/bin/python3", "-c", script]),
         subprocess.Popen(["gzip", "-c"], stdin=open("/dev/urandom", "rb"), **QUIET)]
pids = [load.pid for load in loads]
listed = ",".join(map(str, pids))
try:
    for mode in ("kernel", "copy"):
        tool = start_ours("profile", "-F", "99", "-f", "--unwind", mode, "-p", listed)
        profile_once(f"bpflight, {mode} mode", pids, tool, [])
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/perf.data"
        tool = subprocess.Popen(["perf", "record", "-N", "-F", "99", "--call-graph", "dwarf", "-o", data,
                                 "-p", listed], **QUIET)
        profile_once("perf record, perf script", pids, tool, ["perf", "script", "--no-inline", "-i", data])
finally:
    for load in loads:
        load.kill()
