# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""
The instructions that the hot tools' BPF programs execute for each event, helpers included, in and outside the scope.
The counts do not depend on the host, so a test compares them with tests/bench/instructions.txt.
"""
import os
import re
import shlex
import subprocess

from catalogue import CALL, CONNECTION, FUNCTION, OPEN, REQUEST, SWITCH, Load
from harness import WORK, Gated, Ours, bpf_stats, is_chosen, loop_device, program_totals, row, table
from icount import in_guests

SHORTER = 10
CASES = [
    ("runqlat", SWITCH),
    ("cpudist", SWITCH),
    ("threadtime", SWITCH),
    ("biolatency", REQUEST),
    ("bitesize", REQUEST),
    ("syscount", CALL),
    ("opensnoop", OPEN),
    ("tcplife", CONNECTION),
    ("reqlat", CONNECTION),
    ("stackcount {work}:probed_function", FUNCTION),
]


def prepare(load: Load, device: str) -> Gated:
    command = re.sub(r"\d+(?=\D*$)", lambda found: str(int(found[0]) // SHORTER), load.command)
    return Gated(*shlex.split(command.format(work=WORK, device=device)))


def per_event(load: Load, workload: Gated, tracer: Ours) -> int:
    before, _ = program_totals(tracer.pid)
    workload.run()
    return round((program_totals(tracer.pid)[0] - before) * SHORTER / load.count)


def count(command: str, load: Load, device: str) -> list[int]:
    with prepare(load, device) as first, prepare(load, device) as target, prepare(load, device) as bystander:
        with Ours(*command.format(work=WORK).split(), "--pid", f"{first.pid},{target.pid}") as tracer:
            # Until a file's unwind table is in the kernel, its stacks are copied.
            first.run()
            tracer.wait_until_idle(0.5)
            return [per_event(load, each, tracer) for each in (target, bystander)]


def measure() -> None:
    os.environ["BPFLIGHT_AVOID"] = "dwarf"
    subprocess.run(["modprobe", "loop"], check=True)
    table("Instructions for each event", "Tool", "Event", "In the scope", "Outside")
    with bpf_stats(), loop_device() as device:
        for command, load in filter(lambda case: is_chosen(case[0]), CASES):
            row(command.split()[0], load.event, *count(command, load, device))


in_guests(__file__, "6.12", measure)
