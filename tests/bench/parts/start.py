# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""How soon each tool is tracing, and in how much memory."""
import json
import statistics
import subprocess
import time

from harness import BPFLIGHT, ROUNDS, end, gated, peak_mb, start_ours, stop

UNSCOPED = {"hardirqs", "runqlen", "softirqs"}

print(f"\n{'Start-up':<28}{'ready, ms':>9}{'resident, MB':>14}")
listing = subprocess.check_output([BPFLIGHT, "list", "--json"], text=True)
idle = gated("true")
for name in (record["name"] for record in map(json.loads, listing.splitlines()) if record["type"] == "row"):
    times, sizes = [], []
    for _ in range(ROUNDS):
        # Attaching to a tracepoint right after a detach waits for an RCU grace period.
        time.sleep(0.2)
        began = time.monotonic()
        tool = start_ours(name, *([] if name in UNSCOPED else ["--pid", str(idle.pid)]))
        times.append(time.monotonic() - began)
        sizes.append(peak_mb(tool.pid))
        stop(tool)
    print(f"{name:<28}{statistics.median(times) * 1000:>9.0f}{max(sizes):>14.1f}")
end(idle)
