// SPDX-License-Identifier: GPL-2.0
/*
 * The transport of UD and GSI queue pairs, which sends their messages as datagrams.
 *
 * A request starts when each of its peers has room: it is copied into a datagram for each. It
 * completes when those are in frames, so the send queue paces the program. Completions keep their
 * order, so a QP stops waiting for a peer that has stalled, or it could serve no other.
 *
 * Every connection to every peer shares the GSI QP. Its messages therefore go before the others,
 * and complete as soon as they are queued.
 */
#include <linux/etherdevice.h>

#include "engine/rdma/env.h"
#include "verbs.h"

/* In a request, this bit asks for the QP's own Q_Key. */
#define OWN_QKEY BIT(31)

/* Requests that start or complete in one pass, with interrupts off. */
#define STEPS_AT_ONCE 32

/* Nothing announces that a peer has stalled, or that there is memory again. */
#define RECHECK_JIFFIES (HZ / 20)

/* Each awaited datagram counts as the longest, which also bounds their number. */
#define DATAGRAM_COST (sizeof(struct tbv_wire_ud) + TBV_UD_MTU + TBV_DATAGRAM_COST)

/* Where a request goes. It is copied at the post, as the program may then destroy the handle. */
struct tbv_ud_route {
	struct tbv_wire_ud header;
	u8 mac[ETH_ALEN];
};

/* One hold of the QP's lock. Doorbells are rung after it, as that may run bottom halves. */
struct pass {
	struct tbv_verbs_qp *qp;
	u64 now;
	struct tbv_peer *peer; /* the last to be given a datagram */
	bool other_peers;
};

static struct tbv_ud_route *route_at(const struct tbv_verbs_qp *qp, u32 index)
{
	return &qp->ud.routes[index & qp->engine.requester.slot_mask];
}

static bool is_gsi(const struct tbv_verbs_qp *qp)
{
	return qp->ib.qp_type == IB_QPT_GSI;
}

static enum tbv_status fill_route(const struct tbv_verbs_qp *qp, const struct tbv_request *request,
				  const struct tbv_message *message, struct tbv_ud_route *route)
{
	struct tbv_ud ud = {
		.source_qpn = qp->ib.qp_num,
		.dest_qpn = request->ud.qpn,
		.qkey = request->ud.qkey & OWN_QKEY ? qp->attr.qkey : request->ud.qkey,
		.immediate = message->immediate,
	};
	struct tbv_address address;

	if (message->length > TBV_UD_MTU)
		return TBV_LOC_LEN_ERR;
	if (!tbv_ah_find(qp, request, &address))
		return TBV_LOC_QP_OP_ERR;

	memcpy(ud.source_gid, &address.source, sizeof(ud.source_gid));
	memcpy(ud.dest_gid, &address.destination, sizeof(ud.dest_gid));
	ud.source_place = address.source_index + 1;
	ud.flow_label = address.flow_label;
	ud.traffic_class = address.traffic_class;
	ud.hop_limit = address.hop_limit;
	if (message->opcode == TBV_OP_SEND_IMM)
		ud.flags |= TBV_UD_IMMEDIATE;
	if (message->flags & TBV_MESSAGE_SOLICITED)
		ud.flags |= TBV_UD_SOLICITED;
	tbv_ud_encode(&route->header, &ud);
	/* The handle may be older than the peer's list of addresses. */
	memcpy(route->mac, tbv_host_mac(address.mac), ETH_ALEN);
	return TBV_SUCCESS;
}

static bool in_group(const struct tbv_peer *peer, const struct tbv_ud_route *route)
{
	if (peer->stream.loopback)
		return tbv_multicast_has_members(route->header.dest_gid);
	return tbv_peer_is_reachable(peer);
}

/* Walks the peers that the message is for. Start with NULL. */
static struct tbv_peer *next_recipient(const struct tbv_ud_route *route, struct tbv_peer *peer)
{
	if (!is_multicast_ether_addr(route->mac))
		return peer ? NULL : tbv_peer_find(route->mac);
	do {
		peer = tbv_peer_next(peer);
	} while (peer && !in_group(peer, route));
	return peer;
}

