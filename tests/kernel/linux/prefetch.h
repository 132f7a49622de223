/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_PREFETCH_H
#define STANDIN_LINUX_PREFETCH_H

#define prefetch(address) __builtin_prefetch(address)
#define prefetchw(address) __builtin_prefetch(address, 1)

#endif
