# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""reqlat's mean beside the clock of each server's usual client, on one connection."""
import contextlib
import json
import os
import re
import subprocess
import tempfile
from typing import Callable, Iterator

from harness import CPUS, QUIET, SERVERS, Ours, await_port, background, free_port, is_chosen, pinned, row, table

# Its port, and a function that makes slow or quick requests and returns their mean in milliseconds.
Server = tuple[int, Callable[[bool], float]]

POSTGRES = f"{SERVERS}/usr/lib/postgresql/15/bin"
NOBODY = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
NGINX_CONF = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{ access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .; limit_req_zone $server_port zone=all:1m rate=100r/s; keepalive_requests 10000000;
    server {{ listen 127.0.0.1:{port} {ssl}; ssl_certificate cert; ssl_certificate_key key; root .;
        ssl_protocols TLSv1.2 TLSv1.3; location /slow {{ limit_req zone=all burst=9; }} }} }}"""


def client(*command: str) -> str:
    return subprocess.check_output(pinned(CPUS[0], *command), text=True, stderr=subprocess.DEVNULL)


@contextlib.contextmanager
def started(port: int, *command: str) -> Iterator[None]:
    with background(*pinned(CPUS[0], *command)) as server:
        await_port(server, port)
        yield


@contextlib.contextmanager
def nginx(tls: bool) -> Iterator[Server]:
    def mean(slow: bool) -> float:
        url = f"http{'s' * tls}://127.0.0.1:{port}/{'slow' if slow else 'quick'}"
        report = client("wrk", "-t1", "-c1", f"-d{3 if slow else 1}s", "-s", "mean.lua", url)
        return float(re.search(r"mean (\S+)", report)[1])

    port = free_port()
    for name, text in (("nginx.conf", NGINX_CONF.format(port=port, ssl="ssl" * tls)),
                       ("slow", "x" * 1000), ("quick", "x" * 1000),
                       # wrk's own mean is corrected for the requests that a pause kept it from making.
                       ("mean.lua", 'done = function(all) print("mean " .. all.duration / all.requests / 1000) end')):
        with open(name, "w") as file:
            file.write(text)
    with started(port, f"{SERVERS}/usr/sbin/nginx", "-e", "stderr", "-p", ".", "-c", "nginx.conf"):
        yield port, mean


@contextlib.contextmanager
def redis(tls: bool) -> Iterator[Server]:
    def mean(slow: bool) -> float:
        request = ["-n", "300", "debug", "sleep", "0.01"] if slow else ["-n", "10000", "get", "key"]
        lines = client(f"{SERVERS}/usr/bin/redis-benchmark", "-p", str(port), *["--tls", "--insecure"] * tls,
                       "-c", "1", "--csv", *request)
        return float(lines.splitlines()[-1].split(",")[2].strip('"'))

    port = free_port()
    secure = f"--port 0 --tls-port {port} --tls-cert-file cert --tls-key-file key --tls-auth-clients no"
    listen = secure if tls else f"--port {port}"
    with started(port, f"{SERVERS}/usr/bin/redis-server", "--bind", "127.0.0.1", *listen.split(), "--save", "",
                 "--enable-debug-command", "local"):
        yield port, mean


@contextlib.contextmanager
def postgres(tls: bool) -> Iterator[Server]:
    def mean(slow: bool) -> float:
        with open("query", "w") as file:
            file.write("select pg_sleep(0.01)" if slow else "select 1")
        report = client(f"{POSTGRES}/pgbench", "-n", "-f", "query", "-t", "300" if slow else "10000", "-P", "999",
                        f"host=127.0.0.1 port={port} user=bench dbname=postgres "
                        f"sslmode={'require' if tls else 'disable'}")
        return float(re.search(r"latency average = (\S+)", report)[1])

    port = free_port()
    if not os.path.exists("data"):
        subprocess.run([*NOBODY, f"{POSTGRES}/initdb", "-N", "-A", "trust", "-U", "bench", "--locale", "C", "data"],
                       check=True, **QUIET)
    with started(port, *NOBODY, f"{POSTGRES}/postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port),
                 "-k", "", "-F", "--ssl=on", "--ssl_cert_file=../cert", "--ssl_key_file=../key"):
        while subprocess.run([f"{POSTGRES}/pg_isready", "-qh", "127.0.0.1", "-p", str(port)]).returncode:
            pass
        yield port, mean
        subprocess.run([*NOBODY, f"{POSTGRES}/pg_ctl", "-D", "data", "stop"], check=True, **QUIET)


def compare(title: str, port: int, measure: Callable[[bool], float], slow: bool) -> None:
    with tempfile.TemporaryFile() as output:
        with Ours("reqlat", "--json", "-P", str(port), stdout=output):
            truth = measure(slow)
        output.seek(0)
        hists = {record["role"]: record for record in map(json.loads, output) if record["type"] == "hist"}
    means = [hists[role]["sum"] / hists[role]["count"] / 1e6 for role in ("client", "server")]
    row(title, f"{truth:.3f}", *(f"{mean:.3f} ({100 * (mean / truth - 1):+.1f}%)" for mean in means))


table("Request latency", "Server", "Client's clock, ms", "`reqlat`, client", "`reqlat`, server")
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench "
                   "-keyout key -out cert && chown -R 65534 .", shell=True, check=True, **QUIET)
    for serve in filter(lambda function: is_chosen(function.__name__), (nginx, redis, postgres)):
        for secure in (False, True):
            with serve(secure) as server:
                for is_slow in (True, False):
                    compare(serve.__name__ + ", TLS" * secure, *server, is_slow)
