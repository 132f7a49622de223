// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a cable's ring pairs match its share of the controller, and what its two ends have agreed.
 */
#include <linux/delay.h>

#include "internal.h"

#define FIRST_RETRY_NS (100 * NSEC_PER_MSEC)
#define LAST_RETRY_NS (30 * NSEC_PER_SEC)

/* Nothing announces that another driver has freed a ring. */
#define RING_SEARCH_NS (2 * NSEC_PER_SEC)

#define DRAIN_STEP_MS 20
#define DRAIN_NS NSEC_PER_SEC

enum shortage {
	SHORTAGE_NONE,
	SHORTAGE_LEFT_FOR_NET,
	SHORTAGE_NONE_FOR_NET,
	SHORTAGE_NO_RINGS,
};

void tbv_retry_later(struct tbv_retry *retry, u64 first_delay)
{
	retry->delay = clamp_t(u64, 2 * retry->delay, first_delay, LAST_RETRY_NS);
	retry->at = ktime_get_ns() + retry->delay;
}

bool tbv_rails_hold_frames(struct tbv_cable *cable, unsigned int first, unsigned int frames)
{
	for (unsigned int i = first; i < cable->tb.pairs; i++) {
		struct tbv_ring_pair *pair = &cable->pairs[i];

		if (pair->buffers && pair->ops->unsent(pair) > frames)
			return true;
	}
	return false;
}

static u32 frames_received(struct tbv_cable *cable, unsigned int first)
{
	u32 frames = 0;

	for (unsigned int i = first; i < cable->tb.pairs; i++) {
		if (cable->pairs[i].buffers)
			frames += READ_ONCE(tbv_rail_io_of(&cable->pairs[i])->received);
	}
	return frames;
}

/*
 * The manager is waiting in drain(), so it must keep every cable's handshake going from there: a
 * far end may be waiting for our echo in turn. A HELLO from a new host is left to be repeated.
 */
static void exchange_hellos(void)
{
	struct tbv_cable *cable;

	tbv_cables_receive_hellos(true);
	tbv_for_each_cable(cable) {
		scoped_guard(tbv_cable, cable)
			tbv_handshake_repeat(&cable->handshake);
		tbv_cable_send_hellos(cable);
	}
	/* Nor may the routes wait, for the traffic that has to go round. */
	tbv_mesh_update(&tbv_mesh, ktime_get_ns());
}

/* A far host that has no module, or no cable, has nothing to echo with and nothing to send. */
static bool far_end_knows(struct tbv_cable *cable)
{
	guard(tbv_cable)(cable);
	return !cable->has_module || tbv_handshake_echoed(&cable->handshake);
}

/*
 * A frame sent to a closed hop has hung controllers. So before paths go, wait until the far end has
 * echoed the news and both ends' rings are empty. We cannot see the far end's, so one step with no
 * frame from it counts as empty.
 */
static void drain(struct tbv_cable *cable, unsigned int first)
{
	u64 deadline = ktime_get_ns() + DRAIN_NS;

	while (!cable->tb.gone && tbv_tb_plugged(&cable->tb) && ktime_get_ns() < deadline) {
		u32 received;
		bool known;

		exchange_hellos();
		known = far_end_knows(cable);
		received = frames_received(cable, first);

		mutex_unlock(&tbv_tb_mutex);
		msleep(DRAIN_STEP_MS);
		mutex_lock(&tbv_tb_mutex);
		if (known && frames_received(cable, first) == received &&
		    !tbv_rails_hold_frames(cable, first, 0))
			return;
	}
}

/* Takes the rails from the given one on out of use. True if any was in use. */
static bool withdraw(struct tbv_cable *cable, unsigned int first)
{
	bool any = false;

	scoped_guard(tbv_cable, cable) {
		for (unsigned int i = first; i < cable->tb.pairs; i++) {
			if (!cable->handshake.rails[i])
				continue;
			tbv_handshake_stop_rail(&cable->handshake, i);
			any = true;
		}
	}
	/* Another CPU may still be filling frames for them. A change of route waits for this. */
	if (any)
		synchronize_rcu_expedited();
	return any;
}

static void stop(struct tbv_cable *cable, unsigned int first)
{
	if (withdraw(cable, first))
		drain(cable, first);
	tbv_rings_close(cable->pairs + first, TBV_CABLE_RAILS - first);
}

static void free_pairs(struct tbv_cable *cable, unsigned int first)
{
	while (cable->tb.pairs > first)
		tbv_rings_free(&cable->pairs[cable->tb.pairs - 1]);
}

static int alloc_pairs(struct tbv_cable *cable, unsigned int count, bool e2e)
{
	while (cable->tb.pairs < count) {
		struct tbv_ring_pair *pair = &cable->pairs[cable->tb.pairs];
		int err = tbv_rail_io_alloc_rings(pair, &cable->tb, e2e) ?:
				  tbv_rings_take_out_hop(pair, 0);

		if (err) {
			tbv_rings_free(pair);
			return err;
		}
	}
	return 0;
}

