# SPDX-License-Identifier: GPL-2.0
"""The frames that pass from a client, through the supervisor, to a guest's agent and back."""

import enum
import struct

# The job's number, which only the supervisor and the agent use; the kind; the body's length.
HEADER = struct.Struct("<III")


class Kind(enum.IntEnum):
    # guest/agent.c knows these.
    READY = 0  # The guest has booted.
    RUN = 1  # The words of a command, each ending in NUL. A client puts the host first.
    SIGNAL = 2  # One byte: a signal for the command's process group.
    ACK = 3  # The client took a frame of output, so the agent may send more.
    STDOUT = 4
    STDERR = 5
    EXIT = 6  # One byte: the status, as a shell would give it.
    # These are between a client and the supervisor.
    RESET = 7  # The name of a guest to reset, and perhaps a command that shuts it down first.
    STOP = 8
    FAILED = 9  # A message for the user.


def pack(kind: int, body: bytes = b"", job: int = 0) -> bytes:
    return HEADER.pack(job, kind, len(body)) + body
