/* SPDX-License-Identifier: GPL-2.0 */
/* Turns facts into findings. Nothing here looks at the system, so saved facts do as well. */
#ifndef TBVERBS_JUDGE_H
#define TBVERBS_JUDGE_H

#include "findings.h"

#define AMD_VENDOR 0x1022
#define PARAMETERS "/sys/module/thunderbolt_ibverbs/parameters"

/* The host's side: the module, the controller, the netdev and the RDMA device. */
void judge_host(struct json_object *findings, struct json_object *host);

void judge_netdev(struct json_object *findings, struct json_object *host);
void report_netdev_down(struct json_object *findings, const char *name);

/* These two take what probe_peer() found. */
void judge_paths(struct json_object *findings, struct json_object *host, const char *name,
		 struct json_object *reach);
void judge_two_peers(struct json_object *findings, const char *name, struct json_object *reach,
		     const char *other_name, struct json_object *other_reach);

/* UD messages that were dropped, in two snapshots of one load of the module. */
void judge_datagrams(struct json_object *findings, struct json_object *before,
		     struct json_object *after);

/* True if that explains why the module does not answer. */
bool judge_leftovers(struct json_object *findings, struct json_object *host);

void judge_cable(struct json_object *findings, struct json_object *cable);

/* The rest take one peer of a snapshot, or of the difference of two. */
void judge_sums(struct json_object *findings, const char *host, struct json_object *peer);
void judge_cable_loss(struct json_object *findings, const char *host, struct json_object *peer,
		      enum severity severity);
/* That, and notes on interrupts. */
void judge_loss(struct json_object *findings, const char *host, struct json_object *peer,
		enum severity severity);
/* Takes what count_lost_interrupts() found, or NULL. */
void judge_interrupts(struct json_object *findings, const char *host, struct json_object *peer,
		      struct json_object *trial);
void judge_waiting(struct json_object *findings, const char *host, struct json_object *peer,
		   enum severity severity);
void judge_errors(struct json_object *findings, const char *host, struct json_object *peer);

/* True if the peer has stopped answering, which it then reports. */
bool judge_silence(struct json_object *findings, const char *host, struct json_object *peer);
void report_dead_direction(struct json_object *findings, const char *from, const char *to,
			   const char *evidence);

/* These two take what measure_peer() found. */
void report_unanswered(struct json_object *findings, struct json_object *peer,
		       struct json_object *measurement);
void judge_measurement(struct json_object *findings, struct json_object *snapshot,
		       struct json_object *peer, struct json_object *measurement);

#endif
