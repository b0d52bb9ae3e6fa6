# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Memory and descriptors over ten minutes of short processes, each from a file that is then deleted."""
import contextlib
import os
import tempfile
import time

from harness import MB, WORK, Ours, background, descriptors, is_chosen, row, status, table

SECONDS = int(os.environ.get("CHURN_SECONDS", 600))
TOOLS = ["profile -F 499 -i 1", "offcputime -i 1", "offwaketime -i 1", "opensnoop -F", "execsnoop", "exitsnoop",
         "runqlat -L -i 1", "threadtime -i 1", "syscount -P -i 1", "filetop", "filelife", "tcplife", "stat -i 1"]
# The added bytes make each copy a file that no tracer has seen.
CHURN = """for n in $(seq 1000000); do
    cp "$0" "job-$n" && echo "$n" >>"job-$n" && "./job-$n" countable 10 1 0 3 && "./job-$n" tcp-churn 127.0.0.1 80 2
    rm "job-$n"; sleep 0.05
done"""


def sample(pid: int) -> tuple[float, float, int]:
    maps = sum(int(info["memlock"]) for info in descriptors(pid, "map_type"))
    return int(status(pid, "RssAnon")) / 1024, maps / MB, len(os.listdir(f"/proc/{pid}/fd"))


with contextlib.ExitStack() as stack:
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    load = stack.enter_context(background("unshare", "-n", "sh", "-c", f"ip link set lo up; {CHURN}", WORK, cwd=folder))
    tracers = {line: stack.enter_context(Ours(*line.split(), "--tree", str(load.pid)))
               for line in TOOLS if is_chosen(line)}
    samples: dict[str, list[tuple[float, float, int]]] = {line: [] for line in tracers}
    for _ in range(SECONDS):
        time.sleep(1)
        for line, tracer in tracers.items():
            samples[line].append(sample(tracer.pid))
    table(f"Under churn for {SECONDS} s: the most in each fifth of the run", "Tool", "Heap, MB", "Maps, MB",
          "Descriptors")
    for line, taken in samples.items():
        fifths = [taken[SECONDS * i // 5:SECONDS * (i + 1) // 5] for i in range(5)]
        row(f"`{line}`", *(", ".join(f"{max(each[column] for each in fifth):.{digits}f}" for fifth in fifths)
                           for column, digits in enumerate((1, 1, 0))))
