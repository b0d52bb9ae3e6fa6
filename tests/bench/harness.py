# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the benchmarks share: starting tracers, reading what they cost, and printing tables."""
import contextlib
import ctypes
import glob
import json
import os
import re
import signal
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from typing import IO, Iterable, Iterator, Sequence

BUILD = os.path.abspath(sys.argv[1])
BPFLIGHT = f"{BUILD}/bpflight"
WORK = f"{BUILD}/tests/work"
CACHE = os.environ.get("BPFLIGHT_CACHE", "/var/cache/bpflight-tests")
SERVERS = f"{CACHE}/servers"
ROUNDS = int(os.environ.get("ROUNDS", 5))
CPUS = sorted(os.sched_getaffinity(0))
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
MB = 1 << 20
PEER_PATIENCE_SECONDS = 4

BPF_PROG_LOAD, BPF_RAW_TRACEPOINT_OPEN, BPF_ENABLE_STATS = 5, 17, 32
BPF_PROG_TYPE_RAW_TRACEPOINT = 17

Info = dict[str, str]


class DoesNotStart(Exception):
    pass


def is_chosen(name: str) -> bool:
    """ONLY=REGEX keeps to the rows whose names match."""
    return bool(re.search(os.environ.get("ONLY", ""), name))


def listed_tools() -> list[str]:
    listing = subprocess.check_output([BPFLIGHT, "list", "--json"], text=True)
    return [record["name"] for record in map(json.loads, listing.splitlines()) if record["type"] == "row"]


def bpf(command: int, attr: bytes) -> int:
    number = {"x86_64": 321, "aarch64": 280}[os.uname().machine]
    descriptor = ctypes.CDLL(None, use_errno=True).syscall(number, command, attr, len(attr))
    if descriptor < 0:
        sys.exit(f"bench: bpf({command}): {os.strerror(ctypes.get_errno())}; run it with sudo")
    return descriptor


@contextlib.contextmanager
def bpf_stats() -> Iterator[None]:
    """The kernel times every BPF program meanwhile, which itself costs time: keep it out of whole slowdowns."""
    descriptor = bpf(BPF_ENABLE_STATS, bytes(4))
    try:
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def empty_programs(tracepoints: Iterable[str]) -> Iterator[None]:
    """Puts "return 0" on each, as programs of this process."""
    code = ctypes.create_string_buffer(struct.pack("QQ", 0xb7, 0x95))
    licence = ctypes.create_string_buffer(b"GPL")
    with contextlib.ExitStack() as stack:
        for tracepoint in tracepoints:
            name = ctypes.create_string_buffer(tracepoint.encode())
            program = bpf(BPF_PROG_LOAD, struct.pack("IIQQ", BPF_PROG_TYPE_RAW_TRACEPOINT, 2, ctypes.addressof(code),
                                                     ctypes.addressof(licence)))
            stack.callback(os.close, program)
            stack.callback(os.close, bpf(BPF_RAW_TRACEPOINT_OPEN, struct.pack("QI", ctypes.addressof(name), program)))
        yield


def descriptors(pid: int, key: str) -> list[Info]:
    """The fdinfo of each BPF object that has this key, once however many descriptors it has."""
    found = {}
    for path in glob.glob(f"/proc/{pid}/fdinfo/*"):
        with contextlib.suppress(OSError), open(path) as file:
            info = dict(re.findall(r"^(\w+):\s*(.*)", file.read(), re.M))
            if key in info:
                found[info.get("link_id") or info.get("map_id") or info.get("prog_id")] = info
    return list(found.values())


def program_totals(pid: int) -> tuple[int, int]:
    """The nanoseconds and the runs of a process's BPF programs."""
    programs = descriptors(pid, "run_time_ns")
    return sum(int(info["run_time_ns"]) for info in programs), sum(int(info["run_cnt"]) for info in programs)


def cpu_ns(pid: int) -> int:
    total = 0
    for path in glob.glob(f"/proc/{pid}/task/*/schedstat"):
        with contextlib.suppress(OSError), open(path) as file:
            total += int(file.read().split()[0])
    return total


def status(pid: int, key: str) -> str:
    with open(f"/proc/{pid}/status") as file:
        found = re.search(rf"^{key}:\s*(\S+)", file.read(), re.M)
    return found[1] if found else "0"


def pinned(cpu: int, *command: str) -> list[str]:
    return ["taskset", "-c", str(cpu), *command]


