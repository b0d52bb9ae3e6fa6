#!/bin/sh
# php-fpm's container was paused and never resumed. nginx's requests wait on its Unix socket.
# Evidence: cgroup.events says frozen, and connections are in the socket's accept queue.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

queued() { ss -Hlx src "$DIR/php.sock" | awk '$3 >= 2' | grep -q .; }

start_site "unix:$DIR/php.sock" 2 'echo "hello";'
workload shoppers client http 127.0.0.1:8080 4 1 /
eventually answered shoppers 4
echo 1 >"$SLICE/php-fpm/cgroup.freeze"
eventually reaches "$SLICE/php-fpm/cgroup.events" frozen 1
eventually queued
report stopped-task php-fpm8.2 nginx 'php-fpm is frozen, with connections queued'
