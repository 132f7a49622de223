/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one table of counters. Their names are a promise to users: add, never
 * rename. docs/counters.md gives the sums that they obey.
 */
#ifndef TBV_COUNTERS_H
#define TBV_COUNTERS_H

#include <linux/types.h>

/* clang-format off */
#define TBV_PEER_COUNTERS(X) \
	X(tx_frames, "frames given to a ring: the sum of the next four") \
	X(tx_data_frames, "data frames sent for the first time") \
	X(retransmits, "data frames sent again") \
	X(tx_reports, "SACKs sent") \
	X(tx_probes, "probes sent") \
	X(tx_cancelled, "frames that a ring gave back unsent when it stopped") \
	X(tx_acked, "data frames that the peer acknowledged") \
	X(tx_abandoned, "data frames still unacknowledged when a stream ended") \
	X(rx_frames, "frames taken from a ring: the sum of the next eight") \
	X(rx_data_frames, "data frames received for the first time") \
	X(rx_duplicates, "data frames received again") \
	X(rx_reports, "SACKs received") \
	X(rx_probes, "probes received") \
	X(rx_crc_errors, "frames that the cable damaged") \
	X(rx_overruns, "frames that arrived cut short") \
	X(rx_stale, "frames meant for another incarnation") \
	X(rx_malformed, "frames that broke the protocol") \
	X(rx_missing, "frames that never arrived intact, by the gaps that they left") \
	X(rx_rescued, "frames that the supplemental poll found before any interrupt") \
	X(rx_stranded, "frames that a timer found with the supplemental poll off") \
	X(rx_bad_records, "records that broke the protocol") \
	X(rx_refused_records, "RC records that were refused, or followed a refusal") \
	X(probe_timeouts, "times that data went unacknowledged for long enough to probe") \
	X(binds, "streams begun") \
	X(peer_timeouts, "streams ended by silence") \
	X(rnr_waits, "times that a message waited for a receive: RC senders, UC receivers") \
	X(rnr_refusals, "RC messages refused for want of a receive") \
	X(absent_retries, "RC messages sent again because the remote QP was absent") \
	X(uc_credit_waits, "times that a UC sender ran out of credit") \
	X(uc_dropped, "UC messages dropped: no QP, a bad key, or cut off") \
	X(uc_expired, "UC messages dropped after waiting uc_rnr_budget_ms") \
	X(access_errors, "requests from the peer with a bad key, range or right") \
	X(wr_errors, "work requests that failed, not counting flushes") \
	X(wr_flushed, "send requests and claimed receives that were flushed") \
	X(verbs_tx_messages, "RC and UC requests that completed, and UD messages sent") \
	X(verbs_rx_messages, "RC and UC requests carried out, and UD messages received") \
	X(verbs_tx_bytes, "verbs payload put into frames") \
	X(verbs_rx_bytes, "verbs payload taken from frames") \
	X(ud_tx_dropped, "UD messages for a peer that was down, or stalled with a full queue") \
	X(ud_rx_dropped, "UD messages that found no memory or were cut off") \
	X(ip_tx_packets, "IP packets put into frames") \
	X(ip_rx_packets, "IP packets taken from frames") \
	X(ip_tx_bytes, "IP bytes put into frames") \
	X(ip_rx_bytes, "IP bytes taken from frames") \
	X(ip_tx_dropped, "IP packets that found the queue full, the peer down or no memory") \
	X(ip_rx_dropped, "IP packets that found no memory or were cut off") \
	X(echo_tx_bytes, "bytes of echo requests and answers put into frames") \
	X(echo_rx_bytes, "bytes of echo requests and answers taken from frames") \
	X(echo_dropped, "echo requests and answers that were dropped") \
	X(routed_tx_frames, "of tx_frames, those sent by a route and not by a cable") \
	X(routed_rx_frames, "of rx_frames, those that came by a route") \
	X(routed_tx_bytes, "bytes in the frames sent by a route") \
	X(routed_rx_bytes, "bytes in the frames that came by a route") \
	X(relay_originated, "this host's own packets that were meant for this neighbour") \
	X(relay_dropped, "packets for this neighbour that found no room, memory or cable") \
	X(relay_tx_packets, "packets put into frames") \
	X(relay_tx_bytes, "bytes in those packets") \
	X(relay_rx_bytes, "bytes in the packets taken from frames") \
	X(relay_rx_packets, "packets taken from frames: the sum of the next four") \
	X(relay_forwarded, "packets handed to the queue of another neighbour") \
	X(relay_delivered, "packets for this host") \
	X(relay_no_route, "packets with no way on, or from a host with no route back") \
	X(relay_refused, "packets that were malformed or forged")

/* Shown with the prefix rail_. */
#define TBV_RAIL_COUNTERS(X) \
	X(tx_frames, "frames given to the ring") \
	X(tx_bytes, "bytes in those frames") \
	X(tx_lost, "data frames that a SACK showed to be lost here") \
	X(rx_frames, "frames taken from the ring") \
	X(rx_bytes, "bytes in those frames") \
	X(rx_missing, "frames that never arrived intact") \
	X(rx_crc_errors, "frames that the cable damaged") \
	X(rx_rescued, "frames that the supplemental poll found before any interrupt") \
	X(stops, "times that the rail was taken out of use")

#define TBV_COUNTER_FIELD(name, meaning) u64 name;
/* clang-format on */

struct tbv_peer_counters {
	TBV_PEER_COUNTERS(TBV_COUNTER_FIELD)
};

struct tbv_rail_counters {
	TBV_RAIL_COUNTERS(TBV_COUNTER_FIELD)
};

#endif
