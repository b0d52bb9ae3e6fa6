"""sockets.py NAME ROLE...: one process of that name, which plays each role and then says "ready".

A role is WHAT:PLACE[:NUMBER]. A place is a port of loopback, or the name of an abstract Unix socket.
"""
import os
import socket
import sys
import threading
import time

kept = []


def opened(place, kind=socket.SOCK_STREAM):
    if place.isdigit():
        sock, address = socket.socket(socket.AF_INET, kind), ("127.0.0.1", int(place))
    else:
        sock, address = socket.socket(socket.AF_UNIX, kind), "\0" + place
    kept.append(sock)
    return sock, address


def listening(place, backlog=50):
    sock, address = opened(place)
    sock.bind(address)
    sock.listen(backlog)
    return sock


def connected(place, kind=socket.SOCK_STREAM):
    sock, address = opened(place, kind)
    sock.connect(address)
    return sock


def spawn(function):
    threading.Thread(target=function, daemon=True).start()


def forever(function, pause=0):
    def loop():
        while True:
            try:
                function()
            except OSError:
                pass
            time.sleep(pause)
    spawn(loop)


# Servers.

def never_accept(place, backlog=50):
    listening(place, backlog)


def never_read(place):
    server = listening(place)
    forever(lambda: kept.append(server.accept()[0]))


def accept_slowly(place, ms):
    server = listening(place)
    forever(lambda: server.accept()[0].close(), ms / 1000)


def greet(place):
    server = listening(place)

    def once():
        kept.append(server.accept()[0])
        kept[-1].send(b"hello")
    forever(once)


def read_steadily(place):
    server = listening(place)

    def read():
        client = server.accept()[0]
        while client.recv(1 << 18):
            time.sleep(0.01)
    spawn(read)


def receive(place, ms=0):
    sock, address = opened(place, socket.SOCK_DGRAM)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    sock.bind(address)
    if ms:
        forever(lambda: sock.recv(99), ms / 1000)


# Clients.

def connect(place, count=1):
    for _ in range(count):
        connected(place)


def connect_and_leave(place):
    connected(place).close()


def connect_in_vain(place):
    spawn(lambda: connected(place))


def tell(place, size):
    connected(place).sendall(b"x" * size)


def ask(place, size):
    sock = connected(place)
    sock.sendall(b"x" * size)
    spawn(lambda: sock.recv(1))


def ask_again(place, threads):
    def once():
        with connected(place) as sock:
            sock.recv(1)
    for _ in range(threads):
        forever(once)


def flood(place):
    sock = connected(place)
    forever(lambda: sock.sendall(b"x" * (1 << 20)))


def datagrams(place, count):
    sock, address = opened(place, socket.SOCK_DGRAM)
    for _ in range(count):
        sock.sendto(b"x", address)


def stream_datagrams(place):
    sock, address = opened(place, socket.SOCK_DGRAM)
    forever(lambda: sock.sendto(b"x", address), 0.005)


def retry(place, ms):
    forever(lambda: socket.create_connection(("127.0.0.1", int(place))).close(), ms / 1000)


def fall_back(place):
    def once():
        with socket.socket(socket.AF_INET6) as first:
            first.connect_ex(("::1", int(place)))
        socket.create_connection(("127.0.0.1", int(place))).close()
    forever(once, 0.05)


# Other system calls, whose place is a path.

def look_for(place):
    def once():
        for _ in range(30):
            os.path.exists(place)
        os.getppid()
    forever(once, 0.005)


def write_to(place, ms):
    fd = os.open(place, os.O_WRONLY)
    forever(lambda: os.write(fd, b"x"), ms / 1000)


with open("/proc/self/comm", "w") as comm:
    comm.write(sys.argv[1])
for role in sys.argv[2:]:
    what, where, *numbers = role.split(":")
    globals()[what.replace("-", "_")](where, *map(int, numbers))
print("ready", flush=True)
time.sleep(900)
