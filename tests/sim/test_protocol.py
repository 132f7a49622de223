# SPDX-License-Identifier: GPL-2.0
"""docs/protocol.md against the engine: decoder.py reads every byte that the simulator sends."""

import re
import struct
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from decoder import (
    DOUBTS,
    FIRST,
    LAST,
    MESSAGE_COST,
    REQUIRED,
    RETRY,
    Ack,
    FrameType,
    Observer,
    Opcode,
    PacketType,
    ProtocolError,
    RecordType,
    Syndrome,
    before,
    decode_advert,
    decode_frame,
    decode_hello,
    decode_packet,
    wrap,
)

PAGE = Path(__file__).resolve().parents[2] / "docs/protocol.md"
SEEDS = range(200)
MESH_SEEDS = range(40)
SCENARIOS = [
    "a_port_that_is_down_carries_nothing",
    "every_flaw_of_every_operation",
    "key_changes_in_two_rounds_with_no_break",
    "key_defeats_a_replayed_handshake",
    "key_is_needed_at_both_ends",
    "mesh_carries_a_neighbours_full_frames_round_a_pulled_cable",
    "mesh_sends_no_packet_to_a_host_that_does_not_relay",
    "rnr_budget_runs_out",
]

# The trace's words.
FRAME_NAMES = {FrameType.DATA: "data", FrameType.SACK: "report", FrameType.PROBE: "probe"}
VERDICTS = {
    "accepted": Syndrome.ACCEPTED,
    "not-ready": Syndrome.RNR,
    "absent": Syndrome.NO_QP,
    "invalid": Syndrome.INVALID,
    "access": Syndrome.ACCESS,
    "operation": Syndrome.OPERATION,
    "expired": Syndrome.EXPIRED,
}
LOCAL_OPCODE = 10
FRAME = r"peer=(\S+) rail=(\d) (\w+) length=(\d+) seq=(\d+) ack=(\d+) rail_seq=(\d+)"
LINES = {
    "hello_bytes": r"hello_bytes +from=(\w) to=(\w) (\w+)",
    "frame_bytes": r"frame_bytes +from=(\w) to=(\w) (\w+)",
    "frame_tx": rf"tbv_frame_tx +{FRAME}",
    "frame_rx": rf"tbv_frame_rx +{FRAME}",
    "bind": r"tbv_link_state +peer=(\S+) binding",
    "verdict": r"tbv_qp_verdict +qp=(\d+) (\S+)",
    "hello_rx": r"sim +hello from (\w): flags=(\w+) incarnation=(\w+) echo=(\w+) "
    r"serial=(\d+) heard=(\d+)",
    "keys": r"sim +host (\w) has the keys '(\w*)'",
    "connect": r"sim +qp=(\d+) connects to (\w) qp=(\d+) as (\w+), first number (\d+)",
    "post": r"sim +qp=(\d+) posts request (\d+): opcode=(\d+) length=(\d+)",
    "complete": r"sim +qp=\d+ completes request (\d+) with status (\d+)",
    "datagram": r"sim +(sends|receives) datagram \d+: kind=(\d) length=(\d+)",
}


def lines_of(trace):
    """Yields the name in LINES, the host and the fields of each line that has such a name."""
    patterns = {name: re.compile(rf" *\S+ us  (\S)  {line}") for name, line in LINES.items()}
    for line in trace.splitlines():
        for name, pattern in patterns.items():
            if match := pattern.match(line):
                yield name, *match.groups()
                break


def stand_in_tag(key, data):
    """The simulator has tests/kernel/tag.c for BLAKE2s. This still shows what a tag covers."""
    prime, mask, state = 0x100000001B3, (1 << 64) - 1, 1
    for byte in key + data:
        state = (state ^ byte) * prime & mask
    return struct.pack("<QI", state, (state * prime & mask) >> 32)


