# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""
Each tool's maps on 256 CPUs. A tool is told that there are that many, so it sizes its maps as it would there; what
the kernel keeps for each CPU is then worked out from their definitions.
"""
import itertools
import os
import tempfile

from catalogue import ENTRIES, UNSCOPED
from harness import MB, WORK, DoesNotStart, Gated, Info, Ours, descriptors, is_chosen, row, table

CPUS = 256
LIMIT_MB = 64
HASH, PERCPU_HASH, PERCPU_ARRAY, LRU_HASH = 1, 5, 6, 9
NO_PREALLOC = 1
ELEMENT_HEAD = 48
SLAB_SIZES = [64, 96, 128, 192, 256, 512, 1024, 2048, 4096]
POSSIBLE = "/sys/devices/system/cpu/possible"


def padded(size: str) -> int:
    return (int(size) + 7) // 8 * 8


def sizes(info: Info) -> tuple[int, int]:
    """A map's bytes at the start, and when it is full."""
    kind, entries, start = int(info["map_type"]), int(info["max_entries"]), int(info["memlock"])
    element = ELEMENT_HEAD + padded(info["key_size"]) + padded(info["value_size"])
    more_cpus = CPUS - os.cpu_count()
    if kind in (PERCPU_ARRAY, PERCPU_HASH):
        start += entries * padded(info["value_size"]) * more_cpus
    elif kind == HASH and int(info["map_flags"], 16) & NO_PREALLOC:
        # Its allocator adds a word to each element, and keeps a few ready on each CPU.
        element = next(size for size in SLAB_SIZES if size >= element + 8)
        start += 4 * element * CPUS
        return start, start + entries * element
    elif kind == HASH:
        start += element * more_cpus
    return start, start


def measure(command: list[str]) -> tuple[float, float]:
    pretend = ["unshare", "-m", "sh", "-c", f'mount --bind "$0" {POSSIBLE} && exec "$@"', possible.name]
    with Ours(*command, *([] if command[0] in UNSCOPED else ["--pid", str(idle.pid), "--tree", str(idle.pid)]), prefix=pretend) as tracer:
        maps = [sizes(info) for info in descriptors(tracer.pid, "map_type")]
    return sum(start for start, _ in maps) / MB, sum(full for _, full in maps) / MB


commands = [entry.command.replace(" -d {disk}", "").replace(" --cgroup {cgroup}", "").format(work=WORK)
            for entry in ENTRIES]
commands += ["triage", "profile --wall", "profile --unwind copy", "runqlat -L", "biolatency -D", "opensnoop --callers",
             "capable -K", "tcpdrop -K"]
results = {}
with tempfile.NamedTemporaryFile("w") as possible, Gated("true") as idle:
    print(f"0-{CPUS - 1}", file=possible, flush=True)
    for line in dict.fromkeys(commands):
        if is_chosen(line):
            try:
                results[line.replace(WORK, "PATH")] = measure(line.split())
            except DoesNotStart as failure:
                print(f"bench: {line}: {failure}")
table(f"Maps on {CPUS} CPUs", "Tools", "At the start, MB", "With every table full, MB")
ranked = sorted(results, key=lambda line: -results[line][1])
for _, group in itertools.groupby(ranked, lambda line: line if results[line][1] > LIMIT_MB else results[line][1] // 16):
    lines = list(group)
    row(", ".join(f"`{line}`" for line in sorted(lines)),
        *(f"{max(results[line][column] for line in lines):.0f}" for column in (0, 1)))
