/* SPDX-License-Identifier: GPL-2.0 */
/* Empty: linux/tracepoint.h has already defined each tracepoint in full. */
