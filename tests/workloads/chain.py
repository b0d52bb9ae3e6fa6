# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Python that calls C that calls Python, on a second thread too; it spins, then sleeps."""
import threading
import time


def spïn(_):
    deadline = time.thread_time() + 0.4
    while time.thread_time() < deadline:
        sum(range(1000))


def through_c():
    sorted([1], key=spïn)


def doze():
    time.sleep(0.3)


def in_thread():
    through_c()


def outer():
    through_c()
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    doze()


outer()
