#!/bin/sh
# Two threads of "ledger", behind nginx, take two mutexes in opposite orders. Its other threads pile up behind them.
# Evidence: both mutexes are contended, and have different owners.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

workload ledger ledger
start_nginx 'location / { proxy_pass http://127.0.0.1:8081; }'
eventually listening 8081
workload shoppers client http 127.0.0.1:8080 4 0.2 /pay /refund
eventually logged ledger 1 deadlocked
report blocked ledger ledger 'two threads each hold the mutex that the other wants'
