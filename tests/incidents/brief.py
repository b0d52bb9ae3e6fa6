"""The services of brief.sh: brief.py FUNCTION ARG... SIGUSR2 makes one misbehave for two seconds."""
import ctypes
import fcntl
import os
import signal
import socket
import sys
import time
from _thread import start_new_thread

FAULT_SECONDS = 2
until = 0.0


def begin(*_):
    global until
    until = time.monotonic() + FAULT_SECONDS


def faulty():
    return time.monotonic() < until


def each_fault():
    os.write(1, b"ready\n")
    while True:
        signal.pause()
        yield


def forever(pause):
    os.write(1, b"ready\n")
    while True:
        yield
        time.sleep(pause)


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(200))


def spinner(processes):
    children = [os.fork() or spin_each_fault() for _ in range(int(processes))]
    for _ in each_fault():
        for pid in children:
            os.kill(pid, signal.SIGUSR2)


def spin_each_fault():
    while True:
        signal.pause()
        while faulty():
            pass


def worker():
    """Has a little to do, and twenty times as much when it is struck."""
    for _ in forever(0.05):
        compute(0.02 if faulty() else 0.001)


def locker(path):
    with open(path, "w") as file:
        for _ in forever(0.1):
            fcntl.flock(file, fcntl.LOCK_EX)
            fcntl.flock(file, fcntl.LOCK_UN)


def lock_holder(path):
    for _ in each_fault():
        with open(path, "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            time.sleep(FAULT_SECONDS)


def mutex_user():
    libc, mutex = ctypes.CDLL(None), (ctypes.c_long * 8)()

    def use():
        while True:
            libc.pthread_mutex_lock(mutex)
            libc.pthread_mutex_unlock(mutex)
            time.sleep(0.2)

    start_new_thread(use, ())
    for _ in each_fault():
        libc.pthread_mutex_lock(mutex)
        time.sleep(FAULT_SECONDS)
        libc.pthread_mutex_unlock(mutex)


def crasher():
    for _ in each_fault():
        if os.fork() == 0:
            ctypes.string_at(0)
        os.wait()


def allocator(mebibytes):
    for _ in each_fault():
        if os.fork() == 0:
            signal.alarm(FAULT_SECONDS)
            held = [b"x" * (1 << 20) for _ in range(int(mebibytes))]
            os._exit(len(held) == 0)
        os.wait()


def work_briefly():
    time.sleep(FAULT_SECONDS)
    os._exit(0)


def forker():
    """Starts a worker for each of a burst of jobs."""
    for _ in each_fault():
        workers = []
        while faulty():
            try:
                workers.append(os.fork() or work_briefly())
            except OSError:
                pass
            time.sleep(0.2)
        for pid in workers:
            os.waitpid(pid, 0)


def open_direct(path):
    import mmap
    return os.open(path, os.O_RDWR | os.O_DIRECT), mmap.mmap(-1, 4096)


def reader(path):
    """Reads now and then, and flat out when it is struck."""
    fd, block = open_direct(path)
    for _ in forever(0.2):
        os.preadv(fd, [block], 0)
        while faulty():
            os.preadv(fd, [block], 0)


def appender(path):
    with open(path, "wb", buffering=0) as file:
        for _ in forever(0.2):
            file.write(b"line\n")


def line_server(port):
    """A thread for each client. When it is struck, each answer takes 400 ms."""
    def serve(peer):
        while peer.recv(99):
            time.sleep(0.4 * faulty())
            peer.send(b"+OK\r\n")

    listener = socket.create_server(("127.0.0.1", int(port)))
    for _ in forever(0):
        start_new_thread(serve, (listener.accept()[0],))


def datagrams(port):
    result = socket.socket(type=socket.SOCK_DGRAM)
    result.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    result.bind(("127.0.0.1", int(port)))
    return result


def collector(port):
    """Stops reading when it is struck."""
    receiver = datagrams(port)
    for _ in forever(0):
        receiver.recv(999)
        time.sleep(FAULT_SECONDS * faulty())


def emitter(port):
    sender = socket.socket(type=socket.SOCK_DGRAM)
    for _ in forever(0.1):
        sender.sendto(bytes(900), ("127.0.0.1", int(port)))


def resolver():
    """Answers nothing when it is struck."""
    server = datagrams(53)
    for _ in forever(0):
        query, peer = server.recvfrom(999)
        if not faulty():
            server.sendto(query, peer)


def asker():
    for _ in forever(0.2):
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.settimeout(0.3)
            client.connect(("127.0.0.1", 53))
            client.send(bytes(30))
            try:
                client.recv(99)
            except TimeoutError:
                pass


def acceptor(port):
    """Accepts nothing when it is struck, with a backlog of one."""
    listener = socket.create_server(("127.0.0.1", int(port)), backlog=1)
    for _ in forever(0):
        listener.accept()[0].close()
        time.sleep(FAULT_SECONDS * faulty())


def visitor(port):
    for _ in forever(0.25):
        with socket.socket() as client:
            client.settimeout(0.1)
            client.connect_ex(("127.0.0.1", int(port)))


def pipe_writer(path):
    fd = os.open(path, os.O_WRONLY)
    fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, 4096)
    for _ in forever(0.1):
        os.write(fd, bytes(4096))


def pipe_reader(path):
    fd = os.open(path, os.O_RDONLY)
    for _ in forever(0):
        os.read(fd, 4096)
        time.sleep(FAULT_SECONDS * faulty())


def redis_script(port):
    lua = (b"local function now() local t = redis.call('time') return t[1] + t[2] / 1e6 end "
           b"local t = now() while now() - t < %d do for i = 1, 2000 do end end" % FAULT_SECONDS)
    with socket.create_connection((b"127.0.0.1", int(port))) as client:
        for _ in each_fault():
            client.send(b'EVAL "%s" 0\r\n' % lua)
            client.recv(99)


signal.signal(signal.SIGUSR2, begin)
globals()[sys.argv[1]](*sys.argv[2:])
