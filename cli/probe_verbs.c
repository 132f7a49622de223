// SPDX-License-Identifier: GPL-2.0
/* Queue pairs: one that is aimed at a peer, and two that talk to each other. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <string.h>
#include <unistd.h>

#include "fields.h"
#include "host.h"
#include "probe.h"

#define PORT 1

/* Several frames, within the 64 KiB that the strictest systems let a user lock. */
#define MESSAGE_SIZE 10000

/* Above any real queue pair's number, so no program on the peer can be disturbed. */
#define NO_QP 0xfffffe

#define POLL_PAUSE_US 1000
#define MAX_POLLS 2000

struct probe {
	struct json_object *record;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qps[2];
	unsigned char messages[2][MESSAGE_SIZE]; /* sent, and received */
};

static bool made(struct probe *probe, const char *call, const void *object)
{
	if (!object)
		call_succeeds(probe->record, call, errno ?: EIO);
	return object;
}

static bool begin(struct probe *probe, const char *device)
{
	probe->context = open_device(device);
	if (!made(probe, "ibv_open_device", probe->context))
		return false;
	probe->pd = ibv_alloc_pd(probe->context);
	if (!made(probe, "ibv_alloc_pd", probe->pd))
		return false;
	probe->cq = ibv_create_cq(probe->context, 2, NULL, NULL, 0);
	return made(probe, "ibv_create_cq", probe->cq);
}

static void end(struct probe *probe)
{
	for (int i = 0; i < 2; i++)
		if (probe->qps[i])
			ibv_destroy_qp(probe->qps[i]);
	if (probe->mr)
		ibv_dereg_mr(probe->mr);
	if (probe->cq)
		ibv_destroy_cq(probe->cq);
	if (probe->pd)
		ibv_dealloc_pd(probe->pd);
	if (probe->context)
		ibv_close_device(probe->context);
}

static bool add_qp(struct probe *probe, int which)
{
	struct ibv_qp_init_attr shape = {
		.send_cq = probe->cq,
		.recv_cq = probe->cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = PORT };
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;

	probe->qps[which] = ibv_create_qp(probe->pd, &shape);
	return made(probe, "ibv_create_qp", probe->qps[which]) &&
	       call_succeeds(probe->record, "ibv_modify_qp to INIT",
			     ibv_modify_qp(probe->qps[which], &attr, mask));
}

static bool to_rtr(struct probe *probe, int which, int gid_index, const union endpoint *destination,
		   uint32_t remote_qp)
{
	struct in6_addr gid = gid_of(destination);
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = remote_qp,
		.min_rnr_timer = 12,
		.ah_attr = { .is_global = 1, .port_num = PORT },
	};
	int mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;

	attr.ah_attr.grh.sgid_index = gid_index;
	attr.ah_attr.grh.hop_limit = 1;
	memcpy(&attr.ah_attr.grh.dgid, &gid, sizeof(gid));
	return call_succeeds(probe->record, "ibv_modify_qp to RTR",
			     ibv_modify_qp(probe->qps[which], &attr, mask));
}

static bool to_rts(struct probe *probe, int which)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .timeout = 14, .retry_cnt = 7 };
	int mask = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		   IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;

	return call_succeeds(probe->record, "ibv_modify_qp to RTS",
			     ibv_modify_qp(probe->qps[which], &attr, mask));
}

bool probe_queue_pair(struct json_object *path, const char *device, int gid_index,
		      const union endpoint *destination)
{
	struct probe probe = { .record = path };
	bool ready = begin(&probe, device) && add_qp(&probe, 0) &&
		     to_rtr(&probe, 0, gid_index, destination, NO_QP);

	end(&probe);
	return ready;
}

static bool add_region(struct probe *probe)
{
	for (int i = 0; i < MESSAGE_SIZE; i++)
		probe->messages[0][i] = 1 + i % 251;
	probe->mr = ibv_reg_mr(probe->pd, probe->messages, sizeof(probe->messages),
			       IBV_ACCESS_LOCAL_WRITE);
	return made(probe, "ibv_reg_mr", probe->mr);
}

static bool post(struct probe *probe)
{
	struct ibv_sge from = { (uintptr_t)probe->messages[0], MESSAGE_SIZE, probe->mr->lkey };
	struct ibv_sge to = { (uintptr_t)probe->messages[1], MESSAGE_SIZE, probe->mr->lkey };
	struct ibv_send_wr send = { .sg_list = &from, .num_sge = 1, .opcode = IBV_WR_SEND };
	struct ibv_recv_wr receive = { .sg_list = &to, .num_sge = 1 };
	struct ibv_send_wr *bad_send;
	struct ibv_recv_wr *bad_receive;

	return call_succeeds(probe->record, "ibv_post_recv",
			     ibv_post_recv(probe->qps[1], &receive, &bad_receive)) &&
	       call_succeeds(probe->record, "ibv_post_send",
			     ibv_post_send(probe->qps[0], &send, &bad_send));
}

static bool complete_one(struct probe *probe)
{
	struct ibv_wc completion;

	for (int polls = 0; ibv_poll_cq(probe->cq, 1, &completion) < 1; polls++) {
		if (polls == MAX_POLLS)
			return call_succeeds(probe->record, "ibv_poll_cq", ETIMEDOUT);
		usleep(POLL_PAUSE_US);
	}
	if (completion.status == IBV_WC_SUCCESS)
		return true;
	put_text(probe->record, "failed_call", "ibv_poll_cq");
	put_text(probe->record, "error", ibv_wc_status_str(completion.status));
	return false;
}

static bool transfer(struct probe *probe, int gid_index, const union endpoint *own)
{
	if (!add_region(probe) || !add_qp(probe, 0) || !add_qp(probe, 1))
		return false;
	for (int i = 0; i < 2; i++)
		if (!to_rtr(probe, i, gid_index, own, probe->qps[!i]->qp_num) || !to_rts(probe, i))
			return false;
	if (!post(probe))
		return false;
	for (int i = 0; i < 2; i++)
		if (!complete_one(probe))
			return false;
	return true;
}

struct json_object *probe_device(struct json_object *host)
{
	struct json_object *address = usable_address(host);
	struct probe probe = { .record = new_record() };
	union endpoint own;

	if (!member(address, "gid_index") || !parse_endpoint(&own, text(address, "ipv4"), 0))
		return probe.record;

	if (begin(&probe, text(member(host, "rdma"), "name")) &&
	    transfer(&probe, (int)number(address, "gid_index"), &own)) {
		put_number(probe.record, "bytes_compared", MESSAGE_SIZE);
		put_flag(probe.record, "corrupt",
			 memcmp(probe.messages[0], probe.messages[1], MESSAGE_SIZE) != 0);
	}
	end(&probe);
	return probe.record;
}
