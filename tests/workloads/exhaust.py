"""exhaust.py NAME WHAT [ARGUMENT...]: takes that name, uses something up, says "ready", and goes on trying."""
import itertools
import mmap
import os
import resource
import socket
import sys
import threading
import time


def ready():
    print("ready", flush=True)


def rest():
    ready()
    time.sleep(900)


def keep_trying(attempt):
    """Ready at the first failure."""
    failed = False
    while True:
        try:
            attempt()
        except (OSError, RuntimeError):
            if not failed:
                ready()
            failed = True
            time.sleep(0.05)


def hold_descriptors(count, limit):
    resource.setrlimit(resource.RLIMIT_NOFILE, (int(limit), int(limit)))
    os.closerange(3, 1024)
    for _ in range(int(count) - 3):
        os.dup(1)
    rest()


def descriptors(limit):
    resource.setrlimit(resource.RLIMIT_NOFILE, (int(limit), int(limit)))
    keep_trying(lambda: os.dup(1))


def threads():
    threading.stack_size(65536)
    keep_trying(lambda: threading.Thread(target=time.sleep, args=(900,), daemon=True).start())


def user_threads(uid, limit):
    resource.setrlimit(resource.RLIMIT_NPROC, (int(limit), int(limit)))
    os.setuid(int(uid))
    threads()


def connections(port):
    listener = socket.create_server(("127.0.0.1", int(port)))
    held = []
    keep_trying(lambda: held.extend((socket.create_connection(listener.getsockname()), listener.accept())))


def datagrams():
    sender = socket.socket(type=socket.SOCK_DGRAM)
    for n in itertools.count():
        try:
            sender.sendto(b"x", ("127.0.0.1", 1024 + n % 5000))
        except OSError:
            pass
        if n == 500:
            ready()
        if n > 500:
            time.sleep(0.02)


def hold_deleted(path, size):
    fd = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.write(fd, bytes(int(size)))
    os.unlink(path)
    rest()


def append(path):
    def once():
        with open(path, "ab") as file:
            file.write(bytes(4096))
    keep_trying(once)


def log(path, per_second):
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    ready()
    while True:
        os.write(fd, bytes(int(per_second) // 10))
        time.sleep(0.1)


def files(directory):
    names = itertools.count()
    keep_trying(lambda: os.mkdir(f"{directory}/{next(names)}"))


def leak(mebibytes, per_second):
    held = [bytearray(b"x") * (int(mebibytes) << 20)]
    ready()
    while True:
        held.append(bytearray(b"x") * (int(per_second) // 10))
        time.sleep(0.1)


def touch_again(mebibytes):
    heap = mmap.mmap(-1, int(mebibytes) << 20, mmap.MAP_PRIVATE)
    for lap in itertools.count():
        for at in range(0, len(heap), 4096):
            heap[at] = 1
        if not lap:
            ready()


def read_again(path):
    fd = os.open(path, os.O_RDONLY)
    for lap in itertools.count():
        while os.read(fd, 1 << 18):
            pass
        os.lseek(fd, 0, os.SEEK_SET)
        if not lap:
            ready()


def write_directly(device):
    fd, block = os.open(device, os.O_WRONLY | os.O_DIRECT), mmap.mmap(-1, 4096)
    ready()
    while True:
        os.pwrite(fd, block, 0)


with open("/proc/self/comm", "w") as comm:
    comm.write(sys.argv[1])
globals()[sys.argv[2].replace("-", "_")](*sys.argv[3:])
