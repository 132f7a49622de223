# SPDX-License-Identifier: GPL-2.0
"""Just enough of QEMU and of a Thunderbolt driver to work the model with no guest."""

import contextlib
import functools
import json
import mmap
import os
import socket
import struct
import subprocess
import tempfile
from typing import NamedTuple

from tbvlab import programs

MEMORY = 8 << 20
RING_SIZE = 64
RING_COUNT = 3  # that this driver uses
FRAME_MAX = 4096
CABLE_HOP = 8
FATES = ("delivered", "dropped", "no_path", "no_buffer", "lost_at_unplug")

ENABLE, RAW, E2E = 1 << 31, 1 << 30, 1 << 28
CRC_ERROR, DONE, POSTED, INTERRUPT = 1 << 20, 1 << 21, 1 << 22, 1 << 23
STATUS_CLEAR, IRQ_ENABLE, THROTTLES, VECTORS = 0x37808, 0x38200, 0x38C00, 0x38C40
CAPABILITIES, MISC = 0x39640, 0x39864
DMA_MAP, DMA_UNMAP, SET_IRQS, READ, WRITE, RESET = 2, 3, 8, 9, 10, 13
READABLE, WRITABLE = 1, 2
PCI_CONFIG = 7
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
        self.bit = number if is_tx else driver.ring_count + number
        self.vector = number if is_tx else RING_COUNT + number
        self.registers = (0 if is_tx else 0x8000) + 16 * number
        self.options = (0x19800 if is_tx else 0x29800) + 32 * number
        self.base = self.vector << 20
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
            return os.eventfd_read(self.driver.eventfds[self.vector])
        except BlockingIOError:
            return 0

    def clear_status(self):
        self.driver.write(STATUS_CLEAR, 1 << self.bit)


class Driver:
    def __init__(self, model, name):
        self.model = model
        self.socket = model.connect(name)
        self.eventfds = [os.eventfd(0, os.EFD_NONBLOCK) for _ in range(2 * RING_COUNT)]
        self.memory_file = os.memfd_create("guest")
        os.ftruncate(self.memory_file, MEMORY)
        self.memory = mmap.mmap(self.memory_file, MEMORY)
        self.map(0, MEMORY, 0)
        self.ring_count = self.read(CAPABILITIES)
        self.call(SET_IRQS, struct.pack("<5I", 20, 0x24, 2, 0, 2 * RING_COUNT), self.eventfds)
        self.tx = [Ring(self, number, True) for number in range(RING_COUNT)]
        self.rx = [Ring(self, number, False) for number in range(RING_COUNT)]

    def close(self):
        self.socket.close()
        self.memory.close()
        for descriptor in (self.memory_file, *self.eventfds):
            os.close(descriptor)

    def call(self, command, body=b"", fds=()):
        header = struct.pack("<HHIII", 0, command, 16 + len(body), 0, 0)
        socket.send_fds(self.socket, [header + body], fds)
        reply = self.socket.recv(4096)
        if error := struct.unpack_from("<I", reply, 12)[0]:
            raise OSError(error, os.strerror(error))
        return reply[16:]

    def map(self, address, size, offset, rights=READABLE | WRITABLE):
        body = struct.pack("<IIQQQ", 32, rights, offset, address, size)
        self.call(DMA_MAP, body, [self.memory_file])

    def unmap(self, address, size):
        self.call(DMA_UNMAP, struct.pack("<IIQQ", 24, 0, address, size))

    def read(self, offset, region=0):
        reply = self.call(READ, struct.pack("<QII", offset, region, 4))
        return int.from_bytes(reply[16:], "little")

    def write(self, offset, value, region=0):
        self.call(WRITE, struct.pack("<QIII", offset, region, 4, value))

    def load(self):
        vectors = sum(ring.vector << 4 * ring.bit for ring in self.tx + self.rx)
        for word in range(2):
            self.write(VECTORS + 4 * word, vectors >> 32 * word & 0xFFFFFFFF)
        self.tx[0].start(RAW)
        self.rx[0].start(RAW)
        for _ in range(9):
            self.rx[0].post()
        self.configure(ROUTER_SPACE, 0, 3, 1 << 31)

    def send_packet(self, kind, *words):
        body = struct.pack(f">{len(words)}I", *words)
        self.tx[0].post(body + struct.pack(">I", crc32c(body)), sof=kind, eof=kind)

    def packets(self, with_route=False):
        """The type and the words after the route of each control packet that has come."""
        found = []
        while frames := self.rx[0].reap():
            for data, word in frames:
                *words, crc = struct.unpack(f">{len(data) // 4}I", data)
                assert crc == crc32c(data[:-4])
                found.append((word >> 12 & 15, *words[1 if with_route else 2 :]))
                self.rx[0].post()
        return found

    def configure(self, space, adapter, offset, value):
        """Write one word, and return whether the router took it."""
        self.send_packet(PACKET_WRITE, 0, 0, space << 25 | adapter << 19 | 1 << 13 | offset, value)
        return PACKET_WRITE in [packet[0] for packet in self.packets()]

    def set_path(self, adapter, hop, out_adapter, next_hop):
        return self.configure(PATH_SPACE, adapter, 2 * hop, 1 << 31 | out_adapter << 11 | next_hop)

    def disable_path(self, adapter, hop):
        assert self.configure(
            PATH_SPACE, adapter, 2 * hop, self.read_path(adapter, hop)[0] % ENABLE
        )

    def read_path(self, adapter, hop):
        self.send_packet(PACKET_READ, 0, 0, PATH_SPACE << 25 | adapter << 19 | 2 << 13 | 2 * hop)
        return self.packets()[-1][2:]

    def is_pending(self, adapter, hop):
        return bool(self.read_path(adapter, hop)[1] & 1 << 28)

    def open_rail(self, ring=1, lane=LANE, host_interface=HOST_INTERFACE):
        self.tx[ring].start()
        self.rx[ring].start()
        assert self.set_path(host_interface, ring, lane, CABLE_HOP)
        assert self.set_path(lane, CABLE_HOP, host_interface, ring)


class Model:
    def __init__(self, folder, controller, cables):
        self.folder = folder
        command = [_program(), "--dir", folder, "--controller", controller]
        command += [f"--cable={cable}" for cable in cables]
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

    def cable(self, flags="--stats", name="a-b"):
        reply = self.ask(f"{name} {flags}\n".encode())
        assert "error" not in reply
        return reply

    def settle(self):
        """Every write so far was answered, and a command runs the cable before its reply."""
        self.cable()

    def controller(self, host):
        return self.cable()["controllers"][host]

    def sent(self):
        return self.cable()["directions"]["a->b"]

    def fates(self):
        """The counts from a to b that are not zero."""
        counts = self.sent()
        return {name: counts[name] for name in (*FATES, "bad_mark", "bad_dma") if counts[name]}

    def carry(self, *payloads, **marks):
        for payload in payloads:
            self.b.rx[1].post()
            self.a.tx[1].post(payload, **marks)
        return self.b.rx[1].reap()


_program = functools.cache(programs.model)


@contextlib.contextmanager
def running(controller="amd", cables=("a-b", "a-b/2")):
    """A model whose drivers have loaded."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Model(folder, controller, cables)) as model,
    ):
        model.a.load()
        model.b.load()
        yield model
        for counts in model.cable()["directions"].values():
            assert counts["sent"] == sum(counts[fate] for fate in FATES)


@contextlib.contextmanager
def with_a_rail(controller="amd"):
    with running(controller) as model:
        model.a.open_rail()
        model.b.open_rail()
        yield model
