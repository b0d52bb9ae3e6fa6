# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Time and memory at the usual size and at ten times it. Each case checks that the result is whole."""
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from typing import Callable, NamedTuple

from harness import BPFLIGHT, MB, WORK, Gated, Ours, is_chosen, median, row, table

RUNS = 3
LIBRARY = "#include <unistd.h>\nint nap_in_library(void) { return usleep(1500) + 1; }\n"
LOADER = """#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
    static int (*naps[10000])(void);
    for (int i = 0; i < atoi(argv[1]); i++) {
        char name[32];
        snprintf(name, sizeof(name), "./lib%d.so", i);
        naps[i] = dlsym(dlopen(name, RTLD_NOW), "nap_in_library");
    }
    for (int i = 0; naps[i]; i++) naps[i]();
    puts("ready"); fflush(stdout); pause();
}"""
NAPPER = '#include <stdio.h>\n#include <unistd.h>\nint main(void) { usleep(50000); puts("ready"); fflush(stdout); pause(); }'


class Result(NamedTuple):
    cpu_ms: float
    megabytes: float
    found: int
    lost: int = 0


def trace(tool: str, load: list[str], count: Callable[[list[dict]], int], before: bool = False) -> Result:
    """The load runs under the trace, or with `before`, is already in place."""
    with Gated(*load, cwd=folder) as target, tempfile.TemporaryFile() as output:
        if before:
            target.run()
        with Ours(*tool.split(), "--json", "--pid", str(target.pid), stdout=output):
            time.sleep(0.1) if before else target.run()
        output.seek(0)
        *records, summary = map(json.loads, output)
    return Result(summary["cpu_ns"] / 1e6, (summary["resident_bytes"] + summary["map_bytes"]) / MB, count(records),
                  summary["lost"])


def distinct(key: str) -> Callable[[list[dict]], int]:
    return lambda records: len({record[key] for record in records if key in record})


def whole_stacks(name: str) -> Callable[[list[dict]], int]:
    """Counts the distinct complete stacks through a function."""
    return lambda records: len({hash(tuple((frame["module"], frame["offset"]) for frame in record["user"]))
                                for record in records
                                if record.get("complete") and any(frame["name"] == name for frame in record["user"])})


def compile_c(source: str, output: str, *options: str) -> None:
    if not os.path.exists(f"{folder}/{output}"):
        subprocess.run(["cc", "-O1", "-o", output, *options, "-x", "c", "-"], input=source, text=True, cwd=folder, check=True)


def mapped_files(tool: str, count: int) -> Result:
    compile_c(LIBRARY, "lib0.so", "-shared", "-fPIC", "-Wl,--build-id=none")
    compile_c(LOADER, "loader")
    for number in range(1, count):
        shutil.copy(f"{folder}/lib0.so", f"{folder}/lib{number}.so")
    return trace(tool, ["./loader", str(count)], whole_stacks("nap_in_library"))


def symbols(count: int) -> Result:
    program = f"symbols-{count}"
    if not os.path.exists(f"{folder}/{program}"):
        with open(f"{folder}/many.s", "w") as source:
            source.write('.section .note.GNU-stack,"",@progbits\n.text\n')
            for number in range(count):
                name = f"function_with_a_name_of_common_length_{number}"
                source.write(f".globl {name}\n.type {name},@function\n{name}:\n.cfi_startproc\nret\n.cfi_endproc\n"
                             f".size {name},.-{name}\n")
        compile_c(NAPPER, program, "many.s")
    return trace("offcputime", [f"./{program}"], lambda records: count * bool(whole_stacks("main")(records)))


def report(ending: str, megabytes: int) -> Result:
    path, chance = f"{folder}/{megabytes}.folded", random.Random(1)
    if not os.path.exists(path):
        with open(path, "w") as file:
            while file.tell() < megabytes * MB:
                file.write(";".join(f"function_{level}_{chance.randrange(1 + level * level)}" for level in range(20)) + " 1\n")
    # A child's peak starts from its parent's, so a small parent measures it.
    script = ("import os, sys; pid = os.posix_spawn(sys.argv[1], sys.argv[1:], {}); _, status, usage = os.wait4(pid, 0); "
              "print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)")
    status, seconds, kilobytes = subprocess.check_output(
        [sys.executable, "-S", "-c", script, BPFLIGHT, "report", path, "-o", f"{folder}/report.{ending}"]).split()
    return Result(float(seconds) * 1000, int(kilobytes) / 1024, megabytes * (status == b"0"))


CASES: list[tuple[str, int, Callable[[int], Result]]] = [
    ("`offcputime`, sleeping threads", 2_000, lambda n: trace("offcputime", [WORK, "parked", str(n - 1)], distinct("tid"), True)),
    ("`threadtime -L`, the same", 2_000, lambda n: trace("threadtime -L", [WORK, "parked", str(n - 1)], distinct("tid"), True)),
    ("`runqlat -L`, running threads", 2_000, lambda n: trace("runqlat -L", [WORK, "crowd", str(n - 1)], distinct("tid"))),
    ("`offcputime --exact -U`, distinct stacks", 10_000,
     lambda n: trace("offcputime --exact -U", [WORK, "paths", str(n)], whole_stacks("branch"))),
    ("`offcputime`, mapped files", 100, lambda n: mapped_files("offcputime", n)),
    ("`offcputime --unwind copy`, the same", 100, lambda n: mapped_files("offcputime --unwind copy", n)),
    ("`offcputime`, symbols", 100_000, symbols),
    ("`report` to a table, MB", 10, lambda n: report("txt", n)),
    ("`report` to a flame graph, MB", 10, lambda n: report("html", n)),
    ("`report` to pprof, MB", 10, lambda n: report("pb.gz", n)),
]

table("Growth", "Tool and input", "Sizes", "CPU, ms", "Factor", "Memory, MB", "Factor", "Missing", "Counted as lost")
with tempfile.TemporaryDirectory() as folder:
    for title, size, measure in CASES:
        if not is_chosen(title):
            continue
        small, large = (Result(*map(median, zip(*side)))
                        for side in zip(*((measure(size), measure(10 * size)) for _ in range(RUNS))))
        row(title, f"{size:,}; {10 * size:,}", f"{small.cpu_ms:,.0f}; {large.cpu_ms:,.0f}", f"{large.cpu_ms / small.cpu_ms:.1f}",
            f"{small.megabytes:.0f}; {large.megabytes:.0f}", f"{large.megabytes / small.megabytes:.1f}",
            f"{max(size - small.found, 0)}; {max(10 * size - large.found, 0)}", f"{small.lost}; {large.lost}")
