#!/bin/sh
# Healthy: a backup at nice 19 compresses file after file under a flock that nobody else wants, while nginx serves.
# Evidence: the backup advances, and the latest pages were served promptly.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

echo hello >index.html
head -c 512K /dev/urandom >table
start_nginx ''
workload shoppers client http 127.0.0.1:8080 2 0.5 /
service backup nice -n 19 flock backup.lock sh -c 'while gzip -c table >table.gz; do echo saved; sleep 0.5; done'
eventually logged backup 3 saved
eventually promptly shoppers 10
report '' '' nginx 'the backup advances, and ten prompt answers in a row'
