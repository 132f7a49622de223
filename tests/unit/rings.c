// SPDX-License-Identifier: GPL-2.0
/* driver/tb/ring_io.c and descriptors.c, on a model of the core's rings and of a controller. */
#include "tb_stand_ins.h"

#define SLOTS 16
#define BUFFERS (2 * SLOTS)

#define RING_DESC_CRC_ERROR 1
#define RING_DESC_COMPLETED 2
#define RING_DESC_POSTED 4
#define RING_DESC_INTERRUPT 8

#define TBV_HAVE_HRTIMER_SETUP
#define TBV_HAVE_RING_THROTTLING
#define GENMASK(high, low) (~0U >> (31 - (high)) & ~0U << (low))
#define FIELD_GET(mask, word) (((word) & (mask)) >> __builtin_ctz(mask))
#define FIELD_PREP(mask, value) ((u32)(value) << __builtin_ctz(mask) & (mask))
#define cmpxchg __sync_val_compare_and_swap
#define spin_lock_irqsave(lock, flags) ((flags) = 0, count_lock(lock))
#define spin_unlock_irqrestore(lock, flags) ((void)(lock), (void)(flags))
#define dev_warn(...) (warnings++)
#define dev_is_pci(...) false
#define to_pci_dev(device) (device)
#define dma_rmb()
#define dma_wmb()

struct device {
	u16 vendor;
};

struct tb_nhi {
	struct device *dev;
};

struct tb_ring {
	unsigned int lock; /* counts its holds */
	int size, head, tail;
	u32 *descriptors;
	struct list_head queue, in_flight;
	bool is_tx, running;
	void (*start_poll)(void *data);
	void *poll_data;

	/* The rest is the model's. */
	struct ring_frame *unlisted[SLOTS];
	int announced, fetched; /* the controller's two indices */
	unsigned int doorbells;
	unsigned int posted, moved, reaped; /* frames, which these also number */
	u32 memory[SLOTS * 8];
};

/* How a core, and the controller that goes with it, differ from Linux 6.12. */
static struct core {
	int extra_words;
	u32 toggled_flags;
	bool marks_swapped;
	int rotation; /* of the control word */
	u32 last_word;
	bool no_list;
	int head_offset;
} core;

static unsigned int warnings;
static struct tb_ring rings[2];

static void count_lock(unsigned int *lock)
{
	++*lock;
}

static u32 *words_at(struct tb_ring *ring, int index)
{
	return ring->memory + index * (4 + core.extra_words);
}

static void pack(u32 *words, struct ring_frame fields)
{
	u32 marks = core.marks_swapped ? fields.eof << 4 | fields.sof :
					 fields.sof << 4 | fields.eof;
	u64 control = (u32)fields.flags << 20 | marks << 12 | fields.size;

	words[2] = (control << 32 | control) >> core.rotation;
}

static struct ring_frame unpack(const u32 *words)
{
	u32 control = ((u64)words[2] << 32 | words[2]) >> (32 - core.rotation);

	return (struct ring_frame){
		.buffer_phy = (u64)words[1] << 32 | words[0],
		.size = control,
		.eof = control >> (core.marks_swapped ? 16 : 12),
		.sof = control >> (core.marks_swapped ? 12 : 16),
		.flags = control >> 20,
	};
}

static int true_head(const struct tb_ring *ring)
{
	return ring->head - core.head_offset;
}

static void doorbell(struct tb_ring *ring)
{
	ring->announced = true_head(ring);
	ring->doorbells++;
}

static void drain_queue(struct tb_ring *ring, bool announce)
{
	while (!list_empty(&ring->queue) && (true_head(ring) + 1) % SLOTS != ring->tail) {
		struct ring_frame *frame = list_first_entry(&ring->queue, struct ring_frame, list);
		u32 *words = words_at(ring, true_head(ring));
		struct ring_frame fields = ring->is_tx ? *frame : unpack(words);

		fields.flags = (RING_DESC_POSTED | RING_DESC_INTERRUPT) ^ core.toggled_flags;
		memcpy(words, &frame->buffer_phy, sizeof(frame->buffer_phy));
		pack(words, fields);
		words[3] = core.last_word;
		list_del(&frame->list);
		if (core.no_list)
			ring->unlisted[true_head(ring)] = frame;
		else
			list_add_tail(&frame->list, &ring->in_flight);
		ring->head = (true_head(ring) + 1) % SLOTS + core.head_offset;
		if (announce)
			doorbell(ring);
	}
}

static void enqueue(struct tb_ring *ring, struct ring_frame *frame, bool announce)
{
	ring->lock++;
	if (!ring->running)
		return;
	list_add_tail(&frame->list, &ring->queue);
	drain_queue(ring, announce);
}

