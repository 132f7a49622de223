// SPDX-License-Identifier: GPL-2.0
#include "rdma.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"

/* A few messages take the sequence number past its wrap. */
#define FIRST_PSN 0xfffffc

void device_open(struct device *device, const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **ours = list;

	while (ours && *ours && strcmp(ibv_get_device_name(*ours), name))
		ours++;
	if (!ours || !*ours)
		fail("there is no RDMA device called %s", name);
	device->context = ibv_open_device(*ours);
	CHECK(device->context);
	ibv_free_device_list(list);
	device->pd = ibv_alloc_pd(device->context);
	CHECK(device->pd);
	CHECK(!ibv_query_gid(device->context, PORT, GID_INDEX, &device->gid));
	CHECK(!fcntl(device->context->async_fd, F_SETFL, O_NONBLOCK));
}

uint8_t *map_memory(size_t size)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(start != MAP_FAILED);
	return start;
}

struct ibv_mr *register_memory(struct ibv_pd *pd, void *start, size_t size, int access)
{
	struct ibv_mr *mr = ibv_reg_mr_iova2(pd, start, size, (uintptr_t)start, access);

	if (!mr)
		fail("cannot register %zu bytes with access %#x: %m", size, access);
	return mr;
}

struct ibv_qp_attr qp_default_attr(enum ibv_qp_type type)
{
	return (struct ibv_qp_attr){
		.port_num = PORT,
		.qkey = QKEY,
		.qp_access_flags = type == IBV_QPT_RC ? REMOTE_ACCESS : IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_4096,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 12, /* 0.64 ms */
		.timeout = 14, /* 67 ms */
		.retry_cnt = 6,
		.rnr_retry = RETRY_FOR_EVER,
	};
}

struct qp_address qp_address(const struct device *device, const struct ibv_qp *qp)
{
	return (struct qp_address){ device->gid, qp->qp_num, FIRST_PSN - qp->qp_num % 4 };
}

struct ibv_ah_attr route_to(union ibv_gid gid)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = gid, .sgid_index = GID_INDEX, .hop_limit = 1 },
		.is_global = 1,
		.port_num = PORT,
	};
}

void qp_aim(struct ibv_qp_attr *attr, const struct qp_address *local,
	    const struct qp_address *remote)
{
	attr->ah_attr = route_to(remote->gid);
	attr->dest_qp_num = remote->number;
	attr->rq_psn = remote->psn;
	attr->sq_psn = local->psn;
}

int qp_required_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT) {
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT;
		mask |= type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
	}
	if (state == IBV_QPS_RTR && type != IBV_QPT_UD)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (state == IBV_QPS_RTR && type == IBV_QPT_RC)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN;
	if (state == IBV_QPS_RTS && type == IBV_QPT_RC)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

void qp_move(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state)
{
	int error;

	attr->qp_state = state;
	error = ibv_modify_qp(qp, attr, qp_required_mask(qp->qp_type, state));
	if (error)
		fail("cannot move a QP to state %d: %s", state, strerror(error));
}

/* clang-format off */
#define STATUS(name) { IBV_WC_##name, #name }
/* clang-format on */

const char *status_name(enum ibv_wc_status status)
{
	static const struct {
		enum ibv_wc_status status;
		const char *name;
	} known[] = {
		STATUS(SUCCESS),	STATUS(LOC_LEN_ERR),	   STATUS(LOC_QP_OP_ERR),
		STATUS(LOC_PROT_ERR),	STATUS(WR_FLUSH_ERR),	   STATUS(MW_BIND_ERR),
		STATUS(BAD_RESP_ERR),	STATUS(LOC_ACCESS_ERR),	   STATUS(REM_INV_REQ_ERR),
		STATUS(REM_ACCESS_ERR), STATUS(REM_OP_ERR),	   STATUS(RETRY_EXC_ERR),
		STATUS(REM_ABORT_ERR),	STATUS(RNR_RETRY_EXC_ERR),
	};

	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (known[i].status == status)
			return known[i].name;
	}
	return ibv_wc_status_str(status);
}

bool wait_readable(int fd, double seconds)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return poll(&wanted, 1, seconds * 1000) > 0;
}
