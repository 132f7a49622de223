/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the RDMA layer asks of its environment: the module, the simulator or the fuzzer. These are
 * bound at link time, because most run for every record. Unless marked, they run under the lock
 * that covers the QP or the peer. They may neither sleep nor call back into the engine.
 */
#ifndef TBV_RDMA_ENV_H
#define TBV_RDMA_ENV_H

#include "peer.h"

/*
 * Checks the key, protection domain, bounds and rights, and holds the region.
 * Any right but the two local ones makes it a remote key. The span starts zeroed.
 */
bool tbv_env_resolve(struct tbv_qp *qp, const struct tbv_sge *range, unsigned int access,
		     struct tbv_span *span);

/* These three may also run without the lock. */
void tbv_env_read(const struct tbv_span *span, void *to, u32 length);
void tbv_env_write(const struct tbv_span *span, const void *from, u32 length);
void tbv_env_release(struct tbv_region *region);

/*
 * As tbv_env_write(), for a message's tail. Other CPUs see the bytes arrive in ascending
 * order and in whole aligned words, after every earlier store and before every later one.
 */
void tbv_env_write_in_order(const struct tbv_span *span, const void *from, u32 length);

/* Runs an atomic opcode on eight bytes and gives their old value. False: misaligned. */
bool tbv_env_atomic(const struct tbv_span *span, enum tbv_opcode opcode, u64 operand, u64 compare,
		    u64 *old);

/* For a send with invalidate. False if the key cannot be invalidated from this QP. */
bool tbv_env_invalidate(struct tbv_qp *qp, u32 key);

/* Runs a TBV_OP_LOCAL request. */
enum tbv_status tbv_env_run_local(struct tbv_qp *qp, struct tbv_send *send);

/* Takes the next receive from the QP's queue or its SRQ. False if there is none. */
bool tbv_env_claim_recv(struct tbv_qp *qp, struct tbv_recv *recv);

/* The message means nothing unless the status is TBV_SUCCESS. */
void tbv_env_complete_recv(struct tbv_qp *qp, const struct tbv_recv *recv,
			   const struct tbv_message *message, enum tbv_status status);

/* Called for every send, signalled or not, in order. Its slot is already free. */
void tbv_env_complete_send(struct tbv_qp *qp, const struct tbv_send *send, enum tbv_status status);

void tbv_env_qp_event(struct tbv_qp *qp, enum tbv_qp_event event);

/* Whether a UC QP with this number exists and has yet to reach RTR. */
bool tbv_env_qp_unready(struct tbv_peer *peer, u32 number);

/* Room for length bytes, or NULL. The engine sets the fields. */
struct tbv_datagram *tbv_env_datagram_alloc(struct tbv_peer *peer, enum tbv_datagram_kind kind,
					    u32 length);
void tbv_env_datagram_free(struct tbv_datagram *datagram);

/* These two may also run without the lock, on different ranges at once. */
void tbv_env_datagram_read(struct tbv_datagram *datagram, u32 offset, void *to, u32 length);
void tbv_env_datagram_write(struct tbv_datagram *datagram, u32 offset, const void *from,
			    u32 length);

/* Room for a packet of that length, or NULL. These two run under any lock or none. */
struct tbv_packet *tbv_env_packet_alloc(u32 length);
void tbv_env_packet_free(struct tbv_packet *packet);

#endif
