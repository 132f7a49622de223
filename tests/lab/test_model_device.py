# SPDX-License-Identifier: GPL-2.0
"""The model as a PCI device: its DMA mappings, its power states, its vendors and its ports."""

from pathlib import Path

import pytest

import model_driver as hw

PAGE = 4096
IOVA = 1 << 40  # where a test's own mappings begin
SPARE = 7 << 20  # memory that no ring uses
POWER_CONTROL, D3HOT, PME_ENABLE, PME_STATUS = 0x54, 3, 1 << 8, 1 << 15
AUTO_CLEAR = 1 << 2
SECOND_LANE, HOST_INTERFACE_OF_TWO = 3, 5


@pytest.fixture
def model():
    with hw.with_a_rail() as model:
        yield model


def dma_faults(model):
    return [model.controller(host)["dma_faults"] for host in "ab"]


def test_thousands_of_mappings_share_one_mmap_and_hold_no_descriptor(model):
    def held():
        process = Path(f"/proc/{model.process.pid}")
        files = [link for link in (process / "fd").iterdir() if "memfd" in str(link.readlink())]
        return len(files), (process / "maps").read_text().count("memfd")

    for page in range(5000):
        model.a.map(IOVA + page * PAGE, PAGE, SPARE + page % 7 * PAGE)
    assert held() == (0, 2)
    assert model.controller("a")["dma_mappings"] == 5001
    model.a.memory[SPARE + 4321 % 7 * PAGE] = 42
    assert model.carry(b"?", address=IOVA + 4321 * PAGE)[0].data == bytes([42])
    model.a.unmap(IOVA + PAGE, 4998 * PAGE)
    assert model.controller("a")["dma_mappings"] == 3
    assert not model.carry(b"?", address=IOVA + 4321 * PAGE)
    assert dma_faults(model) == [1, 0]
    assert model.controller("a")["dma_fault_address"] == IOVA + 4321 * PAGE


def test_buffers_may_span_mappings(model):
    for driver in (model.a, model.b):
        driver.map(IOVA, PAGE, SPARE + PAGE)
        driver.map(IOVA + PAGE, PAGE, SPARE)
    end_of_first = slice(SPARE + 2 * PAGE - 2, SPARE + 2 * PAGE)
    start_of_second = slice(SPARE, SPARE + 2)
    model.a.memory[end_of_first], model.a.memory[start_of_second] = b"ab", b"cd"
    model.b.rx[1].post(address=IOVA + PAGE - 2)
    model.a.tx[1].post(bytes(4), address=IOVA + PAGE - 2)
    assert model.fates() == {"delivered": 1}
    assert model.b.memory[end_of_first] + model.b.memory[start_of_second] == b"abcd"
    assert dma_faults(model) == [0, 0]


@pytest.mark.parametrize(
    ("sender", "receiver", "faults"),
    [
        (hw.READABLE, hw.WRITABLE, [0, 0]),
        (hw.WRITABLE, hw.WRITABLE, [1, 0]),
        (hw.READABLE, hw.READABLE, [0, 1]),
    ],
)
def test_a_mapping_allows_only_what_its_rights_say(model, sender, receiver, faults):
    model.a.map(IOVA, PAGE, SPARE, sender)
    model.b.map(IOVA, PAGE, SPARE, receiver)
    model.a.memory[SPARE] = 42
    model.b.rx[1].post(address=IOVA)
    model.a.tx[1].post(b"?", address=IOVA)
    assert dma_faults(model) == faults
    assert model.b.memory[SPARE] == (0 if any(faults) else 42)


def test_an_unmap_can_take_the_middle_of_a_mapping(model):
    model.a.memory[SPARE + PAGE] = 42
    model.a.unmap(SPARE, PAGE)
    assert model.carry(b"?", address=SPARE - 1)
    assert model.carry(b"?", address=SPARE + PAGE)[0].data == bytes([42])
    assert not model.carry(b"??", address=SPARE - 1)
    assert dma_faults(model) == [1, 0]


def test_a_mapping_must_lie_within_its_file(model):
    with pytest.raises(OSError, match="Invalid argument"):
        model.a.map(IOVA, 2 * PAGE, hw.MEMORY - PAGE)


