# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The TCP tools, per loopback connection: both of its sockets, and its ten system calls."""
from harness import WORK, Start, bpf_stats, compare, end, gated, heading, kernel_ns, run_gated, stop

CONNECTIONS = 20_000


@bpf_stats()
def per_connection(start: Start, name: str) -> float:
    load = gated("unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
                 WORK, "tcp-churn", "127.0.0.1", "80", str(CONNECTIONS))
    tool = start(name, "-p", str(load.pid))
    before = kernel_ns(tool.pid)
    run_gated(load)
    spent = kernel_ns(tool.pid) - before
    stop(tool)
    end(load)
    return spent / CONNECTIONS


heading("In-kernel ns per connection")
compare("tcplife", lambda start: per_connection(start, "tcplife"))