class Tracer(contextlib.AbstractContextManager):
    """A tracer that is tracing, until the end of its `with`."""
    ready_seconds: float

    def __init__(self, command: Sequence[str], stdout: int | IO, pass_fds: Sequence[int] = (),
                 stdin: int = subprocess.DEVNULL) -> None:
        self.errors = tempfile.TemporaryFile()
        self.began = time.monotonic()
        self.process = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=self.errors, pass_fds=pass_fds)
        self.pid = self.process.pid

    def refusal(self) -> DoesNotStart:
        self.process.wait()
        self.errors.seek(0)
        return DoesNotStart(self.errors.read().decode(errors="replace"))

    def peak_mb(self) -> float:
        return int(status(self.pid, "VmHWM")) / 1024

    def wait_until_idle(self, seconds: float) -> None:
        """Until it has slept for that long at a stretch, or nearly so."""
        for _ in range(100):
            before = cpu_ns(self.pid)
            time.sleep(seconds)
            if status(self.pid, "State") in "SZ" and cpu_ns(self.pid) - before < seconds * 2e7:
                return

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(120)
        finally:
            self.process.kill()

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self.errors.close()


class Ours(Tracer):
    def __init__(self, *arguments: str, stdout: int | IO = subprocess.DEVNULL, prefix: Sequence[str] = ()) -> None:
        reader, writer = os.pipe()
        super().__init__([*prefix, BPFLIGHT, arguments[0], "--ready-fd", str(writer), *arguments[1:]], stdout, [writer])
        os.close(writer)
        with open(reader, "rb") as ready:
            if not ready.read(1):
                raise self.refusal()
        self.ready_seconds = time.monotonic() - self.began


class Peer(Tracer):
    """Many need tracefs, which they get in a mount namespace of their own. None says when it is ready."""

    def __init__(self, *command: str, stdout: int | IO = subprocess.DEVNULL, uses_bpf: bool = True) -> None:
        script = 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; exec "$@"'
        super().__init__(["unshare", "-m", "sh", "-c", script, "sh", *command], stdout)
        while self.process.poll() is None and time.monotonic() - self.began < PEER_PATIENCE_SECONDS:
            self.wait_until_idle(0.06)
            if status(self.pid, "State") == "S" and (not uses_bpf or descriptors(self.pid, "run_time_ns")):
                return
        self.process.kill()
        raise self.refusal()


def debian_13(name: str) -> list[str]:
    """The command for one of that release's libbpf-tools, with its own libc."""
    root = f"{CACHE}/debian-13"
    if not os.path.exists(f"{root}/usr/sbin"):
        os.makedirs(root, exist_ok=True)
        apt = [os.path.abspath(f"{os.path.dirname(__file__)}/../guest/private-apt"), "trixie", "amd64", "apt-get"]
        subprocess.run([*apt, "update"], check=True, **QUIET)
        subprocess.run([*apt, "download", "libbpf-tools", "libc6", "libelf1t64", "libzstd1", "zlib1g"], cwd=root,
                       check=True, **QUIET)
        for package in glob.glob(f"{root}/*.deb"):
            subprocess.run(["dpkg", "-x", package, root], check=True)
    libraries = f"{root}/usr/lib/x86_64-linux-gnu"
    return [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", libraries, f"{root}/usr/sbin/{name}-libbpf"]


class Gated(contextlib.AbstractContextManager):
    """A test workload that starts on request, and stays alive when it is done."""

    def __init__(self, *command: str, cwd: str | None = None) -> None:
        self.process = subprocess.Popen(["sh", "-c", 'echo; read go; exec "$@"', "sh", *command], cwd=cwd,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        env={**os.environ, "WORK_HOLD": "1"})
        self.pid = self.process.pid
        self.process.stdout.readline()

    def run(self) -> float:
        """Returns the seconds that it took."""
        began = time.monotonic()
        os.write(self.process.stdin.fileno(), b"\n")
        if b"ready\n" not in iter(self.process.stdout.readline, b""):
            sys.exit(f"bench: the workload failed: {self.process.args[4:]}")
        return time.monotonic() - began

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.communicate()


@contextlib.contextmanager
def background(*command: str, **options: object) -> Iterator[subprocess.Popen]:
    """It ends with the `with`, and so do its children."""
    process = subprocess.Popen(command, start_new_session=True, **{**QUIET, **options})
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def loop_device() -> Iterator[str]:
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as backing:
        backing.truncate(32 * MB)
        device = subprocess.check_output(["losetup", "--find", "--show", backing.name], text=True).strip()
        try:
            yield device
        finally:
            subprocess.run(["losetup", "--detach", device], check=True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def await_port(server: subprocess.Popen, port: int) -> None:
    while server.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise SystemExit(f"bench: {server.args} did not start")


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def median(values: Iterable[float]) -> float:
    return statistics.median(values)


def spread(values: Iterable[float], digits: int = 2) -> str:
    """The median, and the range of all but the two extremes."""
    ordered = sorted(values)
    inner = ordered[1:-1] if len(ordered) > 4 else ordered
    return f"{median(ordered):.{digits}f} ({inner[0]:.{digits}f} to {inner[-1]:.{digits}f})"


def ratios(ours: Iterable[float], theirs: Iterable[float]) -> str:
    return spread(a / b for a, b in zip(ours, theirs))
