# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""compare_stacks.py REPORT PID...: fails unless each thread's native frames are eu-stack's."""
import json
import os
import re
import subprocess
import sys


def reference(pid):
    maps = [line.split() for line in open(f"/proc/{pid}/maps")]
    text = subprocess.run(["eu-stack", "-q", "-n0", "-p", pid], capture_output=True, text=True, check=True).stdout
    for tid, block in re.findall(r"^TID (\d+):\n((?:#.*\n)+)", text, re.M):
        frames = []
        for address in (int(word, 16) for word in re.findall(r"0x[0-9a-f]+", block)):
            for fields in maps:
                start, end = (int(word, 16) for word in fields[0].split("-"))
                if start <= address < end:
                    frames.append((os.path.basename(fields[5]), address - start + int(fields[2], 16)))
        yield int(tid), frames


records = [json.loads(line) for line in open(sys.argv[1])]
ours = {record["tid"]: record for record in records if record["type"] == "stack"}
compared = 0
for pid in sys.argv[2:]:
    for tid, theirs in reference(pid):
        mine = [(f["module"], int(f["offset"], 16)) for f in reversed(ours[tid]["user"]) if f["kind"] == "native"]
        # We give a caller's offset inside its call instruction, a byte before the return address.
        same = [a[0] == b[0] and b[1] - a[1] in (0, 1) for a, b in zip(mine, theirs)]
        assert ours[tid]["complete"] and len(mine) == len(theirs) and all(same), (tid, mine, theirs)
        compared += len(mine)
assert compared > 80, compared
print(compared, "frames agree")
