# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The disk tools, per request."""
import json
import os
import subprocess
import tempfile

from harness import Start, bpf_stats, compare, heading, kernel_ns, stop


@bpf_stats()
def per_request(start: Start, name: str, device: str) -> float:
    tool = start(name, "-d", os.path.basename(device))
    before = kernel_ns(tool.pid)
    result = subprocess.check_output(
        ["fio", "--name=bench", f"--filename={device}", "--direct=1", "--rw=randread", "--ioengine=libaio",
         "--iodepth=16", "--time_based", "--runtime=2", "--output-format=json"])
    spent = kernel_ns(tool.pid) - before
    stop(tool)
    return spent / json.loads(result)["jobs"][0]["read"]["total_ios"]


heading("In-kernel ns per request")
with tempfile.NamedTemporaryFile(dir="/dev/shm") as backing:
    backing.truncate(32 << 20)
    loop = subprocess.check_output(["losetup", "--find", "--show", backing.name], text=True).strip()
    try:
        for tool in ("biolatency", "biosnoop"):
            compare(tool, lambda start: per_request(start, tool, loop))
    finally:
        subprocess.run(["losetup", "--detach", loop], check=True)