#define tb_ring_tx(ring, frame) enqueue(ring, frame, true)
#define tb_ring_rx tb_ring_tx
#ifdef TBV_HAVE_RING_NOTIFY
#define tb_ring_tx_more(ring, frame) enqueue(ring, frame, false)
#define tb_ring_rx_more tb_ring_tx_more
#define tb_ring_notify doorbell
#endif

static struct ring_frame *tb_ring_poll(struct tb_ring *ring)
{
	struct ring_frame fields = unpack(words_at(ring, ring->tail));
	struct ring_frame *frame = ring->unlisted[ring->tail];

	ring->lock++;
	if (!ring->running || ring->tail == true_head(ring) ||
	    !(fields.flags & RING_DESC_COMPLETED))
		return NULL;
	if (!core.no_list) {
		frame = list_first_entry(&ring->in_flight, struct ring_frame, list);
		list_del(&frame->list);
	}
	if (!ring->is_tx)
		*frame = fields;
	ring->tail = (ring->tail + 1) % SLOTS;
	return frame;
}

static void dma_sync(struct device *device, dma_addr_t address, u32 length, int direction)
{
	assert(length && length <= 4096);
}

#define dma_sync_single_for_device dma_sync
#define dma_sync_single_for_cpu dma_sync

#include "driver/tb/descriptors.c"
#include "driver/tb/ring_io.c"

static struct tbv_buffer pools[TBV_DIRECTIONS][BUFFERS];
static struct tbv_ring_pair pair;

/* Each frame's fields follow from its number. One in five is full, and so has a size of 0. */
static struct ring_frame numbered(unsigned int number)
{
	return (struct ring_frame){
		.buffer_phy = (1ULL << 40) + number % BUFFERS * TBV_BUFFER_SIZE,
		.size = number % 5 ? number * 613 : 0,
		.sof = number + 1,
		.eof = 3 * number + 2,
		.flags = RING_DESC_COMPLETED | (number % 7 ? 0 : RING_DESC_CRC_ERROR),
	};
}

static void start(struct core kind)
{
	core = kind;
	warnings = 0;
	pair = (struct tbv_ring_pair){ .rings = { &rings[TBV_TX], &rings[TBV_RX] } };
	for (int way = 0; way < TBV_DIRECTIONS; way++) {
		rings[way] = (struct tb_ring){ .size = SLOTS, .running = true };
		rings[way].head = core.head_offset;
		rings[way].descriptors = rings[way].memory;
		rings[way].is_tx = way == TBV_TX;
		INIT_LIST_HEAD(&rings[way].queue);
		INIT_LIST_HEAD(&rings[way].in_flight);
	}
}

static void post(int way, unsigned int count)
{
	struct tbv_buffer *buffers[BUFFERS];

	for (unsigned int i = 0; i < count; i++) {
		unsigned int number = rings[way].posted++;
		struct ring_frame sent = numbered(number);

		buffers[i] = &pools[way][number % BUFFERS];
		*buffers[i] = (struct tbv_buffer){ .ring.buffer_phy = sent.buffer_phy };
		if (way == TBV_RX)
			continue;
		buffers[i]->length = sent.size ?: TBV_BUFFER_SIZE;
		buffers[i]->ring.sof = sent.sof;
		buffers[i]->ring.eof = sent.eof;
	}
	tbv_rings_post(&pair, way, buffers, count);
}

/* The controller completes up to that many of the frames that a doorbell has announced. */
static void move(struct tb_ring *ring, unsigned int most)
{
	for (; most && ring->fetched != ring->announced; most--) {
		struct ring_frame wanted = numbered(ring->moved++);
		u32 *words = words_at(ring, ring->fetched);
		struct ring_frame found = unpack(words);

		assert(found.buffer_phy == wanted.buffer_phy && words[3] == core.last_word);
		assert(found.flags ==
		       ((RING_DESC_POSTED | RING_DESC_INTERRUPT) ^ core.toggled_flags));
		assert(!ring->is_tx || (found.size == wanted.size && found.sof == wanted.sof &&
					found.eof == wanted.eof));
		pack(words, wanted);
		words[3] = 0x7157;
		ring->fetched = (ring->fetched + 1) % SLOTS;
	}
}

static void reap(int way, unsigned int most)
{
	struct tbv_buffer *buffers[BUFFERS];
	unsigned int count = tbv_rings_reap(&pair, way, buffers, most);

	assert(count == min(most, rings[way].moved - rings[way].reaped));
	for (unsigned int i = 0; i < count; i++) {
		unsigned int number = rings[way].reaped++;
		struct ring_frame wanted = numbered(number);
		struct tbv_buffer *buffer = buffers[i];

		assert(buffer == &pools[way][number % BUFFERS] && !buffer->in_ring);
		assert(buffer->length == (wanted.size ?: TBV_BUFFER_SIZE));
		assert(buffer->ring.sof == wanted.sof && buffer->ring.eof == wanted.eof);
		assert(way == TBV_TX || buffer->ring.flags == wanted.flags);
	}
}

