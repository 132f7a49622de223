# SPDX-License-Identifier: GPL-2.0
"""Just enough of QEMU and of a Thunderbolt driver to work the model with no guest."""

import json
import mmap
import os
import socket
import struct
import subprocess
from typing import NamedTuple

MEMORY = 8 << 20
RING_SIZE = 64
RING_COUNT = 3
FRAME_MAX = 4096
CABLE_HOP = 8

ENABLE, RAW, E2E = 1 << 31, 1 << 30, 1 << 28
CRC_ERROR, DONE, POSTED, INTERRUPT = 1 << 20, 1 << 21, 1 << 22, 1 << 23
STATUS_CLEAR, IRQ_ENABLE, THROTTLES, VECTORS = 0x37808, 0x38200, 0x38C00, 0x38C40
DMA_MAP, SET_IRQS, READ, WRITE, RESET = 2, 8, 9, 10, 13
PATH_SPACE, ROUTER_SPACE = 0, 2
LANE, HOST_INTERFACE = 1, 3
PACKET_READ, PACKET_WRITE, PACKET_ERROR, PLUG_EVENT, XDOMAIN = 1, 2, 3, 5, 6


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


class Frame(NamedTuple):
    data: bytes
    word: int


class Ring:
    def __init__(self, driver, number, is_tx):
        self.driver, self.is_tx = driver, is_tx
        self.bit = number if is_tx else RING_COUNT + number  # and its vector
        self.registers = (0 if is_tx else 0x8000) + 16 * number
        self.options = (0x19800 if is_tx else 0x29800) + 32 * number
        self.base = self.bit << 20
        self.head = self.tail = 0

    def start(self, options=0, masks=0x0002_0004):
        self.head = self.tail = 0
        self.driver.write(self.registers, self.base)
        self.driver.write(self.registers + 12, RING_SIZE)
        self.driver.write(self.options + 4, masks)
        self.driver.write(self.options, ENABLE | options)
        self.mask(False)

    def stop(self):
        self.driver.write(self.options, 0)

    def restart(self, *args, **kwargs):
        self.stop()
        self.start(*args, **kwargs)

    def mask(self, masked):
        others = self.driver.read(IRQ_ENABLE) & ~(1 << self.bit)
        self.driver.write(IRQ_ENABLE, others | (not masked) << self.bit)

    def _buffer(self, index):
        return self.base + FRAME_MAX * (1 + index)

    def post(self, data=b"", sof=1, eof=2, address=None):
        buffer = self._buffer(self.head)
        self.driver.memory[buffer : buffer + len(data)] = data
        word = POSTED | INTERRUPT | sof << 16 | eof << 12 | len(data) % FRAME_MAX
        at = self.base + 16 * self.head
        struct.pack_into("<QII", self.driver.memory, at, address or buffer, word, 0)
        self.head = (self.head + 1) % RING_SIZE
        self.driver.write(self.registers + 8, self.head << 16 if self.is_tx else self.head)

    def reap(self):
        self.driver.model.settle()
        frames = []
        while self.tail != self.head:
            (word,) = struct.unpack_from("<I", self.driver.memory, self.base + 16 * self.tail + 8)
            if not word & DONE:
                break
            buffer, length = self._buffer(self.tail), word % FRAME_MAX or FRAME_MAX
            frames.append(Frame(self.driver.memory[buffer : buffer + length], word))
            self.tail = (self.tail + 1) % RING_SIZE
        return frames

    def interrupts(self):
        """How many have come since the last call."""
        self.driver.model.settle()
        try:
            return os.eventfd_read(self.driver.eventfds[self.bit])
        except BlockingIOError:
            return 0

    def clear_status(self):
        self.driver.write(STATUS_CLEAR, 1 << self.bit)


