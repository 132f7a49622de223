// SPDX-License-Identifier: GPL-2.0
/* What must add up: counters against each other and against the hardware, and memory. */
#include "world.h"

#define SETTLE_LIMIT (30 * SECOND)

static u64 sent_by_cable(const struct peer *peer)
{
	return counter(peer, tx_frames) - counter(peer, routed_tx_frames);
}

static u64 received_by_cable(const struct peer *peer)
{
	return counter(peer, rx_frames) - counter(peer, routed_rx_frames);
}

void check_step(const struct peer *peer)
{
	const struct tbv_peer *engine = peer->engine;
	const struct tbv_peer_counters *c = &engine->counters;

	check_true(c->tx_frames ==
		   c->tx_data_frames + c->retransmits + c->tx_reports + c->tx_probes);
	check_true(c->rx_frames == c->rx_data_frames + c->rx_duplicates + c->rx_reports +
					   c->rx_probes + c->rx_crc_errors + c->rx_overruns +
					   c->rx_stale + c->rx_malformed);
	check_true(c->relay_rx_packets ==
		   c->relay_forwarded + c->relay_delivered + c->relay_no_route + c->relay_refused);
	check_true(received_by_cable(peer) == peer->tally.reaped);
	check_true(!c->rx_malformed && !c->rx_bad_records && (!c->relay_refused || world.forged));
	check_true(engine->relay.queued <= TBV_RELAY_QUEUE_PACKETS + TBV_URGENT_PACKETS);
	check_true(c->tx_data_frames - c->tx_acked - c->tx_abandoned <= peer->host->engine.window);
	check_true(engine->stream.receiver.held_count <= peer->host->engine.window);
	for (unsigned int kind = 0; kind < TBV_DATAGRAM_KINDS; kind++)
		check_true(engine->datagrams[kind].queued <= TBV_DATAGRAM_QUEUE_BYTES);
}

static u32 count_nodes(const struct list_head *head)
{
	u32 count = 0;

	for (const struct list_head *node = head->next; node != head; node = node->next)
		count++;
	return count;
}

/* With its rings stopped and its stream ended, a peer has every frame back in a pool. */
void check_pools(const struct peer *peer)
{
	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++) {
		const struct tbv_rail *rail = &peer->engine->stream.rails[i];

		check_equal(count_nodes(&rail->tx_pool), peer->tx_frames[i]);
		check_equal(count_nodes(&rail->rx_pool), peer->rx_frames[i]);
		check_equal(rail->posted, 0);
	}
	check_equal(peer->engine->qp_count, 0);
	check_equal(counter(peer, tx_data_frames),
		    counter(peer, tx_acked) + counter(peer, tx_abandoned));
}

static bool world_quiet(void)
{
	for_each_peer(peer)
		if (!peer_idle(peer) || !tbv_peer_quiet(peer->engine))
			return false;
	return true;
}

void world_settle(void)
{
	u64 limit = now + SETTLE_LIMIT;

	while (!world_quiet())
		check(run_step(limit), "the peers never fall quiet");
}

static void check_hardware(const struct peer *peer)
{
	const struct tally *near = &peer->tally, *far = &peer->far->tally;

	check_equal(sent_by_cable(peer), near->posted);
	check_equal(counter(peer, tx_cancelled), near->cancelled);
	check_equal(counter(peer, rx_crc_errors), near->corrupted);
	check_equal(counter(peer, rx_overruns), near->overrun);
	check_equal(counter(peer, wr_errors), near->work_errors);
	check_equal(sent_by_cable(peer) - counter(peer, tx_cancelled),
		    received_by_cable(peer->far) + near->lost + far->unreaped);
}

static void check_rails(const struct tbv_peer *engine)
{
	struct tbv_rail_counters sum = {};

	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++) {
#define ADD_COUNTER(name, meaning) sum.name += engine->stream.rails[i].counters.name;
		TBV_RAIL_COUNTERS(ADD_COUNTER)
	}
	check_equal(sum.tx_frames, engine->counters.tx_frames);
	check_equal(sum.rx_frames, engine->counters.rx_frames);
	check_equal(sum.rx_missing, engine->counters.rx_missing);
	check_equal(sum.rx_crc_errors, engine->counters.rx_crc_errors);
	check_equal(sum.rx_rescued, engine->counters.rx_rescued);
}

