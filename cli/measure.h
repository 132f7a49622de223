/* SPDX-License-Identifier: GPL-2.0 */
/* Measures a link with echoes, which the peer's module answers by itself. */
#ifndef TBVERBS_MEASURE_H
#define TBVERBS_MEASURE_H

#include <json.h>
#include <stdbool.h>

/*
 * Gives the runs "latency" and "bandwidth", and over all runs "sent", "received", "corrupt" and
 * "bytes_compared". It stops at the first run that is not answered in full, and then "complete" is
 * false. A thorough one adds runs of awkward sizes.
 */
struct json_object *measure_peer(struct json_object *peer, bool thorough);

#define LOST_INTERRUPTS_TO_PROVE 3

/*
 * Sends single echoes with pauses between them, and gives "echoes" and "lost": those whose answer a
 * timer found, and for which no interrupt came even afterwards. A slow interrupt does come.
 */
struct json_object *count_lost_interrupts(struct json_object *peer);

/* Bits a second in each direction, or 0 for no run. */
double echo_rate(struct json_object *run);

#endif