static bool has_room(const struct pass *pass, const struct tbv_ud_route *route)
{
	u32 cost = skb_queue_len(&pass->qp->ud.awaited) * DATAGRAM_COST;
	struct tbv_peer *peer = NULL;

	while (cost && (peer = next_recipient(route, peer))) {
		u32 room;

		spin_lock(tbv_peer_lock(peer));
		room = tbv_datagram_room(peer, TBV_DATAGRAM_UD, pass->now);
		spin_unlock(tbv_peer_lock(peer));
		if (cost > room)
			return false;
	}
	return true;
}

static void free_datagrams(struct sk_buff_head *datagrams)
{
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(datagrams)))
		dev_kfree_skb_any(skb);
}

/* Lists one for each recipient. They share their bytes, which are not yet written. */
static bool alloc_datagrams(const struct tbv_ud_route *route, u32 length,
			    struct sk_buff_head *datagrams)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct tbv_peer *peer = next_recipient(route, NULL);
	/* Even with no recipient, so that a bad SGE is found. */
	struct sk_buff *skb = tbv_skb_alloc_ud(sizeof(route->header) + length, gfp);

	__skb_queue_head_init(datagrams);
	for (; skb; skb = skb_clone(skb, gfp)) {
		tbv_skb_cb(skb)->peer = peer;
		__skb_queue_tail(datagrams, skb);
		peer = peer ? next_recipient(route, peer) : NULL;
		if (!peer)
			return true;
	}
	free_datagrams(datagrams);
	return false;
}

static void queue_datagram(struct pass *pass, struct sk_buff *skb)
{
	struct tbv_skb_cb *cb = tbv_skb_cb(skb);
	struct tbv_verbs_qp *qp = pass->qp;

	cb->datagram = (struct tbv_datagram){
		.kind = TBV_DATAGRAM_UD,
		.length = skb->len,
		.awaited = !is_gsi(qp),
		.urgent = is_gsi(qp),
	};
	if (cb->datagram.awaited) {
		cb->departure = &qp->ud.work;
		cb->request = qp->engine.requester.cursor;
		__skb_queue_tail(&qp->ud.awaited, skb_get(skb));
	}
	pass->other_peers |= pass->peer && pass->peer != cb->peer;
	pass->peer = cb->peer;
	tbv_skb_queue(cb->peer, skb);
}

/* False if the request at the cursor has to wait, or there is none. */
static bool start_next(struct pass *pass)
{
	struct tbv_verbs_qp *qp = pass->qp;
	struct tbv_requester *requester = &qp->engine.requester;
	struct tbv_send *send = tbv_send_at(requester, requester->cursor);
	const struct tbv_ud_route *route;
	struct sk_buff_head datagrams;
	struct sk_buff *skb;

	if (qp->engine.state != TBV_QP_RTS || requester->cursor == requester->tail ||
	    send->status != TBV_SUCCESS)
		return false;
	route = route_at(qp, requester->cursor);
	if (!has_room(pass, route))
		return false;
	if (!alloc_datagrams(route, send->message.length, &datagrams)) {
		tbv_device_count(ud_no_memory);
		return false;
	}

	skb = __skb_peek(&datagrams);
	memcpy(skb->data, &route->header, sizeof(route->header));
	if (!tbv_qp_gather(&qp->engine, send, tbv_skb_ud_payload(skb))) {
		send->status = TBV_LOC_PROT_ERR;
		free_datagrams(&datagrams);
		return true;
	}

	if (tbv_skb_cb(skb)->peer) {
		while ((skb = __skb_dequeue(&datagrams)))
			queue_datagram(pass, skb);
	} else if (!is_multicast_ether_addr(route->mac)) {
		tbv_device_count(ud_no_peer);
	}
	free_datagrams(&datagrams);
	requester->cursor++;
	return true;
}