def test_only_an_access_is_a_fault_and_it_counts_once(model):
    model.b.disable_path(hw.LANE, hw.CABLE_HOP)
    model.carry(b"never read", address=IOVA)
    model.b.unmap(model.b.rx[1].base, PAGE)
    assert dma_faults(model) == [0, 0]
    model.a.unmap(model.a.tx[1].base, PAGE)
    model.settle()
    model.settle()
    assert dma_faults(model) == [1, 0]


def test_a_suspended_controller_does_no_dma_and_a_plug_asks_to_wake_it(model):
    def wants_to_wake():
        model.settle()
        return bool(model.b.read(POWER_CONTROL, hw.PCI_CONFIG) & PME_STATUS)

    model.b.write(POWER_CONTROL, D3HOT | PME_ENABLE, hw.PCI_CONFIG)
    assert not model.carry(b"asleep")
    assert not wants_to_wake()
    model.cable("--unplug --plug")
    assert wants_to_wake()
    assert not model.b.packets()
    assert model.controller("b")["power"] == "D3hot"
    model.b.write(POWER_CONTROL, PME_STATUS, hw.PCI_CONFIG)
    assert not wants_to_wake()
    assert model.b.packets()[-1] == (hw.PLUG_EVENT, hw.LANE)
    after = model.controller("b")
    assert (after["power"], after["suspends"], after["wake_requests"]) == ("D0", 1, 1)


@pytest.mark.parametrize(
    ("controller", "vendor"), [("amd", 0x1022), ("intel", 0x8086), ("intel-2port", 0x8086)]
)
def test_a_controller_shows_its_vendor(controller, vendor):
    with hw.running(controller) as model:
        assert model.a.read(0, hw.PCI_CONFIG) & 0xFFFF == vendor


def test_an_interrupt_can_clear_its_own_status():
    with hw.with_a_rail("intel") as model:
        model.b.write(hw.MISC, AUTO_CLEAR)
        for _ in range(2):
            model.carry(b"x")
            assert model.b.rx[1].interrupts() == 1


def test_two_cables_share_a_controller_and_keep_their_own_frames():
    with hw.running("intel-2port") as model:
        sockets = sorted(path.name for path in Path(model.folder).iterdir())
        assert sockets == ["a-b.a.sock", "a-b.b.sock", "control.sock"]
        for driver in (model.a, model.b):
            driver.open_rail(1, hw.LANE, HOST_INTERFACE_OF_TWO)
            driver.open_rail(2, SECOND_LANE, HOST_INTERFACE_OF_TWO)
        second = model.cable("--drop 1/1 --lose-irq 1/5", "a-b/2")
        assert second["controllers"]["a"]["lane_adapter"] == SECOND_LANE
        settings = model.controller("a")["settings"]
        assert (settings["drop"], settings["lose_irq"]) == (0, 5)
        model.a.tx[2].post(b"dropped")
        assert model.cable("--unplug", "a-b/2")["directions"]["a->b"]["dropped"] == 1
        assert model.a.packets() == [(hw.PLUG_EVENT, 1 << 31 | SECOND_LANE)]
        assert model.carry(b"the first cable is still in")
        assert model.fates() == {"delivered": 1}


def test_a_cable_can_join_a_second_port_to_a_first():
    with hw.running("intel-2port", ("a-b", "b-c")) as model:
        c = hw.Driver(model, "b-c.c")
        c.load()
        assert model.b.packets()[-1] == (hw.PLUG_EVENT, SECOND_LANE)
        model.b.open_rail(2, SECOND_LANE, HOST_INTERFACE_OF_TWO)
        c.open_rail(1, hw.LANE, HOST_INTERFACE_OF_TWO)
        model.b.send_packet(hw.XDOMAIN, 0, SECOND_LANE, 42)
        assert c.packets(with_route=True) == [(hw.XDOMAIN, hw.LANE, 42)]
        c.send_packet(hw.XDOMAIN, 0, hw.LANE, 43)
        assert model.b.packets(with_route=True) == [(hw.XDOMAIN, SECOND_LANE, 43)]
        model.b.rx[2].post()
        c.tx[1].post(b"to b")
        assert [frame.data for frame in model.b.rx[2].reap()] == [b"to b"]
        model.b.call(hw.RESET)
        assert not any(model.cable(name=name)["link_up"] for name in ("a-b", "b-c"))
        c.close()
