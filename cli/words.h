/* SPDX-License-Identifier: GPL-2.0 */
/* What this program's own words mean, for each command that prints one. */
#ifndef TBVERBS_WORDS_H
#define TBVERBS_WORDS_H

#define ABOUT_RAILS "Rails are the DMA channels that share a link's traffic. One is enough to work."
#define ABOUT_CABLE_NAMES "A cable is named as its far end is in /sys/bus/thunderbolt/devices."
#define ABOUT_RINGS "A ring is one of the controller's few DMA queues. Each rail needs a pair."
#define ABOUT_GIDS "A GID is an IP address as RDMA lists it. Programs choose one by its index."

#define ABOUT_COLUMNS                                                                   \
	"verbs:   RDMA's share of the traffic. The rest is IP, such as TCP.\n"          \
	"loss:    the share of incoming frames that were lost or damaged on the way.\n" \
	"resends: frames that this host sent again.\n"                                  \
	"rescues: frames that were found by polling, because no interrupt announced them."

#define ABOUT_FRAMES                                                                             \
	"Reporting frames tell the sender what has arrived. Probing frames test that the link\n" \
	"works. Neither kind holds data, and both are normal."

#endif