/* Releases the oldest awaited datagram. Unless forced, only if it has left or its peer stalls. */
static bool release_awaited(struct tbv_ud_sender *sender, bool forced, u64 now)
{
	struct tbv_skb_cb *cb = tbv_skb_cb(__skb_peek(&sender->awaited));
	bool done;

	spin_lock(tbv_peer_lock(cb->peer));
	done = forced || !cb->datagram.awaited ||
	       tbv_datagrams_stalled(cb->peer, TBV_DATAGRAM_UD, now);
	if (done)
		tbv_datagram_abandon(cb->peer, &cb->datagram);
	spin_unlock(tbv_peer_lock(cb->peer));
	if (!done)
		return false;
	dev_consume_skb_any(__skb_dequeue(&sender->awaited));
	return true;
}

static void release_all_awaited(struct tbv_ud_sender *sender)
{
	while (!skb_queue_empty(&sender->awaited))
		release_awaited(sender, true, 0);
}

static void complete_oldest(struct tbv_verbs_qp *qp, enum tbv_status status)
{
	struct tbv_requester *requester = &qp->engine.requester;

	tbv_env_complete_send(&qp->engine, tbv_send_at(requester, requester->head++), status);
}

static void flush_all(struct tbv_verbs_qp *qp)
{
	struct tbv_requester *requester = &qp->engine.requester;

	requester->cursor = requester->tail;
	qp->ud.to_flush = requester->tail - requester->head;
}

/* A bad request never starts, and fails once those before it have completed. */
static bool fail_oldest(struct tbv_verbs_qp *qp)
{
	struct tbv_requester *requester = &qp->engine.requester;
	enum tbv_status status = tbv_send_at(requester, requester->head)->status;

	if (requester->head == requester->tail || qp->engine.state != TBV_QP_RTS ||
	    status == TBV_SUCCESS)
		return false;
	tbv_qp_set_state(&qp->engine, TBV_QP_SQE);
	complete_oldest(qp, status);
	flush_all(qp);
	return true;
}

/* False if the oldest request has to wait, or there is none. */
static bool complete_next(struct tbv_verbs_qp *qp, u64 now)
{
	const struct tbv_requester *requester = &qp->engine.requester;
	struct tbv_ud_sender *sender = &qp->ud;
	struct sk_buff *skb;

	if (sender->to_flush) {
		sender->to_flush--;
		complete_oldest(qp, TBV_WR_FLUSH_ERR);
		return true;
	}
	if (requester->head == requester->cursor)
		return fail_oldest(qp);

	while ((skb = skb_peek(&sender->awaited)) && tbv_skb_cb(skb)->request == requester->head)
		if (!release_awaited(sender, false, now))
			return false;
	complete_oldest(qp, TBV_SUCCESS);
	return true;
}

static void wake(struct tbv_verbs_qp *qp)
{
	queue_work(system_bh_wq, &qp->ud.work);
}

static void advance(struct pass *pass)
{
	struct tbv_verbs_qp *qp = pass->qp;
	struct tbv_requester *requester = &qp->engine.requester;
	unsigned int steps = 0;

	while (complete_next(qp, pass->now) || start_next(pass)) {
		if (++steps == STEPS_AT_ONCE) {
			wake(qp);
			return;
		}
	}

	if (requester->head == requester->cursor && qp->engine.state != TBV_QP_RTS)
		tbv_qp_check_drained(&qp->engine);
	else if (requester->head != requester->tail && !timer_pending(&qp->ud.recheck))
		mod_timer(&qp->ud.recheck, jiffies + RECHECK_JIFFIES);
}

static void ud_advance(struct tbv_verbs_qp *qp)
{
	struct pass pass = { .qp = qp, .now = ktime_get_ns() };
	struct tbv_peer *peer;
	unsigned long flags;

	/*
	 * Allocating an skb turns bottom halves off and on. On PREEMPT_RT the lock does not keep
	 * them off, so that would run this QP's own work item or its receive side under it.
	 */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		local_bh_disable();
	spin_lock_irqsave(&qp->lock, flags);
	advance(&pass);
	spin_unlock_irqrestore(&qp->lock, flags);
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		local_bh_enable();

	if (pass.other_peers) {
		tbv_for_each_peer(peer)
			tbv_peer_doorbell(peer);
	} else if (pass.peer) {
		tbv_peer_doorbell(pass.peer);
	}
}

