#!/bin/sh
# The volume with PostgreSQL's write-ahead log has degraded to 150 ms a request, and every commit waits for it.
# Evidence: inserts take over 150 ms, and so does the mean write in the disk's stat.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

mean_write() { awk '{ printf "%d", $8 / $5 }' /sys/block/nullb0/stat; }

unpack_postgres
mount_disk volume 150000000
mv data/pg_wal volume
ln -s "$DIR/volume/pg_wal" data
start_postgres
workload checkout client postgres 127.0.0.1:5432 3 0.2 'INSERT INTO orders VALUES (now())'
eventually answered_after checkout 12 150
[ "$(mean_write)" -ge 140 ]
report disk-latency postgres postgres "a write to nullb0 takes $(mean_write) ms"
