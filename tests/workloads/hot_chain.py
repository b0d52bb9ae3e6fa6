# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Spends its time in outer -> middle -> leaf, and says "ready" once a JIT has had time for them."""
import itertools
import os


def leaf(x):
    for i in range(2000):
        x = (x * 31 + i) & 0xffff
    return x


class Chain:
    def middle(self, x):
        return leaf(leaf(x))


def outer(x):
    chain = Chain()
    for _ in range(10):
        x = chain.middle(x)
    return x


for turn in itertools.count():
    outer(turn)
    if turn == 50:
        os.write(1, b"ready\n")
