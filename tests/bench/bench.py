#!/usr/bin/python3 -B
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""bench.py BUILD [PART...]: the figures of docs/performance.md, from the scripts in parts/."""
import os
import runpy
import sys
from pathlib import Path

parts = {path.stem: path for path in sorted(Path(__file__).parent.glob("parts/*.py"))}
if not parts.keys() >= set(sys.argv[2:]):
    sys.exit(f"bench: choose from {', '.join(parts)}")
print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs; medians of alternating runs")
for chosen in sys.argv[2:] or parts:
    runpy.run_path(str(parts[chosen]))
