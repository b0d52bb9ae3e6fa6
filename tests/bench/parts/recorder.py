# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the recorder costs an idle host, and its memory. With CHURN_SECONDS, also under short processes."""
import os
import signal
import tempfile
import time

from harness import (MB, WORK, Ours, background, bpf_stats, cpu_ns, descriptors, is_chosen, program_totals, row, status,
                     table)

IDLE_SECONDS = 40
CHURN_SECONDS = int(os.environ.get("CHURN_SECONDS", 0))
SNAPSHOT_EVERY = 60
# The added bytes make each copy a file that no tracer has seen.
CHURN = """ip link set lo up; for n in $(seq 1000000); do
    cp "$0" "job-$n" && echo "$n" >>"job-$n" && "./job-$n" spin 5 && "./job-$n" tcp-churn 127.0.0.1 80 2
    rm "job-$n"; sleep 0.1
done"""


def memory(pid: int) -> tuple[float, float, int]:
    """Its own pages and its maps, in MB, and its descriptors. Maps that it has mapped count once."""
    maps = sum(int(info["memlock"]) for info in descriptors(pid, "map_type"))
    return int(status(pid, "RssAnon")) / 1024, maps / MB, len(os.listdir(f"/proc/{pid}/fd"))


def idle(folder: str) -> None:
    with background(WORK, "parked", "1") as load, Ours("recorder", "--dir", folder, "--pid", str(load.pid)) as tracer:
        time.sleep(5)
        with bpf_stats():
            before = cpu_ns(tracer.pid), program_totals(tracer.pid)[0]
            time.sleep(IDLE_SECONDS)
            after = cpu_ns(tracer.pid), program_totals(tracer.pid)[0]
        table("The recorder on an idle host", "Its process, % of a CPU", "BPF programs, %", "Heap, MB", "Maps, MB")
        row(*(f"{(b - a) / IDLE_SECONDS / 1e7:.2f}" for a, b in zip(before, after)),
            *(f"{size:.0f}" for size in memory(tracer.pid)[:2]))


def churn(folder: str) -> None:
    samples = []
    with background("unshare", "-n", "sh", "-c", CHURN, WORK, cwd=folder) as load, \
            Ours("recorder", "--dir", f"{folder}/snapshots", "--max-disk", "20M", "--tree", str(load.pid)) as tracer:
        for second in range(1, CHURN_SECONDS + 1):
            time.sleep(1)
            samples.append(memory(tracer.pid))
            if second % SNAPSHOT_EVERY == 0:
                os.kill(tracer.pid, signal.SIGUSR1)
    fifths = [samples[CHURN_SECONDS * i // 5:CHURN_SECONDS * (i + 1) // 5] for i in range(5)]
    table(f"The recorder under churn for {CHURN_SECONDS} s: the most in each fifth", "Heap, MB", "Maps, MB",
          "Descriptors")
    row(*(", ".join(f"{max(each[column] for each in fifth):.{digits}f}" for fifth in fifths)
          for column, digits in enumerate((1, 1, 0))))


with tempfile.TemporaryDirectory() as scratch:
    if is_chosen("idle"):
        idle(scratch)
    if CHURN_SECONDS:
        churn(scratch)
