/* SPDX-License-Identifier: GPL-2.0 */
/* Where the packets went that hosts pass to their neighbours: routed frames, and the map. */
#ifndef TBVERBS_RELAY_ACCOUNT_H
#define TBVERBS_RELAY_ACCOUNT_H

#include <json.h>

/* One host's, from a snapshot or the difference of two. */
struct json_object *relay_account_for(struct json_object *snapshot);

/* The sum of a list of those, which balances if no host that took part is left out. */
struct json_object *relay_total_of(struct json_object *accounts);

/* These stay silent while only the map has travelled. The total may be NULL. */
void print_relay_accounts(struct json_object *accounts, struct json_object *total);

#endif
