# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Runs a part of the benchmark in guests whose clocks count instructions, for what needs kprobes or Ftrace.

Under QEMU's -icount shift=0, each instruction takes one nanosecond, whatever the host is doing. So every CPU time that
the part reads there, as with harness.cpu_ns(), is a count of instructions. It leaves out what traps, cache misses and
indirect branches cost on real hardware.
"""
import os
import shlex
import subprocess
from pathlib import Path
from typing import Callable

from harness import BUILD

TESTS = Path(__file__).resolve().parent.parent
SECONDS_MAX = 1800


def in_guests(part: str, kernels: str, measure: Callable[[], None]) -> None:
    """`part` is the caller's __file__. Each guest runs it again, and then calls `measure`. GUESTS chooses others."""
    if os.environ.get("IN_ICOUNT_GUEST"):
        measure()
        return
    command = ["env", "IN_ICOUNT_GUEST=1", f"ONLY={os.environ.get('ONLY', '')}", str(TESTS / "bench/bench.py"), BUILD,
               Path(part).stem]
    # The CPUs would share one count. With sleep=off, a guest that is idle skips ahead.
    settings = {"QEMU_ARGS": "-icount shift=0,sleep=off -smp 1", "SECONDS_MAX": str(SECONDS_MAX)}
    for kernel in os.environ.get("GUESTS", kernels).split():
        print(flush=True)
        subprocess.run([TESTS / "guest/run", kernel, shlex.join(command)], env={**os.environ, **settings}, check=True)
