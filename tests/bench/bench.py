#!/usr/bin/python3 -B
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""bench.py BUILD [PART...]: the tables of docs/performance.md, from the scripts in parts/."""
import os
import runpy
import signal
import sys
import time
from pathlib import Path

USUAL = ["events", "whole", "profile", "runtimes", "servers", "requests", "timeline", "recorder", "memory"]

parts = {path.stem: path for path in sorted(Path(__file__).parent.glob("parts/*.py"))}
if not parts.keys() >= set(sys.argv[2:]):
    sys.exit(f"bench: choose from {', '.join(parts)}")
signal.signal(signal.SIGTERM, signal.default_int_handler)
began = time.monotonic()
print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs, load average {os.getloadavg()[0]:.1f}")
for chosen in sys.argv[2:] or USUAL:
    runpy.run_path(str(parts[chosen]))
print(f"\nThis took {time.monotonic() - began:.0f} s.")
