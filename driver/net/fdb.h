/* SPDX-License-Identifier: GPL-2.0 */
/* The forwarding database: which peer a MAC address was last seen behind. Any context. */
#ifndef TBV_FDB_H
#define TBV_FDB_H

#include <linux/types.h>

#define TBV_FDB_ENTRIES 4096
#define TBV_FDB_AGEING_SECONDS 300 /* as a bridge's */

struct tbv_peer;

void tbv_fdb_learn(const u8 *mac, u16 vlan, struct tbv_peer *peer);
struct tbv_peer *tbv_fdb_find(const u8 *mac, u16 vlan);
void tbv_fdb_flush(const struct tbv_peer *peer);

#endif
