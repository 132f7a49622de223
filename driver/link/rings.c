// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>

#include "channel.h"
#include "driver/compat.h"
#include "rings.h"

/* A controller has 16 interrupt vectors, and its control channel takes two. */
#define MAX_RING_PAIRS 7

/* Shorter than any round trip, so that it never delays an answer. */
#define THROTTLE_NS 4096

unsigned int tbv_rings_total(const struct tb_nhi *nhi)
{
	return min(nhi->hop_count - 1, MAX_RING_PAIRS);
}

unsigned int tbv_rings_used(struct tb_nhi *nhi)
{
	unsigned int tx = 0, rx = 0;

	spin_lock_irq(&nhi->lock);
	for (unsigned int hop = 1; hop < nhi->hop_count; hop++) {
		tx += !!nhi->tx_rings[hop];
		rx += !!nhi->rx_rings[hop];
	}
	spin_unlock_irq(&nhi->lock);
	return max(tx, rx);
}

int tbv_rings_refusal(struct tb_nhi *nhi)
{
	return tbv_rings_used(nhi) < tbv_rings_total(nhi) ? -ENOMEM : -EBUSY;
}

/* A full ring leaves one descriptor unused. */
static int ring_size(unsigned int frames)
{
	return roundup_pow_of_two(frames + 1);
}

int tbv_rings_alloc(struct tbv_ring_pair *rings, struct tb_nhi *nhi, bool e2e)
{
	unsigned int flags = RING_FLAG_FRAME | (e2e ? RING_FLAG_E2E : 0);

	rings->tx = tb_ring_alloc_tx(nhi, -1, ring_size(TBV_RAIL_DEPTH + TBV_CONTROL_SLOTS), flags);
	if (!rings->tx)
		return tbv_rings_refusal(nhi);
	rings->rx = tb_ring_alloc_rx(nhi, -1, ring_size(tbv_rail_rx_frames(&tbv_this_host)), flags,
				     rings->tx->hop, BIT(TBV_FRAME_START), BIT(TBV_FRAME_END), NULL,
				     NULL);
	if (!rings->rx) {
		tb_ring_free(rings->tx);
		return tbv_rings_refusal(nhi);
	}
	rings->dma_device = tb_ring_dma_device(rings->tx);
	rings->e2e = e2e;
	return 0;
}

void tbv_rings_free(struct tbv_ring_pair *rings)
{
	tb_ring_free(rings->rx);
	tb_ring_free(rings->tx);
}

void tbv_ring_start(struct tb_ring *ring, void (*interrupted)(void *), void *data)
{
	tbv_ring_set_poll(ring, interrupted, data);
	tb_ring_throttling(ring, THROTTLE_NS);
	tb_ring_start(ring);
}

int tbv_rings_start(struct tbv_ring_pair *rings, struct tbv_channel *channel)
{
	int err;

	err = tbv_pool_map(&channel->tx_pool, rings->dma_device);
	if (err)
		return err;
	err = tbv_pool_map(&channel->rx_pool, rings->dma_device);
	if (err) {
		tbv_pool_unmap(&channel->tx_pool, rings->dma_device);
		return err;
	}
	rings->channel = channel;
	tbv_ring_start(rings->tx, tbv_channel_tx_interrupted, channel);
	tbv_ring_start(rings->rx, tbv_channel_rx_interrupted, channel);
	rcu_assign_pointer(channel->rings, rings);

	local_bh_disable();
	tbv_channel_refill(channel);
	local_bh_enable();
	return 0;
}

unsigned int tbv_rings_unsent(struct tbv_ring_pair *rings)
{
	struct tbv_channel *channel = rings->channel;

	if (!channel)
		return 0;
	/* Data may have waited for the room, and no interrupt will announce it now. */
	local_bh_disable();
	if (tbv_channel_reap_sent(channel))
		napi_schedule(&channel->context.poller.napi);
	local_bh_enable();
	return READ_ONCE(channel->rail->posted);
}

/* The interrupt sets the bit under this lock. Once it has no start_poll, it masks nothing. */
static bool end_polling(struct tb_ring *ring, unsigned long *flags, unsigned int masked)
{
	bool ended;

	spin_lock_irq(&ring->lock);
	ended = !test_and_clear_bit(masked, flags);
	if (ended)
		tbv_ring_set_poll(ring, NULL, NULL);
	spin_unlock_irq(&ring->lock);
	return ended;
}

/* The core warns if a ring is masked when it stops, and a pending interrupt masks it again. */
void tbv_ring_stop(struct tb_ring *ring, unsigned long *flags, unsigned int masked)
{
	while (!end_polling(ring, flags, masked))
		tb_ring_poll_complete(ring);
	tb_ring_stop(ring);
	tbv_ring_restore_throttle(ring);
}

void tbv_rings_stop(struct tbv_ring_pair *rings)
{
	struct tbv_channel *channel = rings->channel;

	/* What the controller has finished is counted as sent and received. */
	local_bh_disable();
	tbv_channel_reap_sent(channel);
	tbv_channel_reap_received(channel, 0);
	local_bh_enable();

	RCU_INIT_POINTER(channel->rings, NULL);
	synchronize_rcu();
	tbv_ring_stop(rings->tx, &channel->flags, TBV_TX_MASKED);
	tbv_ring_stop(rings->rx, &channel->flags, TBV_RX_MASKED);
	tbv_pool_unmap(&channel->tx_pool, rings->dma_device);
	tbv_pool_unmap(&channel->rx_pool, rings->dma_device);
	tbv_channel_reclaim(channel);
	rings->channel = NULL;
}
