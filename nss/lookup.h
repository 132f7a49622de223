/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steps of a look-up. They run inside any program, on any thread, so they keep no state,
 * print nothing and leave nothing open. A step that fails gives false, and the name is not served.
 */
#ifndef TBV_NSS_LOOKUP_H
#define TBV_NSS_LOOKUP_H

#include <netinet/in.h>
#include <stdbool.h>

/* peers.c. The first IPv4 address over the cable of the one peer that goes by `label`. */
bool find_peer(const char *label, const char *own_name, struct in_addr *address);

/* route.c */
bool routed_over_cable(struct in_addr address);

/* rivals.c. Whether no other source has the name, nor might have it once its server is back. */
bool name_is_free(const char *label);

#endif
