/* SPDX-License-Identifier: GPL-2.0 */
/* The accepted differences from Soft-RoCE. docs/verbs.md gives the reason for each name. */
#ifndef DIFFERENCES_H
#define DIFFERENCES_H

#include <stdbool.h>

/* clang-format off */
#define DIFFERENCES(X) \
	X(BUSY_REGION, "busy-region") \
	X(EXTRA_EVENTS, "extra-events") \
	X(FAILED_BUFFERS, "failed-buffers") \
	X(LATE_RECEIVES, "late-receives") \
	X(LOCAL_ERROR_STATUS, "local-error-status") \
	X(MISSING_EVENTS, "missing-events") \
	X(PSN_UNIT, "psn-unit") \
	X(READ_DEPTH, "read-depth") \
	X(RECEIVE_ERROR_STATUS, "receive-error-status") \
	X(RECEIVE_FLAGS, "receive-flags") \
	X(SEND_QUEUE_ERROR, "send-queue-error") \
	X(SOLICITED_ERRORS, "solicited-errors") \
	X(UD_HEADER, "ud-header") \
	/* After the rest the devices would go separate ways, so such calls are not made. */ \
	X(BAD_INVALIDATION, "bad-invalidation") \
	X(BOUND_QP, "bound-qp") \
	X(FLUSH_RIGHTS, "flush-rights") \
	X(OWN_QKEY, "own-qkey") \
	X(REFUSED_IMMEDIATE, "refused-immediate") \
	X(STALE_SENDS, "stale-sends") \
	X(STUCK_DRAIN, "stuck-drain") \
	X(UC_INVALIDATION, "uc-invalidation") \
	X(UC_WAITS, "uc-waits") \
	X(UD_LENGTH, "ud-length") \
	X(UNCHECKED_ATTRIBUTES, "unchecked-attributes") \
	X(WINDOW_BOUNDS, "window-bounds")

#define DIFFERENCE_ENUM(symbol, name) symbol,
enum difference { DIFFERENCES(DIFFERENCE_ENUM) DIFFERENCE_COUNT };
/* clang-format on */

/* Ask only once the difference has been recognised. True unless it has been forbidden. */
bool accepted(enum difference difference);
void forbid_difference(const char *name);
void print_differences(void);

#endif
