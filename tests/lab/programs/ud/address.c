// SPDX-License-Identifier: GPL-2.0
/* Addresses and their handles. */
#include <arpa/inet.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ud.h"

#define GIDS 64
#define IPV4_IN_GID 12

static bool same_kind(const union ibv_gid *ours, const union ibv_gid *theirs)
{
	return ours->global.interface_id && ours->raw[0] == theirs->raw[0];
}

struct ibv_ah_attr route_to_address(const char *address)
{
	union ibv_gid ours, gid = { .raw = { [10] = 0xff, 0xff } };
	struct ibv_ah_attr route;

	CHECK(inet_pton(AF_INET, address, gid.raw + IPV4_IN_GID) ||
	      inet_pton(AF_INET6, address, gid.raw));
	route = route_to(gid);
	for (int i = 0; i < GIDS; i++) {
		if (!ibv_query_gid(device.context, PORT, i, &ours) && same_kind(&ours, &gid)) {
			route.grh.sgid_index = i;
			break;
		}
	}
	return route;
}

static struct ibv_ah_attr parse_destination(char *name, uint32_t *qp)
{
	const char *address = strsep(&name, "/");

	CHECK(name);
	*qp = strtoul(name, NULL, 0);
	return route_to_address(address);
}

struct destination destination_named(char *name)
{
	struct destination to;
	struct ibv_ah_attr route = parse_destination(name, &to.qp);

	to.ah = ibv_create_ah(device.pd, &route);
	CHECK(to.ah);
	return to;
}

static const char *outcome(int error)
{
	return error ? strerrorname_np(error) : "ok";
}

static int try_rtr(enum ibv_qp_type type, struct ibv_ah_attr route)
{
	struct ibv_qp_attr attr = qp_default_attr(type);

	attr.qp_state = IBV_QPS_RTR;
	attr.ah_attr = route;
	return ibv_modify_qp(create_qp(type, 1, 1), &attr, qp_required_mask(type, IBV_QPS_RTR));
}

void try_address(const char *address)
{
	struct ibv_ah_attr route = route_to_address(address);

	puts(outcome(try_rtr(IBV_QPT_RC, route)));
	puts(outcome(try_rtr(IBV_QPT_UC, route)));
	puts(outcome(ibv_create_ah(device.pd, &route) ? 0 : errno));
}

/* The old provider left no room for the handle's number in the answer. */
static void create_unnumbered_ah(const struct ibv_ah_attr *route)
{
	struct ib_uverbs_create_ah_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_create_ah body;
	} command = {
		{ IB_USER_VERBS_CMD_CREATE_AH, sizeof(command) / 4, sizeof(response) / 4 },
		{
			.response = (uintptr_t)&response,
			.pd_handle = device.pd->handle,
			.attr.grh.sgid_index = route->grh.sgid_index,
			.attr.is_global = 1,
			.attr.port_num = PORT,
		},
	};

	memcpy(command.body.attr.grh.dgid, &route->grh.dgid, sizeof(route->grh.dgid));
	CHECK_EQUAL(write(device.context->cmd_fd, &command, sizeof(command)), sizeof(command));
}

static enum ibv_wc_status send_one(struct destination to)
{
	enum ibv_wc_status status;
	struct sender sender;

	sender_open(&sender, 1);
	sender_post(&sender, to, MTU, 0);
	while (!sender_poll(&sender, &status))
		rest();
	return status;
}

void send_as_old_provider(char *name)
{
	/* The provider's handle. With no number, it still copies the address into each request. */
	struct {
		struct ibv_ah ah;
		struct rxe_av av;
		int number;
	} handle = { .ah = { device.context, device.pd } };
	struct destination to = { .ah = &handle.ah };
	struct ibv_ah_attr route = parse_destination(name, &to.qp);
	struct ibv_pd *own_pd = device.pd;

	memcpy(&handle.av.grh.dgid, &route.grh.dgid, sizeof(route.grh.dgid));
	handle.av.grh.sgid_index = route.grh.sgid_index;
	CHECK_EQUAL(send_one(to), IBV_WC_LOC_QP_OP_ERR);

	create_unnumbered_ah(&route);
	CHECK_EQUAL(send_one(to), IBV_WC_SUCCESS);

	device.pd = ibv_alloc_pd(device.context);
	CHECK_EQUAL(send_one(to), IBV_WC_LOC_QP_OP_ERR);
	device.pd = own_pd;
	handle.av.grh.dgid.raw[IPV4_IN_GID]++;
	CHECK_EQUAL(send_one(to), IBV_WC_LOC_QP_OP_ERR);
}
