/* SPDX-License-Identifier: GPL-2.0 */
/* One descriptor ring of a host interface. */
#ifndef MODEL_RING_H
#define MODEL_RING_H

#include "dma.h"

#define FRAME_MAX 4096

#define RING_E2E BIT(28)
#define RING_RAW BIT(30)
#define RING_ENABLE BIT(31)

#define DESCRIPTOR_CRC_ERROR BIT(20)
#define DESCRIPTOR_DONE BIT(21)
#define DESCRIPTOR_POSTED BIT(22)
#define DESCRIPTOR_OVERRUN BIT(22) /* what the same bit means once a receive is done */
#define DESCRIPTOR_INTERRUPT BIT(23)

struct descriptor {
	uint64_t address;
	uint32_t word;
	uint32_t time;
};

struct frame {
	uint8_t *data; /* NULL: the controller may not read the buffer */
	uint32_t length;
	uint8_t sof;
	uint8_t eof;
};

struct ring {
	uint64_t address;
	uint32_t sizes; /* receive buffer bytes, descriptors */
	uint32_t options;
	uint32_t masks; /* SOF, EOF */
	uint16_t driver_index;
	uint16_t index;
	unsigned int status_bit;

	bool stopping; /* the driver has begun to stop it */
	bool used; /* it has carried a frame since the last reset */
	bool hung_by_restart;
	bool hung_by_teardown;
	bool halted; /* it was reset behind the driver's back */
	bool faulted; /* its next descriptor is out of reach, and that fault has been counted */
	bool stalled; /* its next frame is waiting for a path */
	unsigned int abandoned; /* frames that were stalled when it stopped, not yet counted */
	bool starved; /* its next frame has already failed to find a buffer once */
	bool paced; /* its next frame is waiting for free_at_ns */
	uint64_t free_at_ns;
};

void ring_set_options(struct ring *ring, uint32_t options);
bool ring_running(const struct ring *ring);
unsigned int ring_posted(const struct ring *ring);
/* The oldest descriptor that the driver has posted, or NULL. */
struct descriptor *ring_next(struct ring *ring, struct dma *dma);
uint32_t ring_frame_length(const struct descriptor *descriptor);
/* Copies the frame to @data, which has room for FRAME_MAX bytes. */
struct frame ring_read_frame(const struct descriptor *descriptor, struct dma *dma, uint8_t *data);
bool ring_accepts_marks(const struct ring *ring, const struct frame *frame);
uint32_t ring_buffer_size(const struct ring *ring);
/* Hands the next descriptor back to the driver, with this word. */
void ring_complete(struct ring *ring, struct descriptor *descriptor, uint32_t word);
uint32_t ring_received_word(const struct descriptor *descriptor, const struct frame *frame);

#endif
