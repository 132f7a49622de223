/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue pair of any type, its work requests, and the one state machine that they all follow.
 *
 * While qp->peer is set, that peer's lock covers the QP and every call on it. Otherwise the caller
 * serialises the calls.
 */
#ifndef TBV_RDMA_QP_H
#define TBV_RDMA_QP_H

#include <linux/list.h>
#include <linux/timerqueue.h>

#include "engine/wire.h"

#define TBV_MAX_SGES 32
#define TBV_MAX_INLINE 512
#define TBV_MAX_RD_ATOMIC 128

/* Each has a namesake among the completion statuses of the verbs. */
enum tbv_status {
	TBV_SUCCESS,
	TBV_LOC_LEN_ERR,
	TBV_LOC_QP_OP_ERR,
	TBV_LOC_PROT_ERR,
	TBV_LOC_ACCESS_ERR,
	TBV_WR_FLUSH_ERR,
	TBV_MW_BIND_ERR,
	TBV_BAD_RESP_ERR,
	TBV_REM_INV_REQ_ERR,
	TBV_REM_ACCESS_ERR,
	TBV_REM_OP_ERR,
	TBV_REM_ABORT_ERR,
	TBV_RETRY_EXC_ERR,
	TBV_RNR_RETRY_EXC_ERR,
};

enum tbv_access {
	TBV_ACCESS_LOCAL_READ = 0,
	TBV_ACCESS_LOCAL_WRITE = BIT(0),
	TBV_ACCESS_REMOTE_WRITE = BIT(1),
	TBV_ACCESS_REMOTE_READ = BIT(2),
	TBV_ACCESS_REMOTE_ATOMIC = BIT(3),
	TBV_ACCESS_FLUSH_GLOBAL = BIT(4),
	TBV_ACCESS_FLUSH_PERSISTENT = BIT(5),
	TBV_ACCESS_ANY_RANGE = BIT(6), /* not a right: check the key and the rights alone */
};

struct tbv_sge {
	u64 address;
	u32 length;
	u32 key;
};

/* What a message asks for, in host byte order. */
struct tbv_message {
	u64 address;
	u32 key;
	u32 length; /* the sum of the SGEs or inline bytes; 8 for atomics; a flush's range */
	u32 immediate; /* or the key to invalidate */
	u8 opcode; /* enum tbv_opcode */
	u8 flags; /* enum tbv_message_flags */
};

enum tbv_send_flags {
	TBV_SEND_SIGNALED = BIT(0), /* the verbs' own; the engine ignores it */
	TBV_SEND_FENCE = BIT(1),
	TBV_SEND_INLINE = BIT(2), /* the payload stands where the SGEs would */
	TBV_SEND_SKIPPED = BIT(3), /* it only holds its place: no frame and no completion */
};

/* A slot of the send queue. The environment fills it with checked values. */
struct tbv_send {
	u64 id;
	struct tbv_message message;
	u64 operand; /* to swap in, add or write */
	u64 compare;
	u8 flags; /* enum tbv_send_flags */
	u8 status; /* other than TBV_SUCCESS: fail with this in its turn */
	u8 sge_count;
	u8 verb; /* the verbs' own; the engine ignores it */

	/* The engine's. */
	bool ran; /* a TBV_OP_LOCAL runs once, though a NAK may rewind the queue over it */
	bool finished; /* its status is final; otherwise it completes as flushed */
	u16 copies;
	u32 number;

	struct tbv_sge sges[]; /* for TBV_OP_LOCAL, whatever the environment needs */
};

/* A receive that has been taken from its queue, and checked. */
struct tbv_recv {
	u64 id;
	u32 length; /* the sum of the SGEs, or TBV_MAX_MESSAGE if that is less */
	u8 status; /* other than TBV_SUCCESS: fail with this when it is used */
	u8 sge_count;
	struct tbv_sge sges[TBV_MAX_SGES];
};

/*
 * Programs may poll the tail of a message to see that it has arrived. So the tail is stored last,
 * in ascending order and in whole words. It is all of a short message, or the end of a long one.
 */
#define TBV_SHORT_MESSAGE 512
#define TBV_LONG_TAIL 64

struct tbv_peer;
struct tbv_qp;

enum tbv_qp_state {
	TBV_QP_RESET,
	TBV_QP_INIT,
	TBV_QP_RTR,
	TBV_QP_RTS,
	TBV_QP_SQD,
	TBV_QP_SQE,
	TBV_QP_ERROR,
};

enum tbv_qp_event {
	TBV_EVENT_ESTABLISHED, /* the first message arrived in RTR */
	TBV_EVENT_DRAINED, /* in SQD, nothing is outstanding */
	TBV_EVENT_FATAL, /* the peer or the remote QP is gone */
	TBV_EVENT_ACCESS_ERROR,
	TBV_EVENT_REQUEST_ERROR,
	/* In the error state with no copy running. Flush the receive queue now. */
	TBV_EVENT_FLUSHED,
	TBV_EVENT_FLUSH_MORE, /* a QP to a Mac has more sends to flush than one call may */
};

