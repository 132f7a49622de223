// SPDX-License-Identifier: GPL-2.0
/*
 * The handshake and the negotiation of rails. The control channel loses and
 * repeats packets, so each HELLO states everything, and an end repeats its own
 * until the other echoes its serial and the pair is bound.
 */
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "stream.h"

#define FIRST_REPEAT (20 * NSEC_PER_MSEC)
#define SLOWEST_REPEAT NSEC_PER_SEC

void tbv_cable_repeat(struct tbv_cable *cable)
{
	cable->repeat_at = 0;
	cable->interval = FIRST_REPEAT;
}

void tbv_cable_init(struct tbv_cable *cable, const struct tbv_host *host, const u8 *local_router,
		    const u8 *remote_router)
{
	memset(cable, 0, sizeof(*cable));
	cable->host = host;
	INIT_LIST_HEAD(&cable->node);
	memcpy(cable->local_router, local_router, TBV_ROUTER_ID_SIZE);
	memcpy(cable->remote_router, remote_router, TBV_ROUTER_ID_SIZE);
	cable->serial = tbv_env_random();
	tbv_cable_announce(cable);
}

void tbv_cable_announce(struct tbv_cable *cable)
{
	cable->serial = cable->serial + 1 ?: 1;
	tbv_cable_repeat(cable);
}

void tbv_cable_close(struct tbv_cable *cable)
{
	cable->closing = true;
	tbv_cable_announce(cable);
}

bool tbv_cable_echoed(const struct tbv_cable *cable)
{
	return cable->remote.heard == cable->serial;
}

void tbv_cable_link_changed(struct tbv_cable *cable)
{
	cable->answer_due = true;
	tbv_cable_repeat(cable);
}

void tbv_cable_offer(struct tbv_cable *cable, const u16 *hops, unsigned int count)
{
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++)
		cable->hops[i] = i < count ? hops[i] : 0;
	tbv_cable_announce(cable);
}

void tbv_cable_join(struct tbv_cable *cable, struct tbv_peer *peer)
{
	cable->peer = peer;
	list_add_tail(&cable->node, &peer->cables);
	tbv_cable_link_changed(cable);
}

void tbv_cable_leave(struct tbv_cable *cable)
{
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++)
		tbv_cable_stop_rail(cable, i);
	list_del_init(&cable->node);
	cable->peer = NULL;
	cable->offer_to = 0;
	cable->refused_ours = 0;
}

bool tbv_cable_plan(const struct tbv_cable *cable, struct tbv_plan *plan)
{
	const struct tbv_hello *remote = &cable->remote;

	memset(plan, 0, sizeof(*plan));
	if (!cable->peer || !remote->host_id || cable->problem != TBV_CABLE_FINE)
		return false;

	/* A sender that waits for credits from a ring that grants none waits for ever. */
	plan->e2e = cable->host->e2e && (remote->flags & TBV_HELLO_ASK_E2E);
	for (unsigned int i = 0; i < TBV_CABLE_RAILS && cable->hops[i] && remote->hops[i]; i++)
		plan->in_hops[plan->rails++] = remote->hops[i];
	return true;
}

/* Sending to a hop that the far end has not enabled can hang a controller. */
static bool rail_ready(const struct tbv_cable *cable, unsigned int index)
{
	const struct tbv_cable_rail *running = &cable->rails[index];
	const struct tbv_hello *remote = &cable->remote;

	if (cable->host->port_down)
		return false;
	return cable->peer->state >= TBV_PEER_PROBING && remote->host_id == cable->peer->host_id &&
	       cable->hops[index] && remote->listening[index] == cable->hops[index] &&
	       remote->hops[index] == running->in_hop &&
	       running->e2e == !!(remote->flags & TBV_HELLO_RUNS_E2E);
}

void tbv_cable_update_rails(struct tbv_cable *cable, u64 now)
{
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		struct tbv_rail *rail = cable->rails[i].rail;

		if (!rail)
			continue;
		if (rail_ready(cable, i))
			tbv_rail_open(rail, cable->rails[i].depth, now);
		else
			tbv_rail_close(rail);
	}
}

