# SPDX-License-Identifier: GPL-2.0
"""A decoder of the native wire protocol, written from docs/protocol.md alone.

It shows that the page is enough to implement from, so change it from the page and never from the
module's source. The decode_*() functions read as a receiver does. An Observer is given all that the
hosts put on their cables, before any loss, and holds them to the rules for senders and relays.
"""

import struct
from collections import defaultdict, deque, namedtuple
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise

FrameType = IntEnum("FrameType", "DATA SACK PROBE")
RecordType = IntEnum("RecordType", "RC UC RESPONSE ACK DISCONNECT RECONNECT DATAGRAM PACKET")
PacketType = IntEnum("PacketType", "FRAME FRAME_START FRAME_REST HELLO ADVERT")
Opcode = IntEnum(
    "Opcode",
    "SEND SEND_IMM SEND_INV WRITE WRITE_IMM READ COMPARE_SWAP FETCH_ADD ATOMIC_WRITE FLUSH",
    start=0,
)
Syndrome = IntEnum("Syndrome", "ACK ACCEPTED RNR NO_QP INVALID ACCESS OPERATION EXPIRED", start=0)
BOUND, REFUSE, ANSWER, ASK_E2E, RUNS_E2E = (1 << i for i in range(5))
READS_LENGTH, PORT_DOWN, RELAYS = 0x20, 0x40, 0x80
REQUIRED, DOUBTS = 1, 2
BOTH_RELAY = 1
FIRST, LAST, RETRY = 1, 2, 4

FLAGS_OF = {
    RecordType.RC: FIRST | LAST | RETRY,
    RecordType.UC: FIRST | LAST,
    RecordType.RESPONSE: LAST,
    RecordType.DATAGRAM: FIRST | LAST,
}
ATOMICS = {Opcode.COMPARE_SWAP, Opcode.FETCH_ADD, Opcode.ATOMIC_WRITE}
TAKES_RECEIVE = {Opcode.SEND, Opcode.SEND_IMM, Opcode.SEND_INV, Opcode.WRITE_IMM}
NEEDS_RESPONSE = {Opcode.READ, Opcode.COMPARE_SWAP, Opcode.FETCH_ADD}
UC_SYNDROMES = {Syndrome.ACK, Syndrome.NO_QP, Syndrome.EXPIRED}
LONGEST_DATAGRAM = (131072, 4152, 131072, 131072)
FIRST_CREDIT, MESSAGE_COST = 131072, 64
LONGEST_PACKET = 4056

Hello = namedtuple(
    "Hello",
    "min_version max_version flags host_id from_router to_router name"
    " incarnation echo serial heard window mac hops listening",
)
Proof = namedtuple("Proof", "index challenge response counter flags tags unused tagged")
Frame = namedtuple("Frame", "incarnation seq ack rail_seq ack_age rail type stated body")
Sack = namedtuple("Sack", "probe_time probe_rail reserved passed held")
Record = namedtuple("Record", "type flags dest attempt source resets number header payload padding")
Header = namedtuple("Header", "address key length immediate opcode flags reserved")
Ack = namedtuple("Ack", "syndrome has_number rnr_timer reserved")
Packet = namedtuple("Packet", "type reserved route payload")
Advert = namedtuple("Advert", "host_id sequence name mac links")
Link = namedtuple("Link", "host_id name speed_mbps flags")
Sent = namedtuple("Sent", "source dest length frame records")


class ProtocolError(Exception):
    """Something that a receiver rejects, or that a sender must not do."""


def require(condition, complaint):
    if not condition:
        raise ProtocolError(complaint)


def wrap(number):
    return number & 0xFFFFFFFF


def before(a, b):
    return wrap(a - b) >= 1 << 31


def member(kind, value):
    try:
        return kind(value)
    except ValueError:
        raise ProtocolError(f"unknown {kind.__name__}") from None


def decode_hello(data):
    require(len(data) >= 112, "short HELLO")
    lowest, highest, _, host_id = struct.unpack_from("<HHIQ", data)
    require(host_id, "host_id is 0")
    require(lowest <= highest, "versions out of order")
    common = lowest <= 1 <= highest
    if not common:
        data = data[:112] + bytes(48)
    require(len(data) >= 160, "short HELLO")
    fields = struct.unpack_from("<HHIQ16s16s64sQQIIH6s8H", data)
    hello = Hello(*fields[:13], fields[13:17], fields[17:])
    require(hello.window >= 16 or not common, "window below 16")
    return hello


