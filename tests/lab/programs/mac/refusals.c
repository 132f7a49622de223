// SPDX-License-Identifier: GPL-2.0
#include "refusals.h"

#include "channel.h"

#define CHECK_REFUSED(object, error) CHECK_EQUAL((object) ? 0 : errno, error)

static void check_capabilities(void)
{
	struct ibv_device_attr attr;
	struct ibv_port_attr port;

	CHECK(!ibv_query_device(device.context, &attr) &&
	      !ibv_query_port(device.context, PORT, &port));
	CHECK_EQUAL(attr.max_sge, 1);
	CHECK_EQUAL(attr.max_srq + attr.max_ah + attr.max_mw + attr.max_qp_rd_atom, 0);
	CHECK_EQUAL(attr.atomic_cap, IBV_ATOMIC_NONE);
	CHECK_EQUAL(port.max_msg_sz, MAX_MESSAGE);
	CHECK_EQUAL(port.port_cap_flags & IBV_PORT_CM_SUP, 0);
}

static void check_objects(const struct channel *channel)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_ah_attr route = route_to(device.gid);

	CHECK_REFUSED(create_qp(IBV_QPT_RC, channel->sent, channel->sent), EOPNOTSUPP);
	CHECK_REFUSED(create_qp(IBV_QPT_UD, channel->sent, channel->sent), EOPNOTSUPP);
	CHECK_REFUSED(ibv_create_srq(device.pd, &shared), EOPNOTSUPP);
	CHECK_REFUSED(ibv_alloc_mw(device.pd, IBV_MW_TYPE_1), EOPNOTSUPP);
	CHECK_REFUSED(ibv_create_ah(device.pd, &route), EOPNOTSUPP);
}

static void check_numbers(const struct channel *channel)
{
	static const uint32_t impossible[] = { 0x11, 0x800, 0x901, 0xff00, 0x100900 };
	struct ibv_qp_attr attr = qp_default_attr(IBV_QPT_UC);

	attr.qp_state = IBV_QPS_RTR;
	attr.ah_attr = route_to(device.gid);
	for (size_t i = 0; i < COUNT_OF(impossible); i++) {
		attr.dest_qp_num = impossible[i];
		CHECK_EQUAL(ibv_modify_qp(channel->qp, &attr,
					  qp_required_mask(IBV_QPT_UC, IBV_QPS_RTR)),
			    EINVAL);
	}
}

static void check_bad_send(const struct channel *channel, struct ibv_sge sge,
			   enum ibv_wc_status status)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS };

	CHECK_EQUAL(post_one(channel, IBV_WR_SEND, sge, 0), 0);
	CHECK_EQUAL(next_completion(channel->sent).status, status);
	CHECK_EQUAL(ibv_modify_qp(channel->qp, &attr, IBV_QP_STATE), 0);
}

static void check_requests(const struct channel *channel)
{
	static const enum ibv_wr_opcode others[] = { IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE,
						     IBV_WR_RDMA_WRITE_WITH_IMM,
						     IBV_WR_SEND_WITH_INV, IBV_WR_RDMA_READ };
	struct ibv_sge sge = { (uintptr_t)channel->out->addr, 8, channel->out->lkey };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD };

	CHECK_EQUAL(ibv_modify_qp(channel->qp, &attr, IBV_QP_STATE), EOPNOTSUPP);
	for (size_t i = 0; i < COUNT_OF(others); i++)
		CHECK_EQUAL(post_one(channel, others[i], sge, 0), EOPNOTSUPP);
	sge.length = 0;
	CHECK_EQUAL(post_one(channel, IBV_WR_SEND, sge, 0), EOPNOTSUPP);

	sge.length = MAX_MESSAGE + 1;
	check_bad_send(channel, sge, IBV_WC_LOC_LEN_ERR);
	/* Only its last byte lies outside the region. */
	sge.length = MAX_MESSAGE;
	sge.addr += 2;
	check_bad_send(channel, sge, IBV_WC_LOC_PROT_ERR);
}

void check_refusals(void)
{
	struct channel channel;

	check_capabilities();
	channel_create(&channel, MAX_MESSAGE);
	check_objects(&channel);
	check_numbers(&channel);
	channel_connect(&channel);
	check_requests(&channel);

	/* None of that reached the Mac, or left a completion behind. */
	order_echoes(&channel, 100, 1);
	post_receives(&channel, 100, 1);
	post_sends(&channel, 100, 1);
	check_echoes(&channel, 100, 1);
	CHECK_EQUAL(ibv_poll_cq(channel.sent, 1, &(struct ibv_wc){ 0 }), 0);
	channel_close(&channel);
}