void tbv_cable_port_changed(struct tbv_cable *cable, u64 now)
{
	tbv_cable_announce(cable);
	tbv_cable_update_rails(cable, now);
}

void tbv_cable_start_rail(struct tbv_cable *cable, unsigned int index,
			  const struct tbv_cable_rail *running, u64 now)
{
	cable->rails[index] = *running;
	tbv_cable_announce(cable);
	tbv_cable_update_rails(cable, now);
}

void tbv_cable_stop_rail(struct tbv_cable *cable, unsigned int index)
{
	struct tbv_cable_rail *running = &cable->rails[index];

	if (!running->rail)
		return;
	tbv_rail_close(running->rail);
	memset(running, 0, sizeof(*running));
	tbv_cable_announce(cable);
}

static enum tbv_cable_problem find_problem(const struct tbv_cable *cable)
{
	if (!tbv_hello_compatible(&cable->remote))
		return TBV_CABLE_NO_COMMON_VERSION;
	if (cable->remote.host_id == cable->host->id ||
	    !memcmp(cable->remote.mac, cable->host->mac, ETH_ALEN))
		return TBV_CABLE_SAME_ADDRESS;
	return TBV_CABLE_FINE;
}

static void learn_identity(struct tbv_peer *peer, const struct tbv_hello *hello)
{
	if (peer->host_id == hello->host_id && !memcmp(peer->mac, hello->mac, ETH_ALEN) &&
	    !memcmp(peer->name, hello->name, TBV_NAME_SIZE))
		return;
	peer->host_id = hello->host_id;
	memcpy(peer->mac, hello->mac, ETH_ALEN);
	memcpy(peer->name, hello->name, TBV_NAME_SIZE);
	tbv_env_peer_changed(peer);
}

static bool may_bind(const struct tbv_cable *cable)
{
	return !cable->closing && !cable->host->port_down &&
	       !(cable->remote.flags & TBV_HELLO_PORT_DOWN);
}

static void shake_hands(struct tbv_cable *cable, const struct tbv_hello *hello, u64 now)
{
	struct tbv_peer *peer = cable->peer;
	bool our_pair = peer->state != TBV_PEER_DOWN && hello->echo == peer->ours &&
			hello->incarnation == peer->theirs;

	if (hello->flags & TBV_HELLO_REFUSE) {
		if (our_pair)
			tbv_peer_end_link(peer);
		return;
	}
	if (!hello->echo) {
		cable->offer_to = may_bind(cable) ? hello->incarnation : 0;
		return;
	}
	if (hello->echo == peer->unused && may_bind(cable)) {
		learn_identity(peer, hello);
		peer->reads_length = hello->flags & TBV_HELLO_READS_LENGTH;
		tbv_peer_bind(peer, hello->incarnation, hello->window, now);
		our_pair = true;
	}
	if (!(hello->flags & TBV_HELLO_BOUND))
		return;
	if (our_pair) {
		tbv_peer_confirm(peer, now);
	} else {
		cable->refused_ours = hello->echo;
		cable->refused_theirs = hello->incarnation;
	}
}

/*
 * A serial that runs backwards is a late copy, or a far end that has set the
 * cable up afresh. Only the second can echo a serial that we choose now.
 */
static bool may_be_late(struct tbv_cable *cable, const struct tbv_hello *hello)
{
	if (hello->host_id != cable->remote.host_id ||
	    !tbv_before(hello->serial, cable->remote.serial))
		return false;
	if (!cable->doubted_at) {
		tbv_cable_announce(cable);
		cable->doubted_at = cable->serial;
	}
	return !hello->heard ||
	       hello->heard - cable->doubted_at > cable->serial - cable->doubted_at;
}

