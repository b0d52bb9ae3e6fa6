# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""fastcgi.py SOCKET SCRIPT: asks a FastCGI server to run the script, and prints its raw answer."""
import os
import socket
import struct
import sys

BEGIN, PARAMETERS, INPUT = 1, 4, 5


def record(kind, body=b""):
    return struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body


pairs = {b"REQUEST_METHOD": b"GET", b"SCRIPT_FILENAME": os.fsencode(sys.argv[2])}
parameters = b"".join(struct.pack(">BI", len(k), len(v) | 1 << 31) + k + v for k, v in pairs.items())
server = socket.socket(socket.AF_UNIX)
server.connect(sys.argv[1])
server.sendall(record(BEGIN, struct.pack(">H6x", 1)) + record(PARAMETERS, parameters) + record(PARAMETERS)
               + record(INPUT))
while answer := server.recv(4096):
    os.write(1, answer)