class Run:
    """Decodes one trace, and compares the bytes with what its other lines say."""

    def __init__(self, trace):
        self.observer = Observer()
        self.seen = set()
        self.hellos = set()
        self.keys_of = {}
        self.built = defaultdict(list)  # for each traced header, the seqs that had arrived by then
        self.arrived = defaultdict(set)
        self.syndromes = Counter()
        self.messages = defaultdict(dict)  # by connection and number
        self.datagrams = defaultdict(list)
        self.noted = defaultdict(Counter)  # datagrams
        self.requests, self.current, self.status = defaultdict(list), {}, {}
        for name, *fields in lines_of(trace):
            getattr(self, name)(*fields)
            self.seen.add(("line", name))

    def hello_bytes(self, _, source, dest, text):
        hello, proof = self.observer.hello(source, dest, bytes.fromhex(text))
        keys = self.keys_of.get(source, [])
        assert proof or not keys
        if proof:
            assert sorted(proof.tags) == sorted(stand_in_tag(key, proof.tagged) for key in keys)
            self.seen.add(("tags", len(proof.tags)))
            self.seen.update(("proof flag", 1 << i) for i in range(8) if proof.flags >> i & 1)
        fields = hello.flags, hello.incarnation, hello.echo, hello.serial, hello.heard
        self.hellos.add((source, dest, *fields))
        self.seen.update(("HELLO flag", bit) for bit in range(32) if hello.flags >> bit & 1)

    def hello_rx(self, host, source, flags, incarnation, echo, serial, heard):
        fields = int(flags, 16), int(incarnation, 16), int(echo, 16), int(serial), int(heard)
        assert (source, host, *fields) in self.hellos

    def keys(self, _, host, letters):
        self.keys_of[host] = [letter.encode() * 32 for letter in letters]

    def bind(self, host, peer):
        self.arrived[host, peer].clear()

    def frame_rx(self, host, peer, _rail, kind, _length, seq, *_):
        if kind == "data":
            self.arrived[host, peer].add(int(seq))

    def frame_tx(self, host, peer, *fields):
        dest = host if peer == "(loopback)" else peer
        self.built[host, dest, *fields].append(set(self.arrived[host, peer]))

    def frame_bytes(self, _, source, dest, text):
        for sent in self.observer.frame(source, dest, bytes.fromhex(text)):
            self.compare_frame(*sent)

    def compare_frame(self, source, dest, length, frame, records):
        fields = frame.rail, FRAME_NAMES[frame.type], length, frame.seq, frame.ack
        traced = self.built[source, dest, *map(str, fields), str(frame.rail_seq)]
        assert traced, f"no tbv_frame_tx has {fields} and rail_seq {frame.rail_seq}"
        arrived = traced.pop(0)
        self.seen.add(("frame", frame.type))
        if frame.type == FrameType.SACK:
            assert frame.body.held == {seq for seq in arrived if not before(seq, frame.ack)}
        for record, message in records:
            self.seen.add(("record", record.type))
            if record.type == RecordType.ACK:
                self.syndromes[dest, record.dest, record.payload.syndrome] += 1
                self.seen.add(("syndrome", record.payload.syndrome))
            elif record.type == RecordType.PACKET:
                self.seen.add(("packet", message.type))
            elif record.type == RecordType.DATAGRAM and record.header:
                self.datagrams[record.dest].append(message)
                self.seen.add(("datagram", record.dest))
            elif record.header:
                ends = source, record.source, dest, record.dest, record.type.name
                self.messages[ends, frame.incarnation, record.resets][record.number] = message
                self.seen.add((record.type.name, record.header.opcode))

    def verdict(self, host, qp, name):
        key = host, int(qp), VERDICTS[name]
        assert self.syndromes[key], f"no ACK record has {key}"
        self.syndromes[key] -= 1
        self.seen.add(("verdict", VERDICTS[name]))

    def connect(self, host, qp, peer, remote, kind, psn):
        self.current[host, qp] = (host, int(qp), peer, int(remote), kind), int(psn)

    def post(self, host, qp, request, opcode, length):
        if int(opcode) != LOCAL_OPCODE:
            self.requests[self.current.get((host, qp))].append((request, int(opcode), int(length)))

    def complete(self, _, request, status):
        self.status[request] = int(status)

    def datagram(self, _, verb, kind, length):
        self.noted[verb][int(kind), int(length)] += 1

    def compare_requests(self):
        """Each connection's messages are its requests, in order, until it ends."""
        wire = {}
        for (ends, _, _), messages in self.messages.items():
            psn, message = next(iter(messages.items()))
            if ends[-1] == "UC":
                psn = wrap(psn - len(message.first.payload) - MESSAGE_COST)
            wire[ends, psn] = list(messages.values())
        for (ends, psn), requests in self.requests.items():
            messages = wire.pop((ends, psn), [])
            for request, *posted in requests:
                status = self.status.get(request)
                message = messages[0] if messages else None
                header = message and message.first.header
                same = message and [header.opcode, header.length] == posted
                if ends[-1] == "UC" and status and not (same and not message.whole):
                    continue  # it failed before its first record, and UC goes on
                if message:
                    assert same, f"request {request} differs"
                    messages.pop(0)
                if ends[-1] == "RC" and status == 0:  # UC completes before its frames are posted
                    assert message and message.whole, f"request {request} was not sent"
            assert not messages, "no request has this message"
        assert not wire, "no QP has this connection"

    def compare_datagrams(self):
        whole = {
            kind: [bytes(each.payload) for each in self.datagrams[kind] if each.whole]
            for kind in range(4)
        }
        decoded = Counter((kind, len(each)) for kind in whole for each in whole[kind])
        assert self.noted["receives"] <= decoded
        assert Counter({key: n for key, n in decoded.items() if key[0] < 3}) <= self.noted["sends"]
        assert Counter(whole[3]) <= Counter(whole[2]), "an echo reply differs from its request"


