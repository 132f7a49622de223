// SPDX-License-Identifier: GPL-2.0
/* The ring in which UC messages wait for a receive. */
#include <linux/minmax.h>
#include <linux/string.h>

#include "parking.h"

static_assert(sizeof(struct tbv_parked) <= TBV_UC_MESSAGE_COST);
static_assert(!(TBV_UC_WINDOW & (TBV_UC_WINDOW - 1)));

static u32 offset_of(const struct tbv_parking *parking, u32 position)
{
	return position & (parking->size - 1);
}

static u32 before_wrap(const struct tbv_parking *parking, u32 position, u32 length)
{
	return min(length, parking->size - offset_of(parking, position));
}

static void store(struct tbv_parking *parking, const void *from, u32 length)
{
	u32 first = before_wrap(parking, parking->tail, length);

	memcpy(parking->bytes + offset_of(parking, parking->tail), from, first);
	memcpy(parking->bytes, (const u8 *)from + first, length - first);
}

static bool has_room(const struct tbv_parking *parking, u32 length)
{
	return length <= parking->size - tbv_parking_used(parking);
}

bool tbv_parking_begin(struct tbv_parking *parking, const struct tbv_parked *parked)
{
	if (!has_room(parking, TBV_UC_MESSAGE_COST))
		return false;
	store(parking, parked, sizeof(*parked));
	parking->messages++;
	parking->last = parking->tail;
	parking->tail += TBV_UC_MESSAGE_COST;
	parking->missing = parked->message.length;
	return true;
}

bool tbv_parking_append(struct tbv_parking *parking, const u8 *bytes, u32 length)
{
	if (!has_room(parking, length))
		return false;
	store(parking, bytes, length);
	parking->tail += length;
	parking->missing -= length;
	return true;
}

void tbv_parking_cancel(struct tbv_parking *parking)
{
	if (!parking->messages) {
		tbv_parking_clear(parking);
		return;
	}
	parking->messages--;
	parking->tail = parking->last;
	parking->missing = 0;
}

u32 tbv_parking_clear(struct tbv_parking *parking)
{
	u32 messages = parking->messages + !!parking->leaving;

	parking->head = parking->tail;
	parking->messages = 0;
	parking->leaving = 0;
	parking->missing = 0;
	return messages;
}

void tbv_parking_peek(const struct tbv_parking *parking, struct tbv_parked *oldest)
{
	u32 first = before_wrap(parking, parking->head, sizeof(*oldest));

	memcpy(oldest, parking->bytes + offset_of(parking, parking->head), first);
	memcpy((u8 *)oldest + first, parking->bytes, sizeof(*oldest) - first);
}

void tbv_parking_open(struct tbv_parking *parking, const struct tbv_parked *oldest)
{
	parking->head += TBV_UC_MESSAGE_COST;
	parking->messages--;
	parking->leaving = oldest->message.length;
}

u8 *tbv_parking_take(struct tbv_parking *parking, u32 *length)
{
	u32 present = min(parking->leaving, tbv_parking_used(parking));
	u8 *bytes = parking->bytes + offset_of(parking, parking->head);

	*length = before_wrap(parking, parking->head, min(*length, present));
	parking->head += *length;
	parking->leaving -= *length;
	if (!tbv_parking_used(parking))
		tbv_parking_clear(parking);
	return bytes;
}
