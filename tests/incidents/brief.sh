#!/bin/sh
# Healthy services, each of which can be struck by a fault that lasts two seconds. INCIDENTS chooses some.
# Prints a line for each: its name, the right kinds of first finding, its culprit, and the command that strikes.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

# start UNIT FUNCTION ARG...: a function of brief.py, as $pid.
start() {
	WORKLOADS=brief.py workload "$@"
	pid=$!
}

ready() { eventually logged "$1" 1 ready; }
can() { echo "$incident|$1|$2|$3"; }
for_a_while() { echo "$1; sleep 2; $2"; }
set_for_a_while() { for_a_while "echo '$3' >$SLICE/$1/$2" "echo '$4' >$SLICE/$1/$2"; }

# clients UNIT PORT THREADS
clients() {
	workload "$1" client redis "127.0.0.1:$2" "$3" 0.2 PING
	eventually answered "$1" 6
}

noisy_neighbour() {
	start api worker
	api=$pid
	start batch spinner 6
	ready api
	ready batch
	can cpu-saturation batch "kill -USR2 $api $pid"
}

cpu_quota() {
	limit renderer cpu.max max
	start renderer worker
	ready renderer
	can cpu-throttling renderer "kill -USR2 $pid; $(set_for_a_while renderer cpu.max 5000 max)"
}

cpuset() {
	limit encoder cpuset.cpus 0
	start encoder spinner 3
	ready encoder
	can cpu-confined encoder "kill -USR2 $pid"
}

sigstop() {
	start_redis redis redis-server --bind 127.0.0.1
	pid=$!
	clients checkout 6379 1
	can stopped-task redis-server "$(for_a_while "kill -STOP $pid" "kill -CONT $pid")"
}

freezer() {
	start_site "unix:$DIR/php.sock" 2 'echo "hello";'
	workload shoppers client http 127.0.0.1:8080 1 0.5 /
	eventually answered shoppers 3
	can stopped-task php-fpm8.2 "$(set_for_a_while php-fpm cgroup.freeze 1 0)"
}

busy_server() {
	ln -s "$(command -v redis-server)" sessions
	start_redis sessions ./sessions --bind 127.0.0.1 --port 6380
	clients login 6380 2
	start cronjob redis_script 6380
	ready cronjob
	can 'stall single-thread' sessions "kill -USR2 $pid"
}

slow_upstream() {
	start pricing line_server 8090
	pricing=$pid
	ready pricing
	clients basket 8090 3
	can 'slow-upstream stall' pricing "kill -USR2 $pricing"
}

dns() {
	start named resolver
	named=$pid
	ready named
	start mailer asker
	ready mailer
	can slow-upstream named "kill -USR2 $named"
}

file_lock() {
	start indexer locker state.lock
	start backup lock_holder state.lock
	ready indexer
	ready backup
	can blocked backup "kill -USR2 $pid"
}

mutex() {
	start ledger mutex_user
	ready ledger
	can blocked ledger "kill -USR2 $pid"
}

pipe() {
	mkfifo log.pipe
	start web pipe_writer log.pipe
	start shipper pipe_reader log.pipe
	ready web
	can blocked shipper "kill -USR2 $pid"
}

crash() {
	start parser crasher
	ready parser
	can crash-loop parser "kill -USR2 $pid"
}

oom_kill() {
	cache_python
	limit thumbnailer memory.max 24M
	start thumbnailer allocator 64
	ready thumbnailer
	can oom-kill thumbnailer "kill -USR2 $pid"
}

memory_high() {
	cache_python
	limit importer memory.high 16M
	start importer allocator 64
	ready importer
	can memory-pressure importer "kill -USR2 $pid"
}

tasks_max() {
	limit spawner pids.max 3
	start spawner forker
	ready spawner
	can resource-limit spawner "kill -USR2 $pid"
}

need_disks() {
	[ ! -e /dev/ram0 ] || return 0
	modprobe brd rd_nr=3 rd_size=8192
	on_stop modprobe -r brd
	eventually test -b /dev/ram2
}

slow_disk() {
	need_disks
	dmsetup create volume --noudevsync --table '0 16384 delay /dev/ram0 0 0'
	on_stop dmsetup remove volume --noudevsync
	start database reader /dev/dm-0
	ready database
	delay="dmsetup reload volume --table '0 16384 delay /dev/ram0 0 %d' && dmsetup resume volume --noudevsync"
	# shellcheck disable=SC2059
	can disk-latency database "$(for_a_while "$(printf "$delay" 400)" "$(printf "$delay" 0)")"
}

io_max() {
	need_disks
	limit exporter io.max '1:1 riops=20'
	start exporter reader /dev/ram1
	ready exporter
	can io-throttling exporter "kill -USR2 $pid"
}

frozen_filesystem() {
	need_disks
	modprobe -a crc32c_generic ext4
	mkfs.ext4 -q -O ^has_journal /dev/ram2
	mkdir logs
	mount /dev/ram2 logs
	on_stop umount "$DIR/logs"
	start auditor appender logs/audit
	ready auditor
	can stuck-task auditor "$(for_a_while "fsfreeze -f $DIR/logs" "fsfreeze -u $DIR/logs")"
}

udp_drops() {
	start statsd collector 8125
	statsd=$pid
	ready statsd
	start agent emitter 8125
	ready agent
	can udp-drops statsd "kill -USR2 $statsd"
}

listen_overflow() {
	start gateway acceptor 8091
	gateway=$pid
	ready gateway
	start prober visitor 8091
	ready prober
	can listen-overflow gateway "kill -USR2 $gateway"
}

for incident in ${INCIDENTS:-noisy_neighbour cpu_quota cpuset sigstop freezer busy_server slow_upstream dns file_lock mutex pipe \
	crash oom_kill memory_high slow_disk io_max frozen_filesystem udp_drops listen_overflow tasks_max}; do
	"$incident"
done