def test_the_simulators_bytes_decode_to_what_its_trace_says(fast_sim):
    seen = set()
    runs = ("--seed", SEEDS), ("--mesh --seed", MESH_SEEDS), ("--scenario", SCENARIOS)
    for option, values in runs:
        for value in values:
            try:
                run = Run(fast_sim("--bytes", *option.split(), value).stdout)
                if option != "--scenario":  # a scenario's notes do not say which host acts
                    run.compare_requests()
                    run.compare_datagrams()
            except (AssertionError, ProtocolError) as error:
                error.add_note(f"Replay it with: sim --bytes {option} {value}")
                raise
            seen |= run.seen
    everything = {
        "line": LINES,
        "HELLO flag": range(8),
        "proof flag": (REQUIRED, DOUBTS),
        "tags": range(3),
        "packet": PacketType,
        "frame": FrameType,
        "record": RecordType,
        "RC": Opcode,
        "UC": set(range(Opcode.READ)) - {Opcode.SEND_INV},  # the simulator posts that only on RC
        "datagram": range(4),
        "syndrome": Syndrome,
        "verdict": VERDICTS.values(),
    }
    assert seen == {(name, value) for name, values in everything.items() for value in values}


@pytest.mark.parametrize("field", ["opcode", "length"])
def test_requests_that_differ_from_their_messages_are_noticed(fast_sim, field):
    trace = fast_sim("--bytes", "--seed", 0).stdout
    with pytest.raises(AssertionError):
        Run(re.sub(rf"(posts request .*{field}=)", r"\g<1>2", trace)).compare_requests()


def example():
    rows = re.findall(r"^    ((?:[0-9a-f]{2} ){8})", PAGE.read_text(), re.MULTILINE)
    return bytes.fromhex("".join(rows))


def patched(data, offset, text):
    patch = bytes.fromhex(text)
    return data[:offset] + patch + data[offset + len(patch) :]


