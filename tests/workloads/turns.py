"""Servers and clients whose requests take a known time.

An address is HOST:PORT, or a path. Each line that a client sends is the milliseconds that its answer is to take,
"never", or "spin MS"; a server started with an upstream passes each on.
"""
import argparse
import json
import os
import select
import socket
import ssl
import threading
import time


def endpoint(text):
    if ":" not in text:
        return socket.AF_UNIX, text.replace("@", "\0")
    host, port = text.rsplit(":", 1)
    return socket.AF_INET6 if ":" in host else socket.AF_INET, (host, int(port))


def connect(text):
    family, address = endpoint(text)
    connection = socket.socket(family)
    connection.connect(address)
    if family != socket.AF_UNIX:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def listen(text, kind=socket.SOCK_STREAM):
    family, address = endpoint(text)
    listener = socket.socket(family, kind)
    listener.bind(address)
    if kind == socket.SOCK_STREAM:
        listener.listen(64)
        if family != socket.AF_UNIX:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print("ready", flush=True)
    return listener


def work(line):
    """Whether to answer."""
    words = line.split()
    if words[0] == b"spin":
        end = time.monotonic() + float(words[1]) / 1000
        while time.monotonic() < end:
            pass
    elif words[0] not in (b"never", b"0"):
        time.sleep(float(words[0]) / 1000)
    return words[0] != b"never"


def serve_one(connection, options):
    if options.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options.tls)
        connection = context.wrap_socket(connection, server_side=True)
    upstream = options.upstream and connect(options.upstream)
    with connection:
        while True:
            if options.late:
                select.select([connection], [], [])
                time.sleep(options.late / 1000)
            lines = connection.recv(999).splitlines(True)
            if not lines:
                return
            for line in lines:
                if upstream:
                    upstream.send(line)
                    connection.send(upstream.recv(999))
                elif work(line):
                    connection.send(b"an answer that is longer than a TLS alert\n")


def serve(options):
    listener = listen(options.address)
    while True:
        threading.Thread(target=serve_one, args=(listener.accept()[0], options), daemon=True).start()


def loop(options):
    """One thread serves all."""
    sockets = [listen(options.address)]
    while True:
        for ready in select.select(sockets, [], [])[0]:
            if ready is sockets[0]:
                sockets.append(ready.accept()[0])
            elif not (line := ready.recv(999)):
                sockets.remove(ready)
            elif work(line):
                ready.send(b"ok\n")


def ask(options):
    times, connection = [], None
    for number in range(options.count):
        if not connection or options.anew:
            connection = connect(options.address)
            if options.tls:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                connection = context.wrap_socket(connection)
            connection.settimeout(options.timeout)
        if number == options.gate_at:
            print("ready", flush=True)
            open(options.gate).read()
        began = time.monotonic_ns()
        connection.send(f"{options.request}\n".encode() * (options.depth or 1))
        try:
            answers = 0
            while answers < options.depth:
                answers += connection.recv(999).count(b"\n") or options.depth
        except TimeoutError:
            connection.close()
            connection = None
        times.append(time.monotonic_ns() - began)
        time.sleep(options.pause / 1000)
    if os.environ.get("WORK_CLOCK"):
        with open(os.environ["WORK_CLOCK"], "a") as spans:
            span = {"name": "ask", "sum": sum(times[max(options.gate_at, 0):]), "max": max(times)}
            print(json.dumps(span), file=spans)


def resolve(options):
    server = listen(options.address, socket.SOCK_DGRAM)
    while True:
        query, client = server.recvfrom(999)
        if work(query):
            server.sendto(b"answer", client)


def query(options):
    family, address = endpoint(options.address)
    for _ in range(options.count):
        with socket.socket(family, socket.SOCK_DGRAM) as client:
            client.settimeout(options.timeout)
            client.connect(address)
            client.send(options.request.encode())
            try:
                client.recv(999)
            except (TimeoutError, ConnectionRefusedError):
                time.sleep(options.pause / 1000)


parser = argparse.ArgumentParser()
parser.add_argument("action", choices=["serve", "loop", "ask", "resolve", "query"])
parser.add_argument("address")
parser.add_argument("request", nargs="?")
parser.add_argument("count", nargs="?", type=int, default=1000000)
parser.add_argument("--comm")
parser.add_argument("--upstream")
parser.add_argument("--tls", help="a file with a key and its certificate")
parser.add_argument("--late", type=float, help="milliseconds before each read")
parser.add_argument("--pause", type=float, default=0, help="milliseconds between requests")
parser.add_argument("--timeout", type=float, help="seconds until it gives up")
parser.add_argument("--depth", type=int, default=1, help="requests at once; with 0 it reads no answer")
parser.add_argument("--anew", action="store_true", help="a connection for each request")
parser.add_argument("--gate", default="gate", help="a FIFO to wait for")
parser.add_argument("--gate-at", type=int, default=-1, help="before this request")
arguments = parser.parse_args()
if arguments.comm:
    with open("/proc/self/comm", "w") as comm:
        comm.write(arguments.comm)
globals()[arguments.action](arguments)
