/* SPDX-License-Identifier: GPL-2.0 */
/* Turns facts into findings. Nothing here looks at the system, so saved facts do as well. */
#ifndef TBVERBS_JUDGE_H
#define TBVERBS_JUDGE_H

#include "findings.h"

#define AMD_VENDOR 0x1022
#define PARAMETERS "/sys/module/thunderbolt_ibverbs/parameters"
#define RENEW_MACHINE_ID \
	"On the clone, run `sudo rm /etc/machine-id; sudo systemd-machine-id-setup` and reboot."
#define RETRAIN_CABLE                                                               \
	"Replug it: some hosts train slowly at boot. If that does not help, use a " \
	"short cable that is marked 40 Gbit/s."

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

void judge_cable(struct json_object *findings, struct json_object *host, struct json_object *cable);
bool is_slow(struct json_object *cable);
void report_bypassed_cable(struct json_object *findings, struct json_object *cable);

/* The key file against the module's device fields. */
void judge_key(struct json_object *findings, struct json_object *host, struct json_object *device);
/* True if the key is why that cable has no peer. */
bool judge_cable_key(struct json_object *findings, struct json_object *host,
		     struct json_object *cable, const char *remote);

/* Hosts out of reach, and the cables of other hosts. */
void judge_cluster(struct json_object *findings, struct json_object *snapshot);

/* Whether that is more than sound hardware gives. */
bool notable(long long events, long long frames);

/* The rest take one peer of a snapshot, or of the difference of two. */
void judge_sums(struct json_object *findings, const char *host, struct json_object *peer);
void judge_route_loss(struct json_object *findings, const char *host, struct json_object *peer,
		      enum severity severity);
/* On the cable, or on the routes if the frames took those. */
void judge_frame_loss(struct json_object *findings, const char *host, struct json_object *peer,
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
void judge_refused_packets(struct json_object *findings, const char *host,
			   struct json_object *peer);
/* True if it found some. */
bool judge_relay_drops(struct json_object *findings, const char *host, struct json_object *peer,
		       enum severity severity);
void report_silent_route(struct json_object *findings, const char *host, struct json_object *peer);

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