def test_the_pages_example_is_what_the_page_says():
    frame = decode_frame(example())
    assert frame[:8] == (0x1122334455667788, 0x10000004, 0x5566778A, 0x10000009, 3, 1, 1, 96)
    ack, send = frame.body
    assert ack[:7] == (RecordType.ACK, 0, 0xA005, 0, 0x2003, 0, 0x65)
    assert ack.payload == Ack(Syndrome.ACK, 1, 0, bytes(5))
    assert send[:7] == (RecordType.RC, FIRST | LAST, 0xA005, 0, 0x2003, 0, 0xC8)
    assert (send.header.opcode, send.header.length, send.payload) == (Opcode.SEND, 5, b"hello")


def test_a_cut_shows_unless_it_is_between_records_and_no_length_is_stated():
    stated = example()
    unstated = patched(stated, 22, "01 01")
    assert decode_frame(unstated).body == decode_frame(stated).body
    assert len(decode_frame(unstated[:48]).body) == 1
    for length in range(len(stated)):
        for data in [stated] if length == 48 else [stated, unstated]:
            with pytest.raises(ProtocolError, match="short frame"):
                decode_frame(data[:length])


@pytest.mark.parametrize(
    ("offset", "patch", "complaint"),
    [
        (22, "59", "long frame"),
        (23, "81", "long frame"),
        (96, "00", "long frame"),
        (22, "01 03", "long frame"),
        (22, "01 02", "short frame"),
        (23, "02", "only a data frame states a length"),
        (23, "04", "unknown FrameType"),
        (24, "09", "unknown RecordType"),
        (25, "08", "unknown record flag"),
        (26, "07", "ACK record of another length"),
        (40, "08", "unknown Syndrome"),
        (50, "09", "record runs past the frame"),
    ],
)
def test_a_damaged_frame_is_rejected(offset, patch, complaint):
    with pytest.raises(ProtocolError, match=complaint):
        decode_frame(patched(example(), offset, patch))


@pytest.fixture(scope="module")
def traces(fast_sim):
    """Two short runs: an RC message with its retries, and a UC message that spans two frames."""
    names = {"RC": "rc_rnr_retries_run_out", "UC": "rnr_budget_runs_out"}
    return {kind: fast_sim("--bytes", "--scenario", name).stdout for kind, name in names.items()}


def test_a_damaged_hello_is_rejected(traces):
    hello = bytes.fromhex(re.search(LINES["hello_bytes"], traces["RC"])[3])
    other_version = patched(hello, 0, "02 00 03 00")
    assert decode_hello(other_version[:112]).host_id == decode_hello(hello).host_id
    for data, complaint in [
        (hello[:159], "short HELLO"),
        (other_version[:111], "short HELLO"),
        (patched(hello, 0, "02 00"), "versions out of order"),
        (patched(hello, 8, "00" * 8), "host_id is 0"),
        (patched(hello, 136, "0f 00"), "window below 16"),
    ]:
        with pytest.raises(ProtocolError, match=complaint):
            decode_hello(data)


@pytest.mark.parametrize(
    ("kind", "index", "offset", "mask", "complaint"),
    [
        ("RC", 0, 7, 0x01, "frame of no bound pair"),
        ("RC", 0, 11, 0x40, "seq be"),
        ("RC", 0, 15, 0x40, "^ack "),
        ("RC", 0, 16, 0x01, "rail_seq out of turn"),
        ("RC", 0, 25, LAST, "record does not fit"),
        ("RC", 0, 60, 0x10, "unknown Opcode"),
        ("RC", 1, 25, RETRY, "attempt changes without RETRY"),
        ("RC", 1, 31, 0x01, "retry of another attempt"),
        ("RC", 1, 36, 0x01, "retry of another than the oldest request"),
        ("UC", 1, 25, LAST, "record does not fit"),
        ("UC", 1, 36, 0x01, "UC number is not the running total"),
    ],
)
def test_a_stream_with_a_wrong_bit_is_rejected(traces, kind, index, offset, mask, complaint):
    frames = [bytes.fromhex(each[2]) for each in re.findall(LINES["frame_bytes"], traces[kind])]
    data = [each for each in frames if each[23] & 7 == 1 and each[24] == RecordType[kind]][index]
    damaged = patched(data, offset, f"{data[offset] ^ mask:02x}")
    with pytest.raises(ProtocolError, match=complaint):
        Run(traces[kind].replace(data.hex(), damaged.hex()))


