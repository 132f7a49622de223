/* SPDX-License-Identifier: GPL-2.0 */
/* Where the frames of one direction went, from the counters of one end or both. */
#ifndef TBVERBS_ACCOUNT_H
#define TBVERBS_ACCOUNT_H

#include <json.h>

/* Each peer record is that host's view of the other. One of the two may be NULL. */
struct json_object *account_for(const char *from, struct json_object *sender, const char *to,
				struct json_object *receiver);

void print_account(struct json_object *account);

#endif