class Driver:
    def __init__(self, model, name):
        self.model = model
        self.socket = model.connect(name)
        self.eventfds = [os.eventfd(0, os.EFD_NONBLOCK) for _ in range(2 * RING_COUNT)]
        memory = os.memfd_create("guest")
        os.ftruncate(memory, MEMORY)
        self.memory = mmap.mmap(memory, MEMORY)
        self.call(DMA_MAP, struct.pack("<IIQQQ", 32, 3, 0, 0, MEMORY), [memory])
        os.close(memory)
        self.call(SET_IRQS, struct.pack("<5I", 20, 0x24, 2, 0, 2 * RING_COUNT), self.eventfds)
        self.tx = [Ring(self, number, True) for number in range(RING_COUNT)]
        self.rx = [Ring(self, number, False) for number in range(RING_COUNT)]

    def close(self):
        self.socket.close()
        self.memory.close()
        for eventfd in self.eventfds:
            os.close(eventfd)

    def call(self, command, body=b"", fds=()):
        header = struct.pack("<HHIII", 0, command, 16 + len(body), 0, 0)
        socket.send_fds(self.socket, [header + body], fds)
        reply = self.socket.recv(4096)
        if error := struct.unpack_from("<I", reply, 12)[0]:
            raise OSError(error, os.strerror(error))
        return reply[16:]

    def read(self, offset):
        return int.from_bytes(self.call(READ, struct.pack("<QII", offset, 0, 4))[16:], "little")

    def write(self, offset, value):
        self.call(WRITE, struct.pack("<QIII", offset, 0, 4, value))

    def load(self):
        self.write(VECTORS, 0x543210)
        self.tx[0].start(RAW)
        self.rx[0].start(RAW)
        for _ in range(9):
            self.rx[0].post()
        self.configure(ROUTER_SPACE, 0, 3, 1 << 31)

    def send_packet(self, kind, *words):
        body = struct.pack(f">{len(words)}I", *words)
        self.tx[0].post(body + struct.pack(">I", crc32c(body)), sof=kind, eof=kind)

    def packets(self):
        """The type and the words after the route of each control packet that has come."""
        found = []
        while frames := self.rx[0].reap():
            for data, word in frames:
                *words, crc = struct.unpack(f">{len(data) // 4}I", data)
                assert crc == crc32c(data[:-4])
                found.append((word >> 12 & 15, *words[2:]))
                self.rx[0].post()
        return found

    def configure(self, space, adapter, offset, value):
        """Write one word, and return whether the router took it."""
        self.send_packet(PACKET_WRITE, 0, 0, space << 25 | adapter << 19 | 1 << 13 | offset, value)
        return PACKET_WRITE in [packet[0] for packet in self.packets()]

    def set_path(self, adapter, hop, out_adapter, next_hop):
        return self.configure(PATH_SPACE, adapter, 2 * hop, 1 << 31 | out_adapter << 11 | next_hop)

    def open_rail(self):
        self.tx[1].start()
        self.rx[1].start()
        assert self.set_path(HOST_INTERFACE, 1, LANE, CABLE_HOP)
        assert self.set_path(LANE, CABLE_HOP, HOST_INTERFACE, 1)


class Model:
    def __init__(self, program, folder):
        self.folder = folder
        command = [program, "--dir", folder, "--cable", "a-b", "--cable", "a-b/2"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self.process.stdout.readline() == b"ready\n"
        self.a, self.b = Driver(self, "a-b.a"), Driver(self, "a-b.b")

    def close(self):
        self.a.close()
        self.b.close()
        self.process.terminate()
        self.process.communicate()

    def connect(self, name):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(30)
        connection.connect(f"{self.folder}/{name}.sock")
        return connection

    def ask(self, line):
        with self.connect("control") as control, control.makefile() as lines:
            control.sendall(line)
            return json.loads(lines.readline())

    def cable(self, flags="--stats"):
        reply = self.ask(f"a-b {flags}\n".encode())
        assert "error" not in reply
        return reply

    def settle(self):
        """Every write so far was answered, and a command runs the cable before its reply."""
        self.cable()