/* Many laps in batches of any size, while the parameter turns batching off and on. */
static void all_frames_arrive_in_order(void)
{
	for (int turn = 0; turn < 4000; turn++) {
		int way = rand() % TBV_DIRECTIONS;
		struct tb_ring *ring = &rings[way];

		tbv_ring_batching = rand() % 4;
		post(way, rand() % (SLOTS - (ring->posted - ring->reaped)));
		move(ring, rand() % SLOTS);
		tbv_ring_batching = rand() % 4;
		reap(way, rand() % SLOTS);
	}
	tbv_ring_batching = true;
	for (int way = 0; way < TBV_DIRECTIONS; way++) {
		move(&rings[way], SLOTS);
		reap(way, SLOTS);
		assert(rings[way].reaped == rings[way].posted && rings[way].posted > 100 * SLOTS);
	}
}

static void a_batch_costs_one_doorbell(int way)
{
	struct tb_ring *ring = &rings[way];

	start((struct core){});
	all_frames_arrive_in_order();
	assert(pair.checks[way] == TBV_CHECK_PASSED && !warnings);
	for (unsigned int count = 1; count < SLOTS; count++) {
		ring->doorbells = 0;
		ring->lock = 0;
		post(way, count);
		assert(ring->doorbells == 1 && (TBV_CORE_BATCHES_DOORBELLS || ring->lock <= 2));
		ring->lock = 0;
		reap(way, SLOTS);
		assert(!ring->lock);
		move(ring, SLOTS);
		reap(way, SLOTS);
		assert(ring->lock == 1 && ring->reaped == ring->posted);
	}
}

static size_t left_to_the_core(struct tb_ring *ring, unsigned int count)
{
	static struct ring_frame frames[SLOTS];
	LIST_HEAD(batch);

	for (unsigned int i = 0; i < count; i++)
		list_add_tail(&frames[i].list, &batch);
	tbv_descriptors_write(ring, &batch);
	return list_count_nodes(&batch);
}

static void a_ring_takes_a_whole_batch_or_none(unsigned int laps_begin_at)
{
	struct tb_ring *ring = &rings[TBV_TX];
	struct tbv_buffer *buffer;
	struct ring_frame waiting;

	start((struct core){});
	post(TBV_TX, laps_begin_at);
	move(ring, SLOTS);
	reap(TBV_TX, SLOTS);
	post(TBV_TX, 5);
	move(ring, SLOTS);

	ring->running = false;
	assert(left_to_the_core(ring, 2) == 2 && !tbv_rings_reap(&pair, TBV_TX, &buffer, 1));
	ring->running = true;
	list_add(&waiting.list, &ring->queue);
	assert(left_to_the_core(ring, 2) == 2);
	list_del(&waiting.list);
	assert(left_to_the_core(ring, SLOTS - 5) == SLOTS - 5);
	assert(left_to_the_core(ring, SLOTS - 6) == 1);
}

static void another_core_gets_its_own_calls(struct core kind, int first, unsigned int count)
{
	start(kind);
	post(first, count);
	assert(count == 1 ? pair.checks[first] != TBV_CHECK_PASSED : warnings == 1);
	all_frames_arrive_in_order();
	assert(pair.checks[TBV_TX] == TBV_CHECK_FAILED && pair.checks[TBV_RX] == TBV_CHECK_FAILED);
	assert(warnings == 1);
}

int main(void)
{
	static const struct core others[] = {
		{ .extra_words = 4 }, { .toggled_flags = RING_DESC_INTERRUPT },
		{ .rotation = 20 },   { .last_word = 1 },
		{ .no_list = true },  { .head_offset = -1 },
	};

	for (unsigned int at = 0; at < SLOTS; at++)
		a_ring_takes_a_whole_batch_or_none(at);
	for (int way = 0; way < TBV_DIRECTIONS; way++) {
		a_batch_costs_one_doorbell(way);
		for (unsigned int i = 0; i < ARRAY_SIZE(others); i++) {
			another_core_gets_its_own_calls(others[i], way, 1);
			another_core_gets_its_own_calls(others[i], way, 8);
		}
	}
	/* Only a frame to send shows where the marks are. */
	another_core_gets_its_own_calls((struct core){ .marks_swapped = true }, TBV_TX, 8);
	return 0;
}