@pytest.mark.parametrize(
    ("offset", "complaint"),
    [(176, "response to no challenge"), (184, "counter out of turn"), (190, "reserved bytes")],
)
def test_a_keyed_hello_with_a_wrong_bit_is_rejected(fast_sim, offset, complaint):
    trace = fast_sim("--bytes", "--scenario", "key_refuses_an_old_hello_on_a_running_cable").stdout
    data = bytes.fromhex(re.findall(LINES["hello_bytes"], trace)[-1][2])
    damaged = patched(data, offset, f"{data[offset] ^ 0x80:02x}")
    with pytest.raises(ProtocolError, match=complaint):
        Run(trace.replace(data.hex(), damaged.hex()))


def packet_of(kind, route, payload=b""):
    return struct.pack(f"<BB6x{len(route)}Q", kind, len(route), *route) + payload


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (packet_of(PacketType.FRAME, [1, 2, 3])[:-1], "short packet"),
        (packet_of(6, [1, 2, 3]), "unknown PacketType"),
        (packet_of(PacketType.FRAME, [1, 2]), "wrong number of hosts"),
        (packet_of(PacketType.FRAME, range(1, 34)), "wrong number of hosts"),
        (packet_of(PacketType.ADVERT, [1, 2, 3]), "wrong number of hosts"),
        (packet_of(PacketType.FRAME, [1, 2, 0]), "host ID of 0"),
        (packet_of(PacketType.FRAME, [1, 2, 3, 2]), "not in the route once"),
        (packet_of(PacketType.FRAME, [1, 3, 2]), "not before the receiver"),
        (packet_of(PacketType.FRAME, [2, 3, 1]), "not before the receiver"),
        (packet_of(PacketType.FRAME_REST, [3, 1, 2], bytes(24)), "short piece"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_packet_is_rejected(data, complaint):
    with pytest.raises(ProtocolError, match=complaint):
        decode_packet(data, sender=1, receiver=2)


def test_a_damaged_advert_is_rejected():
    advert = struct.pack("<QQ64s6sHQ64sII", 1, 1, b"a", bytes(6), 1, 2, b"b", 40000, 1)
    assert decode_advert(advert + b"more").links[0].speed_mbps == 40000
    for data, complaint in [
        (advert[:-1], "short advert"),
        (patched(advert, 0, "00"), "out of range"),
        (patched(advert, 8, "00"), "out of range"),
        (patched(advert, 15, "80"), "out of range"),
        (patched(advert, 86, "21"), "out of range"),
        (patched(advert, 88, "01"), "link to no other host"),
    ]:
        with pytest.raises(ProtocolError, match=complaint):
            decode_advert(data)


def test_a_packet_that_a_relay_changes_is_noticed(fast_sim):
    trace = fast_sim("--bytes", "--scenario", "mesh_tells_distant_hosts_of_an_unload").stdout
    run = Run(trace)
    for source, _, text in re.findall(LINES["frame_bytes"], trace):
        data = bytes.fromhex(text)
        if data[23] & 7 != FrameType.DATA or data[24] != RecordType.PACKET:
            continue
        hosts, origin = struct.unpack_from("<xB6xQ", data, 40)
        if run.observer.names[origin] != source:
            break
    offset = 48 + 8 * hosts
    damaged = patched(data, offset, f"{data[offset] ^ 1:02x}")
    with pytest.raises(ProtocolError, match="relayed packet is changed"):
        Run(trace.replace(text, damaged.hex()))