void tbv_cable_hear(struct tbv_cable *cable, const struct tbv_hello *hello, u64 now)
{
	struct tbv_peer *peer = cable->peer;

	cable->heard = hello->serial;
	if (hello->flags & TBV_HELLO_ANSWER)
		cable->answer_due = true;
	if (may_be_late(cable, hello))
		return;

	/* A new load, or a packet from an old one: either way, make the far end speak again. */
	if (hello->host_id != cable->remote.host_id)
		tbv_cable_announce(cable);
	cable->doubted_at = 0;
	cable->remote = *hello;
	cable->problem = find_problem(cable);

	if (cable->problem != TBV_CABLE_FINE)
		tbv_peer_end_link(peer);
	if (peer->state == TBV_PEER_DOWN || peer->host_id == hello->host_id)
		learn_identity(peer, hello);
	if (cable->problem == TBV_CABLE_FINE && hello->incarnation)
		shake_hands(cable, hello, now);
	tbv_cable_update_rails(cable, now);
}

static bool wants_answer(const struct tbv_cable *cable)
{
	if (cable->problem == TBV_CABLE_NO_COMMON_VERSION)
		return false;
	if (!cable->peer || !tbv_cable_echoed(cable))
		return true;
	return cable->problem == TBV_CABLE_FINE && cable->peer->state < TBV_PEER_PROBING &&
	       may_bind(cable);
}

u64 tbv_cable_deadline(const struct tbv_cable *cable)
{
	if (cable->answer_due || cable->offer_to || cable->refused_ours)
		return 0;
	return wants_answer(cable) ? cable->repeat_at : TBV_NEVER;
}

static void state_settings(const struct tbv_cable *cable, struct tbv_hello *hello)
{
	const struct tbv_host *host = cable->host;

	hello->min_version = TBV_WIRE_VERSION;
	hello->max_version = TBV_WIRE_VERSION;
	hello->flags = TBV_HELLO_READS_LENGTH | (host->e2e ? TBV_HELLO_ASK_E2E : 0) |
		       (host->port_down ? TBV_HELLO_PORT_DOWN : 0);
	hello->host_id = host->id;
	memcpy(hello->from_router, cable->local_router, TBV_ROUTER_ID_SIZE);
	memcpy(hello->to_router, cable->remote_router, TBV_ROUTER_ID_SIZE);
	memcpy(hello->name, host->name, TBV_NAME_SIZE);
	hello->serial = cable->serial;
	hello->heard = cable->heard;
	hello->window = host->window;
	memcpy(hello->mac, host->mac, ETH_ALEN);
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		hello->hops[i] = cable->hops[i];
		hello->listening[i] = host->port_down ? 0 : cable->rails[i].in_hop;
		if (cable->rails[i].e2e)
			hello->flags |= TBV_HELLO_RUNS_E2E;
	}
}

/* Only the timer asks for an answer, so two ends never keep each other talking. */
static void state_binding(struct tbv_cable *cable, struct tbv_hello *hello, u64 now)
{
	const struct tbv_peer *peer = cable->peer;

	cable->answer_due = false;
	if (wants_answer(cable) && now >= cable->repeat_at) {
		hello->flags |= TBV_HELLO_ANSWER;
		cable->repeat_at = now + cable->interval;
		cable->interval = min_t(u64, 2 * cable->interval, SLOWEST_REPEAT);
	}
	if (!peer)
		return;
	if (peer->state == TBV_PEER_DOWN && !cable->closing) {
		hello->incarnation = may_bind(cable) ? peer->unused : 0;
		return;
	}
	hello->flags |= cable->closing ? TBV_HELLO_REFUSE : TBV_HELLO_BOUND;
	hello->incarnation = peer->ours;
	hello->echo = peer->theirs;
}

bool tbv_cable_speak(struct tbv_cable *cable, struct tbv_wire_hello *wire, u64 now)
{
	struct tbv_hello hello = {};

	if (tbv_cable_deadline(cable) > now)
		return false;

	state_settings(cable, &hello);
	if (cable->refused_ours) {
		hello.flags |= TBV_HELLO_REFUSE;
		hello.incarnation = cable->refused_ours;
		hello.echo = cable->refused_theirs;
		cable->refused_ours = 0;
	} else if (cable->offer_to) {
		hello.incarnation = cable->peer->unused;
		hello.echo = cable->offer_to;
		cable->offer_to = 0;
	} else {
		state_binding(cable, &hello, now);
	}
	tbv_hello_encode(wire, &hello);
	return true;
}
