// SPDX-License-Identifier: GPL-2.0
/* Sends UD and GSI messages. Each completes as soon as it is copied. */
#include <linux/etherdevice.h>

#include "driver/net/net.h"
#include "engine/env.h"
#include "ah.h"
#include "multicast.h"
#include "stats.h"
#include "ud.h"

/* In a request, this bit asks for the QP's own Q_Key. */
#define OWN_QKEY BIT(31)

static void put_header(struct sk_buff *skb, const struct tbv_verbs_qp *qp,
		       const struct tbv_request *request, const struct tbv_message *message,
		       const struct tbv_address *address)
{
	struct tbv_ud ud = {
		.source_qpn = qp->ib.qp_num,
		.dest_qpn = request->ud.qpn,
		.qkey = request->ud.qkey & OWN_QKEY ? qp->attr.qkey : request->ud.qkey,
		.immediate = message->immediate,
		.flow_label = address->flow_label,
		.traffic_class = address->traffic_class,
		.hop_limit = address->hop_limit,
	};

	memcpy(ud.source_gid, &address->source, sizeof(ud.source_gid));
	memcpy(ud.dest_gid, &address->destination, sizeof(ud.dest_gid));
	if (message->opcode == TBV_OP_SEND_IMM)
		ud.flags |= TBV_UD_IMMEDIATE;
	if (message->flags & TBV_MESSAGE_SOLICITED)
		ud.flags |= TBV_UD_SOLICITED;
	tbv_ud_encode(skb_put(skb, sizeof(struct tbv_wire_ud)), &ud);
}

static void loop_back(struct sk_buff *skb)
{
	struct sk_buff *copy = skb_clone(skb, GFP_ATOMIC);

	if (copy)
		tbv_net_send(tbv_net_device()->dev_addr, TBV_DATAGRAM_UD, copy);
	else
		tbv_device_count(ud_no_memory);
}

static void transmit(struct sk_buff *skb, const struct tbv_address *address)
{
	bool multicast = is_multicast_ether_addr(address->mac);

	if (multicast && tbv_multicast_has_members(&address->destination))
		loop_back(skb);
	/* A peer counts what its own queue drops. */
	if (!tbv_net_send(address->mac, TBV_DATAGRAM_UD, skb) && !multicast &&
	    !tbv_link_find_peer(address->mac))
		tbv_device_count(ud_no_peer);
}

static bool find_address(const struct tbv_verbs_qp *qp, const struct tbv_request *request,
			 struct tbv_address *address)
{
	if (qp->user)
		return tbv_ah_find(request->ud.ah_number, qp->ib.pd, address);
	return tbv_ah_read(request->ud.ah, qp->ib.pd, address);
}

static enum tbv_status send_message(struct tbv_verbs_qp *qp, const struct tbv_request *request,
				    const struct tbv_send *send)
{
	u32 length = send->message.length;
	struct tbv_address address;
	struct sk_buff *skb;

	if (send->status != TBV_SUCCESS)
		return send->status;
	if (length > TBV_UD_MTU)
		return TBV_LOC_LEN_ERR;
	if (!find_address(qp, request, &address))
		return TBV_LOC_QP_OP_ERR;

	skb = alloc_skb(sizeof(struct tbv_wire_ud) + length, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb) {
		tbv_device_count(ud_no_memory);
		return TBV_SUCCESS;
	}
	put_header(skb, qp, request, &send->message, &address);
	if (!tbv_qp_gather(&qp->engine, send, skb_put(skb, length))) {
		dev_kfree_skb_any(skb);
		return TBV_LOC_PROT_ERR;
	}
	transmit(skb, &address);
	return TBV_SUCCESS;
}

void tbv_ud_send(struct tbv_verbs_qp *qp, const struct tbv_request *request,
		 const struct tbv_send *send)
{
	enum tbv_status status = TBV_WR_FLUSH_ERR;

	lockdep_assert_held(&qp->lock);
	if (qp->engine.state == TBV_QP_RTS) {
		status = send_message(qp, request, send);
		if (status != TBV_SUCCESS)
			qp->engine.state = TBV_QP_SQE;
	}
	tbv_env_complete_send(&qp->engine, send, status);
}
