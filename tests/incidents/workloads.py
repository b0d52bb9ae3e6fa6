"""The clients and small services of the incidents: workloads.py FUNCTION ARG..."""
import ctypes
import os
import socket
import struct
import sys
import time
from _thread import start_new_thread


def log(line):
    os.write(1, f"{line}\n".encode())


def rest():
    time.sleep(86400)


def nothing():
    pass


class Connection:
    def __init__(self, address):
        host, port = address.split(":")
        self.socket = socket.create_connection((host.encode(), int(port)))
        self.input = self.socket.makefile("rb")

    def line(self):
        line = self.input.readline()
        if not line:
            raise OSError("closed")
        return line.decode().strip()


class Http(Connection):
    def ask(self, path):
        self.socket.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        status = self.line()
        self.input.read()
        if " 200 " not in status:
            raise OSError(status)


class Redis(Connection):
    def ask(self, command):
        self.socket.sendall(f"{command}\r\n".encode())
        self.reply()

    def reply(self):
        line = self.line()
        if line[0] == "-":
            raise OSError(line)
        if line[0] == "$" and line != "$-1":
            self.input.read(int(line[1:]) + 2)
        if line[0] == "*":
            for _ in range(int(line[1:])):
                self.reply()


class Postgres(Connection):
    def __init__(self, address):
        super().__init__(address)
        self.exchange(b"", b"\0\3\0\0user\0app\0database\0postgres\0\0")

    def ask(self, query):
        self.exchange(b"Q", query.encode() + b"\0")

    def exchange(self, kind, body):
        self.socket.sendall(kind + struct.pack("!I", len(body) + 4) + body)
        while kind != b"Z":
            kind = self.input.read(1)
            if kind in (b"E", b""):
                raise OSError(self.input.read1(200))
            self.input.read(struct.unpack("!I", self.input.read(4))[0] - 4)


PROTOCOLS = {"http": Http, "redis": Redis, "postgres": Postgres}


def client(protocol, address, threads, pause, *requests):
    """Each thread repeats one of the requests, and logs "ok MILLISECONDS" or "failed WHY"."""
    def repeat(request):
        connection = None
        while True:
            start = time.monotonic()
            try:
                connection = connection or PROTOCOLS[protocol](address)
                connection.ask(request)
                log(f"ok {(time.monotonic() - start) * 1000:.0f}")
                if protocol == "http":
                    connection = None
            except OSError as error:
                log(f"failed {error}")
                connection = None
            time.sleep(float(pause))

    for i in range(int(threads)):
        start_new_thread(repeat, (requests[i % len(requests)],))
        time.sleep(min(float(pause), 1) / int(threads))
    rest()


def pool(protocol, address, size, request):
    """Uses each connection once, and keeps it open."""
    connections = [PROTOCOLS[protocol](address) for _ in range(int(size))]
    for connection in connections:
        connection.ask(request)
    log("ready")
    rest()


def ledger():
    """Four threads serve HTTP. /pay and /refund take two mutexes in opposite orders."""
    libc = ctypes.CDLL(None)
    accounts, journal = (ctypes.c_long * 8)(), (ctypes.c_long * 8)()
    listener = socket.create_server(("127.0.0.1", 8081))

    def serve():
        while True:
            with listener.accept()[0] as peer:
                order = (accounts, journal) if b"/pay" in peer.recv(4096) else (journal, accounts)
                for mutex in order:
                    libc.pthread_mutex_lock(mutex)
                    time.sleep(0.2)
                for mutex in order:
                    libc.pthread_mutex_unlock(mutex)
                peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n")

    for _ in range(4):
        start_new_thread(serve, ())
    while True:
        time.sleep(2)
        # glibc keeps the owner in a mutex's third int.
        owners = {struct.unpack_from("3i", mutex) for mutex in (accounts, journal)}
        if len({owner for state, _, owner in owners if state == 2}) == 2:
            log("deadlocked")
            rest()


def thumbnailer():
    """Forks a worker for a job that needs 64 MiB, and retries for ever."""
    while True:
        if os.fork() == 0:
            os._exit(len(b"x" * (64 << 20)) == 0)
        log(f"worker ended with status {os.wait()[1]}")
        time.sleep(0.7)


def archiver():
    """Writes 1 MiB a second to segments that nobody reads, and keeps the latest eight."""
    for segment in range(100000):
        with open(f"archive/{segment}", "wb", buffering=0) as file:
            for _ in range(32):
                start = time.monotonic()
                file.write(b"x" * (256 << 10))
                os.fdatasync(file)
                log(f"ok {(time.monotonic() - start) * 1000:.0f}")
                time.sleep(0.25)
        if segment >= 8:
            os.unlink(f"archive/{segment - 8}")


globals()[sys.argv[1]](*sys.argv[2:])
