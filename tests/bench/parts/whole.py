# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The time that a tracer adds to its target, with the kernel's statistics off; and how soon trace and triage start."""
import contextlib
import os
import subprocess
import tempfile
import time
from typing import IO, Callable, NamedTuple

from harness import (BPFLIGHT, CPUS, MB, ROUNDS, WORK, Gated, Ours, Peer, Tracer, bpf_stats, descriptors, is_chosen, median,
                     pinned, program_totals, ratios, row, table)

Start = Callable[[int, IO], Tracer]


class Case(NamedTuple):
    title: str
    events: int
    work: str
    ours: str
    peer: Start | None = None
    peer_title: str = ""
    line: bytes = b""  # that each event adds to the output
    bystander: bool = False


def peer(*words: str, uses_bpf: bool = True) -> Start:
    return lambda pid, output: Peer(*(word.replace("PID", str(pid)) for word in words), stdout=output, uses_bpf=uses_bpf)


OPENSNOOP = peer("/usr/sbin/opensnoop", "-p", "PID")
PROBED = f"{WORK}:probed_function"
NOP_SIZE = 1 if os.uname().machine == "x86_64" else 4  # that function is a nop and a return
TIME_CALLS = peer("bpftrace", "-e", f"uprobe:{PROBED} /pid == PID/ {{ @since[tid] = nsecs }} uretprobe:{PROBED} "
                  "/@since[tid]/ { @ = hist(nsecs - @since[tid]); delete(@since[tid]) }")
CASES = [
    Case("`opensnoop`, a million opens", 1_000_000, "opens 1000000 /dev/null", "opensnoop", OPENSNOOP, "libbpf-tools",
         b"/dev/null\n"),
    Case("`opensnoop`, an out-of-scope task's other call", 500_000, "getppids 500000", "opensnoop", OPENSNOOP, "libbpf-tools",
         bystander=True),
    Case("`fsslower`, which traces both ends, the same", 500_000, "getppids 500000", "fsslower", bystander=True),
    Case("`syssnoop`, a call that it shows", 20_000, "file-calls 5000", "syssnoop",
         peer("strace", "-T", "-f", "-o", "/dev/stdout", "-p", "PID", uses_bpf=False), "strace -T -f"),
    Case("`stat`, a switch", 100_000, "pingpong 50000", "stat", peer("perf", "stat", "-p", "PID", uses_bpf=False),
         "perf stat"),
    Case("`funclatency`, a call", 30_000, "repeat call 30000", f"funclatency {PROBED}", TIME_CALLS, "bpftrace"),
    Case("`funccount` of that call's entry and return instruction", 30_000, "repeat call 30000",
         f"funccount {PROBED} {PROBED}+{NOP_SIZE}", TIME_CALLS, "bpftrace"),
    Case("`probelat`, a pair of tracepoints", 500_000, "getppids 500000",
         "probelat t:raw_syscalls:sys_enter t:raw_syscalls:sys_exit",
         peer("bpftrace", "-e", "tracepoint:raw_syscalls:sys_enter /pid == PID/ { @since[tid] = nsecs } "
              "tracepoint:raw_syscalls:sys_exit /@since[tid]/ { @ = hist(nsecs - @since[tid]); delete(@since[tid]) }"),
         "bpftrace"),
    Case("`probelat --key`, the same", 500_000, "getppids 500000",
         "probelat t:raw_syscalls:sys_enter t:raw_syscalls:sys_exit --key tid,args->id",
         peer("bpftrace", "-e", "tracepoint:raw_syscalls:sys_enter /pid == PID/ { @since[tid, args->id] = nsecs } "
              "tracepoint:raw_syscalls:sys_exit /@since[tid, args->id]/ "
              "{ @ = hist(nsecs - @since[tid, args->id]); delete(@since[tid, args->id]) }"), "bpftrace"),
]


