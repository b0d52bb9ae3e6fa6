#!/bin/sh
# Healthy: "archiver" sits at its memory.max, because clean pages that it wrote and never reads fill it. Its disk is fast.
# Evidence: max in memory.events grows with no OOM kill, and the latest writes were prompt.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

cache_python
mount_disk archive 200000
limit archiver memory.max 20M
workload archiver archiver
eventually reaches "$SLICE/archiver/memory.events" max 5
eventually promptly archiver 10
[ "$(field "$SLICE/archiver/memory.events" oom_kill)" = 0 ]
report '' '' archiver "at its limit, with $(field "$SLICE/archiver/memory.stat" workingset_refault_file) refaults"
