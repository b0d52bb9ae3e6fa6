#!/bin/sh
# Healthy: PostgreSQL has an idle pool, a session that listens while it holds an advisory lock, and light traffic.
# Evidence: the latest queries were all answered promptly.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

start_postgres
workload reports pool postgres 127.0.0.1:5432 6 'SELECT 1'
workload scheduler pool postgres 127.0.0.1:5432 1 'SELECT pg_advisory_lock(1); LISTEN jobs'
eventually logged reports 1 ready
eventually logged scheduler 1 ready
workload checkout client postgres 127.0.0.1:5432 2 0.6 'SELECT sold FROM stock WHERE id = 7' 'INSERT INTO orders VALUES (now())'
eventually promptly checkout 10
report '' '' postgres 'ten prompt answers in a row'
