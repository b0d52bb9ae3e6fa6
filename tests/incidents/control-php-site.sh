#!/bin/sh
# Healthy: a PHP site with limits far above its use, mostly idle workers, idle connections and a reader of its log.
# Evidence: no limit was hit, and the latest pages were served promptly.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

limit php-fpm pids.max 100
limit php-fpm memory.max 256M
limit php-fpm cpu.max '200000 100000'
start_site 127.0.0.1:9000 8 'echo file_exists("maintenance") ? "back soon" : "hello";'
service logreader sh -c 'tail -f access.log | grep " 500 "'
service browsers bash -c 'for _ in {1..20}; do exec {fd}<>/dev/tcp/127.0.0.1/8080; done; sleep 1d'
workload shoppers client http 127.0.0.1:8080 2 0.6 /
eventually promptly shoppers 10
[ "$(field "$SLICE/php-fpm/pids.events" max) $(field "$SLICE/php-fpm/memory.events" max)" = '0 0' ]
report '' '' php-fpm 'no limit hit, and ten prompt answers in a row'