/* The environment may change these under the lock, as the verbs allow. */
struct tbv_qp_attr {
	u8 access; /* the remote rights in enum tbv_access; flushes need none here */
	u8 timeout;
	u8 retry_count;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic; /* at most the responses given to tbv_qp_connect() */
};

enum tbv_flow_kind {
	TBV_FLOW_REQUESTS,
	TBV_FLOW_RESPONSES,
	TBV_FLOW_DATAGRAMS,
};

/* A queue that takes turns with others to put records into frames. */
struct tbv_flow {
	struct list_head node; /* empty while it has nothing to send */
	enum tbv_flow_kind kind;
};

/* Holds the pieces of a message's tail until the last has arrived. */
struct tbv_message_tail {
	u8 bytes[TBV_SHORT_MESSAGE];
};

/*
 * The send queue. Its indices run freely. For RC and UC to a peer, head <= finished <= cursor <=
 * tail. UD does not use finished, nor Apple cursor.
 */
struct tbv_requester {
	struct tbv_flow flow;
	u8 *slots;
	u32 slot_size;
	u32 slot_mask;
	u32 head; /* the oldest request with no completion */
	u32 finished; /* the oldest whose outcome is unknown */
	u32 cursor; /* the one being framed */
	u32 tail;
	u32 drain_at; /* in SQD, the first that may not start */
	u32 framed; /* bytes of the request at the cursor */
	u32 responded; /* bytes of the response to the one at finished */
	u32 next_number;
	u32 position; /* UC: the credit used */
	u32 limit; /* UC: the credit granted */
	u64 resume_at; /* after a NAK */
	u8 reads; /* READs and atomics outstanding */
	u8 attempt; /* counts NAKs, so that records sent before one can be told apart */
	u8 rnr_retries;
	u8 absent_retries;
	u8 endless_retries; /* retries that no count limits; after a few they are paced */
	bool begun; /* the request at the cursor has its first record out */
	bool retrying; /* only one record goes until the responder accepts it */
	bool draining; /* TBV_EVENT_DRAINED is owed */
	bool out_of_credit;
};

/* A READ or atomic whose response is not yet in frames. */
struct tbv_response {
	struct tbv_sge range; /* an atomic keeps the old value in the address */
	u32 number;
	bool atomic;
};

/* The message that is arriving, on an RC or UC QP. */
struct tbv_inbound {
	struct tbv_message message;
	u32 placed; /* bytes */
	bool active;
	bool claimed; /* recv is ours to complete */
	u8 recv_status; /* what it completes with if the QP fails */
	struct tbv_recv recv;
	struct tbv_message_tail tail;
};

/* The receiving half of an RC or UC QP. */
struct tbv_responder {
	struct tbv_flow flow;
	struct tbv_response *responses;
	u8 capacity;
	u8 first;
	u8 count;
	u32 framed; /* bytes of the first response */
	u32 expected; /* RC: the next message. UC: the sender's position */
	u8 epoch; /* the requester's reset count */
	u8 attempt;
	u8 syndrome; /* a NAK that waits until the responses before it are framed */
	bool ack_owed; /* an ACK that waits in the same way */
	bool heard; /* a record has arrived since the QP connected */
	bool answers; /* the program answered the last message promptly */
	u64 finished_at; /* when the last message ended, until it is answered */
};

/* The unexpected-message queue: a byte ring of UC messages that have found no receive. */
struct tbv_unexpected {
	u8 *bytes;
	u32 size;
	u32 head;
	u32 tail;
	u32 messages; /* that have not begun to leave */
	u32 leaving; /* bytes still to take of the one that has */
	u32 last; /* where the newest message starts */
	u32 missing; /* bytes of it that have yet to arrive */
	u32 backoff; /* ns between two looks for a receive */
	u64 recheck_at;
	u64 gone_at; /* since when the remote QP has been gone, with this queue empty */
};

/* The state machine's calls to whatever carries the QP's messages. */
struct tbv_qp_ops {
	/* Optional. The QP has entered SQD, or gone back to RTS: go on with the send queue. */
	void (*advance)(struct tbv_qp *qp);
	/* Optional. The QP is about to move to ERROR or RESET. */
	void (*stop)(struct tbv_qp *qp);
	/*
	 * The state has become ERROR. Flush the sends, now or in pieces, and raise
	 * TBV_EVENT_FLUSHED. Only RC and UC to a peer give the oldest another status.
	 */
	void (*flush)(struct tbv_qp *qp, enum tbv_status oldest);
	/* Continues that flush, unless a work item does. True while it is unfinished. */
	bool (*flush_more)(struct tbv_qp *qp);
	/* The QP has left that state for RESET. False if its memory is still being copied. */
	bool (*reset)(struct tbv_qp *qp, enum tbv_qp_state from);
};

/*
 * The engine's half of a QP. Its lock is the peer's while it has one, the rail's if it leads to a
 * Mac, and otherwise the verbs' send lock.
 */
