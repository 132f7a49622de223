/* SPDX-License-Identifier: GPL-2.0 */
/* Something that takes turns to put records into frames. */
#ifndef TBV_SOURCE_H
#define TBV_SOURCE_H

#include <linux/list.h>

enum tbv_source_kind {
	TBV_SOURCE_REQUESTS,
	TBV_SOURCE_RESPONSES,
	TBV_SOURCE_DATAGRAMS,
};

struct tbv_source {
	struct list_head node; /* empty while it has nothing to send */
	enum tbv_source_kind kind;
};

#endif
