#!/bin/sh
# The link between "checkout" and redis, which is in a network namespace, loses one packet in five.
# Evidence: netem counts drops, and answers that were prompt take over 200 ms.
# shellcheck source=tests/incidents/lib.sh
. "$(dirname "$0")/lib.sh"

dropped() { tc -s qdisc show dev to-cache | grep -qE 'dropped [0-9]{2}'; }

ip netns add cache
on_stop ip netns delete cache
ip link add to-cache type veth peer name eth0 netns cache
on_stop ip link delete to-cache
ip address add 10.77.0.1/24 dev to-cache
ip link set to-cache up
ip -n cache address add 10.77.0.2/24 dev eth0
ip -n cache link set eth0 up
start_redis redis nsenter --net=/run/netns/cache redis-server --bind 10.77.0.2 --protected-mode no
workload checkout client redis 10.77.0.2:6379 4 0.2 'INCR orders'
eventually promptly checkout 12
tc qdisc add dev to-cache root netem loss 20%
eventually dropped
eventually answered_after checkout 6 200
report 'tcp-retransmits slow-upstream' 'checkout redis-server' checkout 'netem drops packets, and answers take over 200 ms'
