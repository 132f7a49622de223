# SPDX-License-Identifier: GPL-2.0
"""Every byte arrives as it was sent, whatever the cable does."""

import pytest

from tbvlab import traffic
from tbvlab.traffic import FIELD_FAULTS
from verbs_support import counting

# The edges of the record alignment, the inline size, the first and second frames, and UC's window.
SMALL_SIZES = "0,1,7,8,9,63,256,257,4031,4032,4033,4096,4097,8088,8089,65535,131008,131072,131073"
ALL_SIZES = f"{SMALL_SIZES},1048577,16M"
TYPES = pytest.mark.parametrize("kind", ["", "--uc"], ids=["rc", "uc"])


@TYPES
def test_every_byte_from_0_to_16_mib(lab, kind):
    with counting(lab, *FIELD_FAULTS, "--corrupt", "1/1000") as added:
        client = traffic.run(lab, f"{kind} --sizes {ALL_SIZES}")
    assert client["received"] == len(ALL_SIZES.split(","))
    assert added.total("cable_dropped") > 0
    assert added.total("rx_crc_errors") > 0
    assert added.total("wr_errors") == 0


@TYPES
def test_scatter_lists_inline_data_and_immediates_on_a_bad_cable(lab, kind):
    options = f"{kind} --sizes {SMALL_SIZES} --count 190 --sges 32 --inline --imm --events"
    with counting(lab, "--drop", "1/20", "--corrupt", "1/20", "--lose-irq", "1/20") as added:
        client = traffic.run(lab, f"{options} --stream --depth 8")
    assert client["sent"] == 190
    assert added.total("rx_crc_errors") > 20
    assert added.total("rx_bad_records") == added.total("rx_malformed") == 0


@pytest.mark.slow
@TYPES
def test_a_message_of_1_gib(lab, kind):
    lab.cable("a-b", *FIELD_FAULTS)
    client = traffic.run(lab, f"{kind} --stream --depth 1 --sizes 1G --timeout 300", timeout=600)
    assert client["bytes_sent"] == 1 << 30


def test_the_comparison_finds_one_wrong_bit(lab):
    running = traffic.start(lab, "--stream --sizes 10000 --sges 3 --count 9 --spoil 7")
    server = traffic.report(running.server)
    assert (server["exit"], server["result"], server["received"]) == (3, "corrupt", 6)