def run(case: Case, start: Start | None) -> tuple[float, int]:
    """Nanoseconds for each event, and how many were written."""
    with Gated(*pinned(CPUS[-1], WORK, *case.work.split())) as load, Gated("true") as idle, \
            tempfile.TemporaryFile() as output:
        with start((idle if case.bystander else load).pid, output) if start else contextlib.nullcontext():
            seconds = load.run()
        output.seek(0)
        return seconds * 1e9 / case.events, output.read().count(case.line) if case.line else 0


def compare(case: Case) -> None:
    def start_ours(pid: int, output: IO) -> Tracer:
        return Ours(*case.ours.split(), "--pid", str(pid), stdout=output)

    starts = [None, start_ours] + [case.peer] * bool(case.peer)
    alone, *sides = zip(*([run(case, start) for start in starts] for _ in range(3 if case.line else ROUNDS)))
    base = median(ns for ns, _ in alone)
    added = [[ns - base for ns, _ in side] for side in sides]
    cells = [f"{median(times):,.0f}" + (f" ({case.events - min(count for _, count in side):,} lost)" if case.line else "")
             for times, side in zip(added, sides)]
    row(case.title, f"{base:,.0f}", cells[0], *([f"{cells[1]}, {case.peer_title}", ratios(*added)] if case.peer else ["", ""]))


@bpf_stats()
def first_event(*command: str) -> tuple[float, float]:
    """Milliseconds until its program has run, and its peak megabytes. Our own system calls make it run."""
    script = 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; echo; read go; exec "$@"'
    time.sleep(0.2)  # attaching just after a detach waits for the kernel
    with Tracer(["unshare", "-m", "sh", "-c", script, "sh", *command], subprocess.PIPE, stdin=subprocess.PIPE) as tracer:
        tracer.process.stdout.readline()
        began = time.monotonic()
        tracer.process.stdin.close()
        while program_totals(tracer.pid)[1] < 10:
            if tracer.process.poll() is not None:
                raise tracer.refusal()
            time.sleep(0.002)
        elapsed = time.monotonic() - began
        tracer.wait_until_idle(0.05)
        return elapsed * 1000, tracer.peak_mb()


def compare_starts() -> None:
    with Gated("true") as idle:
        pairs = [(first_event(BPFLIGHT, "trace", "t:raw_syscalls:sys_enter", "--count-by", "comm", "-p", str(idle.pid)),
                  first_event("bpftrace", "-e",
                              f"tracepoint:raw_syscalls:sys_enter /pid == {idle.pid}/ {{ @[comm] = count() }}"))
                 for _ in range(ROUNDS)]
    table("Starting `trace t:raw_syscalls:sys_enter --count-by comm`", "Measure", "bpflight", "bpftrace", "Ratio")
    for column, title in enumerate(("until its first event, ms", "peak resident, MB")):
        ours, theirs = ([result[column] for result in side] for side in zip(*pairs))
        row(title, f"{median(ours):.0f}", f"{median(theirs):.0f}", ratios(ours, theirs))


def start_triage(runnable: int) -> tuple[float, float, float]:
    with contextlib.ExitStack() as stack:
        # In our own session, since the scheduler would give another one only half of the time.
        for _ in range(runnable * len(CPUS)):
            os.write(stack.enter_context(Gated(WORK, "spin", "60000")).process.stdin.fileno(), b"\n")
        idle = stack.enter_context(Gated("true"))
        tracer = stack.enter_context(Ours("triage", "--pid", str(idle.pid)))
        maps = sum(int(info["memlock"]) for info in descriptors(tracer.pid, "map_type"))
        return tracer.ready_seconds * 1000, tracer.peak_mb(), maps / MB


table("Added to the target, in ns", "Tool and event", "Untraced", "bpflight", "Peer", "Ratio")
for each in CASES:
    if is_chosen(each.ours):
        compare(each)
if is_chosen("trace"):
    compare_starts()
if is_chosen("triage"):
    table("Starting triage", "Host", "Ready, ms", "Resident, MB", "Maps, MB")
    for title, runnable in ("idle", 0), ("ten runnable threads for each CPU", 10):
        row(title, *(f"{median(column):.0f}" for column in zip(*(start_triage(runnable) for _ in range(ROUNDS)))))
