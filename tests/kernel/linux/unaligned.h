/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_UNALIGNED_H
#define STANDIN_LINUX_UNALIGNED_H

#include <linux/compiler.h>

#define get_unaligned(place) (((const struct { typeof(*(place)) value; } __packed *)(place))->value)

#endif
