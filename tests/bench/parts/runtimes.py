# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What naming a runtime's frames costs, on a process that is already running."""
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Ours, background, bpf_stats, cpu_ns, is_chosen, median, program_totals, row, table

SECONDS = int(os.environ.get("SECONDS_EACH", 30))
WORKLOADS = Path(__file__).resolve().parents[2] / "workloads"
PHP_JIT = ["-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=32M"]
# Each prints a line once it is warm, and runs until it is killed.
LOADS = {
    "no runtime": ["sh", "-c", "echo; exec gzip -c </dev/urandom >/dev/null"],
    "Python, its library": ["python3", f"{WORKLOADS}/unparse.py"],
    "PHP, Twig": ["php", f"{WORKLOADS}/twig.php"],
    "PHP's JIT, Twig": ["php", *PHP_JIT, f"{WORKLOADS}/twig.php"],
    "Ruby, RDoc": ["ruby", f"{WORKLOADS}/rdoc.rb"],
    "YJIT, RDoc": ["ruby", "--yjit", f"{WORKLOADS}/rdoc.rb"],

    "Node": ["node", f"{WORKLOADS}/chain.js"],
    "Node, tsc": ["node", f"{WORKLOADS}/tsc.js"],
    "Java": ["java", f"{WORKLOADS}/Chain.java"],
    "Java, javac": ["java", f"{WORKLOADS}/Javac.java"],
}


@bpf_stats()
def cost(pid: int) -> tuple[float, float, float]:
    """As percentages of the target's CPU time, all of it and that of the middle of the run; then BPF's share."""
    with Ours("profile", "-F", "99", "-f", "-p", str(pid)) as tracer:
        before = cpu_ns(pid)
        time.sleep(SECONDS / 5)
        settled, spent = cpu_ns(pid), cpu_ns(tracer.pid) + program_totals(tracer.pid)[0]
        time.sleep(SECONDS * 4 / 5)
        after, in_bpf = cpu_ns(pid), program_totals(tracer.pid)[0]
        steady = cpu_ns(tracer.pid) + in_bpf - spent
        tracer.process.send_signal(signal.SIGINT)
        _, tracer.process.returncode, usage = os.wait4(tracer.pid, 0)
    whole = in_bpf + (usage.ru_utime + usage.ru_stime) * 1e9
    return 100 * whole / (after - before), 100 * steady / (after - settled), in_bpf / 99 / (after - before) * 1e6


table(f"Runtimes at 99 Hz for {SECONDS} s", "Runtime", "Cost, %", "Once started, %", "BPF, µs a sample")
for name, command in LOADS.items():
    if not is_chosen(name):
        continue
    if not shutil.which(command[0]):
        row(name, f"{command[0]} is not installed", "", "")
        continue
    with tempfile.TemporaryDirectory() as folder, background(*command, stdout=subprocess.PIPE, cwd=folder) as load:
        load.stdout.readline()
        runs = [cost(load.pid) for _ in range(int(os.environ.get("ROUNDS", 1)))]
    whole, steady, each = map(median, zip(*runs))
    row(name, f"{whole:.2f}", f"{steady:.2f}", f"{each:.1f}")
