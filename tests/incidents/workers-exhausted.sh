#!/bin/sh
# php-fpm has two workers and a short backlog for sixteen visitors, so nginx's connections overflow its accept queue.
# Evidence: ListenOverflows in /proc/net/netstat grows, and pages of 400 ms take over a second.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

overflows() { awk '/^TcpExt/ { if (n) print $n; else while ($++n != "ListenOverflows") continue }' /proc/net/netstat; }
overflowed() { [ "$(overflows)" -ge $((before + 10)) ]; }

before=$(overflows)
start_site 127.0.0.1:9000 2 'usleep(400000); echo "hello";' 'listen.backlog = 4'
workload shoppers client http 127.0.0.1:8080 16 0.3 /
eventually overflowed
eventually answered_after shoppers 3 1000
report 'listen-overflow unserved-socket' php-fpm8.2 php-fpm "$(($(overflows) - before)) overflows"
