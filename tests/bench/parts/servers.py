# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The throughput that redis, nginx and fio lose while they are traced."""
import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from typing import Callable, Iterator

from harness import (CPUS, ROUNDS, SERVERS, Ours, background, is_chosen, loop_device, median, pinned, row, spread,
                     table)

# How to measure its requests a second, and the scope that covers it.
Server = tuple[Callable[[], float], list[str]]

NGINX_CONF = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{ access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .; server {{ listen 127.0.0.1:{port}; root .; }} }}"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def await_port(server: subprocess.Popen, port: int) -> None:
    while server.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise SystemExit(f"bench: {server.args[3]} did not start")


def client(*command: str) -> str:
    return subprocess.check_output(pinned(CPUS[-1], *command), text=True)


@contextlib.contextmanager
def redis() -> Iterator[Server]:
    def rate() -> float:
        lines = client(f"{SERVERS}/usr/bin/redis-benchmark", "-p", str(port), "-t", "get", "-P", "32", "-n", "800000", "--csv")
        return float(lines.splitlines()[-1].split(",")[1].strip('"'))

    port = free_port()
    with background(*pinned(CPUS[0], f"{SERVERS}/usr/bin/redis-server", "--bind", "127.0.0.1", "--port", str(port),
                            "--save", "")) as server:
        await_port(server, port)
        yield rate, ["--pid", str(server.pid)]


@contextlib.contextmanager
def nginx() -> Iterator[Server]:
    def rate() -> float:
        return float(re.search(r"Requests/sec:\s*(\S+)", client("wrk", "-t1", "-c32", "-d1s", f"http://127.0.0.1:{port}/page"))[1])

    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("nginx.conf", NGINX_CONF.format(port=port)), ("page", "x" * 1000)):
            with open(f"{folder}/{name}", "w") as file:
                file.write(text)
        with background(*pinned(CPUS[0], f"{SERVERS}/usr/sbin/nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf")) as server:
            await_port(server, port)
            yield rate, ["--pid", str(server.pid)]


@contextlib.contextmanager
def fio() -> Iterator[Server]:
    def rate() -> float:
        return json.loads(client(program, "--name=bench", f"--filename={device}", "--direct=1", "--rw=randread",
                                 "--ioengine=libaio", "--iodepth=16", "--time_based", "--runtime=600ms",
                                 "--output-format=json"))["jobs"][0]["read"]["iops"]

    # Each run is a new process, so it goes by a name of its own.
    with loop_device() as device, tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/fio-{os.getpid()}"
        os.symlink("/usr/bin/fio", program)
        yield rate, ["--comm", os.path.basename(program)]


PLANS = [
    ("redis, GETs 32 deep", redis, ["triage --duration 1m", "profile -F 99", "offcputime", "syscount"]),
    ("nginx, a 1 KB file", nginx, ["triage --duration 1m", "profile -F 99", "runqlat", "opensnoop"]),
    ("fio, 4 KB direct reads", fio, ["biolatency", "biosnoop"]),
]

table("Throughput lost", "Load", "Requests a second", "Tool", "Lost, %")
for title, serve, tools in PLANS:
    with serve() as (measure, scope):
        for tool in filter(is_chosen, tools):
            untraced, losses = [measure()], []
            for _ in range(ROUNDS):
                with tempfile.TemporaryFile() as output, Ours(*tool.split(), *scope, stdout=output):
                    traced = measure()
                time.sleep(0.1)  # the kernel is still freeing its maps
                untraced.append(measure())
                losses.append(100 * (1 - 2 * traced / (untraced[-2] + untraced[-1])))
            row(title, f"{median(untraced):,.0f}", f"`{tool.split()[0]}`", spread(losses, 0))
