# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""syscount per system call, and how much syssnoop and strace slow their target."""
import json
import statistics
import subprocess
import tempfile

from harness import (ROUNDS, WORK, Start, compare, end, gated, heading, kernel_ns_during, run_gated, start_ours,
                     stop)

COUNTED_CALLS = 1_000_000
SHOWN_CALLS = 100_000


def per_counted_call(start: Start, *options: str) -> float:
    return kernel_ns_during(start, ["syscount", *options], "getppids", str(COUNTED_CALLS)) / COUNTED_CALLS


def start_strace(output: str, pid: int) -> subprocess.Popen:
    tool = subprocess.Popen(["strace", "-T", "-f", "-o", output, "-p", str(pid)], stderr=subprocess.PIPE)
    tool.stderr.readline()  # "attached"
    return tool


def start_syssnoop(output: str, pid: int) -> subprocess.Popen:
    return start_ours("syssnoop", "--json", "-o", output, "-p", str(pid))


def per_shown_call(start: Start | None, output: str) -> float:
    load = gated(WORK, "file-calls", str(SHOWN_CALLS // 4))
    tool = start(output, load.pid) if start else None
    seconds = run_gated(load)
    if tool:
        stop(tool)
    end(load)
    if start is start_syssnoop and json.loads(open(output).readlines()[-1])["lost"]:
        raise SystemExit("bench: syssnoop lost events, so its figure would flatter it")
    return seconds * 1e9 / SHOWN_CALLS


heading("In-kernel ns per system call")
for flags in ([], ["-L"], ["-P"]):
    compare(" ".join(["syscount", *flags]), lambda start: per_counted_call(start, *flags))

heading("Added ns per call of the target", "strace -T -f")
with tempfile.TemporaryDirectory() as folder:
    runs = [[per_shown_call(start, f"{folder}/out") for start in (None, start_syssnoop, start_strace)]
            for _ in range(ROUNDS)]
alone, ours, peer = (statistics.median(side) for side in zip(*runs))
print(f"{'syssnoop':<36}{ours - alone:>9.0f}{peer - alone:>14.0f}{(ours - alone) / (peer - alone):>7.2f}")