static void ud_post(struct tbv_verbs_qp *qp, const struct tbv_request *request,
		    struct tbv_send *slot, u64 now)
{
	u32 index = qp->engine.requester.tail++;

	lockdep_assert_held(&qp->lock);
	if (qp->engine.state == TBV_QP_SQE || qp->engine.state == TBV_QP_ERROR) {
		flush_all(qp);
		complete_next(qp, now);
	} else if (slot->status == TBV_SUCCESS) {
		slot->status = fill_route(qp, request, &slot->message, route_at(qp, index));
	}
}

static void complete_some(struct tbv_verbs_qp *qp)
{
	u64 now = ktime_get_ns();

	for (unsigned int steps = 0; steps < STEPS_AT_ONCE; steps++)
		if (!complete_next(qp, now))
			break;
}

static void run_work(struct work_struct *work)
{
	ud_advance(container_of(work, struct tbv_verbs_qp, ud.work));
}

static void recheck(struct timer_list *timer)
{
	wake(container_of(timer, struct tbv_verbs_qp, ud.recheck));
}

static void ud_resume(struct tbv_qp *engine)
{
	wake(from_engine_qp(engine));
}

static void ud_flush(struct tbv_qp *engine, enum tbv_status oldest)
{
	struct tbv_verbs_qp *qp = from_engine_qp(engine);

	lockdep_assert_held(&qp->lock);
	/* First those that have left, which succeed. */
	complete_some(qp);
	release_all_awaited(&qp->ud);
	flush_all(qp);
	complete_some(qp);
	if (qp->ud.to_flush)
		wake(qp);
	tbv_env_qp_event(engine, TBV_EVENT_FLUSHED);
}

/* The work item does the rest of the flush, so this only says whether it has finished. */
static bool ud_flush_more(struct tbv_qp *engine)
{
	return engine->state == TBV_QP_ERROR && engine->requester.head != engine->requester.tail;
}

static bool ud_reset(struct tbv_qp *engine, enum tbv_qp_state from)
{
	struct tbv_verbs_qp *qp = from_engine_qp(engine);

	lockdep_assert_held(&qp->lock);
	release_all_awaited(&qp->ud);
	qp->ud.to_flush = 0;
	return true;
}

static const struct tbv_qp_ops ud_qp_ops = {
	.advance = ud_resume,
	.flush = ud_flush,
	.flush_more = ud_flush_more,
	.reset = ud_reset,
};

static int ud_open(struct tbv_verbs_qp *qp)
{
	__skb_queue_head_init(&qp->ud.awaited);
	INIT_WORK(&qp->ud.work, run_work);
	timer_setup(&qp->ud.recheck, recheck, 0);
	return tbv_qp_table_reserve(qp);
}

static void ud_close(struct tbv_verbs_qp *qp)
{
	tbv_qp_table_remove(qp);
	timer_shutdown_sync(&qp->ud.recheck);
	disable_work_sync(&qp->ud.work);
}

static int ud_prepare(struct tbv_verbs_qp *qp, const struct ib_qp_attr *attr)
{
	if (!qp->ud.routes)
		qp->ud.routes = kvcalloc(qp->engine.requester.slot_mask + 1, sizeof(*qp->ud.routes),
					 GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	return qp->ud.routes ? 0 : -ENOMEM;
}

static void ud_release(struct tbv_verbs_qp *qp)
{
	kvfree(qp->ud.routes);
	qp->ud.routes = NULL;
}

static int ud_connect(struct tbv_verbs_qp *qp, const struct ib_qp_attr *attr,
		      struct tbv_qp_locks *locks)
{
	tbv_qp_set_state(&qp->engine, TBV_QP_RTR);
	return 0;
}

const struct tbv_transport tbv_datagram_transport = {
	.qp_ops = &ud_qp_ops,
	.drains = true,
	.open = ud_open,
	.publish = tbv_qp_table_publish,
	.close = ud_close,
	.prepare = ud_prepare,
	.release = ud_release,
	.connect = ud_connect,
	.post = ud_post,
	.posted = ud_advance,
};
