# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A C++ library with 275 MB of DWARF, Debian's Ceph: the report's time and its hottest functions, beside perf's."""
import collections
import contextlib
import ctypes
import glob
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time

from harness import CACHE, QUIET, Ours, background, row, table

SECONDS = 5
PR_SET_CHILD_SUBREAPER = 36
ROOT = f"{CACHE}/ceph"
PACKAGES = ["ceph-base", "librados2", "librados2-dbg", "libboost-iostreams1.74.0", "libboost-thread1.74.0", "libfmt9",
            "libibverbs1", "librdmacm1", "libnl-3-200", "libnl-route-3-200"]


def unpack() -> None:
    """Both tools find a debug file beside its library, by .gnu_debuglink."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=folder, check=True, **QUIET)
        for package in glob.glob(f"{folder}/*.deb"):
            subprocess.run(["dpkg", "-x", package, folder], check=True)
        os.makedirs(f"{ROOT}.new", exist_ok=True)
        for pattern in ("usr/bin/osdmaptool", "**/lib*.so.*", "usr/lib/debug/.build-id/*/*"):
            for path in glob.glob(f"{folder}/{pattern}", recursive=True):
                shutil.copy(path, f"{ROOT}.new")
    os.rename(f"{ROOT}.new", ROOT)


def reap(which: int) -> tuple[float, float]:
    """The CPU seconds of a process or a group, with their children's, and the most megabytes that one had."""
    seconds = megabytes = 0.0
    with contextlib.suppress(ChildProcessError):
        while True:
            usage = os.wait4(which, 0)[2]
            seconds += usage.ru_utime + usage.ru_stime
            megabytes = max(megabytes, usage.ru_maxrss / 1024)
    return seconds, megabytes


def show(title: str, report: str, ended: float, cost: tuple[float, float]) -> None:
    waited = time.monotonic() - ended
    with open(report) as file:
        inlined = sum("inlined" in line for line in file)
    row(title, f"{cost[0]:.1f}", f"{waited:.1f}", f"{cost[1]:.0f}", "yes" if inlined > 10 else "no")


def our_shares(report: str) -> tuple[float, collections.Counter[str]]:
    """The share of complete stacks, and the samples of each innermost function, of those in user mode."""
    with open(report) as file:
        stacks = [record for record in map(json.loads, file) if record["type"] == "stack" and not record["kernel"]]
    hottest: collections.Counter[str] = collections.Counter()
    for stack in stacks:
        hottest[stack["user"][-1]["name"]] += stack["value"]
    return sum(stack["value"] for stack in stacks if stack["complete"]) / hottest.total(), hottest


def their_shares(recording: str, maps: list[list[str]]) -> collections.Counter[str]:
    """The same from perf's samples, named by binutils."""
    addresses = collections.defaultdict(list)
    for sample in subprocess.check_output(["perf", "script", "-F", "ip", "-i", recording], text=True).split():
        path = next(entry[-1] for entry in maps if int(entry[0].split("-")[1], 16) > int(sample, 16))
        base = next(int(entry[0].split("-")[0], 16) for entry in maps if entry[-1] == path)
        addresses[path].append(f"{int(sample, 16) - base:x}\n")
    hottest: collections.Counter[str] = collections.Counter()
    for path, lines in addresses.items():
        found = subprocess.run(["addr2line", "-fe", path], input="".join(lines), text=True, capture_output=True)
        symbols = "\n".join(found.stdout.splitlines()[::2])
        hottest.update(subprocess.check_output(["c++filt", "-pi"], input=symbols, text=True).splitlines())
    return hottest


def compare(pid: int, work: str) -> None:
    """The load has phases, so it runs only while both are sampling."""
    os.kill(pid, signal.SIGSTOP)
    with open(f"/proc/{pid}/maps") as file:
        maps = [line.split() for line in file]
    with Ours("profile", "-F", "997", "--json", "-o", f"{work}/ours", "-p", str(pid)):
        subprocess.run(["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "991", "-o", f"{work}/flat.data", "-p",
                        str(pid), "sh", "-c", f"kill -CONT {pid}; sleep {3 * SECONDS}; kill -STOP {pid}"],
                       check=True, **QUIET)
    complete, ours = our_shares(f"{work}/ours")
    theirs = their_shares(f"{work}/flat.data", maps)
    table(f"{complete:.1%} of {ours.total()} stacks are complete", "Function",
          "Rank", "Self, %", "perf's rank", "perf's, %")
    ranks = {name: rank for rank, (name, _) in enumerate(theirs.most_common(), 1)}
    for rank, (name, count) in enumerate(ours.most_common(10), 1):
        row(f"`{name[:60]}`", str(rank), f"{100 * count / ours.total():.1f}", str(ranks.get(name, "")),
            f"{100 * theirs[name] / theirs.total():.1f}")


if not os.path.exists(ROOT):
    unpack()
# perf does not wait for the addr2line that does its work.
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
table(f"The report on {SECONDS} s at 99 Hz", "Profiler", "CPU, s", "Report after, s", "Memory, MB", "Has inlines")
with tempfile.TemporaryDirectory() as work:
    tool = ["env", f"LD_LIBRARY_PATH={ROOT}", f"{ROOT}/osdmaptool", f"{work}/map"]
    subprocess.run([*tool, "--createsimple", "1800", "--with-default-pool", "--pg-bits", "8"], check=True, **QUIET)
    tool += ["--mark-up-in", "--upmap", "/dev/null", "--upmap-max", "100000", "--upmap-deviation", "1",
             "--upmap-active"]
    with background(*tool) as load:
        with Ours("profile", "-F", "99", "--json", "-o", f"{work}/ours", "-p", str(load.pid)) as tracer:
            subprocess.run(["perf", "record", "-N", "-F", "99", "--call-graph", "dwarf", "-o", f"{work}/perf.data",
                            "-p", str(load.pid), "sleep", str(SECONDS)], check=True, **QUIET)
            load.send_signal(signal.SIGSTOP)
            began = time.monotonic()
            tracer.process.send_signal(signal.SIGINT)
            show("`profile`, from its start", f"{work}/ours", began, reap(tracer.pid))
    with open(f"{work}/theirs", "w") as theirs:
        began = time.monotonic()
        perf = subprocess.Popen(["perf", "report", "--inline", "--stdio", "-i", f"{work}/perf.data"], stdout=theirs,
                                stderr=subprocess.DEVNULL, start_new_session=True)
    show("`perf report --inline`", f"{work}/theirs", began, reap(-perf.pid))
    with background(*tool) as load:
        time.sleep(1)
        compare(load.pid, work)
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0)
