# shellcheck shell=sh
# Sourced first by every incident. `sh NAME.sh` starts one in a guest, and `sh NAME.sh stop` removes it.
# An incident works in $DIR, where UNIT.log is the output of the service in the cgroup $SLICE/UNIT.
set -eu
if ! awk '$2 == "/" && $3 == "9p" { found = 1 } END { exit !found }' /proc/mounts; then
	echo "$0: this harms the machine that it runs on; use tests/guest/run" >&2
	exit 2
fi
SOURCE=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/cache.sh
. "$SOURCE/../cache.sh"
PATH=$SERVERS/usr/sbin:$SERVERS/usr/bin:$SERVERS/usr/lib/postgresql/15/bin:$PATH
NAME=$(basename "$0" .sh)
DIR=${TMPDIR:-/tmp}/$NAME
SLICE=/sys/fs/cgroup/$NAME.slice

# eventually COMMAND...: waits until it succeeds, or ends the script with the logs.
eventually() {
	deadline=$(($(date +%s) + 120))
	until "$@" >/dev/null 2>&1; do
		if [ "$(date +%s)" -gt $deadline ]; then
			echo "$NAME: gave up waiting for: $*" >&2
			tail -n 5 "$DIR"/*.log >&2
			exit 1
		fi
		sleep 0.5
	done
}

# field FILE KEY: a value in a file of keys and values.
field() { awk -v key="$2" '$1 == key { print $2 }' "$1"; }
reaches() { [ "$(field "$1" "$2")" -ge "$3" ]; }

# logged UNIT COUNT REGEX
logged() { [ "$(grep -cE "$3" "$DIR/$1.log")" -ge "$2" ]; }

# on_stop COMMAND: runs once the services are gone, the latest first.
on_stop() { echo "$*" >>"$DIR/undo"; }

# cgroup.kill is younger than 5.10.
emptied() {
	cat "$SLICE"/*/cgroup.procs | xargs -r kill -KILL
	[ "$(field "$SLICE/cgroup.events" populated)" = 0 ]
}

if [ "${1-}" = stop ]; then
	if [ -d "$SLICE" ]; then
		eventually emptied
		find "$SLICE" -depth -type d -delete
	fi
	[ ! -e "$DIR/undo" ] || tac "$DIR/undo" | sh -e
	rm -rf "$DIR"
	exit
fi
mkdir -m 755 "$DIR" "$SLICE"
cd "$DIR"

# limit UNIT FILE VALUE
limit() {
	for parent in /sys/fs/cgroup "$SLICE"; do echo "+${2%%.*}" >"$parent/cgroup.subtree_control"; done
	mkdir -p "$SLICE/$1"
	echo "$3" >"$SLICE/$1/$2"
}

# service UNIT COMMAND...
service() {
	mkdir -p "$SLICE/$1"
	(
		echo 0 >"$SLICE/$1/cgroup.procs"
		exec >>"$1.log" 2>&1 </dev/null 3>&-
		shift
		exec setsid "$@"
	) &
}

# workload UNIT FUNCTION ARG...: a function of workloads.py, in a process that is named UNIT.
workload() {
	ln -sf /usr/bin/python3 "$1"
	unit=$1
	shift
	service "$unit" "./$unit" -IS "$SOURCE/${WORKLOADS:-workloads.py}" "$@"
}

# Reads Python in from here, so that its pages are not charged to a service with a memory limit.
cache_python() { /usr/bin/python3 -IS "$SOURCE/workloads.py" nothing; }

listening() { ss -Hltn "sport = :$1" | grep -q .; }

# start_nginx DIRECTIVES: those of its one server, on port 8080.
start_nginx() {
	cat >nginx.conf <<END
daemon off; user root; worker_processes 2; pid nginx.pid;
events {}
http {
	access_log access.log; client_header_timeout 1h;
	client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
	fastcgi_param SCRIPT_FILENAME $DIR/index.php;
	fastcgi_param REQUEST_METHOD \$request_method;
	server { listen 127.0.0.1:8080; root $DIR; $1 }
}
END
	service nginx nginx -p "$DIR" -e stderr -c nginx.conf
	eventually listening 8080
}

# start_site ADDRESS WORKERS PHP [POOL-SETTING]: nginx in front of php-fpm, which runs PHP for each request.
start_site() {
	echo "<?php $3" >index.php
	printf '%s\n' '[global]' "error_log = $DIR/php-fpm.log" '[www]' "listen = ${1#unix:}" 'pm = static' \
		"pm.max_children = $2" "${4-}" >php-fpm.conf
	service php-fpm php-fpm8.2 -nFR -y "$DIR/php-fpm.conf"
	start_nginx "location / { fastcgi_pass $1; }"
	eventually logged php-fpm 1 'ready to handle'
}

# start_redis UNIT COMMAND...
start_redis() {
	service "$@" --save ''
	eventually logged "$1" 1 'Ready to accept'
}

unpack_postgres() {
	[ -e "$CACHE/incidents/postgres.tar" ] || { echo "$NAME: run tests/incidents/prepare on the host" >&2; exit 1; }
	mkdir data
	tar -xf "$CACHE/incidents/postgres.tar" -C data
}

# Its System V segment goes with the IPC namespace when it is killed.
start_postgres() {
	[ -d data ] || unpack_postgres
	service postgres unshare --ipc setpriv --reuid 65534 --regid 65534 --clear-groups postgres -D "$DIR/data" \
		-h 127.0.0.1 -k '' -N 30 -B 16MB --jit=off --dynamic_shared_memory_type=mmap --log_lock_waits=on
	eventually logged postgres 1 'ready to accept'
}

# mount_disk DIRECTORY NANOSECONDS: ext4 on a disk in memory that takes so long over each request.
mount_disk() {
	modprobe null_blk nr_devices=0
	on_stop modprobe -r null_blk
	modprobe -a crc32c_generic ext4
	mkdir config "$1"
	mount -t configfs none config
	on_stop umount "$DIR/config"
	disk=$DIR/config/nullb/nullb0
	mkdir "$disk"
	on_stop rmdir "$disk"
	for setting in size=256 blocksize=4096 memory_backed=1 irqmode=2 "completion_nsec=$2" power=1; do
		echo "${setting#*=}" >"$disk/${setting%=*}"
	done
	mkfs.ext4 -q -b 4096 -N 128 -O ^has_journal,^resize_inode -E nodiscard /dev/nullb0
	mount -o noinit_itable /dev/nullb0 "$1"
	on_stop umount "$DIR/$1"
}

# answered UNIT COUNT: that client has had so many good answers. `promptly` wants them in a row, and under 300 ms.
answered() { logged "$1" "$2" '^ok '; }
promptly() { [ "$(tail -n "$2" "$1.log" | awk '$1 == "ok" && $2 < 300' | wc -l)" = "$2" ]; }

# answered_after UNIT COUNT MILLISECONDS
answered_after() { [ "$(awk -v ms="$3" '$1 == "ok" && $2 >= ms' "$1.log" | wc -l)" -ge "$2" ]; }

# report KINDS CULPRITS UNIT EVIDENCE: a right first finding is of any of the kinds, and names any of the culprits.
report() { printf "KINDS='%s'\nCULPRIT='%s'\nCGROUP=%s\nEVIDENCE='%s'\n" "$1" "$2" "$SLICE/$3" "$4"; }
