/* SPDX-License-Identifier: GPL-2.0 */
/* An input must meet the same keys each time that it runs. */
#ifndef STANDIN_LINUX_RANDOM_H
#define STANDIN_LINUX_RANDOM_H

#define get_random_u8() 0x5a

#endif
