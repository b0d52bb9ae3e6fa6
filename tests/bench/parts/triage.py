# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""How soon triage is tracing, its memory, and what it costs a saturated redis."""
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time

from harness import QUIET, ROUNDS, SERVERS, start_ours, stop

PAIRS = 3 * ROUNDS
# By the depth of the pipeline: about two seconds of requests. At 1, a single client cannot keep the server busy.
REQUESTS = {32: 2_000_000, 1: 120_000}


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def redis(program: str, cpu: int, *arguments: str) -> list[str]:
    return ["taskset", "-c", str(cpu), f"{SERVERS}/usr/bin/redis-{program}", *arguments]


def throughput(port: str, depth: int) -> float:
    lines = subprocess.check_output(redis("benchmark", cpus[-1], "-p", port, "-t", "get", "-P", str(depth),
                                          "-n", str(REQUESTS[depth]), "--csv"), text=True)
    return float(lines.splitlines()[-1].split(",")[1].strip('"'))


def traced(port: str, pid: int, depth: int) -> tuple[float, float, float]:
    with tempfile.TemporaryFile() as output:
        began = time.monotonic()
        tool = start_ours("triage", "--json", "--duration", "1m", "-p", str(pid), stdout=output)
        ready = time.monotonic() - began
        rate = throughput(port, depth)
        stop(tool)
        time.sleep(0.5)  # the kernel is still freeing its maps, which would slow the next run
        output.seek(0)
        cost = next(record for record in map(json.loads, output) if record["type"] == "cost")
    return rate, ready, (cost["resident_bytes"] + cost["map_bytes"]) / 2**20


cpus = sorted(os.sched_getaffinity(0))
chosen = free_port()
server = subprocess.Popen(redis("server", cpus[0], "--bind", "127.0.0.1", "--port", chosen, "--save", ""), **QUIET)
try:
    while subprocess.run(redis("cli", cpus[-1], "-p", chosen, "ping"), **QUIET).returncode:
        time.sleep(0.05)
    for pipeline in REQUESTS:
        runs = [(throughput(chosen, pipeline), *traced(chosen, server.pid, pipeline)) for _ in range(PAIRS)]
        losses = sorted(100 * (1 - with_triage / without) for without, with_triage, _, _ in runs)
        print(f"\ntriage: tracing after {statistics.median(run[2] for run in runs):.2f} s, "
              f"{max(run[3] for run in runs):.0f} MB with its maps")
        print(f"redis, {pipeline} deep, at {statistics.median(run[0] for run in runs):.0f} requests/s: loses "
              f"{statistics.median(losses):.1f}% (quartiles {losses[PAIRS // 4]:.1f} and {losses[3 * PAIRS // 4]:.1f})")
finally:
    server.kill()