static int start_rail(struct tbv_cable *cable, unsigned int index, u16 in_hop)
{
	struct tbv_ring_pair *pair = &cable->pairs[index];
	struct tbv_rail *rail;
	int err = 0;

	if (!pair->buffers) {
		struct tbv_rail_io *idle = tbv_table_idle_rail(tbv_io_of(tbv_cable_peer(cable)));

		err = IS_ERR(idle) ? PTR_ERR(idle) : tbv_rail_io_start(idle, pair, in_hop);
	}
	if (!err)
		err = tbv_rings_enable(pair);
	if (err)
		return err;

	guard(tbv_cable)(cable);
	rail = tbv_rail_io_of(pair)->engine;
	rail->in_hop = pair->in_hop;
	rail->e2e = pair->e2e;
	tbv_handshake_start_rail(&cable->handshake, index, rail, ktime_get_ns());
	return 0;
}

static void offer(struct tbv_cable *cable)
{
	u16 hops[TBV_CABLE_RAILS] = {};

	for (unsigned int i = 0; i < cable->tb.pairs; i++)
		hops[i] = cable->pairs[i].out_hop;

	guard(tbv_cable)(cable);
	if (memcmp(hops, cable->handshake.hops, sizeof(hops)))
		tbv_handshake_offer(&cable->handshake, hops, cable->tb.pairs);
}

static bool read_plan(struct tbv_cable *cable, struct tbv_plan *plan)
{
	guard(tbv_cable)(cable);
	return tbv_cable_peer(cable) && tbv_handshake_plan(&cable->handshake, plan) && plan->rails;
}

/* Flow control is chosen when a ring is allocated, so a change of it takes new rings. */
static int resize(struct tbv_cable *cable, unsigned int wanted)
{
	bool present_e2e = cable->tb.pairs && cable->pairs[0].e2e;
	struct tbv_plan plan;
	bool e2e = read_plan(cable, &plan) ? plan.e2e : present_e2e;
	unsigned int kept = e2e == present_e2e ? wanted : 0;
	int err;

	stop(cable, kept);
	if (cable->tb.gone)
		return -ENODEV;
	free_pairs(cable, kept);
	err = alloc_pairs(cable, wanted, e2e);
	offer(cable);
	return err;
}

static int follow_plan(struct tbv_cable *cable)
{
	struct tbv_plan plan;
	unsigned int kept = 0;
	int err = 0;

	if (!read_plan(cable, &plan))
		return 0;
	cable->agreed = plan.rails;
	while (kept < plan.rails && cable->pairs[kept].in_hop == plan.in_hops[kept])
		kept++;
	stop(cable, kept);

	for (unsigned int i = 0; !err && i < plan.rails && i < cable->tb.pairs; i++) {
		if (!cable->pairs[i].enabled)
			err = start_rail(cable, i, plan.in_hops[i]);
	}
	return err;
}

static void attempt(struct tbv_cable *cable, unsigned int wanted)
{
	int alloc_err = resize(cable, wanted);
	int err = cable->tb.gone ? 0 : follow_plan(cable);

	if (cable->tb.gone)
		return;
	err = err ?: alloc_err;
	if (err && err != cable->error)
		tbv_tb_log(warn, &cable->tb, "cannot start a rail (%pe); will retry\n",
			   ERR_PTR(err));
	cable->error = err;
	if (err)
		tbv_retry_later(&cable->start, FIRST_RETRY_NS);
	else
		cable->start = (struct tbv_retry){};
}

static enum shortage shortage(const struct tbv_share *share)
{
	if (!share->pairs)
		return SHORTAGE_NO_RINGS;
	if (share->none_for_net)
		return SHORTAGE_NONE_FOR_NET;
	return share->left_for_net ? SHORTAGE_LEFT_FOR_NET : SHORTAGE_NONE;
}

/* Says once what the user can do about a share that is short. */
static void log_share(struct tbv_cable *cable, const struct tbv_share *share)
{
	if (cable->logged_shortage == shortage(share))
		return;
	cable->logged_shortage = shortage(share);
	if (cable->logged_shortage == SHORTAGE_LEFT_FOR_NET) {
		tbv_tb_log(notice, &cable->tb, "using %u of %u ring pairs beside thunderbolt-net\n",
			   share->pairs, share->total);
		tbv_tb_log(notice, &cable->tb, "for full bandwidth, unload thunderbolt_net\n");
	} else if (cable->logged_shortage == SHORTAGE_NONE_FOR_NET) {
		tbv_tb_log(warn, &cable->tb, "rails=%u leaves thunderbolt-net no ring pair\n",
			   tbv_settings.rails);
		tbv_tb_log(warn, &cable->tb, "to use both drivers, set rails=0\n");
	} else if (cable->logged_shortage == SHORTAGE_NO_RINGS) {
		tbv_tb_log(err, &cable->tb, "none of the controller's %u ring pairs is free\n",
			   share->total);
		tbv_tb_log(err, &cable->tb,
			   "unload thunderbolt_net, or set rails=1 for two cables\n");
	}
}

u64 tbv_rails_update(struct tbv_cable *cable)
{
	struct tbv_share share =
		tbv_budget_share(cable->tb.xd, &cable->tb, tbv_settings.rails, TBV_CABLE_RAILS);
	u64 next = share.pairs ? TBV_NEVER : ktime_get_ns() + RING_SEARCH_NS;

	log_share(cable, &share);
	if (ktime_get_ns() >= cable->start.at || share.pairs < cable->tb.pairs)
		attempt(cable, share.pairs);
	return cable->error ? min(next, cable->start.at) : next;
}

void tbv_rails_stop(struct tbv_cable *cable)
{
	lockdep_assert_held(&tbv_tb_mutex);
	stop(cable, 0);
}

void tbv_rails_release(struct tbv_cable *cable)
{
	withdraw(cable, 0);
	free_pairs(cable, 0);
}
