/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MAC_REFUSALS_H
#define MAC_REFUSALS_H

/* What the device advertises, and how it answers everything else. */
void check_refusals(void);

#endif
