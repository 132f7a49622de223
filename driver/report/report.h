/* SPDX-License-Identifier: GPL-2.0 */
/* What the module tells its operator. Both start after the verbs, and end before them. */
#ifndef TBV_REPORT_H
#define TBV_REPORT_H

void tbv_debugfs_init(void);
void tbv_debugfs_exit(void);

int tbv_netlink_init(void);
void tbv_netlink_exit(void);

#endif
