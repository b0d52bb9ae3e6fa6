#!/bin/sh
# "migrate" updated a table in PostgreSQL and never committed. Every update of "checkout" waits for its row lock.
# Evidence: PostgreSQL logs three backends that are still waiting for a lock.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

start_postgres
workload migrate pool postgres 127.0.0.1:5432 1 'BEGIN; UPDATE stock SET sold = 0'
eventually logged migrate 1 ready
workload checkout client postgres 127.0.0.1:5432 3 0.5 'UPDATE stock SET sold = sold + 1 WHERE id = 7'
eventually logged postgres 3 'still waiting for'
report 'blocked slow-upstream' 'migrate postgres' checkout 'three backends wait for a row lock'
