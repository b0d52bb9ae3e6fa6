# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The throughput that redis, nginx and fio lose while they are traced."""
import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from typing import Callable, Iterator

from harness import (CPUS, ROUNDS, SERVERS, Ours, await_port, background, bpf_stats, cpu_ns, empty_programs,
                     free_port, is_chosen, loop_device, median, pinned, program_totals, row, spread, table)

# How to make requests and learn their number and their rate, and the scope that covers it.
Server = tuple[Callable[[], tuple[int, float]], list[str]]

# triage's default, and no less, since it watches system calls more at first.
TRIAGE_SECONDS = 10

SNAPSHOTS = tempfile.TemporaryDirectory()
RECORDER = f"recorder --dir {SNAPSHOTS.name}"

NGINX_CONF = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{ access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .; server {{ listen 127.0.0.1:{port}; root .; }} }}"""


def client(*command: str) -> str:
    return subprocess.check_output(pinned(CPUS[-1], *command), text=True)


@contextlib.contextmanager
def redis() -> Iterator[Server]:
    def rate() -> tuple[int, float]:
        lines = client(f"{SERVERS}/usr/bin/redis-benchmark", "-p", str(port), "-t", "get", "-P", "32",
                       "-n", "800000", "--csv")
        return 800000, float(lines.splitlines()[-1].split(",")[1].strip('"'))

    port = free_port()
    with background(*pinned(CPUS[0], f"{SERVERS}/usr/bin/redis-server", "--bind", "127.0.0.1", "--port", str(port),
                            "--save", "")) as server:
        await_port(server, port)
        yield rate, ["--pid", str(server.pid)]


@contextlib.contextmanager
def nginx() -> Iterator[Server]:
    def rate() -> tuple[int, float]:
        report = client("wrk", "-t1", "-c32", "-d1s", f"http://127.0.0.1:{port}/page")
        return int(re.search(r"(\d+) requests in", report)[1]), float(re.search(r"Requests/sec:\s*(\S+)", report)[1])

    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("nginx.conf", NGINX_CONF.format(port=port)), ("page", "x" * 1000)):
            with open(f"{folder}/{name}", "w") as file:
                file.write(text)
        with background(*pinned(CPUS[0], f"{SERVERS}/usr/sbin/nginx", "-e", "stderr", "-p", folder,
                                "-c", "nginx.conf")) as server:
            await_port(server, port)
            yield rate, ["--pid", str(server.pid)]


@contextlib.contextmanager
def fio() -> Iterator[Server]:
    def rate() -> tuple[int, float]:
        reads = json.loads(client(program, "--name=bench", f"--filename={device}", "--direct=1", "--rw=randread",
                                  "--ioengine=libaio", "--iodepth=16", "--time_based", "--runtime=600ms",
                                  "--output-format=json"))["jobs"][0]["read"]
        return reads["total_ios"], reads["iops"]

    # Each run is a new process, so it goes by a name of its own.
    with loop_device() as device, tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/fio-{os.getpid()}"
        os.symlink("/usr/bin/fio", program)
        yield rate, ["--comm", os.path.basename(program)]


PLANS = [
    ("redis, GETs 32 deep", redis, ["triage --duration 1m", RECORDER, "profile -F 99", "offcputime", "syscount"]),
    ("nginx, a 1 KB file", nginx, ["triage --duration 1m", RECORDER, "profile -F 99", "runqlat", "opensnoop"]),
    ("fio, 4 KB direct reads", fio, ["biolatency", "biosnoop"]),
]


def sustained(measure: Callable[[], tuple[int, float]], seconds: float) -> tuple[int, float]:
    end, runs = time.monotonic() + seconds, [measure()]
    while time.monotonic() < end:
        runs.append(measure())
    requests = sum(count for count, _ in runs)
    return requests, requests / sum(count / rate for count, rate in runs)


def load_cpu_ns(server: int) -> float:
    """Of the server, and of the clients that have ended."""
    times = os.times()
    return cpu_ns(server) + (times.children_user + times.children_system) * 1e9


def timing_ns(measure: Callable[[], tuple[int, float]]) -> float:
    """What the kernel reports for a run of an empty program."""
    with empty_programs(["net_dev_queue"]), bpf_stats():
        measure()
        nanoseconds, runs = program_totals(os.getpid())
    return nanoseconds / runs


def triage_costs(measure: Callable[[], tuple[int, float]], scope: list[str]) -> tuple[float, float, float]:
    """In nanoseconds for each request: the load's own CPU time, triage's BPF programs, and its process."""
    def spent() -> tuple[float, int, int, int]:
        return load_cpu_ns(int(scope[1])), *program_totals(tracer.pid), cpu_ns(tracer.pid)

    timing = timing_ns(measure)
    with Ours("triage", "--duration", "1m", *scope) as tracer, bpf_stats():
        before = spent()
        requests = sustained(measure, TRIAGE_SECONDS)[0]
        load, bpf, runs, own = ((after - first) / requests for first, after in zip(before, spent()))
    return load - bpf, bpf - runs * timing, own


table("Throughput lost", "Load", "Requests a second", "Tool", "Lost, %")
for title, serve, tools in PLANS:
    with serve() as (measure, scope):
        for tool in filter(is_chosen, tools):
            seconds = TRIAGE_SECONDS * tool.startswith(("triage", "recorder"))
            untraced, losses = [sustained(measure, seconds / 3)[1]], []
            for _ in range(ROUNDS):
                with tempfile.TemporaryFile() as output, Ours(*tool.split(), *scope, stdout=output):
                    if tool == RECORDER:
                        sustained(measure, 3)  # it runs for months, so its first seconds do not count
                    traced = sustained(measure, seconds)[1]
                time.sleep(0.1)  # the kernel is still freeing its maps
                untraced.append(sustained(measure, seconds / 3)[1])
                losses.append(100 * (1 - 2 * traced / (untraced[-2] + untraced[-1])))
            row(title, f"{median(untraced):,.0f}", f"`{tool.split()[0]}`", spread(losses, 0))

table("Triage's CPU time", "Load", "Server and client, ns", "BPF programs, ns", "Its process, ns", "Share, %")
for title, serve, _ in PLANS[:2] * is_chosen("triage's time"):
    with serve() as server:
        rounds = [triage_costs(*server) for _ in range(min(ROUNDS, 3))]
    row(title, *(f"{median(column):,.0f}" for column in zip(*rounds)),
        spread((100 * (bpf + own) / load for load, bpf, own in rounds), 1))
