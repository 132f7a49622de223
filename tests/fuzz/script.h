/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fuzzer's input is a script: bytes from the cable, mixed with what the host's own
 * programs, CPUs and clock do meanwhile. Any bytes make one.
 */
#ifndef FUZZ_SCRIPT_H
#define FUZZ_SCRIPT_H

#include "host.h"

enum action {
	/* From the cable. */
	ACTION_FRAME, /* the argument is the rail, plus STATION_RAILS times the receive flags */
	ACTION_RECORDS, /* behind a good header; the argument is an enum records_argument */
	ACTION_HELLO,
	/* At the host. */
	ACTION_WAIT, /* 2 to the power of the argument, in ns */
	ACTION_HOLD_COPIES,
	ACTION_STALL_RINGS,
	ACTION_NO_MEMORY,
	ACTION_DATAGRAM, /* a struct order, with the kind as its opcode */
	ACTION_DEREGISTER,
	/* The argument is an enum program_name. */
	ACTION_POST_SEND, /* a struct order */
	ACTION_POST_RECV, /* a struct order, for its length */
	ACTION_DRAIN,
	ACTION_RESUME,
	ACTION_FAIL,
	ACTION_RECONNECT,
	ACTIONS,
};

enum records_argument {
	RECORDS_REPEATS = 0x0f, /* a short input can fill a queue */
	RECORDS_ACKNOWLEDGE = 0x10, /* all that the host has sent */
};

/* Its bytes follow it. */
struct step {
	u8 action;
	u8 argument;
	u16 length;
};

/* If set, sees each HELLO that the host sends. */
extern void (*script_tap)(const struct tbv_wire_hello *hello);

void script_step(const struct step *step, const u8 *bytes);

#endif