def decode_proof(data):
    """What a keyed HELLO adds, or None. `tagged` is the bytes that each tag covers."""
    if len(data) < 216:
        return None
    *fields, count, reserved, first, second = struct.unpack_from("<QQQIBB2s12s12s", data, 160)
    tags = [first, second]
    return Proof(*fields, tags[:count], reserved + b"".join(tags[count:]), data[:192])


def decode_frame(data):
    """The body is a list of Records, a Sack, or a probe's time."""
    require(len(data) > 24, "short frame")
    *fields, rail, kind = struct.unpack_from("<QIIIHBB", data)
    stated = 8 * (rail >> 3 | kind >> 3 << 5)
    kind = member(FrameType, kind & 7)
    if kind == FrameType.DATA:
        expected = stated or end_of_records(data)
    else:
        require(not stated, "only a data frame states a length")
        expected = 200 if kind == FrameType.SACK else 32
    require(len(data) <= expected <= 4096, "long frame")
    require(len(data) == expected, "short frame")

    if kind == FrameType.DATA:
        body = list(decode_records(data))
    elif kind == FrameType.SACK:
        *answer, bitmap = struct.unpack_from("<QB7s8I128s", data, 24)
        ack, bits = fields[2], int.from_bytes(bitmap, "little")
        held = {wrap(ack + (i - ack) % 1024) for i in range(bits.bit_length()) if bits >> i & 1}
        body = Sack(*answer[:3], answer[3:], held)
    else:
        (body,) = struct.unpack_from("<Q", data, 24)
    return Frame(*fields, rail & 7, kind, stated, body)


def record_size(data, at):
    if at + 16 > len(data):
        return 16
    flags, length = struct.unpack_from("<xBH", data, at)
    return 16 + (24 if flags & FIRST else 0) + (length + 7) // 8 * 8


def end_of_records(data):
    at = 24
    while at < len(data):
        at += record_size(data, at)
    return at


def decode_records(data):
    """A receiver would skip a bad record and go on. This stops at it."""
    at = 24
    while at < len(data):
        end = at + record_size(data, at)
        require(end <= len(data), "record runs past the frame")
        kind, flags, length, dest, source, number = struct.unpack_from("<BBHIII", data, at)
        require(not flags & ~(FIRST | LAST | RETRY), "unknown record flag")
        kind = member(RecordType, kind)
        header = Header(*struct.unpack_from("<QIIIBBH", data, at + 16)) if flags & FIRST else None
        at += 40 if header else 16
        payload, padding = data[at : at + length], data[at + length : end]
        if kind == RecordType.ACK:
            require(length == 8, "ACK record of another length")
            payload = Ack(member(Syndrome, payload[0]), *struct.unpack("<xBB5s", payload))
        (attempt, dest), (resets, source) = divmod(dest, 1 << 24), divmod(source, 1 << 24)
        yield Record(kind, flags, dest, attempt, source, resets, number, header, payload, padding)
        at = end


def decode_packet(data, sender, receiver):
    """Takes the host IDs of the stream's ends. A relay would pass an unknown type on."""
    require(len(data) >= 8, "short packet")
    kind, hosts, reserved = struct.unpack_from("<BB6s", data)
    kind = member(PacketType, kind)
    require(hosts == 2 if kind == PacketType.ADVERT else 3 <= hosts <= 32, "wrong number of hosts")
    require(len(data) >= 8 + 8 * hosts, "short packet")
    route, payload = struct.unpack_from(f"<{hosts}Q", data, 8), data[8 + 8 * hosts :]
    require(all(route), "host ID of 0")
    require(route.count(receiver) == 1, "receiver is not in the route once")
    require((sender, receiver) in pairwise(route), "sender is not before the receiver")
    if kind in (PacketType.FRAME_START, PacketType.FRAME_REST):
        require(len(payload) > 24, "short piece of a frame")
    return Packet(kind, reserved, route, payload)


def decode_advert(data):
    require(len(data) >= 88, "short advert")
    host_id, sequence, name, mac, count = struct.unpack_from("<QQ64s6sH", data)
    require(host_id and 1 <= sequence < 1 << 63 and count <= 32, "field out of range")
    require(len(data) >= 88 + 80 * count, "short advert")
    links = [Link(*each) for each in struct.iter_unpack("<Q64sII", data[88 : 88 + 80 * count])]
    require(all(link.host_id not in (0, host_id) for link in links), "link to no other host")
    return Advert(host_id, sequence, name, mac, links)


