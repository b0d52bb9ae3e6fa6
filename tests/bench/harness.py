# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the benchmarks share: starting tools and their peers, and reading what they cost."""
import contextlib
import ctypes
import glob
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from typing import IO, Callable, Iterator

BPFLIGHT = os.path.abspath(f"{sys.argv[1]}/bpflight")
WORK = os.path.abspath(f"{sys.argv[1]}/tests/work")
CACHE = os.environ.get("BPFLIGHT_CACHE", "/var/cache/bpflight-tests")
SERVERS = f"{CACHE}/servers"
ROUNDS = 5
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

Start = Callable[..., subprocess.Popen]


@contextlib.contextmanager
def bpf_stats() -> Iterator[None]:
    """The kernel times every BPF program meanwhile, which itself costs time: keep it out of whole slowdowns."""
    sys_bpf, bpf_enable_stats = 321, 32
    attr = ctypes.create_string_buffer(4)
    descriptor = ctypes.CDLL(None).syscall(sys_bpf, bpf_enable_stats, attr, len(attr))
    if descriptor < 0:
        sys.exit("bench: cannot enable BPF statistics; run it with sudo")
    try:
        yield
    finally:
        os.close(descriptor)


def fdinfo(pid: int, key: str) -> list[int]:
    text = ""
    for path in glob.glob(f"/proc/{pid}/fdinfo/*"):
        try:
            text += open(path).read()
        except OSError:
            continue  # closed meanwhile
    return [int(value) for value in re.findall(rf"^{key}:\s*(\d+)", text, re.M)]


def kernel_ns(pid: int) -> int:
    return sum(fdinfo(pid, "run_time_ns"))


def cpu_seconds(pids: list[int]) -> float:
    return sum(int(open(f"/proc/{pid}/schedstat").read().split()[0]) for pid in pids) / 1e9


def peak_mb(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", open(f"/proc/{pid}/status").read())[1]) / 1024


def start_ours(*arguments: str, stdout: int | IO = subprocess.DEVNULL) -> subprocess.Popen:
    reader, writer = os.pipe()
    tool = subprocess.Popen([BPFLIGHT, *arguments, "--ready-fd", str(writer)], pass_fds=[writer], stdout=stdout,
                            stderr=subprocess.DEVNULL)
    os.close(writer)
    if not os.read(reader, 1):
        sys.exit(f"bench: bpflight {arguments[0]} did not start")
    os.close(reader)
    return tool


def peer_command(name: str) -> list[str]:
    """Debian 12's biosnoop needs fentry, so it comes from Debian 13, with that release's libc."""
    if name != "biosnoop":
        return [f"/usr/sbin/{name}"]
    root = f"{CACHE}/debian-13"
    if not os.path.exists(f"{root}/usr/sbin/{name}-libbpf"):
        os.makedirs(root, exist_ok=True)
        apt = [os.path.abspath(f"{os.path.dirname(__file__)}/../guest/private-apt"), "trixie", "amd64", "apt-get"]
        subprocess.run([*apt, "update"], check=True, **QUIET)
        subprocess.run([*apt, "download", "libbpf-tools", "libc6", "libelf1t64", "libzstd1", "zlib1g"], cwd=root,
                       check=True, **QUIET)
        for package in glob.glob(f"{root}/*.deb"):
            subprocess.run(["dpkg", "-x", package, root], check=True)
    libraries = f"{root}/usr/lib/x86_64-linux-gnu"
    return [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", libraries, f"{root}/usr/sbin/{name}-libbpf"]


def start_peer(name: str, *arguments: str, stdout: int | IO = subprocess.DEVNULL) -> subprocess.Popen:
    """Many of libbpf-tools need tracefs, which they get in a mount namespace of their own."""
    script = 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; exec "$@"'
    tool = subprocess.Popen(["unshare", "-m", "sh", "-c", script, "sh", *peer_command(name), *arguments],
                            stdout=stdout, stderr=subprocess.DEVNULL)
    while not fdinfo(tool.pid, "link_id"):
        if tool.poll() is not None:
            sys.exit(f"bench: libbpf-tools' {name} does not start on this kernel")
        time.sleep(0.05)
    time.sleep(0.3)  # it gives no sign of having attached the rest
    return tool


def stop(tool: subprocess.Popen) -> None:
    tool.send_signal(signal.SIGINT)
    tool.wait()


def gated(*command: str) -> subprocess.Popen:
    """A process that runs the command once a line is written to it."""
    return subprocess.Popen(["sh", "-c", 'read go; exec "$@"', "sh", *command],
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, "WORK_HOLD": "1"})


@bpf_stats()
def kernel_ns_during(start: Start, tool_arguments: list[str], *work: str) -> int:
    """The in-kernel time of a tool that is scoped to one of the test workloads."""
    load = gated(WORK, *work)
    tool = start(*tool_arguments, "-p", str(load.pid))
    before = kernel_ns(tool.pid)
    run_gated(load)
    spent = kernel_ns(tool.pid) - before
    stop(tool)
    end(load)
    return spent


def run_gated(load: subprocess.Popen) -> float:
    """Releases a test workload, and returns the seconds that it took."""
    began = time.monotonic()
    os.write(load.stdin.fileno(), b"\n")
    load.stdout.readline()
    return time.monotonic() - began


def end(load: subprocess.Popen) -> None:
    load.kill()
    load.wait()


def heading(unit: str, peer: str = "libbpf-tools") -> None:
    print(f"\n{unit:<36}{'bpflight':>9}{peer:>14}{'ratio':>7}")


def compare(title: str, measure: Callable[[Start], float], peer_start: Start = start_peer) -> None:
    pairs = [(measure(start_ours), measure(peer_start)) for _ in range(ROUNDS)]
    ours, peer = (statistics.median(side) for side in zip(*pairs))
    print(f"{title:<36}{ours:>9.0f}{peer:>14.0f}{ours / peer:>7.2f}")
