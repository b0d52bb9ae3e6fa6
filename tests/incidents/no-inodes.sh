#!/bin/sh
# Session files that nobody removes have used every inode of a filesystem with plenty of space. PHP answers 500.
# Evidence: statfs shows no free inode, and the visitors get 500.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

mkdir sessions
mount -t tmpfs -o size=64m,nr_inodes=200 sessions sessions
on_stop umount "$DIR/sessions"
for old in $(seq 195); do echo cart >"sessions/$old"; done
start_site "unix:$DIR/php.sock" 2 'if (!@file_put_contents(uniqid("sessions/"), "cart")) http_response_code(500);'
workload shoppers client http 127.0.0.1:8080 2 0.5 /
eventually logged shoppers 4 '^failed .* 500 '
[ "$(stat -fc %d sessions)" = 0 ]
report resource-limit php-fpm8.2 php-fpm "no free inode, and $(stat -fc %a sessions) free blocks"
