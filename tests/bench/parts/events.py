# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Every tool in catalogue.py, per event: beside its peer, and outside its scope beside an empty program."""
import contextlib
import os
import re
import shlex
import sys
import tempfile
from typing import Callable, Iterator, NamedTuple

from catalogue import ELSEWHERE, ENTRIES, UNSCOPED, Entry, Load
from harness import (CPUS, ROUNDS, WORK, DoesNotStart, Gated, Ours, Peer, Tracer, bpf_stats, cpu_ns, debian_13,
                     descriptors, empty_programs, is_chosen, listed_tools, loop_device, median, pinned,
                     program_totals, ratios, row, table)

Start = Callable[[dict[str, object]], Tracer]


class Cost(NamedTuple):
    kernel_ns: float
    total_ns: float  # with the tracer's own process
    runs: int


@contextlib.contextmanager
def own_cgroup() -> Iterator[str]:
    with open("/proc/mounts") as mounts:
        root = next(line.split()[1] for line in mounts if line.split()[2] == "cgroup2")
    path = tempfile.mkdtemp(prefix="bpflight-bench-", dir=root)
    try:
        yield path
    finally:
        os.rmdir(path)


def prepare(load: Load) -> Gated:
    command = shlex.split(load.command.format(**places))
    return Gated(*(pinned(CPUS[-1], *command) if load.pinned else command), cwd=folder)


@contextlib.contextmanager
def in_scope(load: Load, start: Start) -> Iterator[tuple[Gated, Tracer]]:
    with prepare(load) as target:
        with open(f"{places['cgroup']}/cgroup.procs", "w") as members:
            members.write(str(target.pid))
        with start({**places, "pid": target.pid}) as tracer:
            yield target, tracer


def cost_of(load: Load, target: Gated, tracer: Tracer) -> Cost:
    (kernel_before, runs_before), user_before = program_totals(tracer.pid), cpu_ns(tracer.pid)
    target.run()
    kernel_after, runs_after = program_totals(tracer.pid)
    tracer.wait_until_idle(0.05)
    kernel, runs = kernel_after - kernel_before, runs_after - runs_before
    events = load.count or runs or 1
    return Cost(kernel / events, (kernel + cpu_ns(tracer.pid) - user_before) / events, runs)


def bystander_cost(load: Load, pid: int) -> tuple[int, int]:
    """The nanoseconds and the runs of a process's programs while a bystander runs the load."""
    with prepare(load) as bystander:
        before = program_totals(pid)
        bystander.run()
        after = program_totals(pid)
    return after[0] - before[0], after[1] - before[1]


def per_run(load: Load, pid: int) -> float:
    ns, runs = bystander_cost(load, pid)
    return ns / runs if runs >= 100 else 0


def start_ours(entry: Entry, values: dict[str, object]) -> Tracer:
    scoped = "{cgroup}" in entry.command or "{disk}" in entry.command or entry.command.split()[0] in UNSCOPED
    return Ours(*entry.command.format(**values).split(), *([] if scoped else ["--pid", str(values["pid"])]))


def peer_choices(entry: Entry) -> Iterator[tuple[str, Start]]:
    name, _, rest = entry.peer.partition(" ")
    if name == "bpftrace":
        yield "bpftrace", lambda values: Peer("bpftrace", "-e", rest.format(**values))
        return
    for title, command in (("libbpf-tools 0.26", [f"/usr/sbin/{name}"]), ("libbpf-tools 0.31", debian_13(name))):
        if os.path.exists(command[-1]):
            yield title, lambda values, command=command: Peer(*command, *rest.format(**values).split())


def find_peer(entry: Entry) -> tuple[str, Start | None]:
    """The first that starts on this host, or why none does."""
    reason = entry.alone
    for title, start in peer_choices(entry) if entry.peer else ():
        try:
            with in_scope(entry.load, start):
                return title, start
        except DoesNotStart as refusal:
            needs = [what for what, sign in (("kprobes", "kprobe|kretprobe"), ("fentry", "fentry|not permitted"),
                                             ("a PMU", "perf sampling")) if re.search(sign, str(refusal))]
            reason = f"its peer needs {' or '.join(needs)}" if needs else "its peer does not start"
    return reason, None


def measure(entry: Entry) -> None:
    peer_title, start_peer = find_peer(entry)
    has_outside = "{disk}" not in entry.command and entry.command.split()[0] not in UNSCOPED
    ours, peers, floors, outside, empty, ready, resident = [], [], [], [], [], [], []
    for _ in range(ROUNDS):
        with in_scope(entry.load, lambda values: start_ours(entry, values)) as (target, tracer):
            ready.append(tracer.ready_seconds * 1000)
            resident.append(tracer.peak_mb())
            hooks = [info["tp_name"] for info in descriptors(tracer.pid, "tp_name")]
            unwanted = per_run(entry.load, tracer.pid) if has_outside and hooks else 0
            ours.append(cost_of(entry.load, target, tracer))
        if unwanted:
            with empty_programs(hooks):
                floor = per_run(entry.load, os.getpid())
            outside += [unwanted] * bool(floor)
            empty += [floor] * bool(floor)
        if start_peer:
            with in_scope(entry.load, start_peer) as (target, tracer):
                peers.append(cost_of(entry.load, target, tracer))
            if hooks and entry.load.count:
                with empty_programs(hooks):
                    floors.append(bystander_cost(entry.load, os.getpid())[0] / entry.load.count)
    if peers and not all(cost.runs for cost in peers):
        peer_title, peers = "its peer sees none of these", []
    mine, theirs = [cost.kernel_ns for cost in ours], [cost.kernel_ns for cost in peers]
    name = re.sub(r" (-d|--cgroup) \{\w+\}| \{work\}\S+| -L \d+", lambda found: " -d" * (found[1] == "-d"), entry.command)
    row(f"`{name}`", entry.load.event, f"{median(mine):,.0f}",
        f"{median(theirs):,.0f}, {peer_title}" if peers else peer_title,
        ratios(mine, theirs) if peers else "",
        f"{median(a / b for a, b in zip(floors, theirs)):.2f}" if peers and floors else "",
        f"{median(a.total_ns / b.total_ns for a, b in zip(ours, peers)):.2f}" if peers else "",
        ratios(outside, empty) if outside else "", f"{median(ready):.0f}", f"{max(resident):.0f}")


missing = set(listed_tools()) - ELSEWHERE - {entry.command.split()[0] for entry in ENTRIES}
if missing:
    print(f"bench: tests/bench/catalogue.py lacks {', '.join(sorted(missing))}", file=sys.stderr)
table("Per event", "Tool", "Event", "In kernel, ns", "Peer, ns", "Ratio", "Empty programs",
      "With user space", "Outside the scope, to an empty program", "Ready, ms", "Resident, MB")
with bpf_stats(), loop_device() as device, own_cgroup() as cgroup, tempfile.TemporaryDirectory() as folder:
    places = {"work": WORK, "device": device, "disk": os.path.basename(device), "cgroup": cgroup}
    for each in ENTRIES:
        if is_chosen(each.command):
            try:
                measure(each)
            except DoesNotStart as failure:
                row(f"`{each.command.split()[0]}`", f"does not start: {str(failure).splitlines()[0]}", *[""] * 8)
