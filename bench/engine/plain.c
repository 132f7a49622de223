// SPDX-License-Identifier: GPL-2.0
#include "plain.h"
#include "clock.h"

/* How far a round has come. */
struct cursor {
	const struct writes *writes;
	u32 round;
	u32 next_message;
	size_t at;
	size_t left; /* of this message */
};

static struct ring ring;

static struct {
	struct tbv_frame *frames[RAIL_DEPTH];
	unsigned int count;
} ____cacheline_aligned pool;

static struct tbv_frame *new_frame(void)
{
	struct tbv_frame *frame = calloc(1, sizeof(*frame));

	check(frame);
	frame->data = aligned_alloc(TBV_FRAME_SIZE, TBV_FRAME_SIZE);
	check(frame->data);
	return frame;
}

void plain_open(void)
{
	ring_init(&ring);
	while (pool.count < RAIL_DEPTH)
		pool.frames[pool.count++] = new_frame();
	for (unsigned int i = 0; i < CHUNK; i++) {
		struct tbv_frame *frame = new_frame();

		ring_refill(&ring, &frame, 1);
	}
}

static bool finished(const struct cursor *cursor)
{
	return !cursor->left && cursor->next_message == cursor->writes->messages;
}

/* Gives the offset and the length of the next frame's payload. */
static size_t advance(struct cursor *cursor, size_t *length)
{
	if (!cursor->left) {
		cursor->at = writes_offset(cursor->writes, cursor->round, cursor->next_message++);
		cursor->left = cursor->writes->length;
	}
	*length = min(PAYLOAD, cursor->left);
	cursor->left -= *length;
	cursor->at += *length;
	return cursor->at - *length;
}

static void send_batch(struct cursor *cursor)
{
	struct tbv_frame *frames[TBV_BATCH_FRAMES];
	unsigned int count = 0;

	while (count < TBV_BATCH_FRAMES && !finished(cursor)) {
		size_t length, offset = advance(cursor, &length);

		frames[count] = pool.frames[--pool.count];
		memcpy(frames[count++]->data + HEADERS, a.memory + offset, length);
	}
	ring_post(&ring, frames, count);
}

u64 plain_send(const struct writes *writes, u32 round)
{
	struct cursor cursor = { .writes = writes, .round = round };
	u64 worked = 0;

	while (!finished(&cursor)) {
		while (pool.count < TBV_BATCH_FRAMES && !ring_can_reap(&ring))
			cpu_relax();
		worked -= clock_ns();
		pool.count += ring_reap(&ring, pool.frames + pool.count);
		while (pool.count >= TBV_BATCH_FRAMES && !finished(&cursor))
			send_batch(&cursor);
		worked += clock_ns();
	}
	return worked;
}

u64 plain_receive(const struct writes *writes, u32 round)
{
	struct cursor cursor = { .writes = writes, .round = round };
	u64 worked = 0;

	while (!finished(&cursor)) {
		struct tbv_frame *frames[CHUNK];
		unsigned int count;

		while (!ring_can_receive(&ring))
			cpu_relax();
		worked -= clock_ns();
		count = ring_receive(&ring, frames);
		for (unsigned int i = 0; i < count; i++) {
			size_t length, offset = advance(&cursor, &length);

			memcpy(b.memory + offset, frames[i]->data + HEADERS, length);
		}
		ring_refill(&ring, frames, count);
		worked += clock_ns();
	}
	return worked;
}
