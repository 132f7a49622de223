/* SPDX-License-Identifier: GPL-2.0 */
/* The verbs objects other than queue pairs and keys, and the calls among this folder's files. */
#ifndef TBV_VERBS_H
#define TBV_VERBS_H

#include <linux/percpu.h>
#include <rdma/uverbs_ioctl.h>

#include "caps.h"
#include "device.h"
#include "driver/compat.h"
#include "qp.h"

struct tbv_pd {
	struct ib_pd ib;
};

struct tbv_ucontext {
	struct ib_ucontext ib;
};

struct tbv_mw {
	struct ib_mw ib;
	struct tbv_key *key;
};

/* A completion queue. */
struct tbv_cq {
	struct ib_cq ib;
	spinlock_t lock; /* guards the next three */
	struct tbv_queue queue;
	u8 armed; /* IB_CQ_SOLICITED, IB_CQ_NEXT_COMP or both */
	bool overflowing;
	bool defers; /* its handler might post or poll, so it cannot run under our locks */
	struct work_struct notification;
	struct work_struct overflow;
};

/* A shared receive queue. */
struct tbv_srq {
	struct ib_srq ib;
	struct tbv_recv_queue recvs;
	u32 limit; /* 0 unless armed; under the queue's lock */
	struct work_struct limit_event;
};

/* Where an address handle or a connection leads. */
struct tbv_address {
	union ib_gid source;
	union ib_gid destination;
	u32 flow_label;
	u8 next_hop[ETH_ALEN];
	u8 mac[ETH_ALEN]; /* the same, or the peer's own if that is its bridge's or macvlan's */
	u8 source_index;
	u8 traffic_class;
	u8 hop_limit;
};

/*
 * Finds an address handle by its route, for rdma-core before 38. It is compared with memcmp(), and
 * lacks the hop limit, which the core changes.
 */
struct tbv_ah_key {
	const struct ib_pd *pd;
	union ib_gid destination;
	u32 flow_label;
	u8 source_index;
	u8 traffic_class;
} __packed;

/* An address handle. Only its node changes, under the lock of ah.c's table. */
struct tbv_ah {
	struct ib_ah ib;
	struct tbv_address address;
	u32 number; /* 0 for the kernel's */
	struct rb_node node; /* empty if its program knows the number */
	struct tbv_ah_key key;
};

DECLARE_PER_CPU(struct tbv_device_counters, tbv_device_counts);

#define tbv_device_count(name) this_cpu_inc(tbv_device_counts.name)

/* native.c */
extern const struct tbv_adapter_type tbv_native_adapter_type;

/* counters.c */
struct rdma_hw_stats *tbv_alloc_hw_port_stats(struct ib_device *device, u32 port);
int tbv_get_hw_stats(struct ib_device *device, struct rdma_hw_stats *stats, u32 port, int index);
void tbv_native_port_counters(struct tbv_adapter *adapter, struct tbv_port_counters *counters);

/* port.c */
int tbv_port_init(void);
void tbv_port_exit(void);
void tbv_port_set_guid(struct ib_device *device);

/* Between these two, the port of a registered device announces its netdev's changes. */
void tbv_port_follow(struct ib_device *device);
void tbv_port_unfollow(struct ib_device *device);

enum rdma_link_layer tbv_get_link_layer(struct ib_device *device, u32 port);
struct net_device *tbv_get_netdev(struct ib_device *device, u32 port);
int tbv_get_port_immutable(struct ib_device *device, u32 port, struct ib_port_immutable *immutable);
int tbv_query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey);
int tbv_query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr);

/* ah.c. The core has checked the attributes and resolved their MAC address. */
void tbv_address_init(struct tbv_address *address, const struct rdma_ah_attr *attr);

/* Copies the address of the handle that a UD request names. False if the QP's domain has none. */
bool tbv_ah_find(const struct tbv_verbs_qp *qp, const struct tbv_request *request,
		 struct tbv_address *address);

int tbv_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *attr, struct ib_udata *udata);
int tbv_create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *attr, struct ib_udata *udata);
int tbv_destroy_ah(struct ib_ah *ibah, u32 flags);
int tbv_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);

/* The peer's own MAC address, if that is its bridge's or macvlan's. Otherwise the same. */
const u8 *tbv_host_mac(const u8 *next_hop);

/* gids.c */
int tbv_add_gid(const struct ib_gid_attr *attr, void **context);
int tbv_del_gid(const struct ib_gid_attr *attr, void **context);

/* Or TBV_NO_VLAN. Any context. */
u16 tbv_gid_vlan(const struct ib_gid_attr *gid);

/* reach.c. False unless the destination is the next hop's own. No peer's lock held. */
bool tbv_address_reachable(const struct tbv_address *address, const struct ib_gid_attr *source,
			   bool may_sleep);

/* cq.c */
enum ib_wc_status tbv_wc_status(enum tbv_status status);

/* Adds a completion of wc->qp. If the queue is full, that QP fails. Any context. */
void tbv_cq_post(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited);

int tbv_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		  struct uverbs_attr_bundle *attrs);
int tbv_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int tbv_poll_cq(struct ib_cq *ibcq, int wanted, struct ib_wc *wc);
int tbv_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags request);
int tbv_resize_cq(struct ib_cq *ibcq, TBV_CQ_SIZE entries, struct ib_udata *udata);

/* srq.c. False if the queue is empty. Any context. */
bool tbv_srq_take(struct ib_srq *ibsrq, struct tbv_recv *recv);

struct tbv_recv_queue *tbv_srq_queue(struct ib_srq *ibsrq);
int tbv_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int tbv_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);
int tbv_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		   struct ib_udata *udata);
int tbv_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr);
int tbv_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);

/* ud_recv.c. Consumes a TBV_DATAGRAM_UD. In softirq context, with no lock held. */
void tbv_verbs_receive_ud(struct tbv_peer *peer, struct sk_buff *skb);

/* Any context. */
bool tbv_multicast_has_members(const u8 *group);

void tbv_multicast_leave_all(struct tbv_verbs_qp *qp);
int tbv_attach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid);
int tbv_detach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid);

/* mr.c */
int tbv_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
struct ib_mr *tbv_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
			      TBV_DMAH_PARAMETER struct ib_udata *udata);
struct ib_mr *tbv_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages);
struct ib_mr *tbv_get_dma_mr(struct ib_pd *pd, int access);
int tbv_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset);
int tbv_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int tbv_dealloc_mw(struct ib_mw *ibmw);

/* qp.c */
int tbv_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr, struct ib_udata *udata);
int tbv_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);

/* qp_state.c */
int tbv_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int tbv_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_qp_init_attr *init);

/* queue.c */
int tbv_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata);
void tbv_end_ucontext(struct ib_ucontext *context);
int tbv_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void tbv_mmap_free(struct rdma_user_mmap_entry *entry);

/* recv.c */
int tbv_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		  const struct ib_recv_wr **bad_wr);

/* send.c */
int tbv_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		  const struct ib_send_wr **bad_wr);

#endif
