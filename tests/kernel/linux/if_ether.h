/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_IF_ETHER_H
#define STANDIN_LINUX_IF_ETHER_H

#define ETH_ALEN 6

#endif
