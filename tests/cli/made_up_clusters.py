# SPDX-License-Identifier: GPL-2.0
"""What a module that relays reports, for any cabling. Hosts are letters, and cables are "a-b"."""

import copy
import json
from pathlib import Path

STORED = json.loads((Path(__file__).parent / "format1/doctor.json").read_text())
RING, CHAIN, TRIANGLE, PAIR = "a-b b-c c-d a-d", "a-b b-c c-d", "a-b b-c a-c", "a-b"
RELAY_FIELDS = """
    relay_originated relay_tx_packets relay_tx_bytes relay_dropped relay_rx_packets relay_rx_bytes
    relay_forwarded relay_delivered relay_no_route relay_refused relay_queue_packets
    routed_tx_frames routed_tx_bytes routed_rx_frames routed_rx_bytes
"""
ECHO = {"sent": 8, "received": 8, "corrupt": 0, "elapsed_ns": 10**6, "total_ns": 8000}


def host_id(name):
    return f"0x{ord(name):016x}"


def identity(name):
    return {"name": name, "host_id": host_id(name), "address": f"02:00:00:00:00:{ord(name):02x}"}


def zeroed(record):
    return {name: 0 if isinstance(value, int) else value for name, value in record.items()}


def add(record, **amounts):
    for name, amount in amounts.items():
        record[name] += amount


def named(snapshot, name, part="peers"):
    return next(each for each in snapshot[part] if each["name"] == name)


def both_ways(cables):
    return [
        (a, b) for cable in cables.split() for a, b in (cable.split("-"), cable.split("-")[::-1])
    ]


def shortest_paths(start, ends):
    found, level = {start: [[start]]}, [[start]]
    while level:
        level = [[*p, b] for p in level for a, b in set(ends) if a == p[-1] and b not in found]
        for path in sorted(level):
            found.setdefault(path[-1], []).append(path)
    return found


def peer(name, paths):
    model = STORED["after"]["peers"][1]
    rail = zeroed(model["rails"][0])
    hops = len(paths[0]) - 1 if paths else 0
    rails = [rail | {"rail_state": "up" if paths else "down"} for _ in range(2)]
    if hops > 1:
        rails = [rail | {"rail_route": ",".join(map(host_id, path[1:-1]))} for path in paths]
    fields = dict.fromkeys(RELAY_FIELDS.split(), 0) | {"hops": hops, "rails": rails}
    return zeroed(model) | identity(name) | fields


def snapshot(cables, me="a", pulled="", plain="", slow=""):
    """The pulled cables are among the cables, and were in. The plain hosts do not relay."""
    before = both_ways(cables)
    now = [end for end in before if end not in both_ways(pulled)]
    known, reached = (
        shortest_paths(me, [end for end in ends if not set(end) & set(plain)])
        for ends in (before, now)
    )

    def cable(a, b):
        speed = 20000 if (a, b) in both_ways(slow) else 40000
        return {"remote_name": b, "speed_mbps": speed, "remote_relays": int(b not in plain)}

    def host(name):
        hops = len(reached[name][0]) - 1 if name in reached else 0
        return identity(name) | {"reachable": int(name in reached), "hops": hops, "problem": "none"}

    neighbours = [b for a, b in now if a == me]
    paths = {name: reached.get(name) for name in known} | {b: [[me, b]] for b in neighbours}
    taken = copy.deepcopy(STORED["after"]) | {"host": me, "macs": []}
    taken["device"] |= identity(me) | {"relay": int(me not in plain), "keys": 0, "key_required": 0}
    taken["peers"] = [peer(name, paths[name]) | {"loopback": name == me} for name in paths]
    taken["peers"][0]["name"] = "(loopback)"
    taken["cables"] = [
        taken["cables"][0] | cable(me, b) | {"name": f"{port}-1", "host_id": host_id(b)}
        for port, b in enumerate(neighbours)
    ]
    taken["hosts"] = [host(name) for name in known]
    taken["links"] = [
        cable(a, b) | {"name": a, "host_id": host_id(a), "remote_host_id": host_id(b)}
        for a, b in before
        if a in known and ((a, b) in now or a not in reached)
    ]
    return taken


def report(taken):
    """A doctor's report in which every peer that has a rail has answered."""
    made = copy.deepcopy(STORED) | {"before": copy.deepcopy(taken), "after": taken}
    made["measurements"] = {
        each["host_id"]: {"complete": True} for each in taken["peers"] if each["hops"]
    }
    return made


def boot(folder, taken):
    """Makes a host for the fixture `on`, whose module reports that."""
    device = taken["device"] | {"ifindex": 1}
    (folder / taken["host"]).mkdir(exist_ok=True)
    state = json.dumps(taken | {"device": device, "echo": ECHO})
    (folder / taken["host"] / "module.json").write_text(state)
