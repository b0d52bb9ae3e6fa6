# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""opensnoop per open, and what a tool that watches system calls costs those that it does not want."""
import statistics
import tempfile

from harness import (ROUNDS, WORK, Start, bpf_stats, compare, cpu_seconds, end, gated, heading, kernel_ns,
                     run_gated, start_ours, start_peer, stop)

OPENS = 1_000_000
CALLS = 5_000_000
written: dict[Start, list[int]] = {start_ours: [], start_peer: []}


def alone(*work: str) -> float:
    load = gated(WORK, *work)
    seconds = run_gated(load)
    end(load)
    return seconds


@bpf_stats()
def per_open(start: Start) -> float:
    """In-kernel and user-space time together, for each line that reaches the file."""
    load = gated(WORK, "opens", str(OPENS), "/dev/null")
    with tempfile.TemporaryFile() as output:
        tool = start("opensnoop", "-p", str(load.pid), stdout=output)
        before = kernel_ns(tool.pid) + cpu_seconds([tool.pid]) * 1e9
        run_gated(load)
        spent = kernel_ns(tool.pid) + cpu_seconds([tool.pid]) * 1e9 - before
        stop(tool)
        output.seek(0)
        written[start].append(sum(line.endswith(b"/dev/null\n") for line in output))
    end(load)
    return spent / written[start][-1]


def added_to_unrelated_call(start: Start, name: str) -> float:
    idle = gated("true")
    tool = start(name, "-p", str(idle.pid))
    seconds = alone("getppids", str(CALLS))
    stop(tool)
    end(idle)
    return (seconds - alone("getppids", str(CALLS))) * 1e9 / CALLS


heading("CPU ns per event written")
compare("opensnoop", per_open)
print(f"{'  of a million, written at least':<36}{min(written[start_ours]):>9}{min(written[start_peer]):>14}")

heading("Added ns per unrelated system call")
compare("opensnoop", lambda start: added_to_unrelated_call(start, "opensnoop"))
both_ends = statistics.median(added_to_unrelated_call(start_ours, "fsslower") for _ in range(ROUNDS))
print(f"{'fsslower, which hooks both ends':<36}{both_ends:>9.0f}")
