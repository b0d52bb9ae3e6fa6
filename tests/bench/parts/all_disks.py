# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The disk tools with neither -d nor a scope, beside their peers. They then see a whole host, so that is a guest."""
import shlex
import subprocess

from catalogue import REQUEST
from harness import WORK, Gated, Ours, Peer, Tracer, bpf_stats, is_chosen, loop_device, program_totals, row, table
from icount import in_guests


def per_request(tracer: Tracer, device: str) -> float:
    with tracer, Gated(*shlex.split(REQUEST.command.format(work=WORK, device=device))) as load:
        before, _ = program_totals(tracer.pid)
        load.run()
        return (program_totals(tracer.pid)[0] - before) / REQUEST.count


def measure() -> None:
    subprocess.run(["modprobe", "loop"], check=True)
    table("Instructions for each request", "Tool", "bpflight", "libbpf-tools", "Ratio")
    with bpf_stats(), loop_device() as device:
        for tool in filter(is_chosen, ["biolatency", "bitesize", "biopattern"]):
            ours, theirs = per_request(Ours(tool), device), per_request(Peer(f"/usr/sbin/{tool}"), device)
            row(f"`{tool}`", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}")


in_guests(__file__, "6.12", measure)
