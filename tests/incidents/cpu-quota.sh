#!/bin/sh
# php-fpm has a quota of a tenth of a CPU, and pages that need more, on a host that is nearly idle.
# Evidence: nr_throttled in cpu.stat grows, and pages take over 300 ms.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

start_site "unix:$DIR/php.sock" 3 'for ($i = $sum = 0; $i < 500000; $i++) $sum += $i % 7; echo $sum;'
limit php-fpm cpu.max '10000 100000'
workload shoppers client http 127.0.0.1:8080 3 0.2 /
eventually reaches "$SLICE/php-fpm/cpu.stat" nr_throttled 20
eventually answered_after shoppers 3 300
report cpu-throttling php-fpm8.2 php-fpm "throttled in $(field "$SLICE/php-fpm/cpu.stat" nr_throttled) periods"