@dataclass
class Message:
    """A request, response or datagram: its first record, and the payload so far."""

    first: Record
    size: int
    payload: bytearray = field(default_factory=bytearray)
    whole: bool = False

    @property
    def left(self):
        return self.size - len(self.payload)

    def add(self, record):
        self.whole = bool(record.flags & LAST)
        length = len(record.payload)
        require(length == self.left if self.whole else length < self.left, "record does not fit")
        self.payload += record.payload


def under_way(message):
    return message is not None and not message.whole


def start_request(record):
    """Leaves an unused `immediate`, `compare` or `length` unchecked: the simulator sets them."""
    header = record.header
    opcode = member(Opcode, header.opcode)
    require(header.length <= 1 << 30, "message above 1 GiB")
    flags = 0x0E if opcode == Opcode.FLUSH else 0x01 if opcode in TAKES_RECEIVE else 0
    require(not header.flags & ~flags, "message flag of another opcode")
    if opcode < Opcode.WRITE:
        require(not header.address and not header.key, "SEND with an address or key")
    if opcode < Opcode.READ:
        return Message(record, header.length)
    require(record.type == RecordType.RC and record.flags & LAST, "opcode needs one RC record")
    require(opcode not in ATOMICS or header.length == 8, "atomic of another length")
    return Message(record, 16 if opcode in ATOMICS else 0)


class Rc:
    """One connection of an RC requester, with what its responder sends back."""

    def __init__(self, record):
        self.attempt = record.attempt  # the simulator starts some near their wrap
        self.next = self.end = self.acked = record.number  # end is past the highest whole message
        self.message = self.response = None
        self.unanswered = {}  # the size of each response that is owed, by number
        self.refused = set()  # attempts
        self.waits = self.stopped = False

    def request(self, record):
        if record.flags & RETRY:
            require(record.attempt == (self.attempt + 1) % 256, "retry of another attempt")
            require(self.attempt in self.refused, "retry without a NAK")
            require(record.number == self.acked, "retry of another than the oldest request")
            self.refused.discard(self.attempt)
            self.attempt, self.next, self.message = record.attempt, record.number, None
        else:
            require(not self.waits, "retry goes on without progress")
        self.waits = bool(record.flags & RETRY)
        require(record.attempt == self.attempt, "attempt changes without RETRY")
        require(record.number == self.next, "RC number out of turn")
        require(bool(record.header) != under_way(self.message), "FIRST out of turn")
        if record.header:
            self.message = start_request(record)
            if record.header.opcode in NEEDS_RESPONSE:
                self.unanswered[record.number] = record.header.length
        self.message.add(record)
        if self.message.whole:
            self.next = wrap(self.next + 1)
            self.end = self.next if before(self.end, self.next) else self.end
        return self.message

    def advance(self, number):
        require(not before(self.end, number), "ACK of a request that is not wholly sent")
        require(not any(before(n, number) for n in self.unanswered), "ACK passes a response")
        require(not before(number, self.acked), "ACK goes back")
        if number != self.acked:
            self.acked, self.waits = number, False

    def ack(self, record):
        syndrome = record.payload.syndrome
        require(syndrome != Syndrome.EXPIRED, "UC syndrome on RC")
        if record.payload.has_number:
            self.advance(record.number)
        if syndrome == Syndrome.ACCEPTED:
            self.waits = False
        elif syndrome != Syndrome.ACK:
            self.refused.add(record.attempt)
            self.response = None

    def respond(self, record):
        require(record.number in self.unanswered, "RESPONSE that is not owed")
        self.advance(record.number)
        if not under_way(self.response):
            self.response = Message(record, self.unanswered[record.number])
        self.response.add(record)
        self.waits = False
        if self.response.whole:
            del self.unanswered[record.number]
            self.advance(wrap(record.number + 1))
        return self.response


