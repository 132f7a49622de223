# SPDX-License-Identifier: GPL-2.0
"""A DNS server for a guest. It gives every query the one kind of reply that its argument names."""

import socket
import sys

CODES = {"no-such-name": 3, "server-failure": 2, "silence": None}
HEADER_SIZE = 12

code = CODES[sys.argv[1]]
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
    server.bind(("", 53))
    print("ready", flush=True)
    while True:
        query, client = server.recvfrom(512)
        if code is not None:
            header = query[:2] + bytes([0x81, 0x80 | code, 0, 1, 0, 0, 0, 0, 0, 0])
            server.sendto(header + query[HEADER_SIZE:], client)
