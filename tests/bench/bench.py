#!/usr/bin/python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""bench.py BUILD [events] [start] [profile]: the figures of docs/performance.md, beside each peer's."""
import ctypes
import glob
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable

BPFLIGHT = os.path.abspath(f"{sys.argv[1]}/bpflight")
WORK = os.path.abspath(f"{sys.argv[1]}/tests/work")
ROUNDS = 5
PROFILE_SECONDS = 30
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def enable_bpf_stats() -> None:
    """The kernel times every BPF program for as long as this process holds the descriptor."""
    sys_bpf, bpf_enable_stats = 321, 32
    attr = ctypes.create_string_buffer(4)
    if ctypes.CDLL(None).syscall(sys_bpf, bpf_enable_stats, attr, len(attr)) < 0:
        sys.exit("bench: cannot enable BPF statistics; run it with sudo")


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


def peak_mb(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", open(f"/proc/{pid}/status").read())[1]) / 1024


def start_ours(*arguments: str) -> subprocess.Popen:
    reader, writer = os.pipe()
    tool = subprocess.Popen([BPFLIGHT, *arguments, "--ready-fd", str(writer)], pass_fds=[writer], **QUIET)
    os.close(writer)
    if not os.read(reader, 1):
        sys.exit(f"bench: bpflight {arguments[0]} did not start")
    os.close(reader)
    return tool


def start_peer(name: str, *arguments: str) -> subprocess.Popen:
    tool = subprocess.Popen([f"/usr/sbin/{name}", *arguments], **QUIET)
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


def per_switch(start: Callable[..., subprocess.Popen], name: str) -> float:
    rounds = 200_000
    load = gated(WORK, "pingpong", str(rounds))
    tool = start(name, "-p", str(load.pid))
    before = kernel_ns(tool.pid)
    os.write(load.stdin.fileno(), b"\n")
    load.stdout.readline()
    spent = kernel_ns(tool.pid) - before
    stop(tool)
    load.kill()
    load.wait()
    return spent / (2 * rounds)


def per_request(start: Callable[..., subprocess.Popen], device: str) -> float:
    tool = start("biolatency", "-d", os.path.basename(device))
    before = kernel_ns(tool.pid)
    result = subprocess.check_output(
        ["fio", "--name=bench", f"--filename={device}", "--direct=1", "--rw=randread", "--ioengine=libaio",
         "--iodepth=16", "--time_based", "--runtime=2", "--output-format=json"])
    spent = kernel_ns(tool.pid) - before
    stop(tool)
    return spent / json.loads(result)["jobs"][0]["read"]["total_ios"]


def compare(title: str, measure: Callable[[Callable[..., subprocess.Popen]], float]) -> None:
    pairs = [(measure(start_ours), measure(start_peer)) for _ in range(ROUNDS)]
    ours, peer = (statistics.median(side) for side in zip(*pairs))
    print(f"{title:<28}{ours:>9.0f}{peer:>14.0f}{ours / peer:>7.2f}")


def events() -> None:
    print(f"\n{'In-kernel ns':<28}{'bpflight':>9}{'libbpf-tools':>14}{'ratio':>7}")
    compare("runqlat, per switch", lambda start: per_switch(start, "runqlat"))
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as backing:
        backing.truncate(32 << 20)
        device = subprocess.check_output(["losetup", "--find", "--show", backing.name], text=True).strip()
        try:
            compare("biolatency, per request", lambda start: per_request(start, device))
        finally:
            subprocess.run(["losetup", "--detach", device], check=True)
    compare("offcputime, per switch", lambda start: per_switch(start, "offcputime"))


def start() -> None:
    print(f"\n{'Start-up':<28}{'ready, ms':>9}{'resident, MB':>14}")
    listing = subprocess.check_output([BPFLIGHT, "list", "--json"], text=True)
    idle = gated("true")
    for name in (record["name"] for record in map(json.loads, listing.splitlines()) if record["type"] == "row"):
        times, sizes = [], []
        for _ in range(2 * ROUNDS + 1):
            # Attaching to a tracepoint right after a detach waits for an RCU grace period.
            time.sleep(0.2)
            began = time.monotonic()
            tool = start_ours(name, "-p", str(idle.pid))
            times.append(time.monotonic() - began)
            sizes.append(peak_mb(tool.pid))
            stop(tool)
        print(f"{name:<28}{statistics.median(times) * 1000:>9.0f}{max(sizes):>14.1f}")
    idle.kill()
    idle.wait()


def cpu_seconds(pids: list[int]) -> float:
    return sum(int(open(f"/proc/{pid}/schedstat").read().split()[0]) for pid in pids) / 1e9


def reap(process: subprocess.Popen) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a process's whole life."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def profile_once(title: str, pids: list[int], tool: subprocess.Popen, then: list[str]) -> None:
    before = cpu_seconds(pids)
    time.sleep(PROFILE_SECONDS)
    profiled, spent = cpu_seconds(pids) - before, kernel_ns(tool.pid) / 1e9
    ended = time.monotonic()
    tool.send_signal(signal.SIGINT)
    parts = [reap(tool)] + ([reap(subprocess.Popen(then, **QUIET))] if then else [])
    delay = time.monotonic() - ended
    spent += sum(cpu for cpu, _ in parts)
    print(f"{title:<28}{100 * spent / profiled:>9.2f}{max(size for _, size in parts):>14.1f}{delay:>11.2f}")


def profile() -> None:
    print(f"\n{f'99 Hz for {PROFILE_SECONDS} s':<28}{'cost, %':>9}{'resident, MB':>14}{'report, s':>11}")
    script = "import json, re\nwhile True: re.findall('[0-9]+', json.dumps([{'n': n} for n in range(500)]))"
    loads = [subprocess.Popen(["/usr/bin/python3", "-c", script]),
             subprocess.Popen(["gzip", "-c"], stdin=open("/dev/urandom", "rb"), **QUIET)]
    pids = [load.pid for load in loads]
    listed = ",".join(map(str, pids))
    try:
        for mode in ("kernel", "copy"):
            tool = start_ours("profile", "-F", "99", "-f", "--unwind", mode, "-p", listed)
            profile_once(f"bpflight, {mode} mode", pids, tool, [])
        with tempfile.TemporaryDirectory() as folder:
            data = f"{folder}/perf.data"
            tool = subprocess.Popen(["perf", "record", "-N", "-F", "99", "--call-graph", "dwarf", "-o", data,
                                     "-p", listed], **QUIET)
            profile_once("perf record, perf script", pids, tool, ["perf", "script", "--no-inline", "-i", data])
    finally:
        for load in loads:
            load.kill()


enable_bpf_stats()
print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs; medians of alternating runs")
parts = {part.__name__: part for part in (events, start, profile)}
for chosen in sys.argv[2:] or parts:
    parts[chosen]()
