/* SPDX-License-Identifier: GPL-2.0 */
/* Records, and moving their payload. Private to the engine. */
#ifndef TBV_RECORD_H
#define TBV_RECORD_H

#include "env.h"

/* Handing a copy to the batch costs more than making one this short under the lock. */
#define TBV_SHORT_COPY 256

/* A record's header, checked and in host byte order. */
struct tbv_record {
	u8 type;
	u8 flags;
	u8 attempt;
	u8 epoch;
	u32 dest;
	u32 source;
	u32 number;
	u32 length;
	u8 *payload;
	struct tbv_message message; /* with TBV_RECORD_FIRST */
};

/* The frame that is being filled or delivered. */
struct tbv_step {
	struct tbv_peer *peer;
	struct tbv_batch *batch;
	struct tbv_frame *frame;
	u64 now;
};

/* A piece of a message, and the memory that it comes from or goes to. */
struct tbv_transfer {
	struct tbv_qp *qp;
	struct tbv_send *send; /* which may not complete before the copy does */
	const struct tbv_sge *sges;
	unsigned int sge_count;
	unsigned int access; /* a write right makes the bytes go to memory */
	u32 offset; /* in the scatter list */
	u32 length;
	u8 *bytes;
	bool last; /* the message ends here, and no earlier copy is running */
};

/*
 * Finds room for as much of wanted as fits, and sets the length, the payload and
 * TBV_RECORD_LAST. False if the frame is full. Up to 64 bytes are never cut.
 */
bool tbv_record_begin(const struct tbv_step *step, struct tbv_record *record, u32 wanted);
void tbv_record_commit(const struct tbv_step *step, const struct tbv_record *record);

/* The record's size in the frame, or 0 if it is malformed. */
u32 tbv_record_parse(struct tbv_record *record, u8 *bytes, u32 length);

/* Whether the record fits what is left of its message, and is marked last just if it is. */
static inline bool tbv_record_fits(const struct tbv_record *record, u32 left)
{
	return record->flags & TBV_RECORD_LAST ? record->length == left : record->length < left;
}

/* Copies, or adds the copies to the step's batch if there is a step. False: a bad SGE. */
bool tbv_transfer(const struct tbv_step *step, const struct tbv_transfer *transfer);
void tbv_transfer_datagram(const struct tbv_step *step, const struct tbv_record *record,
			   struct tbv_datagram *datagram, u32 offset);

/* Whether a range passes its checks, with nothing copied. */
bool tbv_range_allowed(struct tbv_qp *qp, const struct tbv_sge *range, unsigned int access);

/* Lets go of everything that the batch's copies held. */
void tbv_batch_finish(struct tbv_peer *peer, struct tbv_batch *batch);

#endif
