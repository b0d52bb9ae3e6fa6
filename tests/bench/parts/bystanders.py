# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What a tool adds to an out-of-scope task's calls, by fentry and by the tracepoint, in instructions."""
import subprocess
import time
from pathlib import Path

from harness import WORK, Gated, Ours, Tracer, cpu_ns, descriptors, row, table
from icount import in_guests

PREEMPT = Path("/sys/kernel/debug/sched/preempt")
CALLS = 50_000
LOADS = [("getppids", str(CALLS)), ("opens", str(CALLS), "/dev/null")]


def instructions(load: tuple[str, ...]) -> float:
    """For each call. A run of no calls gives what starting takes."""
    spent = []
    for count in ("0", load[1]):
        with Gated(WORK, load[0], count, *load[2:]) as workload:
            workload.run()
            time.sleep(0.1)
            spent.append(cpu_ns(workload.pid))
    return (spent[1] - spent[0]) / CALLS


def measure() -> None:
    # Only the guest's own mode is changed.
    PREEMPT.write_text("voluntary")
    alone = [instructions(load) for load in LOADS]
    table(f"Instructions added to getppid(), which takes {alone[0]:,.0f}, and to open() and close(), {alone[1]:,.0f}",
          "Tool", "Route", "getppid", "open and close", "Exit, ms")
    with Tracer(["sleep", "1000"], subprocess.DEVNULL) as idle:
        for tool in ("opensnoop", "statsnoop", "syncsnoop", "filelife"):
            for route, avoided in (("tracepoint", "fentry"), ("fentry", "")):
                with Ours(tool, "--pid", str(idle.pid), prefix=["env", f"BPFLIGHT_AVOID={avoided}"]) as tracer:
                    hooks = {link["tp_name"] for link in descriptors(tracer.pid, "tp_name")}
                    if hooks.isdisjoint({"sys_enter", "sys_exit"}) != (route == "fentry"):
                        raise SystemExit(f"bench: {tool} did not attach by {route}")
                    added = [f"{round(instructions(load) - base):,}" for load, base in zip(LOADS, alone)]
                    stopped = time.monotonic()
                row(f"`{tool}`", route, *added, f"{(time.monotonic() - stopped) * 1000:,.0f}")


in_guests(__file__, "6.1 6.12", measure)