struct tbv_qp {
	const struct tbv_qp_ops *ops;
	void *ops_data;
	struct tbv_peer *peer; /* of an RC or UC QP, from RTR until RESET */
	enum tbv_qp_state state;
	bool reliable;
	bool flushed; /* RC and UC to a peer: TBV_EVENT_FLUSHED has been raised */
	bool reused; /* it has been connected before */
	u8 epoch; /* counts the connections that a reset has ended */
	u32 number;
	u32 remote_qpn;
	u32 copies; /* unfinished copies to or from its memory */
	struct tbv_qp_attr attr;
	u32 generation; /* of the stream on which it connected */
	struct list_head node; /* while it is live, in its peer's connected or orphans list */
	struct list_head deferred; /* with those whose work a budget cut short */
	struct timerqueue_head *timers; /* the queue that its timer is in, if any */
	struct timerqueue_node timer;
	struct tbv_requester requester;
	struct tbv_responder responder;
	struct tbv_unexpected unexpected;
	struct tbv_inbound inbound;
	struct tbv_message_tail read_tail; /* of the READ response that is arriving */
};

/* What an RC or UC QP needs while it is connected. The memory stays the caller's. */
struct tbv_connection {
	u32 remote_qpn;
	u32 first_number; /* the receive PSN */
	u8 *unexpected; /* UC: TBV_UC_CREDIT << unexpected_order bytes */
	u8 unexpected_order; /* more room lets the remote QP send further ahead */
	struct tbv_response *responses; /* RC */
	u8 response_count; /* at most TBV_MAX_RD_ATOMIC */
};

/* For RC and UC to a native peer. */
extern const struct tbv_qp_ops tbv_connection_ops;

/* The slot count is a power of two. No two connected QPs share number % TBV_MAX_QPS. */
void tbv_qp_init(struct tbv_qp *qp, const struct tbv_qp_ops *ops, u32 number, bool reliable,
		 void *slots, u32 slot_size, u32 slot_count);

/* Every change of state ends here. Use it directly for INIT, SQE, and RTR with no peer. */
void tbv_qp_set_state(struct tbv_qp *qp, enum tbv_qp_state state);

/* INIT to RTR, under the new peer's lock. False if that peer is not up. */
bool tbv_qp_connect(struct tbv_qp *qp, struct tbv_peer *peer, const struct tbv_connection *to);

/* RTR to RTS. */
void tbv_qp_start(struct tbv_qp *qp, u32 first_number);

/* RTS to SQD, and SQD or SQE back to RTS. */
void tbv_qp_drain(struct tbv_qp *qp);
void tbv_qp_resume(struct tbv_qp *qp);

/* Raises TBV_EVENT_DRAINED if it is owed and the send queue has drained. */
void tbv_qp_check_drained(struct tbv_qp *qp);

/* Any state to ERROR. The oldest send completes with that status, and the rest are flushed. */
void tbv_qp_abort(struct tbv_qp *qp, enum tbv_status oldest_send);

static inline void tbv_qp_fail(struct tbv_qp *qp)
{
	tbv_qp_abort(qp, TBV_WR_FLUSH_ERR);
}

/*
 * Any state to RESET, with no completions; destroying needs the same. False
 * while another CPU still copies for the QP: drop the lock and call again.
 * On success qp->peer is NULL and the connection's memory is free to go.
 */
bool tbv_qp_reset(struct tbv_qp *qp);

/* RC and UC: queues tbv_qp_next_send()'s slot, in RTS or later. SQE and ERROR flush it. */
void tbv_qp_post_send(struct tbv_qp *qp, u64 now);

/*
 * Copy at once between a buffer and a scatter list, for QPs that the
 * environment serves itself (UD). They need no peer. False: a bad SGE.
 */
bool tbv_qp_gather(struct tbv_qp *qp, const struct tbv_send *send, void *to);
bool tbv_qp_scatter(struct tbv_qp *qp, const struct tbv_recv *recv, u32 offset, const void *from,
		    u32 length);

static inline u32 tbv_tail_length(u32 message_length)
{
	return message_length <= TBV_SHORT_MESSAGE ? message_length : TBV_LONG_TAIL;
}

static inline struct tbv_send *tbv_send_at(const struct tbv_requester *requester, u32 index)
{
	return (struct tbv_send *)(requester->slots +
				   (size_t)(index & requester->slot_mask) * requester->slot_size);
}

/* The slot to fill next, or NULL if the send queue is full. */
static inline struct tbv_send *tbv_qp_next_send(struct tbv_qp *qp)
{
	struct tbv_requester *requester = &qp->requester;

	if (requester->tail - requester->head > requester->slot_mask)
		return NULL;
	return tbv_send_at(requester, requester->tail);
}

/* Whether it takes messages. */
static inline bool tbv_qp_live(const struct tbv_qp *qp)
{
	return qp->state >= TBV_QP_RTR && qp->state != TBV_QP_ERROR;
}

#endif
