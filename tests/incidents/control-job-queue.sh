#!/bin/sh
# Healthy: redis has a replica, and three "mailer" threads that sit in BLPOP on an empty queue, beside light traffic.
# Evidence: the replica is in sync, three clients are blocked, and the latest commands were answered promptly.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

shows() { redis-cli info | grep -q "$1"; }

start_redis redis redis-server --bind 127.0.0.1 --repl-diskless-sync-delay 0
start_redis replica redis-server --bind 127.0.0.1 --port 6380 --replicaof 127.0.0.1 6379
workload mailer client redis 127.0.0.1:6379 3 0.1 'BLPOP mail 0'
workload checkout client redis 127.0.0.1:6379 2 0.4 'INCR orders' 'GET orders'
eventually shows state=online
eventually shows blocked_clients:3
eventually promptly checkout 10
report '' '' redis 'a replica online, three blocking pops, ten prompt answers in a row'
