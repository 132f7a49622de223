/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Does what an RDMA program does, as this user and with nothing started on the peer. Each probe
 * adds facts to a record. One that fails adds "failed_call" and "error".
 */
#ifndef TBVERBS_PROBE_H
#define TBVERBS_PROBE_H

#include "host_ip.h"

/* The peer's addresses, and in "paths" how far a program gets with each. */
struct json_object *probe_peer(struct json_object *host, struct json_object *peer);

/* Connects two queue pairs of this host, and sends from one to the other. */
struct json_object *probe_device(struct json_object *host);

/* Adds "tcp": "answered", "rejected" by ICMP, "blocked" on its way out, or "silent". */
void probe_tcp(struct json_object *path, const union endpoint *destination);

/* These two are true if they succeed. The second takes a queue pair to RTR. */
bool probe_rdma_cm(struct json_object *path, union endpoint *destination);
bool probe_queue_pair(struct json_object *path, const char *device, int gid_index,
		      const union endpoint *destination);

/* Records a call's errno. True if that is 0. */
bool call_succeeds(struct json_object *record, const char *call, int error);

#endif
