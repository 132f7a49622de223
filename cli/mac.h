/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands say about a Mac, which is one record of a snapshot's "macs". */
#ifndef TBVERBS_MAC_H
#define TBVERBS_MAC_H

#include "findings.h"

struct json_object *mac_status(struct json_object *mac);
void print_mac_status(struct json_object *status);

/* The netdev is NULL if its facts are unknown. */
void judge_mac_link(struct json_object *findings, struct json_object *mac,
		    struct json_object *netdev);
void judge_mac_flow_control(struct json_object *findings, struct json_object *cable,
			    struct json_object *host);
void judge_mac_traffic(struct json_object *findings, struct json_object *mac,
		       enum severity severity);

/* Where its frames went. A Mac has no counters of its own to compare. */
void print_mac_account(struct json_object *mac);

#endif
