/* SPDX-License-Identifier: GPL-2.0 */
/* The verbs that every program needs. A call that fails ends the program. */
#ifndef RDMA_H
#define RDMA_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define PORT 1
#define GID_INDEX 1
#define QKEY 0x11223344
#define RETRY_FOR_EVER 7
#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	union ibv_gid gid;
};

/* What one end tells the other about its queue pair. */
struct qp_address {
	union ibv_gid gid;
	uint32_t number;
	uint32_t psn;
};

/* Reading its asynchronous events does not block. */
void device_open(struct device *device, const char *name);

/* Fresh pages, all zero. */
uint8_t *map_memory(size_t size);
struct ibv_mr *register_memory(struct ibv_pd *pd, void *start, size_t size, int access);

/* Attributes for every step from RESET to RTS. A caller may change some before it takes them. */
struct ibv_qp_attr qp_default_attr(enum ibv_qp_type type);
struct qp_address qp_address(const struct device *device, const struct ibv_qp *qp);
struct ibv_ah_attr route_to(union ibv_gid gid);
void qp_aim(struct ibv_qp_attr *attr, const struct qp_address *local,
	    const struct qp_address *remote);

/* The attributes that a QP of that type needs on its way up to that state. */
int qp_required_mask(enum ibv_qp_type type, enum ibv_qp_state state);
void qp_move(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state);

/* The name in the man pages, without IBV_WC_. */
const char *status_name(enum ibv_wc_status status);

bool wait_readable(int fd, double seconds);

#endif
