/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_SIZES_H
#define STANDIN_LINUX_SIZES_H

#define SZ_4K 0x1000
#define SZ_64K 0x10000
#define SZ_128K 0x20000
#define SZ_256K 0x40000

#endif
