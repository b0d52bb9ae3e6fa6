# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The TCP tools, per loopback connection: both of its sockets, and its ten system calls."""
import subprocess
import sys
import time

from harness import QUIET, WORK, Start, compare, end, fdinfo, gated, heading, kernel_ns, run_gated, stop

CONNECTIONS = 20_000


def start_peer_with_tracefs(name: str, *arguments: str) -> subprocess.Popen:
    """The peer needs tracefs, which it gets in a mount namespace of its own."""
    mount = 'test -d /sys/kernel/tracing/events || mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"'
    tool = subprocess.Popen(["unshare", "-m", "sh", "-c", mount, "sh", f"/usr/sbin/{name}", *arguments], **QUIET)
    while not fdinfo(tool.pid, "link_id"):
        if tool.poll() is not None:
            sys.exit(f"bench: libbpf-tools' {name} does not start on this kernel")
        time.sleep(0.05)
    time.sleep(0.3)  # it gives no sign of having opened its buffers
    return tool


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
compare("tcplife", lambda start: per_connection(start, "tcplife"), start_peer_with_tracefs)
