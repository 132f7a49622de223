# SPDX-License-Identifier: GPL-2.0
"""A cable that is slower than the sender loses nothing on the way to a Mac."""

import test_mac
from test_mac import FRAME, added_since, counters, go_on, paused

pytestmark = test_mac.pytestmark
peer = test_mac.peer


def test_a_full_send_queue_waits_for_a_slow_cable(lab, peer):
    frames, depth, rounds = 8, 32, 2
    count = depth * rounds
    lab.cable("a-b", "--rate", f"{10 / lab.slowdown}M")
    before = counters(lab)
    go_on(paused(lab, "stream", frames * FRAME, depth, rounds))
    added = added_since(lab, before)
    assert added["verbs_tx_messages"] == added["verbs_rx_messages"] == count
    assert added["tx_frames"] == added["rx_data_frames"] == count * frames
