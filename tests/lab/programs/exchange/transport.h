/* SPDX-License-Identifier: GPL-2.0 */
/* How a round's messages travel. A call that fails ends the program. */
#ifndef TRANSPORT_H
#define TRANSPORT_H

#include <stdint.h>

struct transport {
	/* Takes a connected socket for each other rank. */
	void (*open)(const int *sockets);
	/* Where to write the round's message for that rank. It may wait for an earlier send. */
	uint8_t *(*outgoing)(int other, long round);
	/* Returns the seconds spent in the one call that starts the message on its way. */
	double (*send)(int other, long round);
	/* Waits for the round's message from every other rank. */
	void (*receive)(long round);
	const uint8_t *(*incoming)(int other, long round);
	/* The round is over, and its messages have been read. */
	void (*release)(long round);
	/* Waits until nothing is left to send. */
	void (*drain)(void);
};

extern const struct transport over_rc, over_tcp;

#endif
