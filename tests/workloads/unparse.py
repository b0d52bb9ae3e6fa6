# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""unparse.py [SECONDS]: has Python's library print, compare and document its own modules again and again.

It says "ready" once it is warm, and ends when it has used that much CPU time.
"""
import argparse
import ast
import difflib
import inspect
import os
import pydoc
import sys
import time

SOURCE = inspect.getsource(argparse)
TREE = ast.parse(SOURCE)


def work():
    printed = ast.unparse(TREE)
    difflib.SequenceMatcher(None, SOURCE.split()[:2000], printed.split()[:2000]).ratio()
    pydoc.render_doc(difflib)


work()
os.write(1, b"ready\n")
while len(sys.argv) < 2 or time.process_time() < int(sys.argv[1]):
    # On a busy machine, the samples of Python's own profiler gather at system calls.
    for _ in range(20):
        work()
