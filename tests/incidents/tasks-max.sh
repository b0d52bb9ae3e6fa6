#!/bin/sh
# An idle pool has taken PostgreSQL to its pids.max, so it cannot fork for the connections of "checkout".
# Evidence: pids.events counts refusals, and PostgreSQL logs that it could not fork.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

start_postgres
limit postgres pids.max max
workload reports pool postgres 127.0.0.1:5432 6 'SELECT 1'
eventually logged reports 1 ready
limit postgres pids.max "$(wc -l <"$SLICE/postgres/cgroup.procs")"
workload checkout client postgres 127.0.0.1:5432 2 0.5 'SELECT 1'
eventually reaches "$SLICE/postgres/pids.events" max 4
eventually logged postgres 4 'could not fork new process'
report resource-limit 'postgres reports' postgres "$(field "$SLICE/postgres/pids.events" max) forks refused"