/* A rail that the far end never hears of looks dead, and its frames are sent again on others. */
static bool stopped_for_lost_interrupts(const struct peer *peer)
{
	u64 stops = 0;

	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++)
		stops += peer->engine->stream.rails[i].counters.stops;
	return stops && peer->far->tally.interrupts_lost;
}

/* These hold while no stream has ended with data on its way. */
static void check_both_ends(const struct peer *peer)
{
	const struct tbv_peer_counters *tx = &peer->engine->counters,
				       *rx = &peer->far->engine->counters;
	const u32 *sent = peer->datagrams_sent, *received = peer->far->datagrams_received;
	u64 damaged = peer->tally.lost + rx->rx_crc_errors + rx->rx_overruns + rx->rx_stale +
		      tx->tx_cancelled + peer->far->tally.unreaped;

	check_equal(tx->tx_data_frames, rx->rx_data_frames);
	check_equal(tx->tx_data_frames, tx->tx_acked);
	check_equal(tx->verbs_tx_bytes, rx->verbs_rx_bytes);
	check_equal(tx->ip_tx_bytes, rx->ip_rx_bytes);
	check_equal(tx->echo_tx_bytes, rx->echo_rx_bytes);
	check_equal(sent[TBV_DATAGRAM_IP], tx->ip_tx_packets + tx->ip_tx_dropped);
	check_equal(tx->ip_tx_packets, rx->ip_rx_packets + rx->ip_rx_dropped);
	check_equal(rx->ip_rx_packets, received[TBV_DATAGRAM_IP]);
	check_equal(sent[TBV_DATAGRAM_UD],
		    received[TBV_DATAGRAM_UD] + tx->ud_tx_dropped + rx->ud_rx_dropped);
	check_equal(tx->relay_tx_packets, rx->relay_rx_packets);
	check_equal(tx->relay_tx_bytes, rx->relay_rx_bytes);
	if (!world.disturbed)
		check_equal(peer->tally.no_buffer, 0);
	/* A route that is closed, or not yet open at its far end, loses frames on a clean cable. */
	if (tx->routed_tx_frames)
		return;
	/* Frames that wait in a rail's old ring are overtaken by those in its new one. */
	check_true(rx->rx_missing <= damaged || (peer->member && peer->rail_moved));
	if (!world.disturbed && !world.lossy && !stopped_for_lost_interrupts(peer))
		check_equal(tx->retransmits, 0);
}

static void check_echoes(const struct peer *peer)
{
	const struct peer *far = peer->far;

	check_equal(peer->datagrams_sent[TBV_DATAGRAM_ECHO] +
			    far->datagrams_sent[TBV_DATAGRAM_ECHO],
		    peer->datagrams_received[TBV_DATAGRAM_ECHO_REPLY] +
			    far->datagrams_received[TBV_DATAGRAM_ECHO_REPLY] +
			    counter(peer, echo_dropped) + counter(far, echo_dropped));
}

/* Each packet that a host made or passed on has left or was dropped. */
static void check_packets(const struct host *host)
{
	u64 in = 0, out = 0;

	for_each_peer(peer) {
		if (peer->host != host)
			continue;
		in += counter(peer, relay_originated) + counter(peer, relay_forwarded);
		out += counter(peer, relay_tx_packets) + counter(peer, relay_dropped);
	}
	check_equal(in, out);
}

/* Every QP is gone by now. */
void world_end(void)
{
	world_settle();
	for_each_peer(peer) {
		actor = peer->host->engine.name;
		check_rails(peer->engine);
		if (peer->streams_ended || peer->far->streams_ended)
			continue;
		check_both_ends(peer);
		check_echoes(peer);
	}
	for (unsigned int i = 0; i < world.host_count; i++) {
		host_unload(&world.hosts[i]);
		check_packets(&world.hosts[i]);
	}
	for_each_peer(peer)
		check_hardware(peer);
	check_equal(world.region_holds, 0);
	check_equal(world.live_datagrams, 0);
	check_equal(world.live_packets, 0);
}
