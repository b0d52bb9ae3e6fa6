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

REQUESTS = 100_000
PAIRS = 4 * ROUNDS + 1


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def redis(program: str, cpu: int, *arguments: str) -> list[str]:
    return ["taskset", "-c", str(cpu), f"{SERVERS}/usr/bin/redis-{program}", *arguments]


def throughput(port: str) -> float:
    """The client may share our CPU, and is outside the scope."""
    lines = subprocess.check_output(redis("benchmark", cpus[-1], "-p", port, "-t", "get", "-n", str(REQUESTS), "--csv"), text=True)
    return float(lines.splitlines()[-1].split(",")[1].strip('"'))


def traced(port: str, pid: int) -> tuple[float, float, float]:
    with tempfile.TemporaryFile() as output:
        began = time.monotonic()
        tool = start_ours("triage", "--json", "--duration", "1m", "-p", str(pid), stdout=output)
        ready = time.monotonic() - began
        rate = throughput(port)
        stop(tool)
        output.seek(0)
        cost = next(record for record in map(json.loads, output) if record["type"] == "cost")
    return rate, ready, (cost["resident_bytes"] + cost["map_bytes"]) / 2**20


cpus = sorted(os.sched_getaffinity(0))
chosen = free_port()
server = subprocess.Popen(redis("server", cpus[0], "--bind", "127.0.0.1", "--port", chosen, "--save", ""), **QUIET)
try:
    while subprocess.run(redis("cli", cpus[-1], "-p", chosen, "ping"), **QUIET).returncode:
        time.sleep(0.05)
    runs = [(throughput(chosen), *traced(chosen, server.pid)) for _ in range(PAIRS)]
finally:
    server.kill()
losses = sorted(100 * (1 - with_triage / without) for without, with_triage, _, _ in runs)
print(f"\ntriage: tracing after {statistics.median(run[2] for run in runs):.2f} s, "
      f"{max(run[3] for run in runs):.0f} MB with its maps")
print(f"redis at {statistics.median(run[0] for run in runs):.0f} requests/s loses {statistics.median(losses):.1f}% "
      f"(quartiles {losses[PAIRS // 4]:.1f} and {losses[3 * PAIRS // 4]:.1f})")