class Uc:
    """One connection of a UC requester, with the credit that it is given."""

    def __init__(self, record):
        self.total = wrap(record.number - len(record.payload) - MESSAGE_COST)
        self.limit = wrap(self.total + FIRST_CREDIT)
        self.message = None
        self.stopped = False

    def grant(self, limit):
        if before(self.limit, limit):
            self.limit = limit

    def request(self, record):
        if record.header:
            if under_way(self.message):  # it failed part of the way
                self.total = wrap(self.total + self.message.left)
                self.grant(wrap(self.total + MESSAGE_COST + 1))
            self.message = start_request(record)
        require(under_way(self.message), "FIRST out of turn")
        start = wrap(self.total + (MESSAGE_COST if record.header else 0))
        self.total = wrap(start + len(record.payload))
        require(record.number == self.total, "UC number is not the running total")
        require(before(start, self.limit) and not before(self.limit, self.total), "no UC credit")
        self.message.add(record)
        return self.message

    def ack(self, record):
        require(record.payload.syndrome in UC_SYNDROMES, "RC syndrome on UC")
        if record.payload.has_number:
            self.grant(record.number)


class Sender:
    """One direction of a stream. `back` is the other."""

    def __init__(self, host_id, incarnation, window, states_lengths):
        self.host_id = host_id
        self.first = self.next = self.acked = wrap(incarnation)  # next: the first seq not yet seen
        self.window, self.states_lengths = window, states_lengths
        self.back = self
        self.rail_seq = [wrap(self.first - 1)] * 8
        self.used = set()  # each rail and rail_seq
        self.probes = set()
        self.sent = {}  # the records of each seq
        self.connections = {}  # by the requester's QP, its reset count and the responder's QP
        self.datagrams = {}  # the latest of each kind

    def frame(self, frame, may_have_routes):
        """Returns (record, its message or None) for each record that is now in order."""
        back, latest = self.back, self.rail_seq[frame.rail]
        # A routed frame shows only once it has left its source's queue: late, or never.
        require(may_have_routes or frame.rail_seq == wrap(latest + 1), "rail_seq out of turn")
        require((frame.rail, frame.rail_seq) not in self.used, "rail_seq is used twice")
        self.used.add((frame.rail, frame.rail_seq))
        if before(latest, frame.rail_seq):
            self.rail_seq[frame.rail] = frame.rail_seq
        require(not before(back.next, frame.ack), "ack of a frame that was not sent")
        require(not before(frame.ack, back.first), "ack before the first seq")
        if before(back.acked, frame.ack):
            back.acked = frame.ack
        if frame.type == FrameType.DATA:
            return self.data(frame)
        require(not frame.seq, "seq outside a data frame")
        if frame.type == FrameType.PROBE:
            self.probes.add((frame.rail, frame.body))
        else:
            back.sack(frame.body)
        return []

    def sack(self, sack):
        require(not any(sack.reserved), "reserved bytes are set")
        answer = sack.probe_rail, sack.probe_time
        require(answer == (0xFF, 0) or answer in self.probes, "answer to no probe")
        for passed, sent in zip(sack.passed, self.rail_seq, strict=True):
            require(wrap(sent - passed) <= wrap(sent - self.first + 1), "passed what was not sent")
        require(sack.held <= self.sent.keys(), "holds what was not sent")

    def data(self, frame):
        require(self.states_lengths or not frame.stated, "length stated without READS_LENGTH")
        require(not before(frame.seq, self.first), "seq before the first")
        require(before(frame.seq, self.acked + self.window), "seq beyond the window")
        require(self.sent.setdefault(frame.seq, frame.body) == frame.body, "resend differs")
        delivered = []
        while self.next in self.sent:
            delivered += [(record, self.record(record)) for record in self.sent[self.next]]
            self.next = wrap(self.next + 1)
        return delivered

    def record(self, record):
        require(not record.flags & ~FLAGS_OF.get(record.type, 0), "flag of another record type")
        require(not any(record.padding), "padding is set")
        require(not (record.header and record.header.reserved), "reserved bytes are set")
        match record.type:
            case RecordType.RC | RecordType.UC:
                kind = Rc if record.type == RecordType.RC else Uc
                key = record.source, record.resets, record.dest
                connection = self.connections.setdefault(key, kind(record))
                require(type(connection) is kind, "RC and UC on one connection")
                require(not connection.stopped, "request after DISCONNECT")
                return connection.request(record)
            case RecordType.ACK | RecordType.RESPONSE:
                connection = self.back.connections.get((record.dest, record.resets, record.source))
                require(connection, "answer to no request")
                if record.type == RecordType.RESPONSE:
                    require(type(connection) is Rc, "RESPONSE on UC")
                    return connection.respond(record)
                require(record.payload.has_number <= 1, "has_number above 1")
                require(not any(record.payload.reserved), "reserved bytes are set")
                connection.ack(record)
            case RecordType.DISCONNECT | RecordType.RECONNECT:
                unused = record.attempt, record.resets, record.number, record.payload
                require(not any(unused), "unused field is set")
                for (source, _, dest), connection in self.connections.items():
                    if (source, dest) == (record.source, record.dest):
                        connection.stopped = True
            case RecordType.DATAGRAM:
                return self.datagram(record)
            case RecordType.PACKET:
                unused = record.dest, record.attempt, record.source, record.resets, record.number
                require(not any(unused), "unused field is set")
        return None

    def datagram(self, record):
        kind, header = record.dest, record.header
        require(kind < len(LONGEST_DATAGRAM), "unknown kind of datagram")
        unused = record.attempt, record.source, record.resets, record.number
        unused += header._replace(length=0) if header else ()
        require(not any(unused), "unused field is set")
        require(bool(header) != under_way(self.datagrams.get(kind)), "FIRST out of turn")
        if header:
            require(header.length <= LONGEST_DATAGRAM[kind], "datagram too long")
            self.datagrams[kind] = Message(record, header.length)
        self.datagrams[kind].add(record)
        return self.datagrams[kind]


