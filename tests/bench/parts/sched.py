# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The scheduler tools, per context switch."""
from harness import Start, compare, heading, kernel_ns_during


def per_switch(start: Start, name: str) -> float:
    rounds = 200_000
    return kernel_ns_during(start, [name], "pingpong", str(rounds)) / (2 * rounds)


heading("In-kernel ns per switch")
for tool in ("runqlat", "runqslower", "cpudist", "offcputime"):
    compare(tool, lambda start: per_switch(start, tool))
