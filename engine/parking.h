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

void tbv_parking_peek(const struct tbv_parking *parking, struct tbv_parked *oldest);

/*
 * Removes the oldest message, and gives the bytes that it has so far in two
 * pieces, which stay valid until something else is parked.
 */
void tbv_parking_take(struct tbv_parking *parking, u8 *pieces[2], u32 lengths[2]);

#endif