class Observer:
    """Follows all the streams among some hosts, which may have any names."""

    def __init__(self):
        self.names = {}  # by host ID
        self.relays = set()  # the host IDs that have set RELAYS
        self.incarnations = defaultdict(lambda: {0})  # that each host has named as its own
        self.serials = defaultdict(lambda: {0})  # by a cable's routers or a route's ends, in order
        self.hops = defaultdict(lambda: {0})  # likewise
        self.challenges = defaultdict(lambda: {0})  # likewise
        self.counters = {}  # the latest, by a cable's routers and the index
        self.settings = {}
        self.named = {}  # a HELLO, by its host and incarnation
        self.bound = {}  # the same, with BOUND
        self.senders = {}  # by the receiver and its incarnation
        self.adverts = {}  # by host ID and sequence
        self.waiting = defaultdict(deque)  # packets, by relay, route and whether they are HELLOs
        self.starts = {}  # the latest FRAME_START, by route

    def hello(self, source, dest, data):
        """For one on a cable. Returns it, and its proof or None."""
        hello, proof = decode_hello(data), decode_proof(data)
        require(len(data) in (160, 216), "HELLO of another length")
        out = hello.from_router, hello.to_router
        if proof:
            self.prove(out, proof)
        if hello.window:  # or else it is of another version
            self.handshake(source, dest, out, hello)
        return hello, proof

    def prove(self, out, proof):
        require(proof.index and proof.challenge, "index or challenge is 0")
        require(proof.tags or proof.flags & REQUIRED, "keyed HELLO with no need")
        require(not any(proof.unused), "reserved bytes are set")
        require(proof.response in self.challenges[out[::-1]], "response to no challenge")
        latest = self.counters.get((out, proof.index), proof.counter - 1)
        require(proof.counter == latest + 1, "counter out of turn")
        self.counters[out, proof.index] = proof.counter
        self.challenges[out].add(proof.challenge)

    def handshake(self, source, dest, out, hello):
        back = out[::-1]
        require(hello.serial and hello.window <= 1024 and not hello.name[63], "field out of range")
        require(all(hop >= 8 for hop in hello.hops if hop), "hop below 8")
        require(hello.echo in self.incarnations[dest], "echo of no incarnation")
        require(hello.heard in self.serials[back], "heard no such serial")
        require(self.hops[back].issuperset(hello.listening), "listens on no offered hop")
        require(not (hello.flags & PORT_DOWN and any(hello.listening)), "listens with PORT_DOWN")
        flags = hello.flags & ~(BOUND | REFUSE | ANSWER)
        settings = hello._replace(flags=flags, incarnation=0, echo=0, heard=0)
        known = self.settings.setdefault((out, hello.host_id, hello.serial), settings)
        require(known == settings, "settings change under one serial")
        if hello.flags & BOUND:
            require(hello.incarnation and hello.echo, "BOUND to nothing")
            require(not hello.flags & REFUSE, "BOUND with REFUSE")
            known = self.bound.setdefault((source, hello.incarnation), hello)
            require(known.echo == hello.echo, "incarnation binds twice")
        if hello.flags & RELAYS:
            self.relays.add(hello.host_id)
        self.names[hello.host_id] = source
        self.named.setdefault((source, hello.incarnation), hello)
        self.incarnations[source].add(hello.incarnation)
        self.serials[out].add(hello.serial)
        self.hops[out].update(hello.hops)

    def frame(self, source, dest, data):
        """Returns a Sent for it, and then one for each routed frame that sets out in it.

        Its records are what Sender.frame() returns, with a Packet for the message of a PACKET.
        """
        frame = decode_frame(data)
        if (dest, frame.incarnation) not in self.senders:
            self.start(source, dest, frame.incarnation)
        sender = self.senders[dest, frame.incarnation]
        may_have_routes = {sender.host_id, sender.back.host_id} <= self.relays
        records, routed = [], []
        for record, message in sender.frame(frame, may_have_routes):
            if record.type != RecordType.PACKET:
                records.append((record, message))
                continue
            require(may_have_routes, "packet without RELAYS at both ends")
            packet = decode_packet(record.payload, sender.host_id, sender.back.host_id)
            records.append((record, packet))
            routed += self.packet(sender.host_id, sender.back.host_id, packet)
        return [Sent(source, dest, len(data), frame, records), *routed]

    def start(self, source, dest, incarnation):
        if source == dest:  # loopback has no handshake
            self.senders[dest, incarnation] = Sender(0, incarnation, 1024, True)
            return
        # The first end to send has been confirmed, but its own BOUND may still be in a queue.
        theirs = self.bound.get((dest, incarnation))
        ours = theirs and self.named.get((source, theirs.echo))
        require(ours, "frame of no bound pair")
        window = min(ours.window, theirs.window)
        out = Sender(ours.host_id, ours.incarnation, window, theirs.flags & READS_LENGTH)
        back = Sender(theirs.host_id, theirs.incarnation, window, ours.flags & READS_LENGTH)
        out.back, back.back = back, out
        self.senders[dest, theirs.incarnation], self.senders[source, ours.incarnation] = out, back

    def packet(self, sender, receiver, packet):
        """Returns what frame() does, if a routed frame sets out in this packet."""
        route, overtakes = packet.route, packet.type == PacketType.HELLO
        require(not any(packet.reserved), "reserved bytes are set")
        require(self.relays.issuperset(route), "route has a host that does not relay")
        if receiver != route[-1]:
            self.waiting[receiver, route, overtakes].append(packet)
        if sender == route[0]:
            return self.set_out(packet)
        waiting = self.waiting[sender, route, overtakes]
        require(packet in waiting, "relayed packet is changed, repeated or out of order")
        while waiting.popleft() != packet:  # the relay has dropped those before it
            pass
        return []

    def set_out(self, packet):
        route, payload = packet.route, packet.payload
        source, dest = self.names[route[0]], self.names[route[-1]]
        match packet.type:
            case PacketType.FRAME:
                return self.frame(source, dest, payload)
            case PacketType.FRAME_START:
                self.starts[route] = payload
            case PacketType.FRAME_REST:
                start = self.starts.pop(route, b"")
                if start[:24] == payload[:24]:  # or else the source dropped the start
                    whole = start + payload[24:]
                    require(8 + 8 * len(route) + len(whole) > LONGEST_PACKET, "needless cut")
                    return self.frame(source, dest, whole)
            case PacketType.HELLO:
                self.routed_hello(source, dest, packet)
            case PacketType.ADVERT:
                self.advert(route[0], decode_advert(payload))
        return []

    def routed_hello(self, source, dest, packet):
        hello = decode_hello(packet.payload)
        require(len(packet.payload) == 160, "HELLO of another length")
        require(hello.host_id == packet.route[0], "HELLO of another than the source")
        unused = *hello.from_router, *hello.to_router, *hello.hops, *hello.listening
        require(not any(unused), "unused field is set")
        ignored = ASK_E2E | RUNS_E2E | RELAYS
        self.handshake(source, dest, (source, dest), hello._replace(flags=hello.flags & ~ignored))

    def advert(self, sender, advert):
        key = advert.host_id, advert.sequence
        require(advert.host_id == sender or key in self.adverts, "advert that its host never sent")
        require(self.adverts.setdefault(key, advert) == advert, "advert changes under one sequence")
        for link in advert.links:
            require(link.host_id in self.names, "link to an unknown host")
            require(not link.flags & ~BOTH_RELAY, "unknown link flag")
            require(not link.flags or link.host_id in self.relays, "far end does not relay")
