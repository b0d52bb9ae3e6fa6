#!/bin/sh
# One job of "thumbnailer" needs more than its memory.max. Each worker that takes it is killed, and the job is retried.
# Evidence: oom_kill in memory.events grows.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

cache_python
limit thumbnailer memory.max 24M
workload thumbnailer thumbnailer
eventually reaches "$SLICE/thumbnailer/memory.events" oom_kill 2
report oom-kill thumbnailer thumbnailer "$(field "$SLICE/thumbnailer/memory.events" oom_kill) workers killed"
