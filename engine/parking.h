/* SPDX-License-Identifier: GPL-2.0 */
/* The ring in which UC messages wait for a receive. Private to the engine. */
#ifndef TBV_PARKING_H
#define TBV_PARKING_H

#include "qp.h"

/* Stands before each message's bytes, in the room that TBV_UC_MESSAGE_COST pays for. */
struct tbv_parked {
	struct tbv_message message;
	u64 since;
};

static inline u32 tbv_parking_used(const struct tbv_parking *parking)
{
	return parking->tail - parking->head;
}

/* Both give false if there is no room. */
bool tbv_parking_begin(struct tbv_parking *parking, const struct tbv_parked *parked);
bool tbv_parking_append(struct tbv_parking *parking, const u8 *bytes, u32 length);

/* Removes the newest message, which is incomplete. */
void tbv_parking_cancel(struct tbv_parking *parking);

/* Removes every message, and gives their number. */
u32 tbv_parking_clear(struct tbv_parking *parking);

/* Only while no message is leaving. The second call makes the oldest begin to. */
void tbv_parking_peek(const struct tbv_parking *parking, struct tbv_parked *oldest);
void tbv_parking_open(struct tbv_parking *parking, const struct tbv_parked *oldest);

/*
 * Removes up to *length bytes of the message that is leaving, and says how many.
 * They stay valid until something else is parked. A message whose rest has yet
 * to arrive has left once the ring is empty.
 */
u8 *tbv_parking_take(struct tbv_parking *parking, u32 *length);

#endif
